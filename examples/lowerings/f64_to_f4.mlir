func.func @main(%x: f64) -> f4E2M1FN {
  %y = arith.truncf %x : f64 to f4E2M1FN
  return %y : f4E2M1FN
}
