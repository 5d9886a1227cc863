// The usual magnitude in a row: the mean of the magnitudes up to their mean. A
// few huge values, such as those of a mask, then do not excuse errors in the
// others.
//
// There are two forms, which a test holds together. A card can only run steps,
// and on the host they would take seven passes where the loop takes two.

#ifndef MXREF_COMPARE_JUDGE_ROW_SCALE_H_
#define MXREF_COMPARE_JUDGE_ROW_SCALE_H_

#include <span>

#include "mxref/numerics/rewriter.h"

namespace mxref::judge {

// NaN and infinities are left out. A row of nothing else gives 0.
double ScaleOfRow(std::span<const double> row);

// The same for each row of `sizes`, a matrix of f64 magnitudes; but a row with
// nothing finite gives NaN.
tape::ValueId ScalesOfRows(tape::Rewriter& out, tape::ValueId sizes);

}  // namespace mxref::judge

#endif  // MXREF_COMPARE_JUDGE_ROW_SCALE_H_
