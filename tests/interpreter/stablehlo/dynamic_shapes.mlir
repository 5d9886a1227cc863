// What jax.export prints for symbolic shapes.

func.func @dynamic_conv() {
  %x = stablehlo.constant dense<[[[1], [2], [3]]]> : tensor<1x3x1xi32>
  %w = stablehlo.constant dense<[[[10]], [[1]]]> : tensor<2x1x1xi32>
  %padding = stablehlo.constant dense<[[1, 0]]> : tensor<1x2xi32>
  %y = "stablehlo.dynamic_conv"(%x, %w, %padding) {
    dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
    window_strides = array<i64: 2>, batch_group_count = 1, feature_group_count = 1
  } : (tensor<1x3x1xi32>, tensor<2x1x1xi32>, tensor<1x2xi32>) -> tensor<1x2x1xi32>
  check.expect_eq_const %y, dense<[[[1], [23]]]> : tensor<1x2x1xi32>
  return
}

func.func @dynamic_gather() {
  %x = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %rows = stablehlo.constant dense<[[1], [0], [7]]> : tensor<3x1xi32>
  %sizes = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %y = "stablehlo.dynamic_gather"(%x, %rows, %sizes) {
    dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
        start_index_map = [0], index_vector_dim = 1>
  } : (tensor<2x3xi32>, tensor<3x1xi32>, tensor<2xi32>) -> tensor<3x2xi32>
  check.expect_eq_const %y, dense<[[4, 5], [1, 2], [4, 5]]> : tensor<3x2xi32>
  return
}

func.func @set_dimension_size() {
  %x = stablehlo.constant dense<[1, 2, 4, 8]> : tensor<4xi32>
  %size = stablehlo.constant dense<3> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %y = stablehlo.set_dimension_size %x, %size, dim = 0
      : (tensor<4xi32>, tensor<i32>) -> tensor<?xi32, #stablehlo.bounds<4>>
  %sum = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<?xi32, #stablehlo.bounds<4>>, tensor<i32>) -> tensor<i32>
  check.expect_eq_const %sum, dense<7> : tensor<i32>
  return
}

func.func private @add(%a: tensor<bf16>, %b: tensor<bf16>) -> tensor<bf16> {
  %c = stablehlo.add %a, %b : tensor<bf16>
  stablehlo.return %c : tensor<bf16>
}

// Two calls share a body, and its sums are exact.
func.func @dynamic_reduce_window() {
  %x = stablehlo.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %two = stablehlo.constant dense<2> : tensor<1xi32>
  %three = stablehlo.constant dense<3> : tensor<1xi32>
  %padding = stablehlo.constant dense<[[2, 0]]> : tensor<1x2xi32>
  %y = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %three, %two, %one, %one, %padding)
      {called_computations = [@add]}
      : (tensor<3xbf16>, tensor<bf16>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x2xi32>)
      -> tensor<2xbf16>
  check.expect_eq_const %y, dense<[256.0, 258.0]> : tensor<2xbf16>
  // The padded base is 0, 0, 256, 0, 1, 0, 1.
  %z = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x, %zero, %two, %one, %two, %three, %padding)
      {called_computations = [@add]}
      : (tensor<3xbf16>, tensor<bf16>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1x2xi32>)
      -> tensor<4xbf16>
  check.expect_eq_const %z, dense<[0.0, 1.0, 256.0, 1.0]> : tensor<4xbf16>
  return
}
