// Vectors of kLanes numbers, which the compiler splits into whatever registers
// the calling function has.

#ifndef MXREF_NUMERICS_CHIPS_LANES_H_
#define MXREF_NUMERICS_CHIPS_LANES_H_

#include <cmath>
#include <cstdint>
#include <cstring>

#include "mxref/numerics/dispatch.h"
#include "numerics/chips/panels.h"

namespace mxref::lanes {

using Doubles [[gnu::vector_size(8 * kLanes)]] = double;
using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Longs [[gnu::vector_size(8 * kLanes)]] = std::int64_t;
using Ints [[gnu::vector_size(4 * kLanes)]] = std::int32_t;
using Words [[gnu::vector_size(4 * kLanes)]] = std::uint32_t;
using Shorts [[gnu::vector_size(2 * kLanes)]] = std::int16_t;

inline constexpr std::int64_t kSignBit = std::int64_t{1} << 63;
inline constexpr std::int64_t kExponentBits = std::int64_t{0x7ff} << 52;
inline constexpr std::uint32_t kFloatSignBit = 0x80000000;
inline constexpr std::uint32_t kFloatExponentBits = 0x7f800000;

template <typename Vector>
MXREF_INLINE Vector Load(const void* address) {
  Vector x;
  std::memcpy(&x, address, sizeof x);
  return x;
}

// Subtracting zero keeps the sign of -0, as adding it would not.
template <typename Vector, typename Scalar>
MXREF_INLINE Vector Splat(Scalar x) {
  return x - Vector{};
}

template <typename To, typename From>
MXREF_INLINE To Cast(From x) {
  return __builtin_convertvector(x, To);
}

template <typename To, typename From>
MXREF_INLINE To Bits(From x) {
  return __builtin_bit_cast(To, x);
}

template <typename Vector>
MXREF_INLINE Vector Max(Vector a, Vector b) {
  return a > b ? a : b;
}

template <typename Vector>
MXREF_INLINE Vector Min(Vector a, Vector b) {
  return a < b ? a : b;
}

MXREF_INLINE Doubles Abs(Doubles x) {
  return Bits<Doubles>(Bits<Longs>(x) & ~kSignBit);
}

// 2^exponent, within the normal range.
MXREF_INLINE constexpr double PowerOfTwo(int exponent) {
  return __builtin_bit_cast(double, std::int64_t{exponent + 1023} << 52);
}
MXREF_INLINE Doubles PowerOfTwo(Shorts exponent) {
  return Bits<Doubles>(Cast<Longs>(exponent + 1023) << 52);
}

// 1 / power, for a power of two.
MXREF_INLINE Doubles Inverse(Doubles power) {
  return Bits<Doubles>((std::int64_t{2046} << 52) - Bits<Longs>(power));
}

// The power of two at or below |x|, but at least `least`. For Inf and NaN it is
// one large enough to be safe, so that they pass through scaling unchanged.
MXREF_INLINE Doubles Binade(Doubles x, double least) {
  const auto power = Bits<Doubles>(Bits<Longs>(x) & kExponentBits);
  return Max(Min(power, Splat<Doubles>(0x1p512)), Splat<Doubles>(least));
}

// `x`, or an infinity of its sign where |x| is `limit` or more.
MXREF_INLINE Doubles Overflowed(Doubles x, double limit) {
  return Abs(x) >= limit ? x * __builtin_inf() : x;
}

// Toward zero, for |x| below 2^52 or not finite. `kNative` says that the CPU
// has an instruction for it; otherwise the builtin would call the C library.
template <bool kNative>
MXREF_INLINE Doubles Trunc(Doubles x) {
  if constexpr (kNative) {
#if __has_builtin(__builtin_elementwise_trunc)
    return __builtin_elementwise_trunc(x);
#else
    for (int i = 0; i < kLanes; ++i) x[i] = __builtin_trunc(x[i]);
    return x;
#endif
  } else {
    const Doubles magnitude = Abs(x);
    const Doubles nearest = (magnitude + 0x1p52) - 0x1p52;
    const Doubles whole = nearest > magnitude ? nearest - 1 : nearest;
    return Bits<Doubles>(Bits<Longs>(whole) | (Bits<Longs>(x) & kSignBit));
  }
}

// `x` toward -Inf, to a multiple of the power of two `unit`.
template <bool kNative>
MXREF_INLINE Doubles FloorTo(Doubles x, Doubles unit) {
  const Doubles units = x * Inverse(unit);
  const Doubles whole = Trunc<kNative>(units);
  return (whole > units ? whole - 1 : whole) * unit;
}

template <typename Vector>
MXREF_INLINE Vector Fma(Vector a, Vector b, Vector c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  for (int i = 0; i < kLanes; ++i) c[i] = std::fma(a[i], b[i], c[i]);
  return c;
#endif
}

}  // namespace mxref::lanes

#endif  // MXREF_NUMERICS_CHIPS_LANES_H_
