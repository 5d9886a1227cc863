// The fallback: single elements of the result, from exact dot products. It
// needs no proof and takes any values, at a few vector operations for each
// product.

#ifndef MXREF_NUMERICS_CONTRACTION_EXACT_DOT_H_
#define MXREF_NUMERICS_CONTRACTION_EXACT_DOT_H_

#include <span>

#include "numerics/contraction/problem.h"

namespace mxref::contraction {

// Computes and stores `elements`, on this thread. Those of one block share the
// decoding of their rows, so pass them together.
void ComputeExactly(const Problem& problem, std::span<const Element> elements);

// The whole of a result that has few elements. Threads share the depth.
void ComputeFewElements(const Problem& problem);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_EXACT_DOT_H_
