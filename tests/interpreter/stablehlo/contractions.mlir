// 4097 is 4096 + 1 in bf16 components, and its square is 2^24 + 2 * 4096 + 1.
func.func @algorithms() {
  %x = stablehlo.constant dense<4097.0> : tensor<1xf32>
  %one = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <
      lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f64,
      lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1,
      allow_imprecise_accumulation = false> : (tensor<1xf32>, tensor<1xf32>) -> tensor<f64>
  check.expect_eq_const %one, dense<16777216.0> : tensor<f64>
  %three = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <
      lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f64,
      lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3,
      allow_imprecise_accumulation = false> : (tensor<1xf32>, tensor<1xf32>) -> tensor<f64>
  check.expect_eq_const %three, dense<16785408.0> : tensor<f64>
  %six = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <
      lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f64,
      lhs_component_count = 3, rhs_component_count = 3, num_primitive_operations = 6,
      allow_imprecise_accumulation = false> : (tensor<1xf32>, tensor<1xf32>) -> tensor<f64>
  check.expect_eq_const %six, dense<16785409.0> : tensor<f64>
  %narrow = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0], algorithm = <
      lhs_precision_type = f32, rhs_precision_type = f32, accumulation_type = f32,
      lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 1,
      allow_imprecise_accumulation = false> : (tensor<1xf32>, tensor<1xf32>) -> tensor<f64>
  check.expect_eq_const %narrow, dense<16785408.0> : tensor<f64>
  %inf = stablehlo.constant dense<0x7F800000> : tensor<1xf32>
  %infinite = stablehlo.dot_general %inf, %x, contracting_dims = [0] x [0], algorithm = <
      lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32,
      lhs_component_count = 3, rhs_component_count = 3, num_primitive_operations = 6,
      allow_imprecise_accumulation = false> : (tensor<1xf32>, tensor<1xf32>) -> tensor<f64>
  check.expect_eq_const %infinite, dense<0x7FF0000000000000> : tensor<f64>
  return
}

func.func @scaled_dot_skips_its_decomposition() {
  %a = stablehlo.constant dense<[[1.0, 2.0, 3.0, 4.0]]> : tensor<1x4xf4E2M1FN>
  %b = stablehlo.constant dense<1.0> : tensor<4x1xbf16>
  %a_scale = stablehlo.constant dense<[[1024.0, 0.5]]> : tensor<1x2xf8E8M0FNU>
  %b_scale = stablehlo.constant dense<3.0> : tensor<1x1xbf16>
  %c = stablehlo.composite "xla.scaled_dot" %a, %b, %a_scale, %b_scale
      {composite_attributes = {dimension_numbers = [[[1], [0]], [[], []]]}, decomposition = @absent}
      : (tensor<1x4xf4E2M1FN>, tensor<4x1xbf16>, tensor<1x2xf8E8M0FNU>, tensor<1x1xbf16>) -> tensor<1x1xf32>
  check.expect_eq_const %c, dense<9226.5> : tensor<1x1xf32>
  %same = stablehlo.custom_call @__op$block_scaled_dot(%a, %a, %a_scale, %b_scale)
      : (tensor<1x4xf4E2M1FN>, tensor<1x4xf4E2M1FN>, tensor<1x2xf8E8M0FNU>, tensor<1x1xbf16>) -> tensor<1x1xf32>
  check.expect_eq_const %same, dense<15397.5> : tensor<1x1xf32>
  return
}

// The input becomes 0 1 0 2 0 3, and the kernel 10 . 1.
func.func @convolution_dilates_pads_and_reverses() {
  %x = stablehlo.constant dense<[[[1, 2, 3]]]> : tensor<1x1x3xi8>
  %k = stablehlo.constant dense<[[[1, 10]]]> : tensor<1x1x2xi8>
  %y = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[0, b, f],
      window = {pad = [[1, 0]], lhs_dilate = [2], rhs_dilate = [2], reverse = [true]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x1x3xi8>, tensor<1x1x2xi8>) -> tensor<4x1x1xi32>
  check.expect_eq_const %y, dense<[[[0]], [[12]], [[0]], [[23]]]> : tensor<4x1x1xi32>
  return
}

func.func @convolution_groups() {
  %x = stablehlo.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %k = stablehlo.constant dense<[[1, 10, 100, 1000]]> : tensor<1x4xi32>
  %features = stablehlo.convolution(%x, %k) dim_numbers = [b, f]x[i, o]->[b, f], window = {}
      {batch_group_count = 1 : i64, feature_group_count = 2 : i64}
      : (tensor<2x2xi32>, tensor<1x4xi32>) -> tensor<2x4xi32>
  check.expect_eq_const %features, dense<[[1, 10, 200, 2000], [3, 30, 400, 4000]]> : tensor<2x4xi32>
  %column = stablehlo.reshape %x : (tensor<2x2xi32>) -> tensor<4x1xi32>
  %batches = stablehlo.convolution(%column, %k) dim_numbers = [b, f]x[i, o]->[b, f], window = {}
      {batch_group_count = 2 : i64, feature_group_count = 1 : i64}
      : (tensor<4x1xi32>, tensor<1x4xi32>) -> tensor<2x4xi32>
  check.expect_eq_const %batches, dense<[[1, 10, 300, 3000], [2, 20, 400, 4000]]> : tensor<2x4xi32>
  return
}

func.func @ragged_dot() {
  %x = stablehlo.constant dense<[[1], [2], [3], [4]]> : tensor<4x1xi32>
  %w = stablehlo.constant dense<[[[10]], [[100]], [[1000]]]> : tensor<3x1x1xi32>
  %sizes = stablehlo.constant dense<[1, 0, 2]> : tensor<3xi32>
  %rows = "chlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
      lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1],
      lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}
      : (tensor<4x1xi32>, tensor<3x1x1xi32>, tensor<3xi32>) -> tensor<4x1xi32>
  check.expect_eq_const %rows, dense<[[10], [2000], [3000], [0]]> : tensor<4x1xi32>
  %terms = "chlo.ragged_dot"(%x, %x, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
      lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]>}
      : (tensor<4x1xi32>, tensor<4x1xi32>, tensor<3xi32>) -> tensor<3x1x1xi32>
  check.expect_eq_const %terms, dense<[[[1]], [[0]], [[13]]]> : tensor<3x1x1xi32>
  return
}
