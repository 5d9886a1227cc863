!X = tensor<2xf32>

func.func @marks_change_nothing() {
  %x = stablehlo.constant dense<[1.0, 2.0]> : !X
  %a = stablehlo.custom_call @LayoutConstraint(%x) {backend_config = "",
      operand_layouts = [dense<0> : tensor<1xindex>], result_layouts = [dense<0> : tensor<1xindex>]} : (!X) -> !X
  %b = stablehlo.custom_call @MoveToHost(%a) : (!X) -> !X
  %c = stablehlo.custom_call @MoveToDevice(%b) : (!X) -> !X
  %d = stablehlo.custom_call @annotate_device_placement(%c) {has_side_effect = true,
      mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}} : (!X) -> !X
  %e = stablehlo.custom_call @xla.sdy.FuncResultSharding(%d) {has_side_effect = true} : (!X) -> !X
  check.expect_eq %e, %x : !X
  return
}

func.func @math() {
  %x = stablehlo.constant dense<0.5> : !X
  %two = stablehlo.constant dense<2.0> : !X
  %acos = stablehlo.custom_call @mhlo.acos(%x) {mhlo.attributes = {}, mhlo.version = 1} : (!X) -> !X
  check.expect_eq_const %acos, dense<1.0471975511965979> : !X
  %acosh = stablehlo.custom_call @mhlo.acosh(%two) : (!X) -> !X
  check.expect_eq_const %acosh, dense<1.3169578969248166> : !X
  %asin = stablehlo.custom_call @mhlo.asin(%x) : (!X) -> !X
  check.expect_eq_const %asin, dense<0.5235987755982989> : !X
  %asinh = stablehlo.custom_call @mhlo.asinh(%x) : (!X) -> !X
  check.expect_eq_const %asinh, dense<0.48121182505960347> : !X
  %atanh = stablehlo.custom_call @mhlo.atanh(%x) : (!X) -> !X
  check.expect_eq_const %atanh, dense<0.5493061443340548> : !X
  %cosh = stablehlo.custom_call @mhlo.cosh(%x) : (!X) -> !X
  check.expect_eq_const %cosh, dense<1.1276259652063807> : !X
  %sinh = stablehlo.custom_call @mhlo.sinh(%x) : (!X) -> !X
  check.expect_eq_const %sinh, dense<0.5210953054937474> : !X
  %tan = stablehlo.custom_call @mhlo.tan(%x) : (!X) -> !X
  check.expect_eq_const %tan, dense<0.5463024898437905> : !X
  return
}

func.func @top_k() {
  %x = stablehlo.constant dense<[3.0, 7.0, 1.0, 7.0]> : tensor<4xf32>
  %a:2 = stablehlo.custom_call @TopK(%x) : (tensor<4xf32>) -> (!X, tensor<2xi32>)
  check.expect_eq_const %a#0, dense<7.0> : !X
  check.expect_eq_const %a#1, dense<[1, 3]> : tensor<2xi32>
  %k = stablehlo.constant dense<3> : tensor<i32>
  %b:2 = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %k)
      : (tensor<4xf32>, tensor<i32>) -> (tensor<3xf32>, tensor<3xi32>)
  check.expect_eq_const %b#1, dense<[1, 3, 0]> : tensor<3xi32>
  return
}

func.func private @less(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<i1> {
  %p = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  stablehlo.return %p : tensor<i1>
}

func.func @approximate_top_k_is_exact() {
  %x = stablehlo.constant dense<[[3.0, 1.0], [2.0, 5.0], [1.0, 1.0]]> : tensor<3x2xf32>
  %i = stablehlo.iota dim = 0 : tensor<3x2xi32>
  %worst = stablehlo.constant dense<0x7F800000> : tensor<f32>
  %none = stablehlo.constant dense<-1> : tensor<i32>
  %a:2 = stablehlo.custom_call @ApproxTopK(%x, %i, %worst, %none) {called_computations = [@less],
      mhlo.backend_config = {aggregate_to_topk = true, recall_target = 0.95 : f32, reduction_dim = 0, top_k = 2}}
      : (tensor<3x2xf32>, tensor<3x2xi32>, tensor<f32>, tensor<i32>) -> (tensor<2x2xf32>, tensor<2x2xi32>)
  check.expect_eq_const %a#0, dense<[[1.0, 1.0], [2.0, 1.0]]> : tensor<2x2xf32>
  check.expect_eq_const %a#1, dense<[[2, 0], [1, 2]]> : tensor<2x2xi32>
  %k = stablehlo.constant dense<1> : tensor<i32>
  %b:2 = stablehlo.custom_call @stablehlo.dynamic_approx_top_k(%x, %i, %worst, %none, %k)
      {called_computations = [@less], mhlo.backend_config = {aggregate_to_topk = true, reduction_dim = 1}}
      : (tensor<3x2xf32>, tensor<3x2xi32>, tensor<f32>, tensor<i32>, tensor<i32>) -> (tensor<3x1xf32>, tensor<3x1xi32>)
  check.expect_eq_const %b#0, dense<[[1.0], [2.0], [1.0]]> : tensor<3x1xf32>
  return
}

// The second scale is beyond f16, but its products are not.
func.func @dequantize() {
  %x = stablehlo.constant dense<[[1.5, -6.0, 0.5, 0.0]]> : tensor<1x4xf4E2M1FN>
  %scales = stablehlo.constant dense<[[0.25, 65536.0]]> : tensor<1x2xf8E8M0FNU>
  %y = stablehlo.custom_call @__op$dequantize(%x, %scales)
      : (tensor<1x4xf4E2M1FN>, tensor<1x2xf8E8M0FNU>) -> tensor<1x4xf16>
  check.expect_eq_const %y, dense<[[0.375, -1.5, 32768.0, 0.0]]> : tensor<1x4xf16>
  return
}
