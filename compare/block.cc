// Each step is one loop without branches, which the compiler vectorises.

#include "compare/block.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "compare/histogram.h"
#include "compare/modulus.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format_order.h"
#include "mxref/numerics/internal/prefetch.h"

namespace mxref::compare {
namespace {

using Counter = std::int64_t ComparisonCounts::*;

constexpr auto kCounters = std::to_array<std::pair<Flags, Counter>>({
    {kDiffers, &ComparisonCounts::differing},
    {kMismatch, &ComparisonCounts::mismatches},
    {kBeyondUlp, &ComparisonCounts::ulp_violations},
    {kBeyondAtol, &ComparisonCounts::abs_violations},
    {kBeyondRtol, &ComparisonCounts::rel_violations},
    {kNanMismatch, &ComparisonCounts::nan_mismatches},
    {kInfMismatch, &ComparisonCounts::inf_mismatches},
    {kZeroSign, &ComparisonCounts::zero_sign_differences},
    {kBothNan, &ComparisonCounts::both_nan},
    {kBothInf, &ComparisonCounts::both_inf},
    {kTowardZero, &ComparisonCounts::toward_zero},
});

MXREF_INLINE Flags If(bool condition, Flags flags) {
  return condition ? flags : 0;
}

template <typename Word>
MXREF_INLINE Word Gap(Word a, Word b) {
  return std::max(a, b) - std::min(a, b);
}

template <typename Code, typename Word>
void MeasureFloats(const BlockInput& input, std::int64_t count, Isa isa,
                   Word* __restrict ulp, Flags* __restrict flags) {
  const FloatFormat& format = input.type.format();
  const auto* actual = reinterpret_cast<const Code*>(input.actual);
  const auto* expected = reinterpret_cast<const Code*>(input.expected);
  const Word mask = format.magnitude_mask();
  const Word largest = format.max_finite_code();
  const Word last_ordered = largest + (format.has_infinity() ? 1 : 0);
  const Word lone_nan = format.has_nan() ? format.nan_code() : ~Word{0};
  const Word across_zero = format.has_zero ? 0 : 1;
  Dispatch(isa, [=]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < count; ++i) {
      const Word a = actual[i];
      const Word e = expected[i];
      const Word a_size = a & mask;
      const Word e_size = e & mask;
      const bool a_nan = (a_size > last_ordered) | (a == lone_nan);
      const bool e_nan = (e_size > last_ordered) | (e == lone_nan);
      const Word distance =
          (a ^ e) <= mask ? Gap(a_size, e_size) : a_size + e_size + across_zero;
      const Flags if_nan = a_nan == e_nan ? kBothNan : kDiffers | kNanMismatch;
      const Flags if_infinite = a == e ? kBothInf : kDiffers | kInfMismatch;
      const Flags if_finite =
          If(a != e, kDiffers | If(distance == 0, kZeroSign)) |
          If(a_size < e_size, kTowardZero);
      const bool nan = a_nan | e_nan;
      const bool infinite = std::max(a_size, e_size) > largest;
      flags[i] = nan ? if_nan : (infinite ? if_infinite : if_finite);
      ulp[i] = (nan | infinite) ? 0 : distance;
    }
  });
}

template <typename Code, typename Word>
void MeasureIntegers(const BlockInput& input, std::int64_t count, Isa isa,
                     Word* __restrict ulp, Flags* __restrict flags) {
  const auto* actual = reinterpret_cast<const Code*>(input.actual);
  const auto* expected = reinterpret_cast<const Code*>(input.expected);
  // Flipping the sign bit puts signed numbers in unsigned order.
  const Word flip =
      input.type.is_signed() ? Word{1} << (8 * sizeof(Code) - 1) : 0;
  Dispatch(isa, [=]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < count; ++i) {
      const Word distance = Gap<Word>(actual[i] ^ flip, expected[i] ^ flip);
      ulp[i] = distance;
      flags[i] = If(distance != 0, kDiffers);
    }
  });
}

bool HasFloatParts(ElementType type) {
  return type.is_float() || type.is_complex();
}

template <typename Code, typename Word>
void MeasureAs(const BlockInput& input, std::int64_t count, Isa isa,
               Block<Word>& block) {
  const auto measure = HasFloatParts(input.type) ? MeasureFloats<Code, Word>
                                                 : MeasureIntegers<Code, Word>;
  measure(input, count, isa, block.ulp.data(), block.flags.data());
}

// Sets each part's distance and first flags.
template <typename Word>
void MeasureDistances(const BlockInput& input, ElementType part,
                      std::int64_t count, Isa isa, Block<Word>& block) {
  if (part.bytes() == sizeof(Word)) {
    MeasureAs<Word>(input, count, isa, block);
  } else if constexpr (sizeof(Word) == 4) {
    const auto measure = part.bytes() == 2 ? MeasureAs<std::uint16_t, Word>
                                           : MeasureAs<std::uint8_t, Word>;
    measure(input, count, isa, block);
  }
}

template <typename Value, typename Word>
void Subtract(const Value* __restrict actual, const Value* __restrict expected,
              std::int64_t count, Isa isa, Block<Word>& block) {
  Dispatch(isa, [=, &block]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < count; ++i) {
      const bool finite = (block.flags[i] & kNonFinite) == 0;
      const double reference = expected[i];
      const double error = std::abs(actual[i] - reference);
      block.error[i] = finite ? error : 0;
      block.expected[i] = finite ? std::abs(reference) : 0;
    }
  });
}

// Sets each part's error and |expected|, both to 0 unless the pair is finite.
template <typename Word>
void MeasureErrors(const BlockInput& input, ElementType part,
                   std::int64_t count, Isa isa, Block<Word>& block) {
  const auto widen = [&](const std::byte* codes, ElementType to, auto& values) {
    ConvertElements(codes, part, reinterpret_cast<std::byte*>(values.data()),
                    to, count, {}, isa);
  };
  const auto subtract_as = [&]<typename Value>(ElementType type, Value) {
    if (part == type) {
      Subtract(reinterpret_cast<const Value*>(input.actual),
               reinterpret_cast<const Value*>(input.expected), count, isa,
               block);
      return;
    }
    alignas(64) std::array<Value, 2 * kBlockSize> actual;
    alignas(64) std::array<Value, 2 * kBlockSize> expected;
    widen(input.actual, type, actual);
    widen(input.expected, type, expected);
    Subtract(actual.data(), expected.data(), count, isa, block);
  };
  if (!part.is_float()) {
    widen(input.expected, kF64, block.expected);
    // The difference of two f64 values would lose that of two large integers.
    for (std::int64_t i = 0; i < count; ++i) {
      block.error[i] = static_cast<double>(block.ulp[i]);
      block.expected[i] = std::abs(block.expected[i]);
    }
  } else if (Holds(kF32, part.format())) {
    subtract_as(kF32, float{});
  } else {
    subtract_as(kF64, double{});
  }
}

Flags JoinFlags(Flags real, Flags imaginary) {
  const Flags flags = (real | imaginary) & ~kTowardZero;
  // An element counts once among the kinds that are not finite.
  for (const Flags kind : {kNanMismatch, kInfMismatch, kBothNan}) {
    if ((flags & kind) != 0) return (flags & ~kNonFinite) | kind;
  }
  return flags;
}

template <typename Word>
void JoinComplexParts(bool with_errors, Block<Word>& block) {
  for (std::int64_t i = 0; i < block.count; ++i) {
    block.flags[i] = JoinFlags(block.flags[2 * i], block.flags[2 * i + 1]);
    if (!with_errors) continue;
    const bool measured = (block.flags[i] & kNonFiniteMismatch) == 0;
    block.ulp[i] =
        measured ? std::max(block.ulp[2 * i], block.ulp[2 * i + 1]) : 0;
    block.error[i] =
        measured ? Modulus(block.error[2 * i], block.error[2 * i + 1]) : 0;
    block.expected[i] =
        Modulus(block.expected[2 * i], block.expected[2 * i + 1]);
  }
}

// Adds the flags that depend on the tolerance, and finds the largest errors.
template <typename Word>
void Judge(const BlockInput& input, const Tolerance& tolerance, Isa isa,
           Block<Word>& block, Totals& totals) {
  const double* __restrict bounds = BoundsOrZeros(input);
  const Word max_ulp = std::min<std::uint64_t>(
      tolerance.ulp.value_or(0), std::numeric_limits<Word>::max());
  const double atol = tolerance.atol.value_or(0);
  const double rtol = tolerance.rtol.value_or(0);
  const Flags kept = If(tolerance.ulp.has_value(), kBeyondUlp) |
                     If(tolerance.atol.has_value(), kBeyondAtol) |
                     If(tolerance.rtol.has_value(), kBeyondRtol) | kMismatch;
  // A limit that is not set acts as 0, which only equal values meet.
  const Flags failing = tolerance.is_equality() ? kDiffers : kNonFiniteMismatch;
  const auto [abs_bits, rel_bits] = Dispatch(isa, [=, &block]() MXREF_KERNEL {
    // Numbers that are not negative order as their bits do, and a maximum of
    // integers vectorises.
    std::int64_t max_abs = 0;
    std::int64_t max_rel = 0;
    for (std::int64_t i = 0; i < input.count; ++i) {
      const double error = block.error[i];
      const double size = block.expected[i];
      const double relative = error / size;
      const bool beyond_ulp = block.ulp[i] > max_ulp;
      const bool within = error <= atol + rtol * size + bounds[i];
      const bool fails = (block.flags[i] & failing) != 0;
      const bool bounded = bounds[i] <= std::numeric_limits<double>::max();
      const bool mismatch = (beyond_ulp & !within) | (fails & bounded);
      block.flags[i] |=
          kept &
          (If(beyond_ulp, kBeyondUlp) | If(error > atol, kBeyondAtol) |
           If(error > rtol * size, kBeyondRtol) | If(mismatch, kMismatch));
      max_abs = std::max(max_abs, std::bit_cast<std::int64_t>(error));
      max_rel = std::max(max_rel, relative >= 0 && size > 0
                                      ? std::bit_cast<std::int64_t>(relative)
                                      : 0);
    }
    return std::pair(max_abs, max_rel);
  });
  totals.max_abs_error =
      std::max(totals.max_abs_error, std::bit_cast<double>(abs_bits));
  totals.max_rel_error =
      std::max(totals.max_rel_error, std::bit_cast<double>(rel_bits));
}

// Returns all the flags that occur.
Flags CountFlags(const Flags* flags, std::int64_t count, Isa isa,
                 ComparisonCounts& counts) {
  counts.elements += count;
  return Dispatch(isa, [=, &counts]() MXREF_KERNEL {
    Flags any = 0;
    for (std::int64_t i = 0; i < count; ++i) any |= flags[i];
    for (const auto& [flag, counter] : kCounters) {
      if ((any & flag) == 0) continue;
      std::uint16_t found = 0;
      for (std::int64_t i = 0; i < count; ++i) found += (flags[i] & flag) != 0;
      counts.*counter += found;
    }
    return any;
  });
}

// Returns the severity of the worst element.
template <typename Word>
Severity CountDistances(Isa isa, const Block<Word>& block, Totals& totals) {
  const std::int64_t count = block.count;
  const Flags worst_kind = If((block.any & kMismatch) != 0, kMismatch);
  return Dispatch(isa, [=, &block, &totals]() MXREF_KERNEL {
    Word largest = 0;
    Word worst = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const Word ulp = block.ulp[i];
      largest = std::max(largest, ulp);
      worst = std::max(
          worst, (block.flags[i] & kMismatch) == worst_kind ? ulp : Word{0});
    }
    totals.max_ulp = std::max<std::uint64_t>(totals.max_ulp, largest);
    AddToHistogram(block.ulp.data(), count, largest, totals.histogram);
    const bool non_finite = (block.any & kNonFiniteMismatch) != 0;
    return Severity{worst_kind != 0, non_finite, non_finite ? 0 : worst};
  });
}

}  // namespace

const double* BoundsOrZeros(const BlockInput& input) {
  alignas(64) static constexpr std::array<double, kBlockSize> kZeros = {};
  return input.bounds != nullptr ? input.bounds : kZeros.data();
}

void PrefetchNext(const BlockInput& input, const std::byte* data) {
  const int bytes = input.type.bytes();
  PrefetchStream(data, input.count * bytes, input.next_count * bytes);
}

void Totals::Merge(const Totals& other) {
  counts += other.counts;
  for (int i = 0; i < UlpHistogram::kBuckets; ++i) {
    histogram.counts[i] += other.histogram.counts[i];
  }
  max_ulp = std::max(max_ulp, other.max_ulp);
  max_abs_error = std::max(max_abs_error, other.max_abs_error);
  max_rel_error = std::max(max_rel_error, other.max_rel_error);
}

template <typename Word>
Verdict CompareBlock(const BlockInput& input, const Tolerance& tolerance,
                     Isa isa, Block<Word>& block, Totals& totals) {
  const bool complex = input.type.is_complex();
  const ElementType part = complex ? input.type.format() : input.type;
  const std::int64_t parts = complex ? 2 * input.count : input.count;
  const bool differs = std::memcmp(input.actual, input.expected,
                                   input.count * input.type.bytes()) != 0;
  block.count = input.count;
  MeasureDistances(input, part, parts, isa, block);
  PrefetchNext(input, input.actual);
  if (differs) MeasureErrors(input, part, parts, isa, block);
  PrefetchNext(input, input.expected);
  if (complex) JoinComplexParts(differs, block);
  if (differs) Judge(input, tolerance, isa, block, totals);

  ComparisonCounts counts;
  block.any = CountFlags(block.flags.data(), block.count, isa, counts);
  totals.counts += counts;
  if (!differs) {
    totals.histogram.counts[0] += block.count;
    return {};
  }
  // These have no distance, and would count as 0.
  totals.histogram.counts[0] -= counts.nan_mismatches + counts.inf_mismatches;
  return {(block.any & kDiffers) != 0, CountDistances(isa, block, totals)};
}

template Verdict CompareBlock(const BlockInput&, const Tolerance&, Isa,
                              Block<std::uint32_t>&, Totals&);
template Verdict CompareBlock(const BlockInput&, const Tolerance&, Isa,
                              Block<std::uint64_t>&, Totals&);

}  // namespace mxref::compare

namespace mxref {

ComparisonCounts& ComparisonCounts::operator+=(const ComparisonCounts& other) {
  elements += other.elements;
  for (const auto& [flag, counter] : compare::kCounters) {
    this->*counter += other.*counter;
  }
  return *this;
}

}  // namespace mxref
