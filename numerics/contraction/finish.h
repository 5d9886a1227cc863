// From sums of products to elements of the result: the accumulator, the
// epilogue and the rounding.

#ifndef MXREF_NUMERICS_CONTRACTION_FINISH_H_
#define MXREF_NUMERICS_CONTRACTION_FINISH_H_

#include <cstdint>
#include <vector>

#include "numerics/contraction/exact_number.h"
#include "numerics/contraction/problem.h"

namespace mxref::contraction {

// Stores one element, given the exact sum of its products. Uses `sum` up.
void FinishExactly(const Problem& problem, const Element& at, ExactNumber& sum);

// Stores each element of `block` that comes out the same wherever its sum of
// products lies within `bounds` of `sums`, and appends the others to
// `undecided`. Both arrays are row-major, and readable for a vector beyond
// their end. A sum that is not finite stands unless its bound is Inf. Null
// `bounds` say that every sum is finite and exact, and none is -0.
void FinishBlock(const Problem& problem, const Block& block, const double* sums,
                 const double* bounds, std::vector<Element>& undecided);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_FINISH_H_
