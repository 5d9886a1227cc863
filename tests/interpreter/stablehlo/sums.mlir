// In bf16, 256 + 1 rounds back to 256, so only an exact sum reaches 258.

func.func @reduce() {
  %x = stablehlo.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<3xbf16>, tensor<bf16>) -> tensor<bf16>
  check.expect_eq_const %sum, dense<258.0> : tensor<bf16>
  return
}

func.func @reduce_in_a_wider_type() {
  %x = stablehlo.constant dense<100> : tensor<3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %sum = "stablehlo.reduce"(%x, %zero) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %c = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %c : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<3xi8>, tensor<i8>) -> tensor<i32>
  check.expect_eq_const %sum, dense<300> : tensor<i32>
  return
}

func.func @reduce_window() {
  %x = stablehlo.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %zero = stablehlo.constant dense<0.0> : tensor<bf16>
  %sums = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<bf16>, %b: tensor<bf16>):
    %c = stablehlo.add %a, %b : tensor<bf16>
    stablehlo.return %c : tensor<bf16>
  }) {window_dimensions = array<i64: 3>, padding = dense<[[2, 1]]> : tensor<1x2xi64>}
      : (tensor<3xbf16>, tensor<bf16>) -> tensor<4xbf16>
  check.expect_eq_const %sums, dense<[256.0, 256.0, 258.0, 2.0]> : tensor<4xbf16>
  return
}

func.func @scatter() {
  %x = stablehlo.constant dense<[256.0, 5.0]> : tensor<2xbf16>
  %at = stablehlo.constant dense<[0, 1, 0, 2, -1]> : tensor<5xi32>
  %ones = stablehlo.constant dense<1.0> : tensor<5xbf16>
  %sums = "stablehlo.scatter"(%x, %at, %ones) ({
  ^bb0(%a: tensor<bf16>, %b: tensor<bf16>):
    %c = stablehlo.add %a, %b : tensor<bf16>
    stablehlo.return %c : tensor<bf16>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
        scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
      : (tensor<2xbf16>, tensor<5xi32>, tensor<5xbf16>) -> tensor<2xbf16>
  check.expect_eq_const %sums, dense<[258.0, 6.0]> : tensor<2xbf16>
  return
}

func.func @convolution() {
  %x = stablehlo.constant dense<[[[256.0], [1.0], [1.0]]]> : tensor<1x3x1xbf16>
  %ones = stablehlo.constant dense<1.0> : tensor<3x1x1xbf16>
  %sum = stablehlo.convolution(%x, %ones) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
      : (tensor<1x3x1xbf16>, tensor<3x1x1xbf16>) -> tensor<1x1x1xbf16>
  check.expect_eq_const %sum, dense<258.0> : tensor<1x1x1xbf16>
  return
}

func.func @dot() {
  %x = stablehlo.constant dense<[256.0, 1.0, 1.0]> : tensor<3xbf16>
  %ones = stablehlo.constant dense<1.0> : tensor<3xbf16>
  %sum = stablehlo.dot %x, %ones : (tensor<3xbf16>, tensor<3xbf16>) -> tensor<bf16>
  check.expect_eq_const %sum, dense<258.0> : tensor<bf16>
  return
}
