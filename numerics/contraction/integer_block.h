// One block of the result from two groups of integer rows.

#ifndef MXREF_NUMERICS_CONTRACTION_INTEGER_BLOCK_H_
#define MXREF_NUMERICS_CONTRACTION_INTEGER_BLOCK_H_

#include <cstdint>

#include "numerics/contraction/integer_rows.h"
#include "numerics/contraction/problem.h"

namespace mxref::contraction {

// Both groups are packed in elements of `bits` bits, the rhs biased.
void SolveIntegerBlock(const Problem& problem, std::int64_t batch, int bits,
                       const IntegerRows& lhs, const IntegerRows& rhs);

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_INTEGER_BLOCK_H_
