// atan2, and the functions that are angles of a right triangle.

#include <array>
#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {
namespace {

using enum Elementwise;

constexpr int kSteps = 512;
// Beside pi / 2, an angle of 2^kNegligible is within the error.
constexpr int kNegligible = -100;

// atan(j / kSteps), within 2^-92 of itself.
using AtanTable = std::array<DoubleDouble, kSteps + 1>;

AtanTable MakeAtanTable() {
  AtanTable table = {};
  for (int j = 1; j <= kSteps; ++j) {
    const DoubleDouble t = Divide({kSteps}, {kSteps * kSteps + j * (j - 1.0)});
    table[j] =
        Add(table[j - 1], InverseTangentSeries(t, Negated(Multiply(t, t))));
  }
  return table;
}

const AtanTable& GetAtanTable() {
  static const AtanTable table = MakeAtanTable();
  return table;
}

// The angle of (x, y), or of (-x, y) if `behind`, where neither is negative.
// With c the step nearest to the smaller ratio s / l, that ratio's angle is
// atan c + atan t, where t = (s - c l) / (l + c s) is at most 2^-10. The angle
// is at least about |t|, so its relative errors are:
//   series     its first term left out, t^9 / 9       2^-83
//   low part   8 roundings of t^3 / 3 or less         2^-71.5
template <bool kFma>
MXREF_INLINE DoubleDouble AngleOf(const AtanTable& table, DoubleDouble y,
                                  DoubleDouble x, bool behind) {
  const bool steep = y.high > x.high;
  const DoubleDouble small = Select(steep, x, y);
  const DoubleDouble large = Select(steep, y, x);
  const double rounded = AtMost(small.high / large.high, 1) * kSteps + kRounder;
  const double c = (rounded - kRounder) / kSteps;
  const DoubleDouble t = Divide<kFma>(Add(small, Multiply<kFma>(large, {-c})),
                                      Add(large, Multiply<kFma>(small, {c})));
  const double z = t.high * t.high;
  const double low =
      MulAdd<kFma>(t.high * z, Polynomial<kFma>(z, -1.0 / 3, 1.0 / 5, -1.0 / 7),
                   MulAdd<kFma>(-t.low, z, t.low));
  const DoubleDouble angle =
      Add(Load(table[Bits(rounded) - Bits(kRounder)]), {t.high, low});
  return Add(Scaled(kPi, steep ? 0.5 : (behind ? 1 : 0)),
             FlipSign(angle, steep != behind ? kSignBit : 0));
}

// sqrt(1 - a^2). Where the difference cancels, it is exact.
template <bool kFma>
MXREF_INLINE DoubleDouble OtherSide(double a) {
  return Sqrt<kFma>(Add({1}, ExactProduct<kFma>(a, -a)));
}

template <bool kFma>
MXREF_INLINE Estimate Asin(const AtanTable& table, double x) {
  const Floating a = Magnify(AtMost(Abs(x), 1), kCubicLimit);
  const DoubleDouble angle =
      AngleOf<kFma>(table, {a.value}, OtherSide<kFma>(a.value), false);
  return Odd(x, Select(Abs(x) <= 1, Nearly(angle, a.exponent), Exactly(kNan)),
             kNan);
}

template <bool kFma>
MXREF_INLINE Estimate Acos(const AtanTable& table, double x) {
  const double a = ClampMagnitude(Abs(x), PowerOfTwo(kNegligible), 1);
  const DoubleDouble angle =
      AngleOf<kFma>(table, OtherSide<kFma>(a), {a}, x < 0);
  return Select(Abs(x) <= 1, Nearly(angle), Exactly(kNan));
}

template <bool kFma>
MXREF_INLINE Estimate Atan(const AtanTable& table, double x) {
  // An infinity too has an inexact result.
  x = Abs(x) > PowerOfTwo(-kNegligible) ? CopySign(PowerOfTwo(-kNegligible), x)
                                        : x;
  const Floating a = Magnify(AtLeast(Abs(x), 0), kCubicLimit);
  return Odd(x, Nearly(AngleOf<kFma>(table, {a.value}, {1}, false), a.exponent),
             kNan);
}

template <bool kFma>
MXREF_INLINE Estimate Atan2(const AtanTable& table, double y, double x) {
  const Floating rise = Decompose(Abs(y));
  const Floating run = Decompose(Abs(x));
  const bool infinite_rise = Abs(y) == kInfinity;
  const bool infinite_run = Abs(x) == kInfinity;
  const bool level = (y == 0) | (infinite_run & !infinite_rise);
  const bool upright = (x == 0) | (infinite_rise & !infinite_run);
  const bool behind = (Bits(x) & kSignBit) != 0;

  constexpr std::int64_t kFar = 1200;
  const std::int64_t gap =
      level ? -kFar
            : (upright ? kFar : AtLeast(rise.exponent - run.exponent, -kFar));
  const std::int64_t tame = AtMost(AtLeast(gap, kNegligible), -kNegligible);
  const DoubleDouble angle = AngleOf<kFma>(
      table, {rise.value * PowerOfTwo(tame)}, {run.value}, behind);
  Estimate result = Nearly(angle, behind ? 0 : AtMost(gap - tame, 0));
  const bool nan = __builtin_isunordered(x, y);
  result = Select(nan | (level & !behind), Exactly(nan ? kNan : 0), result);
  result.value = FlipSign(result.value, Bits(y) & kSignBit);
  return result;
}

struct Angles {
  const AtanTable& table = GetAtanTable();

  template <Elementwise kOp, bool kFma>
  MXREF_INLINE Estimate At(double x, double y) const {
    if constexpr (kOp == kAsin) return Asin<kFma>(table, x);
    if constexpr (kOp == kAcos) return Acos<kFma>(table, x);
    if constexpr (kOp == kAtan) return Atan<kFma>(table, x);
    return Atan2<kFma>(table, x, y);
  }
};

}  // namespace

Estimator FindInverseTrigonometric(Elementwise op) {
  return FindAmong<Angles, kAsin, kAcos, kAtan, kAtan2>(op);
}

}  // namespace mxref::math::f64
