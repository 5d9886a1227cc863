// The one rounding routine.
//
// An operation works out its exact result as an `Unrounded`, and `Round` packs
// it into any format. `Decode` is the inverse:
//
//   std::uint64_t code = Round(kF4E2M1FN, Decode(kF32, f32_bits)).code;
//
// Only integer arithmetic is used, so nothing depends on the floating-point
// environment. Needs only the standard library, and works in `constexpr` and in
// CUDA and HIP device code.

#ifndef MXREF_NUMERICS_ROUNDING_H_
#define MXREF_NUMERICS_ROUNDING_H_

#include <cstdint>

#include "mxref/numerics/format.h"
#include "mxref/numerics/policy.h"

namespace mxref {

enum class Category : std::uint8_t { kFinite, kInfinite, kNan };

// The real number significand * 2^exponent, or an infinity, or NaN.
struct Unrounded {
  Category category = Category::kFinite;
  bool negative = false;
  std::uint64_t significand = 0;
  int exponent = 0;
  // The true significand lies strictly between `significand` and the next
  // integer. It must then be at least one bit longer than the result's.
  bool sticky = false;

  MXREF_HOST_DEVICE constexpr bool is_zero() const {
    return category == Category::kFinite && significand == 0;
  }
};

// IEEE 754's exceptions. Tininess is detected before rounding.
struct StatusFlags {
  bool invalid = false;  // Also: the format has no NaN, or no such sign.
  bool divide_by_zero = false;
  bool overflow = false;  // Also: an infinity that did not stay one.
  bool underflow = false;
  bool inexact = false;

  friend constexpr bool operator==(const StatusFlags&,
                                   const StatusFlags&) = default;
};

struct Rounded {
  std::uint64_t code = 0;
  StatusFlags flags = {};
};

// `count` random bits, from 1 to 32, in the low end of `value`. Stochastic
// rounding adds them just below the last place of the magnitude and truncates.
struct RandomBits {
  std::uint32_t value = 0;
  int count = 32;
};

// `value` must not be zero.
MXREF_HOST_DEVICE constexpr int CountLeadingZeros(std::uint64_t value) {
#if defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) {
    return __clzll(static_cast<std::int64_t>(value));
  }
  int count = 0;
  for (; (value >> 63) == 0; value <<= 1) ++count;
  return count;
#else
  return __builtin_clzll(value);
#endif
}

// The exact value of `code`.
MXREF_HOST_DEVICE constexpr Unrounded Decode(FloatFormat format,
                                             std::uint64_t code,
                                             Policy policy = {}) {
  const bool negative = (code & format.sign_mask()) != 0;
  if (format.IsNan(code)) {
    return {Category::kNan, negative && format.has_negative_zero()};
  }
  if (format.IsInfinity(code)) return {Category::kInfinite, negative};
  const int field = static_cast<int>((code & format.magnitude_mask()) >>
                                     format.mantissa_bits);
  const std::uint64_t mantissa = code & LowBits(format.mantissa_bits);
  if (field == 0) {
    if (policy.subnormals == Subnormals::kFlush ||
        (!format.has_zero && policy.e8m0_min == E8M0Min::kZero)) {
      return {Category::kFinite, negative};
    }
    if (format.has_zero) {
      return {Category::kFinite, negative, mantissa, format.quantum_exponent()};
    }
  }
  return {Category::kFinite, negative,
          mantissa | (std::uint64_t{1} << format.mantissa_bits),
          field - format.bias - format.mantissa_bits};
}

namespace rounding_internal {

MXREF_HOST_DEVICE constexpr std::uint64_t WithSign(FloatFormat format,
                                                   std::uint64_t magnitude,
                                                   bool negative) {
  const bool unsigned_zero =
      magnitude == 0 && format.has_zero && !format.has_negative_zero();
  return magnitude | (negative && !unsigned_zero ? format.sign_mask() : 0);
}

MXREF_HOST_DEVICE constexpr Rounded PackNan(FloatFormat format, bool negative,
                                            Policy policy) {
  if (format.has_nan()) return {WithSign(format, format.nan_code(), negative)};
  if (policy.nan_to_finite == NanToFinite::kMax) {
    return {format.max_finite_code(), {.invalid = true}};
  }
  if (policy.nan_to_finite == NanToFinite::kZero) negative = !negative;
  if (policy.nan_to_finite == NanToFinite::kNegativeZero) negative = true;
  return {WithSign(format, 0, negative), {.invalid = true}};
}

// The code for a magnitude beyond the largest finite one.
MXREF_HOST_DEVICE constexpr std::uint64_t OverflowCode(FloatFormat format,
                                                       bool negative,
                                                       bool saturate) {
  std::uint64_t magnitude = format.max_finite_code();
  if (!saturate && format.has_nan()) {
    magnitude =
        format.has_infinity() ? format.infinity_code() : format.nan_code();
  }
  return WithSign(format, magnitude, negative);
}

MXREF_HOST_DEVICE constexpr Rounding EffectiveRounding(FloatFormat format,
                                                       Policy policy) {
  if (!format.has_zero && policy.rounding == Rounding::kNearestEven) {
    if (policy.e8m0_round == E8M0Round::kFloor) return Rounding::kTowardZero;
    if (policy.e8m0_round == E8M0Round::kUp) return Rounding::kUpward;
  }
  if (!format.has_nan() && policy.f4_f6_round == F4F6Round::kTruncateDirected &&
      (policy.rounding == Rounding::kUpward ||
       policy.rounding == Rounding::kDownward)) {
    return Rounding::kTowardZero;
  }
  return policy.rounding;
}

// Whether the magnitude of `value` is less than 2^exponent.
MXREF_HOST_DEVICE constexpr bool IsBelow(Unrounded value, int exponent) {
  return value.category == Category::kFinite &&
         (value.significand == 0 ||
          value.exponent + 63 - CountLeadingZeros(value.significand) <
              exponent);
}

MXREF_HOST_DEVICE constexpr bool Truncates(Rounding rounding, bool negative) {
  return rounding == Rounding::kTowardZero ||
         rounding == (negative ? Rounding::kUpward : Rounding::kDownward);
}

// `fraction` is what lies below the last place, in units of 2^-64 of it.
MXREF_HOST_DEVICE constexpr bool RoundsAway(Rounding rounding, bool negative,
                                            bool odd, std::uint64_t fraction,
                                            RandomBits random) {
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  switch (rounding) {
    case Rounding::kNearestEven:
      return fraction > kHalf - (odd ? 1 : 0);
    case Rounding::kNearestAway:
      return fraction >= kHalf;
    case Rounding::kStochastic:
      return fraction > ~(std::uint64_t{random.value} << (64 - random.count));
    default:
      return fraction != 0 && !Truncates(rounding, negative);
  }
}

MXREF_HOST_DEVICE constexpr Rounded PackNonZero(FloatFormat format,
                                                Unrounded value, Policy policy,
                                                RandomBits random) {
  const int leading_zeros = CountLeadingZeros(value.significand);
  const std::uint64_t significand =
      (value.significand << leading_zeros) | (value.sticky ? 1 : 0);
  const int log2 = value.exponent + 63 - leading_zeros;
  const bool tiny = log2 < format.min_exponent();
  if (tiny && !format.has_zero) {
    return {WithSign(format, 0, value.negative),
            {.underflow = true, .inexact = true}};
  }

  const int dropped =
      63 - format.mantissa_bits + (tiny ? format.min_exponent() - log2 : 0);
  const std::uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  std::uint64_t fraction = 1;
  if (dropped <= 64) {
    fraction = significand << (64 - dropped);
  } else if (dropped < 127) {
    fraction = (significand >> (dropped - 64)) | 1;
  }

  const Rounding rounding = EffectiveRounding(format, policy);
  std::uint64_t magnitude = ~std::uint64_t{0};
  if (log2 <= format.max_exponent()) {
    // The leading bit of `kept`, like a carry out of it, raises the exponent.
    const int field_below = tiny ? 0 : log2 + format.bias - 1;
    magnitude =
        (static_cast<std::uint64_t>(field_below) << format.mantissa_bits) +
        kept;
    const bool special = !format.has_zero && rounding == Rounding::kNearestEven;
    const bool by_code = special && policy.e8m0_round == E8M0Round::kEvenCode;
    const bool forced = special && magnitude == 0 && fraction != 0 &&
                        policy.e8m0_round == E8M0Round::kSubnormalUp;
    const bool odd = ((by_code ? magnitude : kept) & 1) != 0;
    if (forced || RoundsAway(rounding, value.negative, odd, fraction, random)) {
      ++magnitude;
    }
  }

  if (magnitude > format.max_finite_code()) {
    const bool saturate = policy.overflow == Overflow::kSaturate ||
                          Truncates(rounding, value.negative);
    return {OverflowCode(format, value.negative, saturate),
            {.overflow = true, .inexact = true}};
  }
  if (tiny && policy.subnormals == Subnormals::kFlush &&
      magnitude <= LowBits(format.mantissa_bits)) {
    return {WithSign(format, 0, value.negative),
            {.underflow = true, .inexact = true}};
  }
  return {WithSign(format, magnitude, value.negative),
          {.underflow = tiny && fraction != 0, .inexact = fraction != 0}};
}

}  // namespace rounding_internal

// Rounds `value` to `format`, once. NaN keeps its sign and loses its payload.
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Rounded Round(
    FloatFormat format, Unrounded value, Policy policy = {},
    RandomBits random = {}) {
  namespace internal = rounding_internal;
  if (value.category == Category::kNan) {
    return internal::PackNan(format, value.negative, policy);
  }
  if (!format.has_nan() && policy.f4_f6_round == F4F6Round::kArithExpand) {
    const bool below_smallest =
        internal::IsBelow(value, format.quantum_exponent());
    policy.rounding =
        below_smallest ? Rounding::kNearestEven : Rounding::kNearestAway;
    value.negative = value.negative && !below_smallest;
  }
  if (value.is_zero()) {
    if (!format.has_zero && policy.e8m0_zero == E8M0Zero::kNan) {
      return {internal::PackNan(format, false, policy).code, {.invalid = true}};
    }
    return {internal::WithSign(format, 0, value.negative),
            {.inexact = !format.has_zero}};
  }
  if (value.negative && !format.has_sign) {
    if (policy.e8m0_negative == E8M0Negative::kNan) {
      return {internal::PackNan(format, false, policy).code, {.invalid = true}};
    }
    value.negative = false;
  }
  if (value.category == Category::kInfinite) {
    const bool saturate = policy.overflow == Overflow::kSaturate;
    const bool lost = saturate || !format.has_infinity();
    return {internal::OverflowCode(format, value.negative, saturate),
            {.overflow = lost, .inexact = lost}};
  }
  return internal::PackNonZero(format, value, policy, random);
}

// The value of `code`, which f64 holds exactly.
MXREF_HOST_DEVICE constexpr double ToDouble(FloatFormat format,
                                            std::uint64_t code) {
  constexpr FloatFormat kDouble = kF64;  // Device code needs a local copy.
  return __builtin_bit_cast(double, Round(kDouble, Decode(format, code)).code);
}

// The code of `value` rounded to `format`.
MXREF_HOST_DEVICE constexpr std::uint64_t FromDouble(FloatFormat format,
                                                     double value,
                                                     Policy policy = {}) {
  constexpr FloatFormat kDouble = kF64;
  const auto bits = __builtin_bit_cast(std::uint64_t, value);
  return Round(format, Decode(kDouble, bits), policy).code;
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_ROUNDING_H_
