func.func @main(%x: bf16) -> f4E2M1FN {
  %y = arith.truncf %x toward_zero : bf16 to f4E2M1FN
  return %y : f4E2M1FN
}
