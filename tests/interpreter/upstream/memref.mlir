// A store through a view reaches the buffer, but not a tensor taken before.
// gives: 1 2 3 4 9 6 | 1 2 3 4 5 6 | 1 4 2 9 3 6 | 5
memref.global @table : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, 6]]>
func.func @main() -> (memref<6xi32>, tensor<2x3xi32>, memref<3x2xi32>, i32) {
  %c1 = arith.constant 1 : index
  %four = arith.constant 4 : i32
  %m = memref.get_global @table : memref<2x3xi32>
  %before = bufferization.to_tensor %m : memref<2x3xi32> to tensor<2x3xi32>
  %column = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x3xi32> to memref<2xi32, strided<[3], offset: 1>>
  %old = memref.atomic_rmw addi %four, %column[%c1] : (i32, memref<2xi32, strided<[3], offset: 1>>) -> i32
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x3xi32> into memref<6xi32>
  %turned = memref.transpose %m (i, j) -> (j, i) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>>
  %copy = memref.alloc() : memref<3x2xi32>
  memref.copy %turned, %copy : memref<3x2xi32, strided<[1, 3]>> to memref<3x2xi32>
  return %flat, %before, %copy, %old : memref<6xi32>, tensor<2x3xi32>, memref<3x2xi32>, i32
}
// -----
// gives: 3 2 1 0
func.func @main() -> memref<2x2xindex> {
  %m = memref.alloca() : memref<4xindex>
  affine.for %i = 0 to 4 {
    affine.store %i, %m[3 - %i] : memref<4xindex>
  }
  %square = memref.expand_shape %m [[0, 1]] output_shape [2, 2] : memref<4xindex> into memref<2x2xindex>
  return %square : memref<2x2xindex>
}
// -----
// gives: error: a view of 8 with strides [1] from 0 leaves a tensor of 4 elements
func.func @main() {
  %m = memref.alloc() : memref<4xf32>
  %big = memref.reinterpret_cast %m to offset: [0], sizes: [8], strides: [1] : memref<4xf32> to memref<8xf32>
  return
}
// -----
// gives: 9 4 | 3
memref.global @table : memref<3xi32> = dense<[3, 4, 5]>
func.func @main() -> (memref<2xi32>, i32) {
  %c0 = arith.constant 0 : index
  %m = memref.get_global @table : memref<3xi32>
  %short = memref.realloc %m : memref<3xi32> to memref<2xi32>
  %old = memref.generic_atomic_rmw %short[%c0] : memref<2xi32> {
  ^bb0(%x: i32):
    %square = arith.muli %x, %x : i32
    memref.atomic_yield %square : i32
  }
  vector.print %old : i32
  return %short, %old : memref<2xi32>, i32
}
