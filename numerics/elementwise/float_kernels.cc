// Float arithmetic on the host's floats.
//
// f32 and f64 under the default policy are the host's own. A narrower format is
// computed in a wider one and rounded again, only where that gives the bits of
// one rounding:
//
//   in f32   to nearest, if it has at most 11 bits of precision, since
//            24 >= 2 * 11 + 2 (Figueroa, "When is double rounding innocuous?");
//            and fma in any mode, as in f64, if its exponents are small too
//   in f64   in any mode: a product is exact, a quotient or root never looks
//            exact or halfway unless it is, and a sum is rounded to odd

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/elementwise/byte_fma.h"
#include "numerics/elementwise/half_fma.h"
#include "numerics/elementwise/half_loop.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/loop.h"
#include "numerics/elementwise/widen.h"

namespace mxref::elementwise {
namespace {

using enum Elementwise;

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

// The standard library's wrappers are not always inlined into a kernel.
MXREF_INLINE bool IsNan(float x) { return __builtin_isnan(x); }
MXREF_INLINE bool IsNan(double x) { return __builtin_isnan(x); }
MXREF_INLINE float Sqrt(float x) { return __builtin_sqrtf(x); }
MXREF_INLINE double Sqrt(double x) { return __builtin_sqrt(x); }
MXREF_INLINE float Fma(float a, float b, float c) {
  return __builtin_fmaf(a, b, c);
}
MXREF_INLINE double Fma(double a, double b, double c) {
  return __builtin_fma(a, b, c);
}
MXREF_INLINE float CopySign(float x, float sign) {
  return __builtin_copysignf(x, sign);
}
MXREF_INLINE double CopySign(double x, double sign) {
  return __builtin_copysign(x, sign);
}

template <Elementwise kOp, typename T>
MXREF_INLINE T Extremum(T a, T b) {
  constexpr bool kLarger = kOp == kMaximum || kOp == kMaximumNumber;
  constexpr bool kNanWins = kOp == kMaximum || kOp == kMinimum;
  const auto x = std::bit_cast<BitsOf<T>>(a);
  const auto y = std::bit_cast<BitsOf<T>>(b);
  // Equal numbers differ at most in the sign of zero.
  const T tie = std::bit_cast<T>(kLarger ? x & y : x | y);
  const bool first = (kLarger ? a > b : a < b) || IsNan(kNanWins ? a : b);
  const T other = a == b ? tie : b;
  return first ? a : other;
}

template <Elementwise kOp, typename T>
MXREF_INLINE T RoundToIntegral(T a) {
  // From here on every number is an integer, so adding it rounds.
  constexpr T kIntegral = 1 / std::numeric_limits<T>::epsilon();
  const T magnitude = CopySign(a, T{1});
  const T nearest = (magnitude + kIntegral) - kIntegral;
  const T below = nearest - (nearest > magnitude ? T{1} : T{0});
  const T fraction = magnitude - below;
  bool away = false;
  if constexpr (kOp == kCeil) away = (fraction > 0) & (a > 0);
  if constexpr (kOp == kFloor) away = (fraction > 0) & (a < 0);
  if constexpr (kOp == kRoundHalfAway) away = fraction >= T{0.5};
  const T result =
      kOp == kRoundHalfEven ? nearest : below + (away ? T{1} : T{0});
  return CopySign(magnitude < kIntegral ? result : magnitude, a);
}

template <Elementwise kOp, typename T>
MXREF_INLINE T Evaluate(T a, T b, T c) {
  // clang-format off
  switch (kOp) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return a / b;
    case kFma: return Fma(a, b, c);
    case kSqrt: return Sqrt(a);
    case kSign: return a < 0 || a > 0 ? CopySign(T{1}, a) : a;
    case kMaximum: case kMinimum: case kMaximumNumber: case kMinimumNumber:
      return Extremum<kOp>(a, b);
    default: return RoundToIntegral<kOp>(a);
  }
  // clang-format on
}

// How the elements of a type are stored, and what they are computed in.
template <typename T>
struct HostFloat {
  using Stored = T;
  static MXREF_INLINE T Load(T stored) { return stored; }
  // CPUs differ in the NaN that they make.
  static MXREF_INLINE BitsOf<T> Store(T value) {
    constexpr BitsOf<T> kNan = kWideType<T>.format().nan_code();
    return IsNan(value) ? kNan : std::bit_cast<BitsOf<T>>(value);
  }
};

// Worth its own kernels, since models spend their time in it.
struct Bfloat {
  using Stored = std::uint16_t;
  static MXREF_INLINE float Load(std::uint16_t stored) {
    return std::bit_cast<float>(std::uint32_t{stored} << 16);
  }
  static MXREF_INLINE std::uint16_t Store(float value) {
    const std::uint32_t bits = HostFloat<float>::Store(value);
    return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  }
};

template <typename Type>
struct Kernels {
  using T = typename Type::Stored;

  template <Elementwise kOp>
  static void Run(const Application& call, const Chunk& chunk) {
    Map<T>(call.isa, chunk, [](T a, T b, T c) MXREF_KERNEL {
      if constexpr (IsComparison(kOp)) {
        return Compare<kOp>(Type::Load(a), Type::Load(b));
      } else {
        return Type::Store(
            Evaluate<kOp>(Type::Load(a), Type::Load(b), Type::Load(c)));
      }
    });
  }
};

template <typename Family>
Kernel Find(Elementwise op) {
  return FindKernel<Family, kAdd, kSubtract, kMultiply, kDivide, kSqrt, kSign,
                    kMaximum, kMinimum, kMaximumNumber, kMinimumNumber, kCeil,
                    kFloor, kTrunc, kRoundHalfAway, kRoundHalfEven, kEqual,
                    kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual,
                    kUnordered>(op);
}

// a + b, with its last bit set if it is inexact, so that a later rounding to
// two bits fewer sees on which side of a boundary it lies.
template <typename T>
MXREF_INLINE T SumRoundedToOdd(T a, T b) {
  const T sum = a + b;
  const T b_part = sum - a;
  const T error = (a - (sum - b_part)) + (b - b_part);
  const auto bits = std::bit_cast<BitsOf<T>>(sum);
  const BitsOf<T> too_large =
      (bits ^ std::bit_cast<BitsOf<T>>(error)) >> (8 * sizeof(T) - 1);
  const bool inexact = (error < 0) | (error > 0);
  return std::bit_cast<T>(inexact ? (bits - too_large) | 1 : bits);
}

template <typename T>
struct OddSums {
  template <Elementwise kOp>
  static void Run(const Application& call, const Chunk& chunk) {
    // Negating the terms and their sum makes a sum that cancels -0.
    const T flip = call.policy.rounding == Rounding::kDownward ? -1 : 1;
    Map<T>(call.isa, chunk, [=](T a, T b, T c) MXREF_KERNEL {
      const T first = kOp == kFma ? a * b : a;
      const T second = kOp == kFma ? c : (kOp == kAdd ? b : -b);
      return HostFloat<T>::Store(flip *
                                 SumRoundedToOdd(flip * first, flip * second));
    });
  }
};

#if defined(__x86_64__)
// f16 by the CPU's own conversions.
struct HalfKernels {
  // AVX2 has an instruction for most roundings to an integer.
  template <Elementwise kOp>
  static MXREF_INLINE float Compute(float a, float b, float c) {
    // clang-format off
    switch (kOp) {
      case kFma: return SumRoundedToOdd(a * b, c);
      case kCeil: return __builtin_ceilf(a);
      case kFloor: return __builtin_floorf(a);
      case kTrunc: return __builtin_truncf(a);
      case kRoundHalfEven: return __builtin_rintf(a);
      // Where this sum is inexact, it is far from an integer.
      case kRoundHalfAway: return __builtin_truncf(a + CopySign(0.5F, a));
      default: return Evaluate<kOp>(a, b, c);
    }
    // clang-format on
  }

  template <Elementwise kOp>
  static void Run(const Application& /*call*/, const Chunk& chunk) {
    MapHalves(chunk, [](float a, float b, float c) MXREF_KERNEL {
      if constexpr (IsComparison(kOp)) {
        return Compare<kOp>(a, b);
      } else {
        return HostFloat<float>::Store(Compute<kOp>(a, b, c));
      }
    });
  }
};
#endif

// The maximum or minimum of f16 needs no conversion.
template <Elementwise kOp>
void HalfExtremumKernel(const Application& call, const Chunk& chunk) {
  using Code = std::int16_t;
  constexpr Code kMagnitude = kF16.magnitude_mask();
  constexpr Code kInfinity = kF16.infinity_code();
  constexpr Code kNan = kF16.nan_code();
  Map<Code>(call.isa, chunk, [](Code a, Code b, Code) MXREF_KERNEL -> Code {
    // Codes are in order as integers, but for those of two negative numbers.
    const bool a_is_larger = (a > b) != (static_cast<Code>(a & b) < 0);
    const Code x = a & kMagnitude;
    const Code y = b & kMagnitude;
    if ((x > y ? x : y) > kInfinity) return kNan;
    return a_is_larger == (kOp == kMaximum) ? a : b;
  });
}

Kernel FindHalfKernel(Application& call) {
  if (call.op == kMaximum) return HalfExtremumKernel<kMaximum>;
  if (call.op == kMinimum) return HalfExtremumKernel<kMinimum>;
#if defined(__x86_64__)
  if (call.isa != Isa::kPortable) {
    if (call.op != kFma) return Find<HalfKernels>(call.op);
    call.inner = HalfKernels::Run<kFma>;
    return HalfFmaKernel;
  }
#endif
  return nullptr;
}

// Runs the inner kernel on the operands' values as Wide.
template <typename Wide>
void WidenedKernel(const Application& call, const Chunk& chunk) {
  alignas(64) Wide operands[kMaxOperands][kChunkSize];
  alignas(64) std::byte result[kChunkSize * sizeof(Wide)];
  Chunk wide = {.result = call.result.is_bool() ? chunk.result : result,
                .count = chunk.count};
  for (int k = 0; k < kMaxOperands; ++k) {
    if (k < call.arity) Widen(call, chunk, k, operands[k]);
    wide.operands[k] =
        reinterpret_cast<const std::byte*>(operands[k < call.arity ? k : 0]);
  }
  call.inner(call, wide);
  if (call.result.is_bool()) return;
  Narrow(call, reinterpret_cast<const Wide*>(result), chunk.count,
         chunk.result);
}

void SmallFmaKernel(const Application& call, const Chunk& chunk) {
  if (!TryByteFma(call, chunk)) WidenedKernel<float>(call, chunk);
}

// Small exponents keep every result clear of f32's subnormals.
bool IsSmall(FloatFormat format) {
  constexpr int kSmallExponent = 60;
  return format.precision() <= 11 && format.has_zero &&
         format.max_exponent() < kSmallExponent &&
         format.quantum_exponent() > -kSmallExponent;
}

template <typename T>
Kernel FindHostKernel(const Application& call) {
  // Without the instruction, fma would be the C library's.
  if (call.op == kFma && call.isa != Isa::kPortable) {
    return Kernels<HostFloat<T>>::template Run<kFma>;
  }
  return Find<Kernels<HostFloat<T>>>(call.op);
}

}  // namespace

Kernel ChooseFloatKernel(Application& call) {
  const FloatFormat format = call.operands[0].format();
  Kernel kernel = nullptr;
  if (IsHostPolicy(call.policy)) {
    if (format == kF32) kernel = FindHostKernel<float>(call);
    if (format == kF64) kernel = FindHostKernel<double>(call);
    // Its results reach f32's subnormals, but are too coarse there to be
    // rounded onto a tie.
    if (format == kBF16) kernel = Find<Kernels<Bfloat>>(call.op);
    if (format == kF16) kernel = FindHalfKernel(call);
  }
  if (kernel != nullptr || !Holds(kF32, format)) return kernel;

  if (IsSmall(format) && call.op == kFma) {
    call.inner = OddSums<float>::Run<kFma>;
    return SmallFmaKernel;
  }
  if (IsSmall(format) && IsHostPolicy(call.policy)) {
    call.inner = Find<Kernels<HostFloat<float>>>(call.op);
    if (call.inner != nullptr) return WidenedKernel<float>;
  }
  call.inner = FindKernel<OddSums<double>, kAdd, kSubtract, kFma>(call.op);
  if (call.inner == nullptr)
    call.inner = Find<Kernels<HostFloat<double>>>(call.op);
  if (call.inner == nullptr) return nullptr;
  return WidenedKernel<double>;
}

}  // namespace mxref::elementwise
