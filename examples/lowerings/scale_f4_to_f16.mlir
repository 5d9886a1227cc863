func.func @main(%x: f4E2M1FN, %scale: f8E8M0FNU) -> f16 {
  %y = arith.scaling_extf %x, %scale : f4E2M1FN, f8E8M0FNU to f16
  return %y : f16
}
