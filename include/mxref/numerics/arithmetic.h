// Exact arithmetic, and steps between the codes of a format chosen at run time.
//
// Each operation gives its result to 64 bits and a sticky bit, so that `Round`
// rounds it correctly to any format:
//
//   Rounded sum = Round(kBF16, ExactAdd(Decode(kF32, a), Decode(kF16, b)));
//
// Operands must be exact (not `sticky`). Infinities and zeros behave as in
// IEEE 754, and a NaN result is positive. Needs only the standard library, and
// works in `constexpr` and in CUDA and HIP device code.

#ifndef MXREF_NUMERICS_ARITHMETIC_H_
#define MXREF_NUMERICS_ARITHMETIC_H_

#include <cstdint>

#include "mxref/numerics/format.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/rounding.h"

namespace mxref {
namespace arithmetic_internal {

using Uint128 = __uint128_t;

// The finite number significand * 2^exponent.
struct Wide {
  bool negative = false;
  Uint128 significand = 0;
  int exponent = 0;
};

MXREF_HOST_DEVICE constexpr bool IsNan(Unrounded x) {
  return x.category == Category::kNan;
}

MXREF_HOST_DEVICE constexpr bool IsInfinite(Unrounded x) {
  return x.category == Category::kInfinite;
}

MXREF_HOST_DEVICE constexpr int BitWidth(Uint128 value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  const auto low = static_cast<std::uint64_t>(value);
  if (high != 0) return 128 - CountLeadingZeros(high);
  return low == 0 ? 0 : 64 - CountLeadingZeros(low);
}

MXREF_HOST_DEVICE constexpr Wide Widen(Unrounded x) {
  return {x.negative, x.significand, x.exponent};
}

MXREF_HOST_DEVICE constexpr Wide Product(Unrounded a, Unrounded b) {
  return {a.negative != b.negative, Uint128{a.significand} * b.significand,
          a.exponent + b.exponent};
}

// The same non-zero number, with a significand of exactly `width` bits.
MXREF_HOST_DEVICE constexpr Wide Normalize(Wide x, int width) {
  const int shift = width - BitWidth(x.significand);
  return {x.negative, x.significand << shift, x.exponent - shift};
}

MXREF_HOST_DEVICE constexpr Unrounded Narrow(Wide x, bool sticky = false) {
  const int width = BitWidth(x.significand);
  const int excess = width > 64 ? width - 64 : 0;
  const Uint128 kept = x.significand >> excess;
  return {Category::kFinite, x.negative, static_cast<std::uint64_t>(kept),
          x.exponent + excess, sticky || (kept << excess) != x.significand};
}

// The significands have at most 126 bits. That leaves room for a carry, and
// for the one shift after which a difference can still cancel.
MXREF_HOST_DEVICE constexpr Unrounded Sum(Wide a, Wide b, Rounding rounding) {
  const Unrounded zero = {
      Category::kFinite,
      a.negative == b.negative ? a.negative : rounding == Rounding::kDownward};
  if (a.significand == 0) return b.significand == 0 ? zero : Narrow(b);
  if (b.significand == 0) return Narrow(a);
  if (const int gap = a.exponent - b.exponent;
      ((a.significand | b.significand) >> 31) == 0 && gap > -32 && gap < 32) {
    // Short operands, as most formats have, add exactly in one word.
    const auto x = static_cast<std::int64_t>(a.significand)
                   << (gap > 0 ? gap : 0);
    const auto y = static_cast<std::int64_t>(b.significand)
                   << (gap < 0 ? -gap : 0);
    const std::int64_t sum = (a.negative ? -x : x) + (b.negative ? -y : y);
    if (sum == 0) return zero;
    return {Category::kFinite, sum < 0,
            static_cast<std::uint64_t>(sum < 0 ? -sum : sum),
            gap > 0 ? b.exponent : a.exponent};
  }
  a = Normalize(a, 127);
  b = Normalize(b, 127);
  const bool a_is_larger = a.exponent != b.exponent
                               ? a.exponent > b.exponent
                               : a.significand > b.significand;
  Wide large = a_is_larger ? a : b;
  const Wide small = a_is_larger ? b : a;
  const int gap = large.exponent - small.exponent;
  const int shift = gap < 127 ? gap : 127;
  const Uint128 aligned = small.significand >> shift;
  const bool sticky = (aligned << shift) != small.significand;
  if (a.negative == b.negative) {
    large.significand += aligned;
  } else {
    large.significand -= aligned + (sticky ? 1 : 0);
  }
  return large.significand == 0 ? zero : Narrow(large, sticky);
}

}  // namespace arithmetic_internal

// The value of an integer of any built-in type of up to 64 bits.
template <typename Integer>
MXREF_HOST_DEVICE constexpr Unrounded ExactInteger(Integer value) {
  const bool negative = value < Integer{1} && value != Integer{0};
  const auto bits = static_cast<std::uint64_t>(value);
  return {Category::kFinite, negative, negative ? 0 - bits : bits};
}

MXREF_HOST_DEVICE constexpr Unrounded ExactNegate(Unrounded x) {
  x.negative = !x.negative;
  return x;
}

// `rounding` decides only the sign of a sum that cancels: -0 if downward.
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Unrounded ExactAdd(
    Unrounded a, Unrounded b, Rounding rounding = Rounding::kNearestEven) {
  namespace internal = arithmetic_internal;
  if (internal::IsNan(a) || internal::IsNan(b)) return {Category::kNan};
  if (internal::IsInfinite(a)) {
    const bool cancels = internal::IsInfinite(b) && a.negative != b.negative;
    return cancels ? Unrounded{Category::kNan} : a;
  }
  if (internal::IsInfinite(b)) return b;
  return internal::Sum(internal::Widen(a), internal::Widen(b), rounding);
}

[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Unrounded ExactSubtract(
    Unrounded a, Unrounded b, Rounding rounding = Rounding::kNearestEven) {
  return ExactAdd(a, ExactNegate(b), rounding);
}

[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Unrounded ExactMultiply(
    Unrounded a, Unrounded b) {
  namespace internal = arithmetic_internal;
  if (internal::IsNan(a) || internal::IsNan(b)) return {Category::kNan};
  if (internal::IsInfinite(a) || internal::IsInfinite(b)) {
    if (a.is_zero() || b.is_zero()) return {Category::kNan};
    return {Category::kInfinite, a.negative != b.negative};
  }
  return internal::Narrow(internal::Product(a, b));
}

// a * b + c. The significands of `a` and `b` are below 2^63, as any format's
// are.
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Unrounded ExactFma(
    Unrounded a, Unrounded b, Unrounded c,
    Rounding rounding = Rounding::kNearestEven) {
  namespace internal = arithmetic_internal;
  if (a.category != Category::kFinite || b.category != Category::kFinite ||
      c.category != Category::kFinite) {
    return ExactAdd(ExactMultiply(a, b), c);
  }
  return internal::Sum(internal::Product(a, b), internal::Widen(c), rounding);
}

[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Unrounded ExactDivide(
    Unrounded a, Unrounded b) {
  namespace internal = arithmetic_internal;
  const bool negative = a.negative != b.negative;
  if (internal::IsNan(a) || internal::IsNan(b) ||
      (internal::IsInfinite(a) && internal::IsInfinite(b)) ||
      (a.is_zero() && b.is_zero())) {
    return {Category::kNan};
  }
  if (internal::IsInfinite(a) || b.is_zero()) {
    return {Category::kInfinite, negative};
  }
  if (internal::IsInfinite(b) || a.is_zero()) {
    return {Category::kFinite, negative};
  }
  const internal::Wide top = internal::Normalize(internal::Widen(a), 128);
  const internal::Wide bottom = internal::Normalize(internal::Widen(b), 64);
  const internal::Uint128 quotient = top.significand / bottom.significand;
  return internal::Narrow({negative, quotient, top.exponent - bottom.exponent},
                          quotient * bottom.significand != top.significand);
}

MXREF_HOST_DEVICE constexpr Unrounded ExactSqrt(Unrounded x) {
  namespace internal = arithmetic_internal;
  if (x.is_zero()) return x;
  if (internal::IsNan(x) || x.negative) return {Category::kNan};
  if (internal::IsInfinite(x)) return x;
  internal::Wide square = internal::Normalize(internal::Widen(x), 128);
  if (square.exponent % 2 != 0) {
    square = internal::Normalize(internal::Widen(x), 127);
  }
  std::uint64_t root = 0;
  for (int bit = 63; bit >= 0; --bit) {
    const std::uint64_t trial = root | (std::uint64_t{1} << bit);
    if (internal::Uint128{trial} * trial <= square.significand) root = trial;
  }
  return {Category::kFinite, false, root, square.exponent / 2,
          internal::Uint128{root} * root != square.significand};
}

enum class Order : std::uint8_t { kLess, kEqual, kGreater, kUnordered };

// -0 equals +0, and NaN is unordered.
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Order ExactCompare(Unrounded a,
                                                                Unrounded b) {
  namespace internal = arithmetic_internal;
  if (internal::IsNan(a) || internal::IsNan(b)) return Order::kUnordered;
  const Unrounded difference = ExactSubtract(a, b);
  // Only equal infinities have no difference.
  if (difference.is_zero() || internal::IsNan(difference)) return Order::kEqual;
  return difference.negative ? Order::kLess : Order::kGreater;
}

// The place of `code`, which is not NaN, among the format's values in order.
// Both zeros have place 0, and infinity follows the largest number.
MXREF_HOST_DEVICE constexpr std::int64_t Ordinal(FloatFormat format,
                                                 std::uint64_t code) {
  const auto magnitude =
      static_cast<std::int64_t>(code & format.magnitude_mask());
  if ((code & format.sign_mask()) == 0) return magnitude;
  return -magnitude - (format.has_zero ? 0 : 1);
}

// The number of steps from one code to the other. It is 0 between two NaNs, and
// the largest integer between NaN and anything else.
MXREF_HOST_DEVICE constexpr std::uint64_t UlpDistance(FloatFormat format,
                                                      std::uint64_t a,
                                                      std::uint64_t b) {
  if (format.IsNan(a) || format.IsNan(b)) {
    return format.IsNan(a) == format.IsNan(b) ? 0 : ~std::uint64_t{0};
  }
  const std::int64_t from = Ordinal(format, a);
  const std::int64_t to = Ordinal(format, b);
  const std::uint64_t steps =
      static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
  return from < to ? steps : 0 - steps;
}

namespace arithmetic_internal {

MXREF_HOST_DEVICE constexpr std::uint64_t Step(FloatFormat format,
                                               std::uint64_t code, bool down) {
  using rounding_internal::WithSign;
  if (format.IsNan(code)) return code;
  const std::uint64_t magnitude = code & format.magnitude_mask();
  const bool negative = (code & format.sign_mask()) != 0;
  if (magnitude == 0 && (format.has_zero || negative != down)) {
    if (down && !format.has_sign) return code;
    return WithSign(format, format.has_zero ? 1 : 0, down);
  }
  if (negative != down) return WithSign(format, magnitude - 1, negative);
  if (magnitude < format.max_finite_code()) return code + 1;
  return rounding_internal::OverflowCode(format, negative, /*saturate=*/false);
}

}  // namespace arithmetic_internal

// The neighbours of `code`. A step past the largest magnitude overflows as
// rounding does: to Inf, else NaN, else nowhere. NaN stays, as does the least
// value of an unsigned format.
MXREF_HOST_DEVICE constexpr std::uint64_t NextUp(FloatFormat format,
                                                 std::uint64_t code) {
  return arithmetic_internal::Step(format, code, /*down=*/false);
}
MXREF_HOST_DEVICE constexpr std::uint64_t NextDown(FloatFormat format,
                                                   std::uint64_t code) {
  return arithmetic_internal::Step(format, code, /*down=*/true);
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_ARITHMETIC_H_
