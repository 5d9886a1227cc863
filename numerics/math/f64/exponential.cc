// exp and the functions that are made from it. None of their formulas cancels,
// so each keeps the relative error of exp or expm1, below 2^-72.

#include "numerics/math/f64/exponential.h"

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {
namespace {

using enum Elementwise;

constexpr DoubleDouble kLn10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
// exp(-kSaturated) is 2^-57.7: far below the last place of 1, but above the
// error.
constexpr double kSaturated = 40;

// 1 at the scale of an estimate, or something as negligible.
MXREF_INLINE double OneAt(std::int64_t scale) {
  return PowerOfTwo(-AtMost(scale, 200));
}

// Takes over where `x` is a zero, an infinity or NaN.
MXREF_INLINE Estimate WithEdges(double x, Estimate estimate, double at_least,
                                double at_zero, double at_most) {
  const double infinite = x < 0 ? at_least : (x > 0 ? at_most : x);
  return Select(IsPositiveFinite(Abs(x)), estimate,
                Exactly(x == 0 ? at_zero : infinite));
}

template <bool kFma>
MXREF_INLINE Estimate Exp(const ExpTable& table, double x) {
  const double tame = ClampMagnitude(x, kExpLeast, kExpMost);
  return WithEdges(x, ExpOf<kFma>(table, {tame}), 0, 1, kInfinity);
}

template <bool kFma>
MXREF_INLINE Estimate Exp2(const ExpTable& table, double x) {
  const double tame = ClampMagnitude(x, kExpLeast, 1100);
  const Estimate power = ExpOf<kFma>(table, Multiply<kFma>({tame}, kLn2));
  return WithEdges(x, SnapIf(RoundToMultiple(tame, 1) == tame, power), 0, 1,
                   kInfinity);
}

template <bool kFma>
MXREF_INLINE Estimate Exp10(const ExpTable& table, double x) {
  const double tame = ClampMagnitude(x, kExpLeast, 340);
  const Estimate power = ExpOf<kFma>(table, Multiply<kFma>({tame}, kLn10));
  const bool exact =
      (RoundToMultiple(tame, 1) == tame) & (tame > 0) & (tame <= 22);
  return WithEdges(x, SnapIf(exact, power), 0, 1, kInfinity);
}

// For x from -kSaturated to kExpMost.
template <bool kFma>
MXREF_INLINE Estimate Expm1Of(const ExpTable& table, double x) {
  const ExpParts parts = SplitExp<kFma>(table, {x});
  const DoubleDouble head = ExactSum(parts.head, -OneAt(parts.scale));
  const DoubleDouble sum = OrderedSum(head.high, parts.tail.high);
  return Nearly(OrderedSum(sum.high, (sum.low + head.low) + parts.tail.low),
                parts.scale);
}

template <bool kFma>
MXREF_INLINE Estimate Expm1(const ExpTable& table, double x) {
  const Floating a = Magnify(Abs(x), kSquareLimit);
  Estimate result = Expm1Of<kFma>(
      table, AtMost(AtLeast(CopySign(a.value, x), -kSaturated), kExpMost));
  result.scale += a.exponent;
  return WithEdges(x, result, -1, x, kInfinity);
}

template <bool kFma>
MXREF_INLINE Estimate Logistic(const ExpTable& table, double x) {
  const double tame =
      AtMost(ClampMagnitude(x, kExpLeast, kExpMost), kSaturated);
  const Estimate e = ExpOf<kFma>(table, {-tame});
  const DoubleDouble result = Divide<kFma>({1}, Add(e.value, {OneAt(e.scale)}));
  return WithEdges(x, Nearly(result, -e.scale), 0, 0.5, 1);
}

// (e + e / (e + 1)) / 2, where e = expm1(|x|).
template <bool kFma>
MXREF_INLINE Estimate Sinh(const ExpTable& table, double x) {
  const Floating a = Magnify(Abs(x), kCubicLimit);
  const Estimate e = Expm1Of<kFma>(table, AtMost(a.value, kExpMost));
  const double one = OneAt(e.scale);
  const DoubleDouble ratio = Divide<kFma>(e.value, Add(e.value, {one}));
  const DoubleDouble sum = Add(e.value, Scaled(ratio, one));
  return Odd(x, Nearly(sum, e.scale + a.exponent - 1), kInfinity);
}

template <bool kFma>
MXREF_INLINE Estimate Cosh(const ExpTable& table, double x) {
  const Estimate e = ExpOf<kFma>(
      table, {ClampMagnitude(Abs(x), PowerOfTwo(kCubicLimit), kExpMost)});
  const double one = OneAt(e.scale);
  const DoubleDouble sum = Add(e.value, Divide<kFma>({one * one}, e.value));
  return WithEdges(x, Nearly(sum, e.scale - 1), kInfinity, 1, kInfinity);
}

// e / (e + 2), where e = expm1(2 |x|).
template <bool kFma>
MXREF_INLINE Estimate Tanh(const ExpTable& table, double x) {
  const Floating a = Magnify(Abs(x), kCubicLimit);
  const Estimate e = Expm1Of<kFma>(table, AtMost(2 * a.value, kSaturated));
  const DoubleDouble sum = Add(e.value, {PowerOfTwo(1 - e.scale)});
  return Odd(x, Nearly(Divide<kFma>(e.value, sum), a.exponent), 1);
}

struct Exponentials {
  const ExpTable& table = ExpTable::Get();

  template <Elementwise kOp, bool kFma>
  MXREF_INLINE Estimate At(double x, double /*y*/) const {
    if constexpr (kOp == kExp) return Exp<kFma>(table, x);
    if constexpr (kOp == kExp2) return Exp2<kFma>(table, x);
    if constexpr (kOp == kExp10) return Exp10<kFma>(table, x);
    if constexpr (kOp == kExpm1) return Expm1<kFma>(table, x);
    if constexpr (kOp == kLogistic) return Logistic<kFma>(table, x);
    if constexpr (kOp == kSinh) return Sinh<kFma>(table, x);
    if constexpr (kOp == kCosh) return Cosh<kFma>(table, x);
    if constexpr (kOp == kTanh) return Tanh<kFma>(table, x);
  }
};

ExpTable MakeExpTable() {
  DoubleDouble root = {2};
  for (int i = 0; i < ExpTable::kIndexBits; ++i) root = Sqrt(root);
  ExpTable table = {{{1}}};
  for (int j = 1; j < ExpTable::kSize; ++j) {
    table.powers[j] = Multiply(table.powers[j - 1], root);
  }
  return table;
}

}  // namespace

const ExpTable& ExpTable::Get() {
  static const ExpTable table = MakeExpTable();
  return table;
}

Estimator FindExponential(Elementwise op) {
  return FindAmong<Exponentials, kExp, kExp2, kExp10, kExpm1, kLogistic, kSinh,
                   kCosh, kTanh>(op);
}

}  // namespace mxref::math::f64
