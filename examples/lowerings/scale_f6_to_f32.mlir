func.func @main(%x: f6E2M3FN, %scale: f8E8M0FNU) -> f32 {
  %y = arith.scaling_extf %x, %scale : f6E2M3FN, f8E8M0FNU to f32
  return %y : f32
}
