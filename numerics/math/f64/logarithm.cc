// log and the functions that are made from it. Each keeps its relative error,
// below 2^-71.

#include "numerics/math/f64/logarithm.h"

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {
namespace {

using enum Elementwise;

constexpr DoubleDouble kLog2E = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
constexpr DoubleDouble kLog10E = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};

// Takes over where the logarithm's argument is not positive and finite.
MXREF_INLINE Estimate WithEdges(double argument, Estimate estimate) {
  const double edge = argument > 0 ? kInfinity : kNan;
  return Select(IsPositiveFinite(argument), estimate,
                Exactly(argument == 0 ? -kInfinity : edge));
}

template <Elementwise kOp, bool kFma>
MXREF_INLINE Estimate Log(const LogTable& table, double x) {
  const Floating parts = Decompose(x);
  DoubleDouble log = LogOf<kFma>(table, parts).value;
  if constexpr (kOp == kLog2) log = Multiply<kFma>(log, kLog2E);
  if constexpr (kOp == kLog10) log = Multiply<kFma>(log, kLog10E);
  return WithEdges(x, SnapIf((kOp == kLog2) & (parts.value == 1), Nearly(log)));
}

// log((1 + x) 2^exponent). The sum errs by up to 2^-106, which is 2^-77 of the
// least x that comes with a low part.
template <bool kFma>
MXREF_INLINE DoubleDouble Log1pOf(const LogTable& table, DoubleDouble x,
                                  std::int64_t exponent = 0) {
  const DoubleDouble sum = ExactSum(1, x.high);
  const Floating parts = Decompose(AtLeast(sum.high, 0x1p-60));
  // Beyond 2^200, the low part is at most 1.
  const double low =
      (sum.low + x.low) * PowerOfTwo(-AtMost(parts.exponent, 200));
  return LogOf<kFma>(table, {parts.value, parts.exponent + exponent}, low)
      .value;
}

template <bool kFma>
MXREF_INLINE Estimate Log1p(const LogTable& table, double x) {
  const Floating a = Magnify(Abs(x), kSquareLimit);
  const DoubleDouble log = Log1pOf<kFma>(table, {CopySign(a.value, x)});
  return WithEdges(1 + x, Select(x == 0, Exactly(x), Nearly(log, a.exponent)));
}

// `x` with a value below 2^61. From there on, asinh and acosh are log(2 x).
MXREF_INLINE Floating Shrink(double x) {
  const Floating parts = Decompose(x);
  const bool moderate = x < 0x1p60;
  return {moderate ? x : parts.value * 0x1p60,
          moderate ? 0 : parts.exponent - 60};
}

// log1p(a + a^2 / (1 + sqrt(1 + a^2))), where a = |x|.
template <bool kFma>
MXREF_INLINE Estimate Asinh(const LogTable& table, double x) {
  const Floating magnified = Magnify(Abs(x), kCubicLimit);
  const Floating a = Shrink(magnified.value);
  const DoubleDouble square = ExactProduct<kFma>(a.value, a.value);
  const DoubleDouble root = Sqrt<kFma>(Add(square, {1}));
  const DoubleDouble sum = Add({a.value}, Divide<kFma>(square, Add(root, {1})));
  const DoubleDouble log = Log1pOf<kFma>(table, sum, a.exponent);
  return Odd(x, Nearly(log, magnified.exponent), kInfinity);
}

// log1p(x - 1 + sqrt(x^2 - 1)). Where the differences cancel, they are exact.
template <bool kFma>
MXREF_INLINE Estimate Acosh(const LogTable& table, double x) {
  const Floating a = Shrink(AtLeast(x, 1));
  const DoubleDouble root =
      Sqrt<kFma>(Add(ExactProduct<kFma>(a.value, a.value), {-1}));
  const DoubleDouble log =
      Log1pOf<kFma>(table, Add(ExactSum(a.value, -1), root), a.exponent);
  return WithEdges(x < 1 ? kNan : x, Nearly(log));
}

// log1p(2 a / (1 - a)) / 2, where a = |x|.
template <bool kFma>
MXREF_INLINE Estimate Atanh(const LogTable& table, double x) {
  const Floating a = Magnify(Abs(x), kCubicLimit);
  const DoubleDouble log =
      Log1pOf<kFma>(table, Divide<kFma>({2 * a.value}, ExactSum(1, -a.value)));
  const Estimate edge = Exactly(Abs(x) == 1 ? kInfinity : kNan);
  return Odd(x, Select(Abs(x) < 1, Nearly(log, a.exponent - 1), edge), kNan);
}

struct Logarithms {
  const LogTable& table = LogTable::Get();

  template <Elementwise kOp, bool kFma>
  MXREF_INLINE Estimate At(double x, double /*y*/) const {
    if constexpr (kOp == kLog1p) return Log1p<kFma>(table, x);
    if constexpr (kOp == kAsinh) return Asinh<kFma>(table, x);
    if constexpr (kOp == kAcosh) return Acosh<kFma>(table, x);
    if constexpr (kOp == kAtanh) return Atanh<kFma>(table, x);
    return Log<kOp, kFma>(table, x);
  }
};

LogTable MakeLogTable() {
  LogTable table;
  for (int j = 0; j < LogTable::kSize; ++j) {
    const double inverse =
        1 / FromBits(Bits(LogTable::kFirstCentre) + j * LogTable::kCellCodes);
    const DoubleDouble s = Divide({1 - inverse}, ExactSum(1, inverse));
    table.inverses[j] = inverse;
    table.logs[j] = Scaled(InverseTangentSeries(s, Multiply(s, s)), 2);
  }
  return table;
}

}  // namespace

const LogTable& LogTable::Get() {
  static const LogTable table = MakeLogTable();
  return table;
}

Estimator FindLogarithm(Elementwise op) {
  return FindAmong<Logarithms, kLog, kLog2, kLog10, kLog1p, kAsinh, kAcosh,
                   kAtanh>(op);
}

}  // namespace mxref::math::f64
