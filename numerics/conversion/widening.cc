// The steps that read codes into a lane.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "mxref/numerics/internal/plain_conversion.h"
#include "mxref/numerics/rounding.h"
#include "numerics/conversion/half.h"
#include "numerics/conversion/lanes.h"
#include "numerics/conversion/steps.h"

namespace mxref::conversion {
namespace {

constexpr std::uint32_t kOutOfReach = ~std::uint32_t{0};

template <typename Bits>
MXREF_INLINE Bits Widen(const Widening& step, std::uint32_t code) {
  using L = Lane<Bits>;
  using Real = typename L::Real;
  const std::uint32_t magnitude = code & step.magnitude_mask;
  const Bits normal =
      (Bits{magnitude} << step.shift) + static_cast<Bits>(step.rebias);
  // Exact, and neither operand nor result is subnormal.
  const Real multiple = static_cast<Real>(static_cast<std::int32_t>(
                            Min(magnitude, step.normal))) *
                        static_cast<Real>(step.quantum);
  const Bits low =
      std::bit_cast<Bits>(multiple) | static_cast<Bits>(step.lowest);
  const Bits special = magnitude == step.infinity ? L::kInfinity : L::kNan;
  Bits bits = magnitude < step.normal ? low : normal;
  bits = magnitude > step.max_finite ? special : bits;
  bits |= (code & step.sign_mask) != 0 ? L::kSign : 0;
  return code == step.positive_nan ? L::kNan : bits;
}

// For a format that is f32 with a shorter mantissa.
MXREF_INLINE std::uint32_t Shift(const Widening& step, std::uint32_t code) {
  return code << step.shift;
}

// The same, without a NaN's payload.
MXREF_INLINE std::uint32_t WidenByShifting(const Widening& step,
                                           std::uint32_t code) {
  using L = Lane<std::uint32_t>;
  const std::uint32_t bits = Shift(step, code);
  return (bits & ~L::kSign) > L::kInfinity ? (bits & L::kSign) | L::kNan : bits;
}

// `kWiden` gives the bits of an f32.
template <typename Code, auto kWiden>
void RunThroughF32(const Widening& step, Isa isa, const Buffers& buffers) {
  if (step.lane_bytes == sizeof(float)) {
    Map<Code, std::uint32_t>(isa, buffers,
                             [step](Code code, std::int64_t)
                                 MXREF_KERNEL { return kWiden(step, code); });
    return;
  }
  Map<Code, std::uint64_t>(
      isa, buffers, [step](Code code, std::int64_t) MXREF_KERNEL {
        const double value = std::bit_cast<float>(kWiden(step, code));
        return std::bit_cast<std::uint64_t>(value);
      });
}

template <typename Integer>
void WidenLongIntegers(const IntegerWidening& step, Isa isa,
                       const Buffers& buffers) {
  constexpr std::uint64_t kExact = std::uint64_t{1} << 53;
  constexpr std::uint64_t kLowest = std::is_signed_v<Integer> ? -kExact : 0;
  const std::uint64_t excess = step.rounds_later ? LowBits(64 - 53) : 0;
  Map<std::uint64_t, std::uint64_t>(
      isa, buffers, [excess](std::uint64_t bits, std::int64_t) MXREF_KERNEL {
        const std::uint64_t odd = (bits | ((bits & excess) + excess)) & ~excess;
        const auto value = static_cast<Integer>(
            bits - kLowest <= kExact - kLowest ? bits : odd);
        return std::bit_cast<std::uint64_t>(static_cast<double>(value));
      });
}

template <typename Code>
bool ContainsInRange(const std::byte* codes, std::int64_t count, Code mask,
                     Code lowest, Code highest, Isa isa) {
  const Code nearest = Dispatch(isa, [=]() MXREF_KERNEL {
    auto distance = static_cast<Code>(-1);
    for (std::int64_t i = 0; i < count; ++i) {
      Code code;
      std::memcpy(&code, codes + i * sizeof code, sizeof code);
      distance = Min(distance, static_cast<Code>((code & mask) - lowest));
    }
    return distance;
  });
  return nearest <= highest - lowest;
}

}  // namespace

std::optional<Widening> Widening::Plan(const FloatFormat& from,
                                       const FloatFormat& lane,
                                       const Policy& policy) {
  if (lane == kF64) {
    if (std::optional<Widening> step = Plan(from, kF32, policy)) {
      step->lane_bytes = sizeof(double);
      return step;
    }
  }
  // Then subnormals stay subnormal, and shift like normal numbers.
  const bool same_range = from.has_zero && from.bias == lane.bias;
  const bool normal_in_lane = from.quantum_exponent() >= lane.min_exponent();
  if ((from.bits() >= 32 && from != kF32) || !Holds(lane, from) ||
      (!from.has_zero && from != kF8E8M0FNU) ||
      (from.has_zero && !same_range && !normal_in_lane)) {
    return std::nullopt;
  }
  const bool flushes = policy.subnormals == Subnormals::kFlush;
  const bool multiplies = from.has_zero && !same_range && !flushes;
  return Widening{
      .source_bytes = ElementType(from).bytes(),
      .lane_bytes = lane.bits() / 8,
      .through_f32 = lane == kF32,
      .only_shifts = same_range && !flushes && from.has_sign &&
                     from.has_infinity() && from.exponent_bits == 8,
      .is_half = from == kF16 && !flushes,
      .magnitude_mask = static_cast<std::uint32_t>(from.magnitude_mask()),
      .sign_mask = static_cast<std::uint32_t>(from.sign_mask()),
      .max_finite = static_cast<std::uint32_t>(from.max_finite_code()),
      .infinity = from.has_infinity()
                      ? static_cast<std::uint32_t>(from.infinity_code())
                      : kOutOfReach,
      .positive_nan = from.has_nan()
                          ? static_cast<std::uint32_t>(from.nan_code())
                          : kOutOfReach,
      .shift = lane.mantissa_bits - from.mantissa_bits,
      .rebias = static_cast<std::uint64_t>(lane.bias - from.bias)
                << lane.mantissa_bits,
      .normal = same_range && !flushes ? 0 : 1U << from.mantissa_bits,
      .quantum = multiplies ? std::ldexp(1, from.quantum_exponent()) : 0,
      .lowest = from.has_zero ? 0 : Round(lane, Decode(from, 0, policy)).code};
}

void Widening::Run(Isa isa, const Buffers& buffers) const {
  if (is_half && lane_bytes == sizeof(float) &&
      TryWidenHalf(isa, buffers, /*keeps_payloads=*/is_followed)) {
    return;
  }
  WithCodeType(source_bytes, [&]<typename Code>(Code) {
    if (!through_f32) {
      Map<Code, std::uint64_t>(
          isa, buffers, [step = *this](Code code, std::int64_t) MXREF_KERNEL {
            return Widen<std::uint64_t>(step, code);
          });
    } else if (only_shifts && is_followed) {
      RunThroughF32<Code, Shift>(*this, isa, buffers);
    } else if (only_shifts) {
      RunThroughF32<Code, WidenByShifting>(*this, isa, buffers);
    } else {
      RunThroughF32<Code, Widen<std::uint32_t>>(*this, isa, buffers);
    }
  });
}

void IntegerWidening::Run(Isa isa, const Buffers& buffers) const {
  if (source_bytes == sizeof(std::int64_t)) {
    (is_signed ? WidenLongIntegers<std::int64_t>
               : WidenLongIntegers<std::uint64_t>)(*this, isa, buffers);
    return;
  }
  WithCodeType(source_bytes, [&]<typename Code>(Code) {
    // An unsigned value is read as a signed one, less half of its range.
    const Code flip = is_signed ? 0 : Code{1} << (8 * sizeof(Code) - 1);
    Map<Code, std::uint64_t>(
        isa, buffers, [flip](Code code, std::int64_t) MXREF_KERNEL {
          const double value =
              static_cast<std::make_signed_t<Code>>(code ^ flip) +
              static_cast<double>(flip);
          return std::bit_cast<std::uint64_t>(value);
        });
  });
}

bool ContainsNan(const FloatFormat& format, const std::byte* codes,
                 std::int64_t count, Isa isa) {
  const bool single = format.non_finite == NonFinite::kNanNegativeZero;
  const std::uint64_t mask =
      single ? LowBits(format.bits()) : format.magnitude_mask();
  const std::uint64_t lowest =
      format.has_infinity() ? format.infinity_code() + 1 : format.nan_code();
  bool found = false;
  const auto search = [&]<typename Code>(Code) {
    found = ContainsInRange<Code>(codes, count, mask, lowest,
                                  single ? lowest : mask, isa);
  };
  if (format.bits() > 32) {
    search(std::uint64_t{});
  } else {
    WithCodeType(ElementType(format).bytes(), search);
  }
  return found;
}

}  // namespace mxref::conversion
