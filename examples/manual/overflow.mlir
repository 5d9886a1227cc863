func.func @main(%x: f32) -> (f4E2M1FN, f32) {
  %narrow = arith.truncf %x : f32 to f4E2M1FN
  %power = math.exp %x : f32
  return %narrow, %power : f4E2M1FN, f32
}
