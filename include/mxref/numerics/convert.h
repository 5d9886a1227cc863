// Bulk conversion between element types, with and without a scale.

#ifndef MXREF_NUMERICS_CONVERT_H_
#define MXREF_NUMERICS_CONVERT_H_

#include <cstddef>
#include <cstdint>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/policy.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

// Each element of `x` as `to`.
//
//   to a float      rounded once, by `policy`
//   to an integer   from a float: toward zero, saturating, and NaN gives 0;
//                   from an integer: wraps
//   to a boolean    true unless zero
//   from a complex  the real part, unless `to` is complex or boolean
absl::StatusOr<Tensor> Convert(const Tensor& x, ElementType to,
                               const Policy& policy = {},
                               const Execution& execution = {});

// The same on `count` elements in memory, on the caller's thread.
void ConvertElements(const std::byte* source, ElementType from,
                     std::byte* destination, ElementType to, std::int64_t count,
                     const Policy& policy = {}, Isa isa = BestIsa());

// x * scale, as arith.scaling_extf, and x / scale, as arith.scaling_truncf,
// rounded once. The operands have one shape, or either has rank 0.
absl::StatusOr<Tensor> ScalingExtend(const Tensor& x, const Tensor& scale,
                                     ElementType to, const Policy& policy = {},
                                     const Execution& execution = {});
absl::StatusOr<Tensor> ScalingTruncate(const Tensor& x, const Tensor& scale,
                                       ElementType to,
                                       const Policy& policy = {},
                                       const Execution& execution = {});

}  // namespace mxref

#endif  // MXREF_NUMERICS_CONVERT_H_
