// gives: 4 6 | 1 2 4 4 5 6 | 0 1 2 3 0 4 5 6 | 3 | 1 2 3 4 5 6 | 3 6 1 4
func.func @main() -> (tensor<?xi32>, tensor<2x3xi32>, tensor<2x4xi32>, index, tensor<3x2xi32>, tensor<2x2xi32>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %columns = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
  %zero = arith.constant 0 : i32
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %ends = tensor.extract_slice %x[%c1, 0] [1, %c2] [1, 2] : tensor<2x3xi32> to tensor<?xi32>
  %put = tensor.insert_slice %ends into %x[0, 2] [%c2, 1] [1, 1] : tensor<?xi32> into tensor<2x3xi32>
  %padded = tensor.pad %x low[0, 1] high[0, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : i32
  } : tensor<2x3xi32> to tensor<2x4xi32>
  %size = tensor.dim %x, %c1 : tensor<2x3xi32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x3xi32> into tensor<6xi32>
  %tall = tensor.expand_shape %flat [[0, 1]] output_shape [3, 2] : tensor<6xi32> into tensor<3x2xi32>
  %taken = tensor.gather %x[%columns] gather_dims([1]) : (tensor<2x3xi32>, tensor<2x1xindex>) -> tensor<2x2xi32>
  return %ends, %put, %padded, %size, %tall, %taken : tensor<?xi32>, tensor<2x3xi32>, tensor<2x4xi32>, index, tensor<3x2xi32>, tensor<2x2xi32>
}
// -----
// gives: 30 20 10 | 10 20 30 30 20 10
func.func @main() -> (tensor<?xi8>, tensor<?xi8>) {
  %x = arith.constant dense<[10, 20, 30]> : tensor<3xi8>
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %reversed = tensor.generate %c3 {
  ^bb0(%i: index):
    %j = arith.subi %c2, %i : index
    %v = tensor.extract %x[%j] : tensor<3xi8>
    tensor.yield %v : i8
  } : tensor<?xi8>
  %both = tensor.concat dim(0) %x, %reversed : (tensor<3xi8>, tensor<?xi8>) -> tensor<?xi8>
  return %reversed, %both : tensor<?xi8>, tensor<?xi8>
}
// -----
// gives: error: the index [3] is out of bounds for 3
func.func @main() -> i8 {
  %x = arith.constant dense<1> : tensor<3xi8>
  %c3 = arith.constant 3 : index
  %v = tensor.extract %x[%c3] : tensor<3xi8>
  return %v : i8
}
