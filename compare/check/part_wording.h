// Turns the ruling on a part of a large output into one on all of it.

#ifndef MXREF_COMPARE_CHECK_PART_WORDING_H_
#define MXREF_COMPARE_CHECK_PART_WORDING_H_

#include "compare/verdict/ruling.h"
#include "mxref/numerics/slicer.h"

namespace mxref::check {

// For the sample's ruling, once no other part has been found wrong.
void RestateRight(verdict::Ruling& ruling);

// For the ruling on `boxes`, whose `wrong` already covers the whole results.
void RestateWrong(const tape::Boxes& boxes, verdict::Ruling& ruling);

}  // namespace mxref::check

#endif  // MXREF_COMPARE_CHECK_PART_WORDING_H_
