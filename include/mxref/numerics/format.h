// Floating-point formats as data.
//
// One descriptor yields a format's limits, its decoding and its rounding:
//
//   constexpr mxref::FloatFormat kE3M3{
//       .exponent_bits = 3, .mantissa_bits = 3, .bias = 3};
//   static_assert(kE3M3.max_exponent() == 3);
//
// Needs only the standard library, and works in CUDA and HIP device code.

#ifndef MXREF_NUMERICS_FORMAT_H_
#define MXREF_NUMERICS_FORMAT_H_

#include <cstdint>

#if defined(__CUDACC__) || defined(__HIP__)
#define MXREF_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define MXREF_HOST_DEVICE
#endif

namespace mxref {

// Which codes of a format are not finite numbers.
enum class NonFinite : std::uint8_t {
  kIeee,             // The top exponent holds the infinities and the NaNs.
  kNanAllOnes,       // No infinity; the all-ones magnitude is NaN.
  kNanNegativeZero,  // No infinity and no -0; the code of -0 is the only NaN.
  kNone,             // Every code is finite.
};

// A mask of the low `count` bits, for `count` from 0 to 64.
MXREF_HOST_DEVICE constexpr std::uint64_t LowBits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

// A binary format whose code is sign, exponent and mantissa, from the high bit
// down. Every value must also be an f64 value.
struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;  // Without the leading bit.
  int bias = 0;
  NonFinite non_finite = NonFinite::kIeee;
  bool has_sign = true;
  // Without a zero there are no subnormals either: the lowest exponent field is
  // a binade like any other, as in E8M0.
  bool has_zero = true;

  friend constexpr bool operator==(const FloatFormat&,
                                   const FloatFormat&) = default;

  MXREF_HOST_DEVICE constexpr int bits() const {
    return (has_sign ? 1 : 0) + exponent_bits + mantissa_bits;
  }
  MXREF_HOST_DEVICE constexpr int precision() const {
    return mantissa_bits + 1;
  }
  MXREF_HOST_DEVICE constexpr bool has_infinity() const {
    return non_finite == NonFinite::kIeee;
  }
  MXREF_HOST_DEVICE constexpr bool has_nan() const {
    return non_finite != NonFinite::kNone;
  }
  MXREF_HOST_DEVICE constexpr bool has_negative_zero() const {
    return has_sign && has_zero && non_finite != NonFinite::kNanNegativeZero;
  }

  MXREF_HOST_DEVICE constexpr std::uint64_t magnitude_mask() const {
    return LowBits(exponent_bits + mantissa_bits);
  }
  MXREF_HOST_DEVICE constexpr std::uint64_t sign_mask() const {
    return has_sign ? magnitude_mask() + 1 : 0;
  }
  // Meaningful only if has_infinity().
  MXREF_HOST_DEVICE constexpr std::uint64_t infinity_code() const {
    return LowBits(exponent_bits) << mantissa_bits;
  }
  // The quiet NaN that operations produce. Meaningful only if has_nan().
  MXREF_HOST_DEVICE constexpr std::uint64_t nan_code() const {
    if (has_infinity()) {
      return infinity_code() | ((LowBits(mantissa_bits) + 1) >> 1);
    }
    return non_finite == NonFinite::kNanAllOnes ? magnitude_mask()
                                                : sign_mask();
  }
  MXREF_HOST_DEVICE constexpr std::uint64_t max_finite_code() const {
    if (has_infinity()) return infinity_code() - 1;
    return magnitude_mask() - (non_finite == NonFinite::kNanAllOnes ? 1 : 0);
  }

  // The smallest normal number is 2^min_exponent().
  MXREF_HOST_DEVICE constexpr int min_exponent() const {
    return (has_zero ? 1 : 0) - bias;
  }
  // The floor of log2 of the largest finite number.
  MXREF_HOST_DEVICE constexpr int max_exponent() const {
    return static_cast<int>(max_finite_code() >> mantissa_bits) - bias;
  }
  // Every finite number is a multiple of 2^quantum_exponent().
  MXREF_HOST_DEVICE constexpr int quantum_exponent() const {
    return min_exponent() - mantissa_bits;
  }

  MXREF_HOST_DEVICE constexpr bool IsNan(std::uint64_t code) const {
    if (non_finite == NonFinite::kNanNegativeZero) return code == sign_mask();
    return (code & magnitude_mask()) > max_finite_code() && !IsInfinity(code);
  }
  MXREF_HOST_DEVICE constexpr bool IsInfinity(std::uint64_t code) const {
    return has_infinity() && (code & magnitude_mask()) == infinity_code();
  }
};

// The built-in formats, named as in MLIR.
inline constexpr FloatFormat kF64{11, 52, 1023};
inline constexpr FloatFormat kF32{8, 23, 127};
inline constexpr FloatFormat kTF32{8, 10, 127};
inline constexpr FloatFormat kF16{5, 10, 15};
inline constexpr FloatFormat kBF16{8, 7, 127};
inline constexpr FloatFormat kF8E5M2{5, 2, 15};
inline constexpr FloatFormat kF8E4M3{4, 3, 7};
inline constexpr FloatFormat kF8E3M4{3, 4, 3};
inline constexpr FloatFormat kF8E4M3FN{4, 3, 7, NonFinite::kNanAllOnes};
inline constexpr FloatFormat kF8E5M2FNUZ{5, 2, 16, NonFinite::kNanNegativeZero};
inline constexpr FloatFormat kF8E4M3FNUZ{4, 3, 8, NonFinite::kNanNegativeZero};
inline constexpr FloatFormat kF8E4M3B11FNUZ{4, 3, 11,
                                            NonFinite::kNanNegativeZero};
inline constexpr FloatFormat kF8E8M0FNU{.exponent_bits = 8,
                                        .mantissa_bits = 0,
                                        .bias = 127,
                                        .non_finite = NonFinite::kNanAllOnes,
                                        .has_sign = false,
                                        .has_zero = false};
inline constexpr FloatFormat kF6E3M2FN{3, 2, 3, NonFinite::kNone};
inline constexpr FloatFormat kF6E2M3FN{2, 3, 1, NonFinite::kNone};
inline constexpr FloatFormat kF4E2M1FN{2, 1, 1, NonFinite::kNone};

}  // namespace mxref

#endif  // MXREF_NUMERICS_FORMAT_H_
