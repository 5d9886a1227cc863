// The steps that round. Each is `Round` without branches, on a lane's bits.

#include <bit>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "mxref/numerics/rounding.h"
#include "numerics/conversion/half.h"
#include "numerics/conversion/lanes.h"
#include "numerics/conversion/steps.h"

namespace mxref::conversion {
namespace {

// A magnitude whose bits from `shift` up are the truncated result.
template <typename Bits>
struct Aligned {
  Bits bits;
  Bits shift;  // May exceed the lane's width.
};

// Lowers the exponent field until it is the result's. Below the result's normal
// range that leaves the bare significand, and a longer shift.
template <typename Bits>
MXREF_INLINE Aligned<Bits> Align(const Narrowing& step, Bits magnitude) {
  constexpr int kMantissaBits = Lane<Bits>::kMantissaBits;
  const Bits field =
      Min<Bits>(Max<Bits>(magnitude >> kMantissaBits, 1), step.normal_field);
  return {magnitude - ((field - 1) << kMantissaBits),
          static_cast<Bits>(kMantissaBits - step.mantissa_bits +
                            step.normal_field) -
              field};
}

template <typename Bits>
MXREF_INLINE Bits ClampShift(Bits shift) {
  return Min<Bits>(shift, Lane<Bits>::kBits - 1);
}

template <typename Bits>
MXREF_INLINE Bits RoundByMode(const Narrowing& step, Aligned<Bits> x,
                              bool negative) {
  const Bits ties_away = step.rounding == Rounding::kNearestAway ? 1 : 0;
  const Bits nearest = step.rounding == Rounding::kNearestEven ? 1 : ties_away;
  const Bits positive_mask = step.positive.truncates ? 0 : ~Bits{0};
  const Bits negative_mask = step.negative.truncates ? 0 : ~Bits{0};
  const Bits shift = ClampShift(x.shift);
  const Bits increment = (((Bits{1} << shift) - 1) >> nearest) &
                         (negative ? negative_mask : positive_mask);
  return (x.bits + increment + (((x.bits >> shift) | ties_away) & nearest)) >>
         shift;
}

template <typename Bits>
MXREF_INLINE Bits RoundStochastically(Aligned<Bits> x, std::uint32_t random) {
  constexpr Bits kBits = Lane<Bits>::kBits;
  const Bits fraction = (x.bits << (kBits - Min(x.shift, kBits))) >>
                        ClampShift(Max(x.shift, kBits) - kBits);
  const bool carries =
      fraction > static_cast<Bits>(~(Bits{random} << (kBits - 32)));
  return (x.bits >> ClampShift(x.shift)) + (carries ? 1 : 0);
}

// The code of the lane `bits`, given its magnitude unless it is NaN.
template <typename Bits>
MXREF_INLINE Bits Finish(const Narrowing& step, Bits bits, Bits magnitude) {
  using L = Lane<Bits>;
  const Bits sign = (0 - (bits >> (L::kBits - 1))) & step.sign_mask;
  const Bits nan =
      step.positive.nan ^ (sign & (step.positive.nan ^ step.negative.nan));
  const Bits code =
      magnitude >= step.lowest_signed ? magnitude | sign : magnitude;
  return (bits & ~L::kSign) > L::kInfinity ? nan : code;
}

// Any policy; `round` takes the aligned magnitude and the sign.
template <typename Bits, typename Function>
MXREF_INLINE Bits Narrow(const Narrowing& step, Bits bits, Function round) {
  using L = Lane<Bits>;
  const Bits lowest_input = step.flushes ? L::kMinNormal : 0;
  const Bits lowest_result = step.flushes ? Bits{1} << step.mantissa_bits : 0;
  const Bits positive_limit = step.positive.limit;
  const Bits negative_limit = step.negative.limit;
  const bool negative = bits >= L::kSign;
  const Bits magnitude = bits & ~L::kSign;
  const Bits rounded = round(
      Align<Bits>(step, magnitude < lowest_input ? 0 : magnitude), negative);
  const Bits finite = Min<Bits>(rounded < lowest_result ? 0 : rounded,
                                negative ? negative_limit : positive_limit);
  const Bits infinity = step.infinity;
  return Finish(step, bits, magnitude == L::kInfinity ? infinity : finite);
}

// Below the smallest number, arith-expand loses the sign, and a tie gives zero.
template <typename Bits>
MXREF_INLINE Bits DropTinySign(const Narrowing& step, Bits bits) {
  using L = Lane<Bits>;
  const Bits field = step.normal_field - step.mantissa_bits;
  const Bits smallest = step.as_arith_expand ? field * L::kMinNormal : 0;
  const Bits magnitude = bits & ~L::kSign;
  const Bits tiny = magnitude > smallest - L::kMinNormal ? magnitude : 0;
  return magnitude < smallest ? tiny : bits;
}

// The lane whose magnitude has the code of an overflow, were that a number.
template <typename Bits>
Bits OverflowValue(const Narrowing& step) {
  using L = Lane<Bits>;
  return (Bits{step.infinity} << (L::kMantissaBits - step.mantissa_bits)) +
         (step.normal_field - 1) * L::kMinNormal;
}

// `round` gives the code of any lane whose magnitude is at most `largest`. The
// others overflow, as Inf does, or are NaN. Gives whether there are any.
template <typename Bits, typename Code, typename Function>
bool RunNearestEven(const Narrowing& step, Isa isa, const Buffers& buffers,
                    Bits largest, Function round) {
  constexpr Bits kMagnitude = ~Lane<Bits>::kSign;
  return MapAndMend<Bits, Code>(
      isa, buffers, round,
      [room = kMagnitude - largest](Bits bits)
          MXREF_KERNEL { return (bits & kMagnitude) + room; },
      [step](Bits bits)
          MXREF_KERNEL { return Finish<Bits>(step, bits, step.infinity); });
}

// Adds a power of two whose last place is the result's, so that the sum's
// mantissa counts such places. That of the addend holds the result's exponent
// field, and so the sum ends in the whole magnitude.
template <typename Bits, typename Code>
bool RunByAdding(const Narrowing& step, Isa isa, const Buffers& buffers) {
  using L = Lane<Bits>;
  using Real = typename L::Real;
  using Signed = std::make_signed_t<Bits>;
  const auto real = [](Bits bits)
                        MXREF_KERNEL { return std::bit_cast<Real>(bits); };
  const Bits shift = L::kMantissaBits - step.mantissa_bits;
  const Bits lowest_binade = step.normal_field * L::kMinNormal;
  const Bits offset = shift * L::kMinNormal - (lowest_binade >> shift);
  const Real limit = real(OverflowValue<Bits>(step));
  const Bits sign_mask = step.sign_mask;
  // Where zero has no sign, no magnitude that rounds to it has.
  const Signed last_unsigned =
      step.lowest_signed == 0
          ? -1
          : std::bit_cast<Signed>(real(lowest_binade) /
                                  (Bits{2} << step.mantissa_bits));
  // The clamp sees to overflow, but one that gives NaN must be noticed.
  const Bits last_tie = OverflowValue<Bits>(step) - (Bits{1} << (shift - 1));
  const Bits largest =
      step.overflows_to_nan ? last_tie - 1 + step.infinity % 2 : L::kInfinity;
  return RunNearestEven<Bits, Code>(
      step, isa, buffers, largest, [=](Bits bits) MXREF_KERNEL {
        const Real clamped = Min(real(bits & ~L::kSign), limit);
        const auto binade = std::bit_cast<Bits>(
            Max(real(lowest_binade),
                real(std::bit_cast<Bits>(clamped) & L::kInfinity)));
        const Real sum = clamped + real(binade + (binade >> shift) + offset);
        const bool negative =
            static_cast<Signed>(bits ^ L::kSign) > last_unsigned;
        return (std::bit_cast<Bits>(sum) & (L::kMinNormal - 1)) |
               (negative ? sign_mask : 0);
      });
}

template <typename Bits, typename Code>
void RunByShifting(const Narrowing& step, Isa isa, const Buffers& buffers) {
  const Bits shift = Lane<Bits>::kMantissaBits - step.mantissa_bits;
  const Bits below_half = (Bits{1} << (shift - 1)) - 1;
  RunNearestEven<Bits, Code>(
      step, isa, buffers, OverflowValue<Bits>(step),
      [=](Bits bits) MXREF_KERNEL {
        return (bits + below_half + ((bits >> shift) & 1)) >> shift;
      });
}

void RunToF32(const Narrowing& step, Isa isa, const Buffers& buffers) {
  RunNearestEven<std::uint64_t, std::uint32_t>(
      step, isa, buffers, OverflowValue<std::uint64_t>(step),
      [](std::uint64_t bits) MXREF_KERNEL {
        return std::bit_cast<std::uint32_t>(
            static_cast<float>(std::bit_cast<double>(bits)));
      });
}

template <typename Bits, typename Code>
bool RunNarrowing(const Narrowing& step, Isa isa, const Buffers& buffers) {
  if (step.method == Narrowing::Method::kAdding) {
    return RunByAdding<Bits, Code>(step, isa, buffers);
  }
  if (step.method == Narrowing::Method::kShifting) {
    RunByShifting<Bits, Code>(step, isa, buffers);
  } else if (step.method == Narrowing::Method::kToF32) {
    RunToF32(step, isa, buffers);
  } else if (step.rounding == Rounding::kStochastic) {
    Map<Bits, Code>(isa, buffers,
                    [step, random = buffers.random](
                        Bits bits, std::int64_t i) MXREF_KERNEL {
                      return Narrow(step, bits,
                                    [&](Aligned<Bits> x, bool) MXREF_KERNEL {
                                      return RoundStochastically(x, random[i]);
                                    });
                    });
  } else {
    Map<Bits, Code>(isa, buffers, [step](Bits bits, std::int64_t) MXREF_KERNEL {
      return Narrow(step, DropTinySign(step, bits),
                    [&](Aligned<Bits> x, bool negative) MXREF_KERNEL {
                      return RoundByMode(step, x, negative);
                    });
    });
  }
  return true;
}

template <typename Bits>
MXREF_INLINE Bits NarrowToScale(const ScaleNarrowing& step, Bits bits) {
  using L = Lane<Bits>;
  constexpr Bits kNan = kF8E8M0FNU.nan_code();
  const Bits magnitude = bits & ~L::kSign;
  // With E8M0's bias, and a normal number's mantissa at code 00 too.
  Bits x = magnitude;
  if constexpr (L::kBits == 32) {
    x = x < L::kMinNormal ? Max<Bits>(2 * x, L::kMinNormal) - L::kMinNormal : x;
  } else {
    constexpr Bits kRebias = (kF64.bias - kF8E8M0FNU.bias) * L::kMinNormal;
    x = Max(x, kRebias) - kRebias;
  }
  const auto lowest_increment = static_cast<Bits>(step.lowest_increment);
  const auto increment = static_cast<Bits>(step.increment);
  const Bits tie = (x >> L::kMantissaBits) & (step.ties_to_even_code ? 1 : 0);
  const Bits lowest_nan = step.negative_is_nan ? L::kSign : ~Bits{0};
  const Bits infinity = step.infinity;
  const Bits zero = step.zero;
  x += (x < L::kMinNormal ? lowest_increment : increment) + tie;
  Bits code = Min<Bits>(x >> L::kMantissaBits, step.limit);
  code = magnitude == L::kInfinity ? infinity : code;
  code = magnitude > L::kInfinity ? kNan : code;
  code = bits >= lowest_nan ? kNan : code;
  return magnitude < static_cast<Bits>(step.lowest_nonzero) ? zero : code;
}

// Numbers that are normal in f32 need only their mantissa dropped.
template <typename Bits>
void RunToScale(const ScaleNarrowing& step, Isa isa, const Buffers& buffers) {
  using L = Lane<Bits>;
  constexpr Bits kRebias = (L::kFormat.bias - kF8E8M0FNU.bias) * L::kMinNormal;
  constexpr Bits kLowest = kRebias + L::kMinNormal;
  // From here on, rounding up may overflow.
  constexpr Bits kLastBinade =
      kRebias + kF8E8M0FNU.max_finite_code() * L::kMinNormal;
  const Bits increment = step.increment;
  const Bits tie_mask = step.ties_to_even_code ? 1 : 0;
  const Bits negative_nan = step.negative_is_nan ? kF8E8M0FNU.nan_code() : 0;
  MapAndMend<Bits, std::uint8_t>(
      isa, buffers,
      [=](Bits bits) MXREF_KERNEL {
        const Bits x = (bits & ~L::kSign) - kRebias;
        const Bits tie = (x >> L::kMantissaBits) & tie_mask;
        return (x + increment + tie) >> L::kMantissaBits |
               (bits >= L::kSign ? negative_nan : 0);
      },
      [](Bits bits) MXREF_KERNEL {
        const Bits magnitude = bits & ~L::kSign;
        return (magnitude - kLowest) | (magnitude + (L::kSign - kLastBinade));
      },
      [step](Bits bits) MXREF_KERNEL { return NarrowToScale(step, bits); });
}

// For rounding to nearest even, with subnormals.
Narrowing::Method QuickestMethod(const FloatFormat& lane,
                                 const FloatFormat& to) {
  using enum Narrowing::Method;
  if (to == kF32) return kToF32;
  if (to.has_infinity() && to.exponent_bits == lane.exponent_bits &&
      to.bias == lane.bias) {
    return kShifting;
  }
  const bool addend_fits =
      to.bits() <= lane.mantissa_bits &&
      to.max_exponent() + lane.mantissa_bits < lane.max_exponent();
  const bool has_normals = to.max_finite_code() >> to.mantissa_bits != 0;
  return addend_fits && has_normals ? kAdding : kAnyPolicy;
}

// The special cases are whatever the one rounding routine makes of them.
std::uint32_t CodeOf(const FloatFormat& to, Unrounded value,
                     const Policy& policy) {
  return static_cast<std::uint32_t>(Round(to, value, policy).code);
}

constexpr Unrounded kHuge = {.significand = 1, .exponent = kF64.max_exponent()};

}  // namespace

std::optional<Narrowing> Narrowing::Plan(const FloatFormat& lane,
                                         const FloatFormat& to,
                                         const Policy& policy) {
  const bool as_arith_expand =
      !to.has_nan() && policy.f4_f6_round == F4F6Round::kArithExpand;
  if (!to.has_sign || !to.has_zero || to.bits() > 32 || to.mantissa_bits == 0 ||
      to.mantissa_bits >= lane.mantissa_bits ||
      to.min_exponent() < lane.min_exponent() ||
      to.max_exponent() > lane.max_exponent() ||
      (as_arith_expand && to.quantum_exponent() <= lane.min_exponent())) {
    return std::nullopt;
  }
  const Rounding rounding =
      as_arith_expand ? Rounding::kNearestAway
                      : rounding_internal::EffectiveRounding(to, policy);
  const auto side = [&](bool negative) {
    const bool truncates = rounding_internal::Truncates(rounding, negative);
    return Side{truncates,
                truncates ? static_cast<std::uint32_t>(to.max_finite_code())
                          : CodeOf(to, {Category::kInfinite}, policy),
                CodeOf(to, {Category::kNan, negative}, policy)};
  };
  const bool flushes = policy.subnormals == Subnormals::kFlush;
  const bool usual = rounding == Rounding::kNearestEven && !flushes;
  return Narrowing{
      .lane_bytes = lane.bits() / 8,
      .destination_bytes = ElementType(to).bytes(),
      .method = usual ? QuickestMethod(lane, to) : Method::kAnyPolicy,
      .is_half = usual && lane == kF32 && to == kF16 &&
                 policy.overflow == Overflow::kNonFinite,
      .rounding = rounding,
      .flushes = flushes,
      .overflows_to_nan = to.IsNan(CodeOf(to, {Category::kInfinite}, policy)),
      .as_arith_expand = as_arith_expand,
      .mantissa_bits = to.mantissa_bits,
      .normal_field = to.min_exponent() + lane.bias,
      .sign_mask = static_cast<std::uint32_t>(to.sign_mask()),
      .lowest_signed = to.has_negative_zero() ? 0U : 1U,
      .infinity = CodeOf(to, {Category::kInfinite}, policy),
      .positive = side(false),
      .negative = side(true)};
}

bool Narrowing::Run(Isa isa, const Buffers& buffers) const {
  bool may_have_nan = true;
  if (is_half && TryNarrowToHalf(isa, buffers)) return may_have_nan;
  WithLaneType(lane_bytes, [&]<typename Bits>(Bits) {
    WithCodeType(destination_bytes, [&]<typename Code>(Code) {
      may_have_nan = RunNarrowing<Bits, Code>(*this, isa, buffers);
    });
  });
  return may_have_nan;
}

std::optional<ScaleNarrowing> ScaleNarrowing::Plan(const FloatFormat& lane,
                                                   const Policy& policy) {
  const Rounding rounding =
      rounding_internal::EffectiveRounding(kF8E8M0FNU, policy);
  if (rounding == Rounding::kStochastic) return std::nullopt;
  const auto is = [&](E8M0Round rule) {
    return rounding == Rounding::kNearestEven && policy.e8m0_round == rule;
  };
  const std::uint64_t all = LowBits(lane.mantissa_bits);
  std::uint64_t increment = all / 2 + (is(E8M0Round::kEvenCode) ? 0 : 1);
  if (rounding == Rounding::kUpward) increment = all;
  if (rounding_internal::Truncates(rounding, false)) increment = 0;
  return ScaleNarrowing{
      .lane_bytes = lane.bits() / 8,
      .increment = increment,
      .lowest_increment = is(E8M0Round::kSubnormalUp) ? all : increment,
      .ties_to_even_code = is(E8M0Round::kEvenCode),
      .negative_is_nan = policy.e8m0_negative == E8M0Negative::kNan,
      .lowest_nonzero = policy.subnormals == Subnormals::kFlush ? all + 1 : 1,
      .zero = CodeOf(kF8E8M0FNU, {}, policy),
      .limit = CodeOf(kF8E8M0FNU, kHuge, policy),
      .infinity = CodeOf(kF8E8M0FNU, {Category::kInfinite}, policy)};
}

void ScaleNarrowing::Run(Isa isa, const Buffers& buffers) const {
  WithLaneType(lane_bytes, [&]<typename Bits>(Bits) {
    RunToScale<Bits>(*this, isa, buffers);
  });
}

void IntegerNarrowing::Run(Isa isa, const Buffers& buffers) const {
  WithCodeType(destination_bytes, [&]<typename Code>(Code) {
    Map<std::uint64_t, Code>(
        isa, buffers,
        [step = *this](std::uint64_t bits, std::int64_t) MXREF_KERNEL {
          using L = Lane<std::uint64_t>;
          const auto value = std::bit_cast<double>(
              (bits & ~L::kSign) > L::kInfinity ? 0 : bits);
          return static_cast<std::int32_t>(Min(Max(value, step.min), step.max));
        });
  });
}

}  // namespace mxref::conversion
