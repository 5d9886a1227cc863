// A named sum is exact. A generic op rounds wherever its body does.
// gives: 258 | 258 | 256
func.func @main() -> (tensor<bf16>, tensor<bf16>, tensor<bf16>) {
  %x = arith.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %ones = arith.constant dense<1.0> : tensor<3xbf16>
  %zero = arith.constant dense<0.0> : tensor<bf16>
  %0 = linalg.dot ins(%x, %ones : tensor<3xbf16>, tensor<3xbf16>) outs(%zero : tensor<bf16>) -> tensor<bf16>
  %1 = linalg.reduce { arith.addf } ins(%x : tensor<3xbf16>) outs(%zero : tensor<bf16>) dimensions = [0]
  %2 = linalg.generic {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<3xbf16>) outs(%zero : tensor<bf16>) {
  ^bb0(%v: bf16, %sum: bf16):
    %next = arith.addf %sum, %v : bf16
    linalg.yield %next : bf16
  } -> tensor<bf16>
  return %0, %1, %2 : tensor<bf16>, tensor<bf16>, tensor<bf16>
}
// -----
// The second body branches, so it cannot run on lanes.
// gives: 10 11 22 23 | 0 10 0 20
!t = tensor<4xindex>
#by_pairs = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (i)>]
func.func @main() -> (!t, !t) {
  %x = arith.constant dense<[10, 20]> : tensor<2xindex>
  %zeros = arith.constant dense<0> : !t
  %0 = linalg.generic {indexing_maps = #by_pairs, iterator_types = ["parallel"]} ins(%x : tensor<2xindex>) outs(%zeros : !t) {
  ^bb0(%v: index, %out: index):
    %i = linalg.index 0 : index
    %sum = arith.addi %v, %i : index
    linalg.yield %sum : index
  } -> !t
  %1 = linalg.generic {indexing_maps = #by_pairs, iterator_types = ["parallel"]} ins(%x : tensor<2xindex>) outs(%zeros : !t) {
  ^bb0(%v: index, %out: index):
    %i = linalg.index 0 : index
    %odd = arith.index_cast %i : index to i1
    %r = scf.if %odd -> index { scf.yield %v : index } else { scf.yield %out : index }
    linalg.yield %r : index
  } -> !t
  return %0, %1 : !t, !t
}
// -----
// gives: 21 32 43 | 3 7 | 2 4 | 1 4 9 16 | 2 4 6 8
!x = tensor<1x4x1xf32>
!y = tensor<1x2x1xf32>
func.func @main() -> (tensor<3xf32>, !y, !y, !x, !x) {
  %line = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %filter = arith.constant dense<[1.0, 10.0]> : tensor<2xf32>
  %zero3 = arith.constant dense<0.0> : tensor<3xf32>
  %zero2 = arith.constant dense<0.0> : !y
  %x = tensor.expand_shape %line [[0, 1, 2]] output_shape [1, 4, 1] : tensor<4xf32> into !x
  %0 = linalg.conv_1d ins(%line, %filter : tensor<4xf32>, tensor<2xf32>) outs(%zero3 : tensor<3xf32>) -> tensor<3xf32>
  %1 = linalg.pooling_nwc_sum {strides = dense<2> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>} ins(%x, %filter : !x, tensor<2xf32>) outs(%zero2 : !y) -> !y
  %2 = linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>, dilations = dense<1> : tensor<1xi64>} ins(%x, %filter : !x, tensor<2xf32>) outs(%zero2 : !y) -> !y
  %3 = linalg.elementwise kind=#linalg.elementwise_kind<square> ins(%x : !x) outs(%x : !x) -> !x
  %4 = linalg.map { arith.addf } ins(%x, %x : !x, !x) outs(%x : !x)
  return %0, %1, %2, %3, %4 : tensor<3xf32>, !y, !y, !x, !x
}
// -----
// Inputs are cast to the output's type first: 257 becomes 256, and -1 is 255.
// gives: 768 | 65025
func.func @main() -> (tensor<1x1xbf16>, tensor<1x1xi32>) {
  %a = arith.constant dense<257.0> : tensor<1x1xf32>
  %b = arith.constant dense<3.0> : tensor<1x1xf32>
  %c = arith.constant dense<0.0> : tensor<1x1xbf16>
  %0 = linalg.matmul ins(%a, %b : tensor<1x1xf32>, tensor<1x1xf32>) outs(%c : tensor<1x1xbf16>) -> tensor<1x1xbf16>
  %n = arith.constant dense<-1> : tensor<1x1xi8>
  %z = arith.constant dense<0> : tensor<1x1xi32>
  %1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%n, %n : tensor<1x1xi8>, tensor<1x1xi8>) outs(%z : tensor<1x1xi32>) -> tensor<1x1xi32>
  return %0, %1 : tensor<1x1xbf16>, tensor<1x1xi32>
}
// -----
// gives: 1 2 4 5 3 0 6 0 | 1 2 3 4 5 6 | 1 4 2 5 3 6 | 0.5 0.5
func.func @main() -> (tensor<2x2x2xi32>, tensor<2x3xi32>, tensor<3x2xi32>, tensor<2xf32>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %same = arith.constant dense<1000.0> : tensor<2xf32>
  %zero = arith.constant 0 : i32
  %tiles = tensor.empty() : tensor<2x2x2xi32>
  %wide = tensor.empty() : tensor<2x3xi32>
  %tall = tensor.empty() : tensor<3x2xi32>
  %0 = linalg.pack %x padding_value(%zero : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %tiles : tensor<2x3xi32> -> tensor<2x2x2xi32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %wide : tensor<2x2x2xi32> -> tensor<2x3xi32>
  %2 = linalg.transpose ins(%x : tensor<2x3xi32>) outs(%tall : tensor<3x2xi32>) permutation = [1, 0]
  %3 = linalg.softmax dimension(0) ins(%same : tensor<2xf32>) outs(%same : tensor<2xf32>) -> tensor<2xf32>
  return %0, %1, %2, %3 : tensor<2x2x2xi32>, tensor<2x3xi32>, tensor<3x2xi32>, tensor<2xf32>
}
// -----
// gives: error: its operands give loop 0 the sizes 2 and 3
func.func @main() -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %a = tensor.empty(%c2) : tensor<?xf32>
  %b = tensor.empty(%c3) : tensor<?xf32>
  %0 = linalg.copy ins(%a : tensor<?xf32>) outs(%b : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
// -----
// The sum is exact through a call too, even with a dead block in the callee.
// gives: 258
func.func private @add(%a: bf16, %b: bf16) -> bf16 {
  %sum = arith.addf %a, %b : bf16
  return %sum : bf16
^dead:
  %nothing = ub.poison : bf16
  return %nothing : bf16
}
func.func @main() -> tensor<bf16> {
  %x = arith.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %zero = arith.constant dense<0.0> : tensor<bf16>
  %0 = linalg.reduce ins(%x : tensor<3xbf16>) outs(%zero : tensor<bf16>) dimensions = [0] (%v: bf16, %total: bf16) {
    %next = func.call @add(%v, %total) : (bf16, bf16) -> bf16
    linalg.yield %next : bf16
  }
  return %0 : tensor<bf16>
}
