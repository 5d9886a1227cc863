// The integer GEMM on Intel's tiles, which multiply squares of bytes. A 16-bit
// element counts as a signed high byte and an unsigned low one.

#ifndef MXREF_NUMERICS_CONTRACTION_AMX_H_
#define MXREF_NUMERICS_CONTRACTION_AMX_H_

#include <cstdint>

namespace mxref::contraction {

// Copies the first `words` words of depth of a panel into the form that the
// tiles need of an lhs, where each row's bytes are adjacent. The copy is as
// large as the panel, whose depth must be a multiple of 64.
void TurnPanelForAmx(int bits, const std::int32_t* panel, std::int64_t words,
                     std::int32_t* turned);

// Whole panels of both operands, padded to pairs, and sums that are
// high * 2^16 + low.
struct AmxBlock {
  const std::int32_t* lhs;  // Turned.
  const std::int32_t* rhs;
  std::int64_t panel_stride;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t words;
  std::int32_t* low;
  std::int32_t* high;  // Not used with 8-bit elements.
  std::int64_t row_stride;
};

// Overwrites the sums.
void MultiplyOnAmx(int bits, const AmxBlock& block);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_AMX_H_
