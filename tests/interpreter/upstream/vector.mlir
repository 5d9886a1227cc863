// gives: 4 5 6 | 4 5 6 4 5 6 | 2 3 5 6 | 6 1 4 | 1 4 2 5 3 6 | 1 2 3 | 113
func.func @main() -> (vector<3xi8>, vector<2x3xi8>, vector<2x2xi8>, vector<3xi8>, vector<6xi8>, vector<3xi8>, vector<1xi8>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi8>
  %pair = arith.constant dense<[0.5, 6.0]> : vector<2xf4E2M1FN>
  %c1 = arith.constant 1 : index
  %top = vector.extract %x[0] : vector<3xi8> from vector<2x3xi8>
  %row = vector.extract %x[%c1] : vector<3xi8> from vector<2x3xi8>
  %put = vector.insert_strided_slice %row, %x {offsets = [0, 0], strides = [1]} : vector<3xi8> into vector<2x3xi8>
  %part = vector.extract_strided_slice %x {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]} : vector<2x3xi8> to vector<2x2xi8>
  %mixed = vector.shuffle %top, %row [5, 0, 3] : vector<3xi8>, vector<3xi8>
  %woven = vector.interleave %top, %row : vector<3xi8> -> vector<6xi8>
  %even, %odd = vector.deinterleave %woven : vector<6xi8> -> vector<3xi8>
  %byte = vector.bitcast %pair : vector<2xf4E2M1FN> to vector<1xi8>
  return %row, %put, %part, %mixed, %woven, %even, %byte : vector<3xi8>, vector<2x3xi8>, vector<2x2xi8>, vector<3xi8>, vector<6xi8>, vector<3xi8>, vector<1xi8>
}
// -----
// Added in order, 256 + 1 + 1 would stay 256 in bf16.
// gives: 258 | 256 | 257 | -1 | 1 3 2 | 10 11 13
func.func @main() -> (bf16, bf16, f32, i8, vector<3xi8>, vector<3xi8>) {
  %x = arith.constant dense<[256.0, 1.0, 1.0]> : vector<3xbf16>
  %n = arith.constant dense<[1, 2, -1]> : vector<3xi8>
  %ten = arith.constant dense<10> : vector<i8>
  %sum = vector.reduction <add>, %x : vector<3xbf16> into bf16
  %product = vector.reduction <mul>, %x : vector<3xbf16> into bf16
  %wide = arith.extf %x : vector<3xbf16> to vector<3xf32>
  %two = vector.constant_mask [2] : vector<3xi1>
  %some = vector.mask %two { vector.reduction <add>, %wide : vector<3xf32> into f32 } : vector<3xi1> -> f32
  %largest = vector.reduction <maxui>, %n : vector<3xi8> into i8
  %with:2 = vector.scan <add>, %n, %ten {inclusive = true, reduction_dim = 0} : vector<3xi8>, vector<i8>
  %without:2 = vector.scan <add>, %n, %ten {inclusive = false, reduction_dim = 0} : vector<3xi8>, vector<i8>
  return %sum, %product, %some, %largest, %with#0, %without#0 : bf16, bf16, f32, i8, vector<3xi8>, vector<3xi8>
}
// -----
// The result is transposed.
// gives: 108 115 110 122 | 1 2 2 4
func.func @main() -> (vector<2x2xf32>, vector<2x2xf16>) {
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : vector<2x2xf16>
  %c = arith.constant dense<[[101.0, 100.0], [100.0, 100.0]]> : vector<2x2xf32>
  %0 = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (n, m)>],
                        iterator_types = ["parallel", "parallel", "reduction"]} %a, %a, %c : vector<2x2xf16>, vector<2x2xf16> into vector<2x2xf32>
  %row = vector.extract %a[0] : vector<2xf16> from vector<2x2xf16>
  %1 = vector.outerproduct %row, %row : vector<2xf16>, vector<2xf16>
  return %0, %1 : vector<2x2xf32>, vector<2x2xf16>
}
// -----
// gives: 2 5 3 6 9 9 | 1 2 3 4 7 8 | 4 8 5 | 3 8 5
func.func @main() -> (vector<3x2xi32>, tensor<2x3xi32>, vector<3xi32>, vector<3xi32>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %v = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
  %offsets = arith.constant dense<[2, 99, 4]> : vector<3xi32>
  %pad = arith.constant 9 : i32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %read = vector.transfer_read %x[%c0, %c1], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : tensor<2x3xi32>, vector<3x2xi32>
  %written = vector.transfer_write %v, %x[%c1, %c1] : vector<3xi32>, tensor<2x3xi32>
  %m = bufferization.to_buffer %x : tensor<2x3xi32> to memref<2x3xi32>
  %spread = vector.expandload %m[%c1, %c0], %mask, %v : memref<2x3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  %picked = vector.gather %m[%c0, %c0][%offsets], %mask, %v : memref<2x3xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  return %read, %written, %spread, %picked : vector<3x2xi32>, tensor<2x3xi32>, vector<3xi32>, vector<3xi32>
}
