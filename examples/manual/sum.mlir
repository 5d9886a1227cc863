func.func @sum_is_exact() {
  %x = stablehlo.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %ones = stablehlo.constant dense<1.0> : tensor<3xbf16>
  %sum = stablehlo.dot %x, %ones : (tensor<3xbf16>, tensor<3xbf16>) -> tensor<bf16>
  check.expect_eq_const %sum, dense<258.0> : tensor<bf16>
  return
}
