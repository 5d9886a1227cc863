// Correctly rounded operations on any mix of scalar types. Include scalar.h,
// which defines those types.

#ifndef MXREF_NUMERICS_SCALAR_OPS_H_
#define MXREF_NUMERICS_SCALAR_OPS_H_

#include <cstdint>
#include <type_traits>

#include "mxref/numerics/arithmetic.h"
#include "mxref/numerics/format.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/rounding.h"

namespace mxref {

template <FloatFormat kFormat>
class Float;

// The format of a Float, a float or a double.
template <typename T>
struct FormatOf {};
template <FloatFormat kFormat>
struct FormatOf<Float<kFormat>> {
  MXREF_HOST_DEVICE static constexpr FloatFormat Get() {
    constexpr FloatFormat kCopy = kFormat;  // Device code needs a local copy.
    return kCopy;
  }
};
template <>
struct FormatOf<float> : FormatOf<Float<kF32>> {};
template <>
struct FormatOf<double> : FormatOf<Float<kF64>> {};

// What a result can be.
template <typename T>
concept FloatType = requires { FormatOf<T>::Get(); };

// What an operand can be.
template <typename T>
concept Number = FloatType<T> || (std::is_integral_v<T> && sizeof(T) <= 8);

namespace scalar_internal {

template <int kBits>
using Storage = std::conditional_t<
    kBits <= 8, std::uint8_t,
    std::conditional_t<
        kBits <= 16, std::uint16_t,
        std::conditional_t<kBits <= 32, std::uint32_t, std::uint64_t>>>;

template <FloatType T>
MXREF_HOST_DEVICE constexpr std::uint64_t CodeOf(T x) {
  return __builtin_bit_cast(Storage<8 * sizeof(T)>, x);
}

template <FloatType T>
MXREF_HOST_DEVICE constexpr T FromCode(std::uint64_t code) {
  return __builtin_bit_cast(T, static_cast<Storage<8 * sizeof(T)>>(code));
}

template <Number T>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Unrounded ValueOf(
    T x, Policy policy = {}) {
  if constexpr (FloatType<T>) {
    return Decode(FormatOf<T>::Get(), CodeOf(x), policy);
  } else {
    return ExactInteger(x);
  }
}

template <Number T>
MXREF_HOST_DEVICE constexpr bool IsSignalingNan(T x) {
  if constexpr (FloatType<T>) {
    constexpr FloatFormat kFormat = FormatOf<T>::Get();
    return kFormat.has_infinity() && kFormat.IsNan(CodeOf(x)) &&
           (CodeOf(x) & kFormat.nan_code()) != kFormat.nan_code();
  }
  return false;
}

}  // namespace scalar_internal

// As the first argument of an operation, asks for IEEE 754's status flags too.
struct WithFlags {};

template <FloatType T>
struct Flagged {
  T value;
  StatusFlags flags;
};

namespace scalar_internal {

// Rounds the result of an operation on `operands`. This and the functions
// around it are flattened so that the format folds into Round, which then runs
// several times as fast.
template <FloatType Result, Number... Operands>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Finish(
    Unrounded exact, Policy policy, RandomBits random, Operands... operands) {
  Rounded rounded = Round(FormatOf<Result>::Get(), exact, policy, random);
  const bool from_nan = ((ValueOf(operands).category == Category::kNan) || ...);
  if ((exact.category == Category::kNan && !from_nan) ||
      (IsSignalingNan(operands) || ...)) {
    rounded.flags.invalid = true;
  }
  rounded.flags.divide_by_zero =
      exact.category == Category::kInfinite &&
      ((ValueOf(operands).category == Category::kFinite) && ...);
  return {FromCode<Result>(rounded.code), rounded.flags};
}

}  // namespace scalar_internal

// Each operation takes any mix of Floats, floats, doubles and integers, and
// rounds its exact result once, to `Result`. `random` serves
// Rounding::kStochastic, which sees the first 63 bits of the exact result.
// Policy::via concerns only tensors.

template <FloatType Result, Number A>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Cast(
    WithFlags, A a, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(ValueOf(a, policy), policy, random, a);
}

template <FloatType Result, Number A>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Sqrt(
    WithFlags, A a, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(ExactSqrt(ValueOf(a, policy)), policy,
                                         random, a);
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Add(
    WithFlags, A a, B b, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(
      ExactAdd(ValueOf(a, policy), ValueOf(b, policy), policy.rounding), policy,
      random, a, b);
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Subtract(
    WithFlags, A a, B b, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(
      ExactSubtract(ValueOf(a, policy), ValueOf(b, policy), policy.rounding),
      policy, random, a, b);
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Multiply(
    WithFlags, A a, B b, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(
      ExactMultiply(ValueOf(a, policy), ValueOf(b, policy)), policy, random, a,
      b);
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Divide(
    WithFlags, A a, B b, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(
      ExactDivide(ValueOf(a, policy), ValueOf(b, policy)), policy, random, a,
      b);
}

// a * b + c. The factors cannot be 64-bit integers.
template <FloatType Result, Number A, Number B, Number C>
  requires((FloatType<A> || sizeof(A) < 8) && (FloatType<B> || sizeof(B) < 8))
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Flagged<Result> Fma(
    WithFlags, A a, B b, C c, Policy policy = {}, RandomBits random = {}) {
  using scalar_internal::ValueOf;
  return scalar_internal::Finish<Result>(
      ExactFma(ValueOf(a, policy), ValueOf(b, policy), ValueOf(c, policy),
               policy.rounding),
      policy, random, a, b, c);
}

// The same, for the value alone.

template <FloatType Result, Number A>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Cast(
    A a, Policy policy = {}, RandomBits random = {}) {
  return Cast<Result>(WithFlags{}, a, policy, random).value;
}

template <FloatType Result, Number A>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Sqrt(
    A a, Policy policy = {}, RandomBits random = {}) {
  return Sqrt<Result>(WithFlags{}, a, policy, random).value;
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Add(
    A a, B b, Policy policy = {}, RandomBits random = {}) {
  return Add<Result>(WithFlags{}, a, b, policy, random).value;
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Subtract(
    A a, B b, Policy policy = {}, RandomBits random = {}) {
  return Subtract<Result>(WithFlags{}, a, b, policy, random).value;
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Multiply(
    A a, B b, Policy policy = {}, RandomBits random = {}) {
  return Multiply<Result>(WithFlags{}, a, b, policy, random).value;
}

template <FloatType Result, Number A, Number B>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Divide(
    A a, B b, Policy policy = {}, RandomBits random = {}) {
  return Divide<Result>(WithFlags{}, a, b, policy, random).value;
}

template <FloatType Result, Number A, Number B, Number C>
[[gnu::flatten]] MXREF_HOST_DEVICE constexpr Result Fma(
    A a, B b, C c, Policy policy = {}, RandomBits random = {}) {
  return Fma<Result>(WithFlags{}, a, b, c, policy, random).value;
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_SCALAR_OPS_H_
