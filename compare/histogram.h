// Sorts a block's distances into the buckets of a UlpHistogram.

#ifndef MXREF_COMPARE_HISTOGRAM_H_
#define MXREF_COMPARE_HISTOGRAM_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "compare/block.h"
#include "mxref/numerics/dispatch.h"

namespace mxref::compare {

// A pass over bytes for each bucket is faster than a counter for each element,
// whose increments wait on one another.
template <typename Word>
MXREF_INLINE void AddToHistogram(const Word* ulp, std::int64_t count,
                                 Word largest, UlpHistogram& histogram) {
  constexpr int kWidth = 64;
  alignas(kWidth) std::uint8_t buckets[kBlockSize];
  for (std::int64_t i = 0; i < count; ++i) {
    buckets[i] = ulp[i] == 0 ? 0 : 1 + std::bit_width<Word>(ulp[i] - 1);
  }
  std::fill(buckets + count, buckets + kBlockSize, 0);
  std::int64_t left = count;
  for (int bucket = UlpHistogram::BucketOf(largest); bucket > 0; --bucket) {
    const auto wanted = static_cast<std::uint8_t>(bucket);
    std::uint8_t lanes[kWidth] = {};
    for (std::int64_t first = 0; first < kBlockSize; first += kWidth) {
#pragma GCC unroll 1
      for (int i = 0; i < kWidth; ++i) lanes[i] += buckets[first + i] == wanted;
    }
    std::uint16_t found = 0;
    for (const std::uint8_t lane : lanes) found += lane;
    histogram.counts[bucket] += found;
    left -= found;
  }
  histogram.counts[0] += left;
}

}  // namespace mxref::compare

#endif  // MXREF_COMPARE_HISTOGRAM_H_
