func.func @main(%x: bf16) -> f8E8M0FNU {
  %y = arith.truncf %x upward : bf16 to f8E8M0FNU
  return %y : f8E8M0FNU
}
