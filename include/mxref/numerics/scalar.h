// Scalar types for every format, with correctly rounded arithmetic.
//
//   constexpr mxref::F8E4M3FN x(0.3);                 // 0.3125, rounded once
//   constexpr auto y = x * x + mxref::F8E4M3FN(1);    // each op rounds
//   constexpr auto z = mxref::Fma<mxref::BF16>(x, x, 1);  // one rounding
//   const auto [q, flags] = mxref::Divide<mxref::F16>(
//       mxref::WithFlags{}, 1, 3.0, {.rounding = mxref::Rounding::kUpward});
//
// `Float<format>` makes a type of your own descriptor (format.h). Every
// conversion is explicit, and the operators take one type, so no rounding is
// hidden. Nothing depends on the floating-point environment.
//
// Needs only the standard library. All but the text functions work in CUDA and
// HIP device code, and all but printing in `constexpr`. scalar_ops.h lists the
// operations on mixed types. See also scalar_math.h and eigen.h.

#ifndef MXREF_NUMERICS_SCALAR_H_
#define MXREF_NUMERICS_SCALAR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "mxref/numerics/arithmetic.h"  // IWYU pragma: export
#include "mxref/numerics/float_text.h"
#include "mxref/numerics/format.h"      // IWYU pragma: export
#include "mxref/numerics/policy.h"      // IWYU pragma: export
#include "mxref/numerics/rounding.h"    // IWYU pragma: export
#include "mxref/numerics/scalar_ops.h"  // IWYU pragma: export

namespace mxref {

// A number of the format `kFormat`. It takes 1, 2, 4 or 8 bytes, with its code
// in the low bits, as a Tensor's element does.
template <FloatFormat kFormat>
class Float {
  static_assert(kFormat.exponent_bits > 0 && kFormat.mantissa_bits >= 0 &&
                    kFormat.bits() <= 64 &&
                    kFormat.precision() <= kF64.precision() &&
                    kFormat.max_exponent() <= kF64.max_exponent() &&
                    kFormat.quantum_exponent() >= kF64.quantum_exponent(),
                "every value of a format must be an f64 value");
  static_assert(!kFormat.has_infinity() || kFormat.mantissa_bits > 0,
                "a format with infinities needs a mantissa bit for its NaN");

 public:
  using Bits = scalar_internal::Storage<kFormat.bits()>;

  MXREF_HOST_DEVICE static constexpr FloatFormat format() {
    return FormatOf<Float>::Get();
  }

  // Uninitialised, as a float is. `Float{}` has the code 0.
  Float() = default;

  template <Number T>
  [[gnu::flatten]] MXREF_HOST_DEVICE constexpr explicit Float(
      T value, Policy policy = {}, RandomBits random = {})
      : bits_(Cast<Float>(value, policy, random).bits()) {}

  // Drops any bits above the format's.
  MXREF_HOST_DEVICE static constexpr Float FromBits(std::uint64_t bits) {
    return scalar_internal::FromCode<Float>(bits & LowBits(format().bits()));
  }
  MXREF_HOST_DEVICE constexpr Bits bits() const { return bits_; }

  // Takes what ParseFloat does: "0.3", "-1e-3", "0x1.8p2", "inf", "nan".
  static constexpr std::optional<Float> Parse(std::string_view text,
                                              Policy policy = {}) {
    const std::optional<Rounded> rounded = ParseFloat(format(), text, policy);
    if (!rounded) return std::nullopt;
    return FromBits(rounded->code);
  }
  // The shortest text that parses back to this number.
  std::string ToString() const { return FloatToString(format(), bits_); }

  // Exact.
  [[gnu::flatten]] MXREF_HOST_DEVICE constexpr explicit operator double()
      const {
    return Cast<double>(*this);
  }
  [[gnu::flatten]] MXREF_HOST_DEVICE constexpr explicit operator float() const {
    return Cast<float>(*this);
  }
  // As from a double: toward zero, and the result must be in range.
  template <typename Integer>
    requires std::is_integral_v<Integer>
  MXREF_HOST_DEVICE constexpr explicit operator Integer() const {
    return static_cast<Integer>(Cast<double>(*this));
  }

  MXREF_HOST_DEVICE constexpr bool is_nan() const {
    return format().IsNan(bits_);
  }
  MXREF_HOST_DEVICE constexpr bool is_infinite() const {
    return format().IsInfinity(bits_);
  }
  MXREF_HOST_DEVICE constexpr bool is_finite() const {
    return !is_nan() && !is_infinite();
  }
  // True for -0 too.
  MXREF_HOST_DEVICE constexpr bool is_negative() const {
    return scalar_internal::ValueOf(*this).negative;
  }

  // The neighbours, as by NextUp and NextDown in arithmetic.h.
  MXREF_HOST_DEVICE constexpr Float next_up() const {
    return FromBits(NextUp(format(), bits_));
  }
  MXREF_HOST_DEVICE constexpr Float next_down() const {
    return FromBits(NextDown(format(), bits_));
  }

  MXREF_HOST_DEVICE constexpr Float operator+() const { return *this; }
  MXREF_HOST_DEVICE constexpr Float operator-() const {
    if (format().has_negative_zero())
      return FromBits(bits_ ^ format().sign_mask());
    return FromBits(
        Round(format(), ExactNegate(scalar_internal::ValueOf(*this))).code);
  }

  [[gnu::flatten]] MXREF_HOST_DEVICE friend constexpr Float operator+(Float a,
                                                                      Float b) {
    return Add<Float>(a, b);
  }
  [[gnu::flatten]] MXREF_HOST_DEVICE friend constexpr Float operator-(Float a,
                                                                      Float b) {
    return Subtract<Float>(a, b);
  }
  [[gnu::flatten]] MXREF_HOST_DEVICE friend constexpr Float operator*(Float a,
                                                                      Float b) {
    return Multiply<Float>(a, b);
  }
  [[gnu::flatten]] MXREF_HOST_DEVICE friend constexpr Float operator/(Float a,
                                                                      Float b) {
    return Divide<Float>(a, b);
  }
  MXREF_HOST_DEVICE constexpr Float& operator+=(Float b) {
    return *this = *this + b;
  }
  MXREF_HOST_DEVICE constexpr Float& operator-=(Float b) {
    return *this = *this - b;
  }
  MXREF_HOST_DEVICE constexpr Float& operator*=(Float b) {
    return *this = *this * b;
  }
  MXREF_HOST_DEVICE constexpr Float& operator/=(Float b) {
    return *this = *this / b;
  }

  // Writes ToString().
  template <typename Char, typename Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(
      std::basic_ostream<Char, Traits>& stream, Float x) {
    return stream << x.ToString().c_str();
  }

 private:
  Bits bits_;
};

using F64 = Float<kF64>;
using F32 = Float<kF32>;
using TF32 = Float<kTF32>;
using F16 = Float<kF16>;
using BF16 = Float<kBF16>;
using F8E5M2 = Float<kF8E5M2>;
using F8E4M3 = Float<kF8E4M3>;
using F8E3M4 = Float<kF8E3M4>;
using F8E4M3FN = Float<kF8E4M3FN>;
using F8E5M2FNUZ = Float<kF8E5M2FNUZ>;
using F8E4M3FNUZ = Float<kF8E4M3FNUZ>;
using F8E4M3B11FNUZ = Float<kF8E4M3B11FNUZ>;
using F8E8M0FNU = Float<kF8E8M0FNU>;
using F6E3M2FN = Float<kF6E3M2FN>;
using F6E2M3FN = Float<kF6E2M3FN>;
using F4E2M1FN = Float<kF4E2M1FN>;

// The number of steps from one to the other; see arithmetic.h for NaN.
template <FloatFormat kFormat>
MXREF_HOST_DEVICE constexpr std::uint64_t UlpDistance(Float<kFormat> a,
                                                      Float<kFormat> b) {
  return UlpDistance(a.format(), a.bits(), b.bits());
}

namespace scalar_internal {

template <Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Order OrderOf(A a, B b) {
  return ExactCompare(ValueOf(a), ValueOf(b));
}

}  // namespace scalar_internal

// A Float compares with any number by exact value, so F8E4M3FN(0.3) != 0.3.
template <Number A, Number B>
MXREF_HOST_DEVICE constexpr bool operator==(A a, B b) {
  return scalar_internal::OrderOf(a, b) == Order::kEqual;
}
template <Number A, Number B>
MXREF_HOST_DEVICE constexpr bool operator!=(A a, B b) {
  return scalar_internal::OrderOf(a, b) != Order::kEqual;
}
template <Number A, Number B>
MXREF_HOST_DEVICE constexpr bool operator<(A a, B b) {
  return scalar_internal::OrderOf(a, b) == Order::kLess;
}
template <Number A, Number B>
MXREF_HOST_DEVICE constexpr bool operator>(A a, B b) {
  return b < a;
}
template <Number A, Number B>
MXREF_HOST_DEVICE constexpr bool operator<=(A a, B b) {
  return a < b || a == b;
}
template <Number A, Number B>
MXREF_HOST_DEVICE constexpr bool operator>=(A a, B b) {
  return b <= a;
}

}  // namespace mxref

// NOLINTBEGIN(bugprone-std-namespace-modification): these are meant for it.
template <mxref::FloatFormat kFormat>
struct std::hash<mxref::Float<kFormat>> {
  // The two zeros are equal, so they hash alike.
  std::size_t operator()(mxref::Float<kFormat> x) const noexcept {
    return std::hash<std::int64_t>{}(mxref::Ordinal(kFormat, x.bits()));
  }
};

// A value that the format lacks, such as infinity(), is what it rounds to.
template <mxref::FloatFormat kFormat>
class std::numeric_limits<mxref::Float<kFormat>> {
  using T = mxref::Float<kFormat>;

  MXREF_HOST_DEVICE static constexpr T Rounded(mxref::Unrounded value) {
    return T::FromBits(mxref::Round(T::format(), value).code);
  }
  MXREF_HOST_DEVICE static constexpr T PowerOfTwo(int exponent) {
    return Rounded({.significand = 1, .exponent = exponent});
  }
  static constexpr int FloorLog10(double value) {
    int exponent = 0;
    for (; value >= 10; ++exponent) value /= 10;
    for (; value < 1; --exponent) value *= 10;
    return exponent;
  }
  static constexpr double kMin = mxref::ToDouble(
      kFormat,
      kFormat.has_zero ? mxref::LowBits(kFormat.mantissa_bits) + 1 : 0);
  static constexpr bool kHasSubnormals =
      kFormat.has_zero && kFormat.mantissa_bits > 0;

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = kFormat.has_sign;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = false;
  static constexpr bool is_iec559 = kFormat == mxref::kF16 ||
                                    kFormat == mxref::kF32 ||
                                    kFormat == mxref::kF64;
  static constexpr bool has_infinity = kFormat.has_infinity();
  static constexpr bool has_quiet_NaN = kFormat.has_nan();
  static constexpr bool has_signaling_NaN =
      has_infinity && kFormat.mantissa_bits > 1;
  static constexpr std::float_denorm_style has_denorm =
      kHasSubnormals ? std::denorm_present : std::denorm_absent;
  static constexpr bool has_denorm_loss = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = true;
  static constexpr std::float_round_style round_style = std::round_to_nearest;
  static constexpr int radix = 2;
  static constexpr int digits = kFormat.precision();
  static constexpr int digits10 = FloorLog10(1ULL << (digits - 1));
  static constexpr int max_digits10 = FloorLog10(1ULL << digits) + 2;
  static constexpr int min_exponent = kFormat.min_exponent() + 1;
  static constexpr int max_exponent = kFormat.max_exponent() + 1;
  static constexpr int min_exponent10 = FloorLog10(kMin) + (kMin == 1 ? 0 : 1);
  static constexpr int max_exponent10 =
      FloorLog10(mxref::ToDouble(kFormat, kFormat.max_finite_code()));

  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  MXREF_HOST_DEVICE static constexpr T min() noexcept {
    return PowerOfTwo(T::format().min_exponent());
  }
  MXREF_HOST_DEVICE static constexpr T max() noexcept {
    return T::FromBits(T::format().max_finite_code());
  }
  MXREF_HOST_DEVICE static constexpr T lowest() noexcept {
    return is_signed ? -max() : T{};
  }
  MXREF_HOST_DEVICE static constexpr T denorm_min() noexcept {
    return T::FromBits(T::format().has_zero ? 1 : 0);
  }
  MXREF_HOST_DEVICE static constexpr T epsilon() noexcept {
    return PowerOfTwo(1 - digits);
  }
  MXREF_HOST_DEVICE static constexpr T round_error() noexcept {
    return PowerOfTwo(-1);
  }
  MXREF_HOST_DEVICE static constexpr T infinity() noexcept {
    return Rounded({mxref::Category::kInfinite});
  }
  MXREF_HOST_DEVICE static constexpr T quiet_NaN() noexcept {
    return Rounded({mxref::Category::kNan});
  }
  MXREF_HOST_DEVICE static constexpr T signaling_NaN() noexcept {
    return has_signaling_NaN ? T::FromBits(T::format().infinity_code() + 1)
                             : quiet_NaN();
  }
  // NOLINTEND(readability-identifier-naming)
};
// NOLINTEND(bugprone-std-namespace-modification)

#endif  // MXREF_NUMERICS_SCALAR_H_
