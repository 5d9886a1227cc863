// What the estimates of one element share. Nothing here branches, so that the
// loops vectorise.

#ifndef MXREF_NUMERICS_MATH_F64_LANE_H_
#define MXREF_NUMERICS_MATH_F64_LANE_H_

#include <cstdint>
#include <limits>
#include <type_traits>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "mxref/numerics/format.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"

namespace mxref::math::f64 {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr std::uint64_t kSignBit = kF64.sign_mask();
inline constexpr std::uint64_t kFractionMask = LowBits(kF64.mantissa_bits);
// Adding this rounds a number below 2^51 to an integer, left in the low bits.
inline constexpr double kRounder = 0x1.8p52;

inline constexpr DoubleDouble kLn2 = {0x1.62e42fefa39efp-1,
                                      0x1.abc9e3b39803fp-56};
inline constexpr DoubleDouble kPi = {0x1.921fb54442d18p+1,
                                     0x1.1a62633145c07p-53};

MXREF_INLINE constexpr std::uint64_t Bits(double x) {
  return __builtin_bit_cast(std::uint64_t, x);
}
MXREF_INLINE constexpr double FromBits(std::uint64_t bits) {
  return __builtin_bit_cast(double, bits);
}
MXREF_INLINE double Abs(double x) { return __builtin_fabs(x); }
MXREF_INLINE double CopySign(double x, double sign) {
  return __builtin_copysign(x, sign);
}
MXREF_INLINE double FlipSign(double x, std::uint64_t sign_bit) {
  return FromBits(Bits(x) ^ sign_bit);
}
MXREF_INLINE bool IsNan(double x) { return __builtin_isnan(x); }
MXREF_INLINE bool IsPositiveFinite(double x) {
  return (x > 0) & (x < kInfinity);
}

// NaN gives the limit, so that it never reaches the index of a table.
template <typename T>
MXREF_INLINE T AtLeast(T x, std::type_identity_t<T> limit) {
  return x > limit ? x : limit;
}
template <typename T>
MXREF_INLINE T AtMost(T x, std::type_identity_t<T> limit) {
  return x < limit ? x : limit;
}
MXREF_INLINE double ClampMagnitude(double x, double least, double most) {
  return CopySign(AtMost(AtLeast(Abs(x), least), most), x);
}

// The nearest multiple of `unit`, a power of two above 2^-51 |x|.
MXREF_INLINE constexpr double RoundToMultiple(double x, double unit) {
  return (x + kRounder * unit) - kRounder * unit;
}
// The same number with a short `high`, whose multiples are exact.
constexpr DoubleDouble SplitAt(DoubleDouble x, double unit) {
  const double high = RoundToMultiple(x.high, unit);
  return {high, (x.high - high) + x.low};
}

// AVX2 has no instruction for this cast.
MXREF_INLINE double ToReal(std::int64_t n) {
  return FromBits(Bits(kRounder) + n) - kRounder;
}
MXREF_INLINE constexpr double PowerOfTwo(std::int64_t n) {
  return FromBits(static_cast<std::uint64_t>(n + kF64.bias) << 52);
}

// An entry of a table. g++ does not vectorise a copy of the whole.
MXREF_INLINE DoubleDouble Load(const DoubleDouble& entry) {
  return {entry.high, entry.low};
}

// value * 2^exponent.
struct Floating {
  double value;
  std::int64_t exponent;
};

// A positive finite `x`, with a value in [1, 2). Any other has such a value
// too.
MXREF_INLINE Floating Decompose(double x) {
  const bool subnormal = x < std::numeric_limits<double>::min();
  const std::uint64_t bits = Bits(x * (subnormal ? 0x1p54 : 1));
  return {FromBits((bits & kFractionMask) | Bits(1)),
          static_cast<std::int64_t>(bits >> 52) -
              (subnormal ? kF64.bias + 54 : kF64.bias)};
}

// `x`, which is not negative, with a value of at least 2^least.
MXREF_INLINE Floating Magnify(double x, int least) {
  const Floating parts = Decompose(x);
  const bool tiny = x < PowerOfTwo(least);
  return {tiny ? parts.value * PowerOfTwo(least) : x,
          tiny ? parts.exponent - least : 0};
}

// A function x + c x^3 + ... differs from x by less than a quarter of its last
// place in the binade of 2^kCubicLimit and below, so there it rounds alike at
// every scale. In that binade the difference still exceeds the error, and so
// decides the directed modes. kSquareLimit is the same for x + c x^2 + ...
inline constexpr int kCubicLimit = -29;
inline constexpr int kSquareLimit = -57;

// An element of Estimates.
struct Estimate {
  DoubleDouble value;
  std::int64_t scale = 0;
  double error = 0;
};

MXREF_INLINE Estimate Exactly(double value) { return {{value}}; }

MXREF_INLINE Estimate Nearly(DoubleDouble value, std::int64_t scale = 0) {
  return {value, scale, Abs(value.high) * kEstimateError};
}

MXREF_INLINE DoubleDouble FlipSign(DoubleDouble x, std::uint64_t sign_bit) {
  return {FlipSign(x.high, sign_bit), FlipSign(x.low, sign_bit)};
}

MXREF_INLINE DoubleDouble Select(bool first, DoubleDouble a, DoubleDouble b) {
  return {first ? a.high : b.high, first ? a.low : b.low};
}

MXREF_INLINE Estimate Select(bool first, Estimate a, Estimate b) {
  return {Select(first, a.value, b.value), first ? a.scale : b.scale,
          first ? a.error : b.error};
}

// If `exact`, the true value is known to be a number of f64.
MXREF_INLINE Estimate SnapIf(bool exact, Estimate x) {
  return Select(exact, {{x.value.high}, x.scale}, x);
}

// An odd function at `x`, from its estimate at |x|.
MXREF_INLINE Estimate Odd(double x, Estimate estimate, double at_infinity) {
  const double edge = Abs(x) == kInfinity ? CopySign(at_infinity, x) : x;
  estimate.value = FlipSign(estimate.value, Bits(x) & kSignBit);
  return Select(IsPositiveFinite(Abs(x)), estimate, Exactly(edge));
}

// Calls body(fma), built for `isa`. The type of `fma` gives kFma.
template <typename Body>
void DispatchWithFma(Isa isa, Body body) {
#if !defined(__aarch64__)
  if (isa == Isa::kPortable) return body(std::false_type{});
#endif
  Dispatch(isa, [body]() MXREF_KERNEL { body(std::true_type{}); });
}

template <typename Function>
MXREF_INLINE void Fill(Estimates* __restrict estimates, std::int64_t count,
                       Function function) {
  for (std::int64_t i = 0; i < count; ++i) {
    const Estimate estimate = function(i);
    estimates->high[i] = estimate.value.high;
    estimates->low[i] = estimate.value.low;
    estimates->error[i] = estimate.error;
    estimates->scale[i] = estimate.scale;
  }
}

// The Estimator of Family's At<kOp, kFma>(x, y). A Family refers to its tables.
template <typename Family, Elementwise kOp>
void Run(Isa isa, const double* x, const double* y, std::int64_t count,
         Estimates& estimates) {
  const Family family;
  DispatchWithFma(isa, [=, &estimates]<typename Fma>(Fma) MXREF_KERNEL {
    Fill(&estimates, count, [=](std::int64_t i) MXREF_KERNEL {
      return family.template At<kOp, Fma::value>(x[i], y[i]);
    });
  });
}

// Null unless `op` is among kOps.
template <typename Family, Elementwise... kOps>
Estimator FindAmong(Elementwise op) {
  Estimator found = nullptr;
  ((found = op == kOps ? Run<Family, kOps> : found), ...);
  return found;
}

// One for each source file of functions.
Estimator FindExponential(Elementwise op);
Estimator FindLogarithm(Elementwise op);
Estimator FindPower(Elementwise op);
Estimator FindTrigonometric(Elementwise op);
Estimator FindInverseTrigonometric(Elementwise op);
Estimator FindErrorFunction(Elementwise op);

}  // namespace mxref::math::f64

#endif  // MXREF_NUMERICS_MATH_F64_LANE_H_
