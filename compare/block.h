// Compares a block of elements that fits the first-level cache.

#ifndef MXREF_COMPARE_BLOCK_H_
#define MXREF_COMPARE_BLOCK_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "mxref/compare/comparison.h"

namespace mxref::compare {

inline constexpr std::int64_t kBlockSize = 1024;

// What is true of one element.
using Flags = std::uint16_t;
inline constexpr Flags kDiffers = 1 << 0;
inline constexpr Flags kMismatch = 1 << 1;
inline constexpr Flags kBeyondUlp = 1 << 2;
inline constexpr Flags kBeyondAtol = 1 << 3;
inline constexpr Flags kBeyondRtol = 1 << 4;
inline constexpr Flags kNanMismatch = 1 << 5;
inline constexpr Flags kInfMismatch = 1 << 6;
inline constexpr Flags kZeroSign = 1 << 7;
inline constexpr Flags kBothNan = 1 << 8;
inline constexpr Flags kBothInf = 1 << 9;
inline constexpr Flags kTowardZero = 1 << 10;
inline constexpr Flags kNonFiniteMismatch = kNanMismatch | kInfMismatch;
inline constexpr Flags kNonFinite = kNonFiniteMismatch | kBothNan | kBothInf;

// Sums and maxima, which merge in any order.
struct Totals {
  ComparisonCounts counts;
  UlpHistogram histogram;
  std::uint64_t max_ulp = 0;
  double max_abs_error = 0;
  double max_rel_error = 0;

  void Merge(const Totals& other);
};

// Orders elements by how bad they are.
struct Severity {
  bool mismatch = false;
  bool non_finite = false;
  std::uint64_t ulp = 0;

  friend auto operator<=>(const Severity&, const Severity&) = default;
};

struct Verdict {
  bool differs = false;
  Severity severity = {};  // Of the worst element.
};

// `Word` holds any distance: 32 bits, or 64 where a part has more than 32.
template <typename Word>
struct Block {
  // A complex element starts as two.
  template <typename T>
  using Array = std::array<T, 2 * kBlockSize>;

  alignas(64) Array<Word> ulp;
  alignas(64) Array<Flags> flags;
  alignas(64) Array<double> error;
  alignas(64) Array<double> expected;
  std::int64_t count = 0;
  // Of all the elements' flags.
  Flags any = 0;

  Severity SeverityOf(std::int64_t i) const {
    return {(flags[i] & kMismatch) != 0, (flags[i] & kNonFiniteMismatch) != 0,
            ulp[i]};
  }
};

struct BlockInput {
  ElementType type;
  const std::byte* actual = nullptr;
  const std::byte* expected = nullptr;
  const double* bounds = nullptr;  // May be null.
  std::int64_t count = 0;
  // How many elements follow in memory, and will be compared next.
  std::int64_t next_count = 0;
};

const double* BoundsOrZeros(const BlockInput& input);

// Lets the next block of `actual` or `expected` arrive from memory while this
// one is worked on.
void PrefetchNext(const BlockInput& input, const std::byte* data);

// Fills `block`, and adds it to `totals`. Of a block in which nothing differs,
// only `count` and `any` are meaningful.
template <typename Word>
Verdict CompareBlock(const BlockInput& input, const Tolerance& tolerance,
                     Isa isa, Block<Word>& block, Totals& totals);

}  // namespace mxref::compare

#endif  // MXREF_COMPARE_BLOCK_H_
