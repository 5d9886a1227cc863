func.func @main(%x: tensor<8xf32>, %scale: tensor<8xf8E8M0FNU>) -> tensor<8xf4E2M1FN> {
  %y = arith.scaling_truncf %x, %scale : tensor<8xf32>, tensor<8xf8E8M0FNU> to tensor<8xf4E2M1FN>
  return %y : tensor<8xf4E2M1FN>
}
