// Reads tiles of a problem's tensors as f64 values, scales applied. It needs
// the default floating-point environment.

#ifndef MXREF_NUMERICS_CONTRACTION_TILES_H_
#define MXREF_NUMERICS_CONTRACTION_TILES_H_

#include <cstdint>
#include <span>

#include "numerics/contraction/problem.h"

namespace mxref::contraction {

// A tile this long on both sides fits the first cache, and uses whole cache
// lines of a tensor of bytes whichever way that is laid out.
inline constexpr std::int64_t kTileSide = 64;

// Some indices of one of an operand's three groups of axes.
struct Run {
  OffsetMap MatrixLayout::* group;
  std::int64_t begin;
  std::int64_t count;
};

inline Run Batches(std::int64_t begin, std::int64_t count) {
  return {&MatrixLayout::batch, begin, count};
}
inline Run Rows(std::int64_t begin, std::int64_t count) {
  return {&MatrixLayout::row, begin, count};
}
inline Run Depths(std::int64_t begin, std::int64_t count) {
  return {&MatrixLayout::depth, begin, count};
}

struct RowIndex {
  std::int64_t batch;
  std::int64_t row;

  friend auto operator<=>(const RowIndex&, const RowIndex&) = default;
};

// tile[o * stride + i] is the value at index o of `outer` and i of `inner`, in
// the one index of the third group that `fixed` names. The rest of each row of
// the tile becomes zero.
void ReadTile(const Problem& problem, const Operand& operand, Run fixed,
              Run outer, Run inner, std::int64_t stride, double* tile);

// The undecoded bytes of some rows. The tile's row o is that of the depth
// depths.begin + o * step.
void ReadCodes(const Source& source, std::int64_t batch, Run depths,
               std::int64_t step, Run rows, std::int64_t stride,
               std::uint8_t* tile);

// The same for the values of some scales.
void ReadScales(const Problem& problem, const Source& scales,
                std::int64_t batch, Run depths, std::int64_t step, Run rows,
                std::int64_t stride, double* tile);

// ReadTile for any rows, each in one piece.
void ReadRows(const Problem& problem, const Operand& operand,
              std::span<const RowIndex> rows, Run depths, std::int64_t stride,
              double* tile);

// What an accumulator, addend or bias holds for each element of `block`. An
// integer beyond 2^53 is rounded.
void ReadTerm(const Problem& problem, const Source& term, const Block& block,
              double* values);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_TILES_H_
