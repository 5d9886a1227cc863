// The innermost loops of the matrix products.
//
// A panel holds kPanel rows of an operand, depth first: element k of row i is
// at k * kPanel + i. An integer panel has a 32-bit word in that place, with two
// or four consecutive elements of the row.

#ifndef MXREF_NUMERICS_CONTRACTION_KERNELS_H_
#define MXREF_NUMERICS_CONTRACTION_KERNELS_H_

#include <cstdint>
#include <span>

#include "mxref/numerics/execution.h"

namespace mxref::contraction {

inline constexpr std::int64_t kPanel = 16;
inline constexpr int kMostLevels = 4;
inline constexpr int kMostLevelsOfRuns = 8;

// The f64 sums of a block, in one or more levels.
struct Sums {
  double* At(std::int64_t row, std::int64_t column, int level = 0) const {
    return data + level * level_stride + row * row_stride + column;
  }

  int levels;
  std::int64_t row_stride;
  std::int64_t level_stride;
  double* data;
};

// One panel of each operand, and a square of sums.
struct FloatTile {
  const double* lhs;
  const double* rhs;
  std::int64_t rows;  // Those of the lhs that matter.
  std::int64_t depth;
  double* sums;
  std::int64_t row_stride;
  std::int64_t level_stride;
  // So many products add up exactly, from any multiple of this depth on.
  std::int64_t exact_run;
};

// With one level, adds the dot products to the sums. With more, the sum of each
// exact run is added to the first level, what that addition rounds away to the
// second, and so on. That needs every sum but the last to stay within one
// binade. There are at most kMostLevels, or kMostLevelsOfRuns for longer runs.
void MultiplyFloats(Isa isa, int levels, const FloatTile& tile);

// Whether MultiplyFloats rounds a * b + c once.
inline bool FusesProducts(Isa isa) { return isa != Isa::kPortable; }

// One panel of the lhs, two of the rhs, and sums that are high * 2^16 + low.
struct IntegerTile {
  const std::int32_t* lhs;
  const std::int32_t* rhs;
  std::int64_t panel_stride;
  std::int64_t words;
  // After this many words, low is carried into high, or a short sum into low.
  std::int64_t carry_words;
  std::int32_t* low;
  std::int32_t* high;
  // For short sums: what the rhs's bias adds to a row up to each multiple of
  // kShortestRun, modulo 2^16. Those of one depth are adjacent.
  const std::uint16_t* excesses;
  std::int64_t row_stride;  // Also from one depth's excesses to the next.
};

// The shortest run of depth after which sums are carried.
inline constexpr std::int64_t kShortestRun = 16;

// Whether `isa` has kernels for elements of 8 and 16 bits that beat f64.
inline bool HasIntegerKernels(Isa isa) { return isa != Isa::kPortable; }

// Without VNNI, bytes are quick only if their products are summed in 16 bits.
// Values must then fit 7 bits, or a pair of products would saturate.
inline bool HasShortSums(Isa isa, int bits) {
  return bits == 8 && isa == Isa::kAvx2;
}

// x86's vectors multiply signed bytes only by unsigned ones, so their rhs has a
// bias.
inline bool NeedsBias(Isa isa, int bits) {
  return bits == 8 && (isa == Isa::kAvx2 || isa == Isa::kAvx512);
}

// With 8-bit elements, low wraps, and high is not used. AMX has amx.h instead.
void MultiplyIntegers(Isa isa, int bits, const IntegerTile& tile);

// A value that the integer panels hold as zero.
struct Remainder {
  double value;  // In its row's unit.
  std::int32_t row;
  std::int32_t k;
};

inline constexpr std::int64_t kSparseColumns = 4 * kPanel;

// The remainders of some rows, and kSparseColumns columns of the other operand.
struct SparseTile {
  // Those of row r lie from starts[r] to before starts[r + 1].
  const Remainder* remainders;
  const std::int32_t* starts;
  std::int64_t rows;
  const std::int32_t* panels;
  std::int64_t panel_stride;
  std::int32_t bias;  // An exclusive or with it removes a word's bias.
  // The next tile's panels and the words that it reads, to be fetched
  // meanwhile.
  const std::int32_t* next;
  std::span<const std::int32_t> next_words;
  double* sums;
  std::int64_t row_stride;
};

// Adds the products to the sums. `isa` must have an integer kernel.
void MultiplySparse(Isa isa, int bits, const SparseTile& tile);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_KERNELS_H_
