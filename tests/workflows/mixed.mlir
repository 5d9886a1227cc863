// Results of each kind of type, some with bounds and some without.
func.func @main(%a: tensor<16x64xbf16>, %b: tensor<64x16xbf16>, %x: tensor<64xf32>)
    -> (tensor<16x16xf32>, tensor<16x16xbf16>, tensor<16x16xf8E4M3FNUZ>,
        tensor<16x16xf8E4M3FN>, tensor<16x16xi16>, tensor<64xf16>) {
  %c = stablehlo.dot %a, %b : (tensor<16x64xbf16>, tensor<64x16xbf16>) -> tensor<16x16xf32>
  %bf16 = stablehlo.convert %c : (tensor<16x16xf32>) -> tensor<16x16xbf16>
  %fnuz = stablehlo.convert %c : (tensor<16x16xf32>) -> tensor<16x16xf8E4M3FNUZ>
  %fn = stablehlo.convert %c : (tensor<16x16xf32>) -> tensor<16x16xf8E4M3FN>
  %factor = stablehlo.constant dense<1000.0> : tensor<16x16xf32>
  %large = stablehlo.multiply %c, %factor : tensor<16x16xf32>
  %integer = stablehlo.convert %large : (tensor<16x16xf32>) -> tensor<16x16xi16>
  %y = stablehlo.convert %x : (tensor<64xf32>) -> tensor<64xf16>
  return %c, %bf16, %fnuz, %fn, %integer, %y
      : tensor<16x16xf32>, tensor<16x16xbf16>, tensor<16x16xf8E4M3FNUZ>,
        tensor<16x16xf8E4M3FN>, tensor<16x16xi16>, tensor<64xf16>
}
