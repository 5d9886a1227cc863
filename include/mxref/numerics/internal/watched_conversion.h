// A conversion that also looks for NaN, for a caller that warns of lost values.

#ifndef MXREF_NUMERICS_INTERNAL_WATCHED_CONVERSION_H_
#define MXREF_NUMERICS_INTERNAL_WATCHED_CONVERSION_H_

#include "mxref/numerics/execution.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

struct WatchedConversion {
  Tensor result;
  // In the result, or in the source if the result's format has no NaN.
  bool has_nan = false;
};

// Convert, which searches each piece while that is in cache. A search of its
// own would take a quarter as long again, or more.
absl::StatusOr<WatchedConversion> ConvertAndFindNan(const Tensor& x,
                                                    const FloatFormat& to,
                                                    const Policy& policy,
                                                    const Execution& execution);

}  // namespace mxref

#endif  // MXREF_NUMERICS_INTERNAL_WATCHED_CONVERSION_H_
