// The usual block, of finite floats, counted without a record of each element.

#ifndef MXREF_COMPARE_TALLY_H_
#define MXREF_COMPARE_TALLY_H_

#include <optional>

#include "compare/block.h"

namespace mxref::compare {

// Adds to `totals` what CompareBlock would. Empty, with nothing added, unless
// all the elements are finite and f32 holds their type.
std::optional<Verdict> TallyBlock(const BlockInput& input,
                                  const Tolerance& tolerance, Isa isa,
                                  Totals& totals);

}  // namespace mxref::compare

#endif  // MXREF_COMPARE_TALLY_H_
