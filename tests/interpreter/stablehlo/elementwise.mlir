func.func @total_order_tells_zeros_and_nans_apart() {
  %a = stablehlo.constant dense<[0x80000000, 0xFFC00000, 0x7FC00000, 0x7FC00000]> : tensor<4xf32>
  %b = stablehlo.constant dense<[0x00000000, 0xFF800000, 0x7F800000, 0x7FC00000]> : tensor<4xf32>
  %ge = stablehlo.compare GE, %a, %b, TOTALORDER : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  check.expect_eq_const %ge, dense<[false, false, true, true]> : tensor<4xi1>
  %le = stablehlo.compare LE, %a, %b, TOTALORDER : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  check.expect_eq_const %le, dense<[true, true, false, true]> : tensor<4xi1>
  %ieee = stablehlo.compare GE, %a, %b, FLOAT : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  check.expect_eq_const %ieee, dense<[true, false, false, false]> : tensor<4xi1>
  return
}

func.func @reduce_precision_rounds_overflows_and_flushes() {
  %x = stablehlo.constant dense<[1.125, 1.375, 15.0, -14.5, 0.234375, -0.2]> : tensor<6xf32>
  %y = stablehlo.reduce_precision %x, format = e3m2 : tensor<6xf32>
  %bits = stablehlo.bitcast_convert %y : (tensor<6xf32>) -> tensor<6xui32>
  // 1, 1.5, Inf, -14, 0.25, -0.
  check.expect_eq_const %bits,
      dense<[0x3F800000, 0x3FC00000, 0x7F800000, 0xC1600000, 0x3E800000, 0x80000000]> : tensor<6xui32>
  return
}

func.func @reduce_precision_keeps_the_top_binade_of_a_finite_type() {
  %x = stablehlo.constant dense<[448.0, 288.0, 0x7F]> : tensor<3xf8E4M3FN>
  %y = stablehlo.reduce_precision %x, format = e4m2 : tensor<3xf8E4M3FN>
  check.expect_eq_const %y, dense<[448.0, 256.0, 0x7F]> : tensor<3xf8E4M3FN>
  return
}

func.func @reduce_precision_without_a_mantissa_ties_to_the_even_exponent() {
  %x = stablehlo.constant dense<[1.5, 3.0, -3.0, 3.25, 2.0, 0xFFC00000]> : tensor<6xf32>
  %y = stablehlo.reduce_precision %x, format = e8m0 : tensor<6xf32>
  check.expect_eq_const %y, dense<[2.0, 2.0, -2.0, 4.0, 2.0, 0x7F800000]> : tensor<6xf32>
  return
}

func.func @complex_to_boolean_drops_the_imaginary_part() {
  %z = stablehlo.constant dense<[(0.0, 2.0), (2.0, 0.0)]> : tensor<2xcomplex<f32>>
  %y = stablehlo.convert %z : (tensor<2xcomplex<f32>>) -> tensor<2xi1>
  check.expect_eq_const %y, dense<[false, true]> : tensor<2xi1>
  return
}

func.func @the_first_f4_is_the_low_nibble() {
  %x = stablehlo.constant dense<[[0.5, 6.0]]> : tensor<1x2xf4E2M1FN>
  %packed = stablehlo.bitcast_convert %x : (tensor<1x2xf4E2M1FN>) -> tensor<1xui8>
  check.expect_eq_const %packed, dense<0x71> : tensor<1xui8>
  %back = stablehlo.bitcast_convert %packed : (tensor<1xui8>) -> tensor<1x2xf4E2M1FN>
  check.expect_eq %back, %x : tensor<1x2xf4E2M1FN>
  return
}

func.func @a_body_with_control_flow_runs_for_each_element() {
  %x = stablehlo.constant dense<[3, -4]> : tensor<2xi32>
  %y = "stablehlo.map"(%x) ({
  ^bb0(%a: tensor<i32>):
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %negative = stablehlo.compare LT, %a, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %r = "stablehlo.if"(%negative) ({
      stablehlo.return %zero : tensor<i32>
    }, {
      %square = chlo.square %a : tensor<i32> -> tensor<i32>
      stablehlo.return %square : tensor<i32>
    }) : (tensor<i1>) -> tensor<i32>
    stablehlo.return %r : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<2xi32>) -> tensor<2xi32>
  check.expect_eq_const %y, dense<[9, 0]> : tensor<2xi32>
  return
}

func.func @custom_calls() {
  %x = stablehlo.constant dense<[0.0, 100.0, -100.0]> : tensor<3xf32>
  %placed = stablehlo.custom_call @Sharding(%x) {backend_config = "", mhlo.sharding = "{replicated}"}
      : (tensor<3xf32>) -> tensor<3xf32>
  %erf = stablehlo.custom_call @mhlo.erf(%placed) {mhlo.attributes = {}, mhlo.version = 1 : i64}
      : (tensor<3xf32>) -> tensor<3xf32>
  %top:2 = stablehlo.custom_call @mhlo.topk(%erf) {mhlo.attributes = {k = 2 : i64, largest = false}}
      : (tensor<3xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  check.expect_eq_const %top#0, dense<[-1.0, 0.0]> : tensor<2xf32>
  check.expect_eq_const %top#1, dense<[2, 0]> : tensor<2xi32>
  return
}

func.func @batch_norm() {
  %x = stablehlo.constant dense<[[1.0, 0.0], [3.0, 8.0]]> : tensor<2x2xf32>
  %scale = stablehlo.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %offset = stablehlo.constant dense<[10.0, 20.0]> : tensor<2xf32>
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset)
      {epsilon = 0.0 : f32, feature_index = 1 : i64}
      : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_eq_const %y, dense<[[8.0, 17.0], [12.0, 23.0]]> : tensor<2x2xf32>
  check.expect_eq_const %mean, dense<[2.0, 4.0]> : tensor<2xf32>
  check.expect_eq_const %variance, dense<[1.0, 16.0]> : tensor<2xf32>
  %same = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance)
      {epsilon = 0.0 : f32, feature_index = 1 : i64}
      : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  check.expect_eq %same, %y : tensor<2x2xf32>
  // With epsilon 3 the deviation of the first feature is 2.
  %g = stablehlo.constant dense<[[4.0, 0.0], [0.0, 0.0]]> : tensor<2x2xf32>
  %dx, %dscale, %doffset = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %g)
      {epsilon = 3.0 : f32, feature_index = 1 : i64}
      : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x2xf32>)
      -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
  check.expect_eq_const %dx, dense<[[1.5, 0.0], [-1.5, 0.0]]> : tensor<2x2xf32>
  check.expect_eq_const %dscale, dense<[-2.0, 0.0]> : tensor<2xf32>
  check.expect_eq_const %doffset, dense<[4.0, 0.0]> : tensor<2xf32>
  return
}
