// Powers and roots.

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"
#include "numerics/math/f64/exponential.h"
#include "numerics/math/f64/lane.h"
#include "numerics/math/f64/logarithm.h"

namespace mxref::math::f64 {
namespace {

using enum Elementwise;

// The bits from the first 1 to the last of `x`, which is in (1, 2).
MXREF_INLINE double SignificantBits(double x) {
  const double last = x - FromBits(Bits(x) & (Bits(x) - 1));
  return ToReal(kF64.bias + 1 - static_cast<std::int64_t>(Bits(last) >> 52));
}

// exp(y log x), for a positive finite x. The logarithm's error grows by |y|.
// Its part of 2^-90 then stays below 2^-80, within what exp claims.
template <bool kFma>
MXREF_INLINE Estimate PowOf(const ExpTable& exps, const LogTable& logs,
                            Floating x, double y) {
  const Logarithm log = LogOf<kFma>(logs, x);
  // Outside these, the product is clamped below whatever x is.
  y = ClampMagnitude(y, 0x1p-80, 0x1p70);
  const DoubleDouble product = Multiply<kFma>(log.value, {y});
  const double tame = ClampMagnitude(product.high, kExpLeast, kExpMost);
  const bool kept = tame == product.high;
  Estimate power = ExpOf<kFma>(exps, {tame, kept ? product.low : 0});
  power.error += kept ? power.value.high * Abs(y) * log.error : 0;
  return power;
}

// If x^y, for an integer y, has at most 62 bits, it is the nearest such number
// to its estimate. That decides the results that lie on a boundary.
MXREF_INLINE Estimate SnapShortPower(Estimate power, double significand,
                                     double y, bool integer) {
  const bool short_power = (y > 0) & (y * SignificantBits(significand) <= 62);
  const DoubleDouble snapped =
      OrderedSum(power.value.high, RoundToMultiple(power.value.low, 0x1p-62));
  return Select(integer & (short_power | (significand == 1)),
                {snapped, power.scale}, power);
}

template <bool kFma>
MXREF_INLINE Estimate Pow(const ExpTable& exps, const LogTable& logs, double x,
                          double y) {
  const double a = Abs(x);
  const double b = Abs(y);
  // From 2^52 on every number is an integer, so adding it rounds.
  const double shift = b < 0x1p52 ? 0x1p52 : 0;
  const bool integer = (b + shift) - shift == b;
  const std::uint64_t odd =
      (integer & (b < 0x1p53)) ? Bits(b + shift) << 63 : 0;

  const Floating parts = Decompose(a);
  const Estimate power = SnapShortPower(PowOf<kFma>(exps, logs, parts, y),
                                        parts.value, y, integer);

  const bool regular = IsPositiveFinite(a);
  const bool nan = __builtin_isunordered(x, y);
  const bool defined = !nan & !(regular & (x < 0) & !integer);
  const bool one = (y == 0) | (x == 1) | ((a == 1) & defined);
  const double limit = (a > 1) == (y > 0) ? kInfinity : 0;
  const double edge = one ? 1 : (defined ? limit : kNan);
  Estimate result =
      Select(regular & (b < kInfinity) & defined & !one, power, Exactly(edge));
  result.value = FlipSign(result.value, Bits(x) & odd);
  return result;
}

// exp(log |x| / 3). The logarithm errs by less than 2^-80.
template <bool kFma>
MXREF_INLINE Estimate Cbrt(const ExpTable& exps, const LogTable& logs,
                           double x) {
  constexpr DoubleDouble kThird = {1.0 / 3, 0x1p-54 / 3};
  const Floating parts = Decompose(Abs(x));
  const Estimate root =
      ExpOf<kFma>(exps, Multiply<kFma>(LogOf<kFma>(logs, parts).value, kThird));
  // An exact root has at most 18 bits, so its square is exact.
  const double guess = RoundToMultiple(root.value.high, 0x1p-20);
  const DoubleDouble cube = ExactProduct<kFma>(guess * guess, guess);
  const bool exact =
      (cube.low == 0) &
      (cube.high == parts.value * PowerOfTwo(parts.exponent - 3 * root.scale));
  return Odd(x, SnapIf(exact, root), kInfinity);
}

struct Powers {
  const ExpTable& exps = ExpTable::Get();
  const LogTable& logs = LogTable::Get();

  template <Elementwise kOp, bool kFma>
  MXREF_INLINE Estimate At(double x, double y) const {
    if constexpr (kOp == kCbrt) return Cbrt<kFma>(exps, logs, x);
    return Pow<kFma>(exps, logs, x, y);
  }
};

// One step of Newton's method leaves an error below 2^-100.
template <bool kFma>
MXREF_INLINE Estimate Rsqrt(double x) {
  const Floating parts = Decompose(x);
  const double m = parts.value * PowerOfTwo(parts.exponent & 1);
  const double guess = 1 / __builtin_sqrt(m);
  const DoubleDouble one =
      Multiply<kFma>(ExactProduct<kFma>(guess, guess), {m});
  const Estimate root =
      Nearly(OrderedSum(guess, guess / 2 * ((1 - one.high) - one.low)),
             -(parts.exponent >> 1));
  const double edge = x == 0 ? CopySign(kInfinity, x) : (x > 0 ? 0 : kNan);
  return Select(IsPositiveFinite(x), SnapIf(m == 1, root), Exactly(edge));
}

// It errs by less than 2^-100.
template <bool kFma>
MXREF_INLINE Estimate Hypot(double x, double y) {
  const double larger = AtLeast(Abs(x), Abs(y));
  const double smaller = AtMost(Abs(x), Abs(y));
  const Floating a = Decompose(larger);
  const Floating b = Decompose(smaller);
  // A side that is shorter still adds less than a quarter of the last place.
  const double side =
      b.value * PowerOfTwo(AtLeast(b.exponent - a.exponent, kCubicLimit));
  const DoubleDouble root = Sqrt<kFma>(Add(ExactProduct<kFma>(a.value, a.value),
                                           ExactProduct<kFma>(side, side)));
  const Estimate result =
      Select(smaller == 0, {{a.value}, a.exponent}, Nearly(root, a.exponent));
  const bool infinite = Abs(x) == kInfinity || Abs(y) == kInfinity;
  const bool nan = __builtin_isunordered(x, y);
  return Select(IsPositiveFinite(larger) & !nan, result,
                Exactly(infinite ? kInfinity : (nan ? kNan : 0)));
}

struct SquareRoots {
  template <Elementwise kOp, bool kFma>
  MXREF_INLINE Estimate At(double x, double y) const {
    if constexpr (kOp == kRsqrt) return Rsqrt<kFma>(x);
    return Hypot<kFma>(x, y);
  }
};

}  // namespace

Estimator FindPower(Elementwise op) {
  const Estimator root = FindAmong<SquareRoots, kRsqrt, kHypot>(op);
  return root != nullptr ? root : FindAmong<Powers, kPow, kCbrt>(op);
}

}  // namespace mxref::math::f64
