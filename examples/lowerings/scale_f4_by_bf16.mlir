func.func @main(%x: f4E2M1FN, %scale: bf16) -> f32 {
  %y = arith.scaling_extf %x, %scale : f4E2M1FN, bf16 to f32
  return %y : f32
}
