#include "compare/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "compare/histogram.h"
#include "mxref/numerics/convert.h"
#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format_order.h"

namespace mxref::compare {
namespace {

using Word = std::uint32_t;

struct Distances {
  bool finite;
  Word differing;
  Word apart;  // Those that differ in more than the sign of a zero.
  Word toward_zero;
  Word beyond_ulp;
  Word largest;
};

template <typename Code>
Distances Measure(const BlockInput& input, Word max_ulp, Isa isa,
                  Word* __restrict ulp) {
  const FloatFormat& format = input.type.format();
  const auto* actual = reinterpret_cast<const Code*>(input.actual);
  const auto* expected = reinterpret_cast<const Code*>(input.expected);
  const Word mask = format.magnitude_mask();
  const Word max_finite = format.max_finite_code();
  const Word nan = format.has_nan() ? format.nan_code() : ~Word{0};
  return Dispatch(isa, [=, count = input.count]() MXREF_KERNEL {
    Distances found = {};
    Word largest_size = 0;
    Word nans = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const Word a = actual[i];
      const Word e = expected[i];
      const Word high = std::max(a & mask, e & mask);
      const Word low = std::min(a & mask, e & mask);
      const Word distance = (a ^ e) <= mask ? high - low : high + low;
      ulp[i] = distance;
      largest_size = std::max(largest_size, high);
      // Only the narrowest formats have a NaN among the small magnitudes.
      if constexpr (sizeof(Code) == 1) nans += (a == nan) | (e == nan);
      found.differing += a != e;
      found.apart += distance != 0;
      found.toward_zero += (a & mask) < (e & mask);
      found.beyond_ulp += distance > max_ulp;
      found.largest = std::max(found.largest, distance);
    }
    found.finite = largest_size <= max_finite && nans == 0;
    return found;
  });
}

struct Errors {
  std::int64_t beyond_atol;
  std::int64_t beyond_rtol;
  Word mismatches;
  Word worst_mismatch;  // If there is one.
  double largest;
  double largest_relative;  // At least the one before this block.
};

MXREF_INLINE std::int64_t Bits(double x) {
  return std::bit_cast<std::int64_t>(x);
}

// Numbers that are not negative order as their bits do, and a maximum of
// integers vectorises.
MXREF_INLINE double LargestRelativeError(const float* actual,
                                         const float* expected,
                                         std::int64_t count) {
  std::int64_t largest = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double reference = expected[i];
    const double relative = std::abs((actual[i] - reference) / reference);
    largest = std::max(largest, reference != 0 ? Bits(relative) : 0);
  }
  return std::bit_cast<double>(largest);
}

Errors Judge(const BlockInput& input, const float* actual,
             const float* expected, const Word* ulp, Word max_ulp,
             const Tolerance& tolerance, double relative, Isa isa) {
  const double* bounds = BoundsOrZeros(input);
  const double atol = tolerance.atol.value_or(0);
  const double rtol = tolerance.rtol.value_or(0);
  // Few blocks set a record, so only those that may are divided.
  const double near_record = relative * (1 - 0x1p-50);
  return Dispatch(isa, [=, count = input.count]() MXREF_KERNEL {
    Errors found = {.largest_relative = relative};
    std::int64_t largest = 0;
    std::int64_t contenders = 0;
    alignas(64) Word beyond[kBlockSize];  // The distances of large errors.
    for (std::int64_t i = 0; i < count; ++i) {
      const double reference = expected[i];
      const double error = std::abs(actual[i] - reference);
      const double size = std::abs(reference);
      const bool within = error <= atol + rtol * size + bounds[i];
      beyond[i] = within ? 0 : ulp[i];
      found.beyond_atol += error > atol;
      found.beyond_rtol += error > rtol * size;
      largest = std::max(largest, Bits(error));
      contenders += error > near_record * size;
    }
    Word worst = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      found.mismatches += beyond[i] > max_ulp;
      worst = std::max(worst, beyond[i]);
    }
    found.worst_mismatch = worst;
    found.largest = std::bit_cast<double>(largest);
    if (contenders > 0) {
      found.largest_relative =
          std::max(relative, LargestRelativeError(actual, expected, count));
    }
    return found;
  });
}

const float* AsFloats(const BlockInput& input, const std::byte* codes, Isa isa,
                      float* buffer) {
  if (input.type == kF32) return reinterpret_cast<const float*>(codes);
  ConvertElements(codes, input.type, reinterpret_cast<std::byte*>(buffer), kF32,
                  input.count, {}, isa);
  return buffer;
}

bool CanTally(const ElementType& type) {
  if (!type.is_float()) return false;
  const FloatFormat& format = type.format();
  return type.bytes() <= 4 && format.has_zero && Holds(kF32, format) &&
         (type.bytes() == 1 ||
          format.non_finite != NonFinite::kNanNegativeZero);
}

}  // namespace

std::optional<Verdict> TallyBlock(const BlockInput& input,
                                  const Tolerance& tolerance, Isa isa,
                                  Totals& totals) {
  if (!CanTally(input.type)) return std::nullopt;
  const Word max_ulp = std::min<std::uint64_t>(
      tolerance.ulp.value_or(0), std::numeric_limits<Word>::max());
  const int bytes = input.type.bytes();
  const auto measure = bytes == 4   ? Measure<std::uint32_t>
                       : bytes == 2 ? Measure<std::uint16_t>
                                    : Measure<std::uint8_t>;
  alignas(64) Word ulp[kBlockSize];
  const Distances distances = measure(input, max_ulp, isa, ulp);
  if (!distances.finite) return std::nullopt;
  ComparisonCounts& counts = totals.counts;
  counts.elements += input.count;
  if (distances.differing == 0) {
    totals.histogram.counts[0] += input.count;
    return Verdict{};
  }

  PrefetchNext(input, input.actual);
  alignas(64) float buffers[2][kBlockSize];
  const Errors errors =
      Judge(input, AsFloats(input, input.actual, isa, buffers[0]),
            AsFloats(input, input.expected, isa, buffers[1]), ulp, max_ulp,
            tolerance, totals.max_rel_error, isa);
  PrefetchNext(input, input.expected);
  Dispatch(isa, [&]() MXREF_KERNEL {
    AddToHistogram(ulp, input.count, distances.largest, totals.histogram);
  });
  const std::int64_t mismatches =
      tolerance.is_equality() ? distances.differing : errors.mismatches;
  counts.mismatches += mismatches;
  counts.differing += distances.differing;
  counts.zero_sign_differences += distances.differing - distances.apart;
  counts.toward_zero += distances.toward_zero;
  if (tolerance.ulp) counts.ulp_violations += distances.beyond_ulp;
  if (tolerance.atol) counts.abs_violations += errors.beyond_atol;
  if (tolerance.rtol) counts.rel_violations += errors.beyond_rtol;
  totals.max_ulp = std::max<std::uint64_t>(totals.max_ulp, distances.largest);
  totals.max_abs_error = std::max(totals.max_abs_error, errors.largest);
  totals.max_rel_error = errors.largest_relative;
  const Word worst = mismatches > 0 ? errors.worst_mismatch : distances.largest;
  return Verdict{true, {.mismatch = mismatches > 0, .ulp = worst}};
}

}  // namespace mxref::compare
