// Signless integers are read as each op says.
// gives: -3 | 124 | -4 | -3 | -1 | 1 | 2 | -7 | 62 | -2
func.func @main() -> (i8, i8, i8, i8, i8, i8, i8, i8, i8, i8) {
  %a = arith.constant -7 : i8
  %b = arith.constant 2 : i8
  %0 = arith.divsi %a, %b : i8
  %1 = arith.divui %a, %b : i8
  %2 = arith.floordivsi %a, %b : i8
  %3 = arith.ceildivsi %a, %b : i8
  %4 = arith.remsi %a, %b : i8
  %5 = arith.remui %a, %b : i8
  %6 = arith.maxsi %a, %b : i8
  %7 = arith.maxui %a, %b : i8
  %8 = arith.shrui %a, %b : i8
  %9 = arith.shrsi %a, %b : i8
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : i8, i8, i8, i8, i8, i8, i8, i8, i8, i8
}
// -----
// i1 and i4 are integers like any other.
// gives: 0 | -1 | 1 | 1 | -7 | 9 | 0
func.func @main() -> (i1, i8, i8, i1, i4, i32, i1) {
  %t = arith.constant true
  %f = arith.constant false
  %n = arith.constant 25 : i32
  %two = arith.constant 2 : i32
  %0 = arith.addi %t, %t : i1
  %1 = arith.extsi %t : i1 to i8
  %2 = arith.extui %t : i1 to i8
  %3 = arith.cmpi slt, %t, %f : i1
  %4 = arith.trunci %n : i32 to i4
  %5 = arith.extui %4 : i4 to i32
  %6 = arith.trunci %two : i32 to i1
  return %0, %1, %2, %3, %4, %5, %6 : i1, i8, i8, i1, i4, i32, i1
}
// -----
// gives: 44 | 1 | 32 | -22 | 78
func.func @main() -> (i8, i1, i8, i8, i8) {
  %a = arith.constant 200 : i8
  %b = arith.constant 100 : i8
  %sum, %carry = arith.addui_extended %a, %b : i8, i1
  %low, %high = arith.mulsi_extended %a, %b : i8
  %ulow, %uhigh = arith.mului_extended %a, %b : i8
  return %sum, %carry, %low, %high, %uhigh : i8, i1, i8, i8, i8
}
// -----
// The lanes are less, equal, greater and unordered.
// gives: 1 0 1 0 | 0 1 0 1 | 1 1 0 1 | 0 1 1 0 | 1 1 1 0 | 1 0 1 1 | 1 1 1 1 | 0 0 0 0
!m = vector<4xi1>
func.func @main() -> (!m, !m, !m, !m, !m, !m, !m, !m) {
  %a = arith.constant dense<[0.0, 1.0, 2.0, 0x7FC00000]> : vector<4xf32>
  %b = arith.constant dense<1.0> : vector<4xf32>
  %0 = arith.cmpf one, %a, %b : vector<4xf32>
  %1 = arith.cmpf ueq, %a, %b : vector<4xf32>
  %2 = arith.cmpf ule, %a, %b : vector<4xf32>
  %3 = arith.cmpf oge, %a, %b : vector<4xf32>
  %4 = arith.cmpf ord, %a, %b : vector<4xf32>
  %5 = arith.cmpf une, %a, %b : vector<4xf32>
  %6 = arith.cmpf true, %a, %b : vector<4xf32>
  %7 = arith.cmpf false, %a, %b : vector<4xf32>
  return %0, %1, %2, %3, %4, %5, %6, %7 : !m, !m, !m, !m, !m, !m, !m, !m
}
// -----
// The exact product, though 2^16 is no f16. An f32 scale is cast to E8M0.
// gives: 32768 | 1 | 2
func.func @main() -> (f16, f4E2M1FN, f32) {
  %half = arith.constant 0.5 : f4E2M1FN
  %scale = arith.constant 65536.0 : f8E8M0FNU
  %wide = arith.constant 52320.0 : f16
  %three = arith.constant 3.0 : f32
  %0 = arith.scaling_extf %half, %scale : f4E2M1FN, f8E8M0FNU to f16
  %1 = arith.scaling_truncf %wide, %scale : f16, f8E8M0FNU to f4E2M1FN
  %2 = arith.scaling_extf %half, %three : f4E2M1FN, f32 to f32
  return %0, %1, %2 : f16, f4E2M1FN, f32
}
// -----
// gives: 255 | -1 | -56 | 1.5 | 7 | 0.15625 | 5
func.func @main() -> (f32, f32, i8, f32, i8, f32, f32) {
  %ones = arith.constant -1 : i8
  %one = arith.constant 1 : i8
  %x = arith.constant 200.5 : f32
  %low = arith.constant 0.0 : f32
  %high = arith.constant 1.5 : f32
  %base = arith.constant 6.4 : f32
  %z = complex.constant [3.0 : f32, 4.0 : f32] : complex<f32>
  %0 = arith.uitofp %ones : i8 to f32
  %1 = arith.sitofp %ones : i8 to f32
  %2 = arith.fptoui %x : f32 to i8
  %3 = math.clampf %x to [%low, %high] : f32
  %4 = math.ctlz %one : i8
  %5 = math.fpowi %base, %ones : f32, i8
  %6 = complex.abs %z : complex<f32>
  return %0, %1, %2, %3, %4, %5, %6 : f32, f32, i8, f32, i8, f32, f32
}
