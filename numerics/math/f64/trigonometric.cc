// sin, cos and tan of x = k pi / 1024 + r, where |r| is at most 2^-9.3.

#include <array>
#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/estimate.h"
#include "numerics/math/f64/lane.h"
#include "numerics/math/real.h"

namespace mxref::math::f64 {
namespace {

using enum Elementwise;

// The steps in a half turn, and in a quarter.
constexpr int kHalfBits = 10;
constexpr int kHalf = 1 << kHalfBits;
constexpr int kQuarter = kHalf / 2;
// From here on, an argument is reduced in integers.
constexpr double kHuge = 0x1p36;

// sin(j pi / kHalf), within 2^-92 of itself.
using SineTable = std::array<DoubleDouble, kQuarter + 1>;

SineTable MakeSineTable() {
  DoubleDouble step_sine = {1};
  DoubleDouble step_cosine = {0};
  for (int steps = kQuarter; steps > 1; steps /= 2) {
    step_cosine = Sqrt(Scaled(Add(step_cosine, {1}), 0.5));
    step_sine = Divide(step_sine, Scaled(step_cosine, 2));
  }
  SineTable table;
  DoubleDouble sine = {0};
  DoubleDouble cosine = {1};
  for (int j = 0; j <= kQuarter / 2; ++j) {
    table[j] = sine;
    table[kQuarter - j] = cosine;
    sine = Add(Multiply(sine, step_cosine), Multiply(cosine, step_sine));
    cosine = Add(Multiply(cosine, step_cosine),
                 Negated(Multiply(table[j], step_sine)));
  }
  return table;
}

// The bits of 1 / (2 pi), after a word of the zeros before the point.
using TurnBits = std::array<std::uint64_t, 21>;

TurnBits MakeTurnBits() {
  const MpfrScope scope;
  TurnBits words = {};
  constexpr int kPrecision = 64 * (words.size() + 1);
  Real rest = Real(1, kPrecision) / (Real::Pi(kPrecision) * 2);
  for (std::uint64_t& word : words) {
    word = mpfr_get_uj(rest.get(), MPFR_RNDZ);
    rest = rest.Apply(mpfr_frac).Apply(mpfr_mul_2ui, 64);
  }
  return words;
}

// Only the low bits of `steps` count.
struct Angle {
  std::uint64_t steps;
  DoubleDouble rest;
};

// For 0 <= x < kHuge. With pi to 160 bits, the rest errs by less than 2^-156 x,
// apart from 2^-104 of itself.
template <bool kFma>
MXREF_INLINE Angle Reduce(double x) {
  constexpr double kPiThirdPart = -0x1.f1976b7ed8fbcp-109;
  const double rounded = MulAdd<kFma>(x, kHalf / kPi.high, kRounder);
  const double k = rounded - kRounder;
  const DoubleDouble first = ExactProduct<kFma>(k, kPi.high / kHalf);
  const DoubleDouble second = ExactProduct<kFma>(k, kPi.low / kHalf);
  // The differences are exact: multiples of 2^-62 below 2^-9, unless k is 0.
  const DoubleDouble rest =
      ExactSum((x - first.high) - first.low, -second.high);
  return {Bits(rounded),
          {rest.high,
           rest.low - MulAdd<kFma>(k, kPiThirdPart / kHalf, second.low)}};
}

// Payne and Hanek's method: only 192 bits of 1 / (2 pi) bear on the fraction of
// a turn. The rest errs by less than 2^-113, apart from 2^-100 of itself.
MXREF_INLINE Angle ReduceHuge(const TurnBits& words, double x, auto fma) {
  using Uint128 = __uint128_t;
  const std::uint64_t significand = (Bits(x) & kFractionMask) | (1ULL << 52);
  const int first = static_cast<int>(Bits(x) >> 52) - kF64.bias - 52 + 64;
  const auto times_word = [&](int i) MXREF_KERNEL {
    const std::uint64_t* pair = &words[first / 64 + i];
    const std::uint64_t word =
        pair[0] << (first % 64) | pair[1] >> 1 >> (63 - first % 64);
    return Uint128{significand} * word;
  };
  const Uint128 turns =
      (times_word(0) << 64) + times_word(1) + (times_word(2) >> 64);
  const auto top = static_cast<std::uint64_t>(turns >> 64);
  constexpr int kRestBits = 63 - kHalfBits;
  const std::uint64_t steps = (top + (1ULL << (kRestBits - 1))) >> kRestBits;
  const DoubleDouble rest = OrderedSum(
      static_cast<double>(
          static_cast<std::int64_t>(top - (steps << kRestBits))),
      static_cast<double>(
          static_cast<std::int64_t>(static_cast<std::uint64_t>(turns) >> 1)) *
          0x1p-63);
  return {steps, Multiply<decltype(fma)::value>(rest, Scaled(kPi, 0x1p-63))};
}

// A bound on what either reduction adds to the error.
MXREF_INLINE double ReductionError(double x) {
  return x < kHuge ? x * 0x1p-152 : 0x1p-109;
}

// sin(a + r) = sin a + sin a (cos r - 1) + cos a sin r, where a is reflected
// into the first quadrant. The result is at least about |r| and (sin a) / 2.
//   series     the first terms left out, r^8 / 8! and r^9 / 9!   2^-88
//   low parts  9 roundings of r^3 / 6 or less                    2^-71.1
template <bool kFma>
MXREF_INLINE DoubleDouble Sine(const SineTable& table, std::uint64_t steps,
                               DoubleDouble r) {
  const DoubleDouble second = ExactProduct<kFma>(r.high, r.high / -2);
  const double z = second.high;
  const double sine_low = MulAdd<kFma>(
      r.high * z, Polynomial<kFma>(z, 1.0 / 3, 1.0 / 30, 1.0 / 630),
      MulAdd<kFma>(r.low, z, r.low));
  const double cosine_low =
      MulAdd<kFma>(z * z, Polynomial<kFma>(z, 1.0 / 6, 1.0 / 90),
                   MulAdd<kFma>(-r.low, r.high, second.low));

  const std::uint64_t backward = steps / kQuarter % 2;
  const std::uint64_t j =
      backward != 0 ? kQuarter - steps % kQuarter : steps % kQuarter;
  const DoubleDouble sine = Load(table[j]);
  const DoubleDouble cosine =
      FlipSign(Load(table[kQuarter - j]), backward << 63);

  const DoubleDouble linear = ExactProduct<kFma>(cosine.high, r.high);
  const DoubleDouble square = ExactProduct<kFma>(sine.high, z);
  const DoubleDouble head = OrderedSum(sine.high, linear.high);
  const DoubleDouble sum = OrderedSum(head.high, square.high);
  double low = (head.low + sum.low) + (linear.low + square.low);
  low += MulAdd<kFma>(cosine.low, r.high, MulAdd<kFma>(sine.low, z, sine.low));
  low = MulAdd<kFma>(sine.high, cosine_low, low);
  low = MulAdd<kFma>(cosine.high, sine_low, low);
  return FlipSign(OrderedSum(sum.high, low), steps / kHalf << 63);
}

// |x|, or what stands in for a tiny one.
template <Elementwise kOp>
MXREF_INLINE Floating Tamed(double x) {
  if constexpr (kOp != kCos) return Magnify(Abs(x), kCubicLimit);
  return {AtLeast(Abs(x), PowerOfTwo(kCubicLimit)), 0};
}

template <Elementwise kOp, bool kFma>
MXREF_INLINE Estimate Evaluate(const SineTable& table, double x, Angle angle) {
  const std::uint64_t steps = angle.steps + (kOp == kCos ? kQuarter : 0);
  DoubleDouble value = Sine<kFma>(table, steps, angle.rest);
  double slope = 1;
  if constexpr (kOp == kTan) {
    value =
        Divide<kFma>(value, Sine<kFma>(table, steps + kQuarter, angle.rest));
    slope += value.high * value.high;
  }
  Estimate result = Nearly(value, Tamed<kOp>(x).exponent);
  result.error += slope * ReductionError(AtLeast(Abs(x), 0x1p-60));
  if constexpr (kOp != kCos) return Odd(x, result, kNan);
  return Select(IsPositiveFinite(Abs(x)), result, Exactly(x == 0 ? 1 : kNan));
}

struct Angles {
  MXREF_INLINE void Set(std::int64_t i, Angle angle) {
    steps[i] = angle.steps;
    high[i] = angle.rest.high;
    low[i] = angle.rest.low;
  }

  alignas(64) std::uint64_t steps[Estimates::kCapacity];
  alignas(64) double high[Estimates::kCapacity];
  alignas(64) double low[Estimates::kCapacity];
};

MXREF_INLINE bool IsHuge(double x) {
  return Abs(x) >= kHuge && Abs(x) < kInfinity;
}

const SineTable& GetSineTable() {
  static const SineTable table = MakeSineTable();
  return table;
}

const TurnBits& GetTurnBits() {
  static const TurnBits words = MakeTurnBits();
  return words;
}

template <Elementwise kOp>
void RunTrigonometric(Isa isa, const double* x, const double* /*y*/,
                      std::int64_t count, Estimates& estimates) {
  const SineTable& table = GetSineTable();
  DispatchWithFma(
      isa, [=, &table, &estimates]<typename Fma>(Fma fma) MXREF_KERNEL {
        Angles angles;
        std::int64_t huge = 0;
        for (std::int64_t i = 0; i < count; ++i) {
          angles.Set(i, Reduce<Fma::value>(Tamed<kOp>(x[i]).value));
          huge += IsHuge(x[i]) ? 1 : 0;
        }
        if (huge != 0) {
          const TurnBits& words = GetTurnBits();
          for (std::int64_t i = 0; i < count; ++i) {
            if (IsHuge(x[i])) angles.Set(i, ReduceHuge(words, Abs(x[i]), fma));
          }
        }
        Fill(&estimates, count, [&](std::int64_t i) MXREF_KERNEL {
          return Evaluate<kOp, Fma::value>(
              table, x[i], {angles.steps[i], {angles.high[i], angles.low[i]}});
        });
      });
}

}  // namespace

Estimator FindTrigonometric(Elementwise op) {
  if (op == kSin) return RunTrigonometric<kSin>;
  if (op == kCos) return RunTrigonometric<kCos>;
  return op == kTan ? RunTrigonometric<kTan> : nullptr;
}

}  // namespace mxref::math::f64
