func.func @main(%a: tensor<8x8xf4E2M1FN>, %b: tensor<8x8xbf16>, %scale: tensor<8xf8E8M0FNU>, %x: tensor<16xf32>)
    -> (tensor<8x8xf32>, tensor<16xf8E5M2>) {
  %scales = stablehlo.broadcast_in_dim %scale, dims = [0] : (tensor<8xf8E8M0FNU>) -> tensor<8x8xf8E8M0FNU>
  %wide = arith.scaling_extf %a, %scales : tensor<8x8xf4E2M1FN>, tensor<8x8xf8E8M0FNU> to tensor<8x8xbf16>
  %c = stablehlo.dot_general %wide, %b, contracting_dims = [1] x [1] : (tensor<8x8xbf16>, tensor<8x8xbf16>) -> tensor<8x8xf32>
  %y = arith.truncf %x : tensor<16xf32> to tensor<16xf8E5M2>
  return %c, %y : tensor<8x8xf32>, tensor<16xf8E5M2>
}
