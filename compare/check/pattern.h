// Where in a result the wrong elements lie. The columns are its last axis.

#ifndef MXREF_COMPARE_CHECK_PATTERN_H_
#define MXREF_COMPARE_CHECK_PATTERN_H_

#include <optional>
#include <string>

#include "mxref/numerics/tensor.h"

namespace mxref::check {

// "rows 16 to 31 and columns 0, 4". `wrong` holds booleans, some of them true.
std::string DescribePlaces(const Tensor& wrong);

// A sentence, if the wrong elements fill rectangles whose values have nothing
// to do with the golden ones.
std::optional<std::string> FindUnwrittenTiles(const Tensor& wrong,
                                              const Tensor& actual,
                                              const Tensor& golden);

}  // namespace mxref::check

#endif  // MXREF_COMPARE_CHECK_PATTERN_H_
