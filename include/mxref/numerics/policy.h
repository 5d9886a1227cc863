// How one rounding treats the cases on which implementations disagree.
//
// The defaults are the golden semantics (docs/semantics.md). Name only what
// should differ: `{.rounding = Rounding::kUpward, .overflow =
// Overflow::kSaturate}`.
//
// Needs only the standard library, and works in CUDA and HIP device code.

#ifndef MXREF_NUMERICS_POLICY_H_
#define MXREF_NUMERICS_POLICY_H_

#include <cstdint>

namespace mxref {

enum class Rounding : std::uint8_t {
  kNearestEven,
  kNearestAway,
  kTowardZero,
  kUpward,
  kDownward,
  kStochastic,  // See RandomBits in rounding.h.
};

enum class Overflow : std::uint8_t {
  kNonFinite,  // Inf, else NaN, else the largest number.
  kSaturate,   // The largest number, for an infinite input too.
};

enum class Subnormals : std::uint8_t {
  kKeep,
  kFlush,  // Subnormal inputs and results become a zero of their sign.
};

// What NaN becomes in a format that has none.
enum class NanToFinite : std::uint8_t {
  kMax,           // The largest positive number.
  kZero,          // A zero of the opposite sign.
  kZeroSameSign,  // A zero of the same sign.
  kNegativeZero,
};

// How a format without NaN, as f4 and f6 are, treats the rounding mode.
enum class F4F6Round : std::uint8_t {
  kByMode,
  kTruncateDirected,  // Upward and downward act as toward zero.
  // Whatever the mode, ties go away from zero; but a magnitude below the
  // smallest number loses its sign, and its tie goes to zero.
  kArithExpand,
};

// How E8M0 rounds where the mode is nearest-even.
enum class E8M0Round : std::uint8_t {
  kNearest,  // A tie goes up.
  kFloor,
  kUp,
  kEvenCode,     // A tie goes to the even code.
  kSubnormalUp,  // As kNearest, but all of (2^-127, 2^-126) goes up.
};

// What zero becomes in E8M0.
enum class E8M0Zero : std::uint8_t { kMin, kNan };

// What a negative number becomes in E8M0.
enum class E8M0Negative : std::uint8_t { kNan, kAbs };

// What E8M0's code 00 stands for.
enum class E8M0Min : std::uint8_t { kValue, kZero };

// The type that a conversion to a narrower one passes through, rounding twice.
enum class Via : std::uint8_t { kDirect, kF32, kF16 };

// How a scaling conversion applies its scale.
enum class Scaling : std::uint8_t {
  kExact,     // The exact product or quotient, rounded once.
  kStepwise,  // Cast to the wide type, then multiply or divide there.
};

// What a scaling conversion does with a scale that is not E8M0.
enum class ScaleCast : std::uint8_t { kNearest, kFloor, kValue };

struct Policy {
  Rounding rounding = Rounding::kNearestEven;
  Overflow overflow = Overflow::kNonFinite;
  Subnormals subnormals = Subnormals::kKeep;
  NanToFinite nan_to_finite = NanToFinite::kMax;
  F4F6Round f4_f6_round = F4F6Round::kByMode;
  E8M0Round e8m0_round = E8M0Round::kNearest;
  E8M0Zero e8m0_zero = E8M0Zero::kMin;
  E8M0Negative e8m0_negative = E8M0Negative::kNan;
  E8M0Min e8m0_min = E8M0Min::kValue;
  Via via = Via::kDirect;
  Scaling scaling = Scaling::kExact;
  ScaleCast scale_cast = ScaleCast::kNearest;

  friend constexpr bool operator==(const Policy&, const Policy&) = default;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_POLICY_H_
