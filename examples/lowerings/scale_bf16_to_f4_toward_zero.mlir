func.func @main(%x: bf16, %scale: f8E8M0FNU) -> f4E2M1FN {
  %y = arith.scaling_truncf %x, %scale toward_zero : bf16, f8E8M0FNU to f4E2M1FN
  return %y : f4E2M1FN
}
