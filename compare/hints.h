// Simple explanations of a mismatch that need only the two tensors.

#ifndef MXREF_COMPARE_HINTS_H_
#define MXREF_COMPARE_HINTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "mxref/compare/comparison.h"

namespace mxref::compare {

// Tries each explanation on the elements around `first_mismatch`, a position in
// these pieces of tensors of `shape`. One counts if it fits all that are tried.
std::vector<std::string> SampleHints(const Tensor& actual,
                                     const Tensor& expected,
                                     std::int64_t first_mismatch,
                                     const Shape& shape);

// What the counts alone show.
std::vector<std::string> CountHints(const Comparison& comparison);

}  // namespace mxref::compare

#endif  // MXREF_COMPARE_HINTS_H_
