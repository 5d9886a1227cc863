// Bulk conversion between element types, with and without a scale.
//
//   MXREF_ASSIGN_OR_RETURN(
//       const Tensor narrow,
//       Convert(wide, kF8E4M3FN, {.overflow = Overflow::kSaturate}));
//
// docs/semantics.md has the rules.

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
//   to its own type  unchanged, whatever the policy
//   to a float       rounded once, by `policy`; a type that holds every value
//                    of the source cannot overflow, so Inf stays Inf there
//   to an integer    from a float: toward zero, saturating, and NaN gives 0;
//                    from an integer: wraps
//   to a boolean     true unless zero
//   from a complex   the real part, unless `to` is complex or boolean
//
// Fails for Rounding::kStochastic, which needs ConvertStochastically.
absl::StatusOr<Tensor> Convert(const Tensor& x, ElementType to,
                               const Policy& policy = {},
                               const Execution& execution = {});

// The same on `count` elements in memory, on the caller's thread. The two
// ranges must not overlap, and the rounding must not be stochastic.
void ConvertElements(const std::byte* source, ElementType from,
                     std::byte* destination, ElementType to, std::int64_t count,
                     const Policy& policy = {}, Isa isa = BestIsa());

// Rounds a float tensor stochastically, whatever mode `policy` names. `random`
// holds unsigned integers of up to 32 bits, in the shape of `x`. Each is added
// just below the last place of its element's magnitude, which is then
// truncated.
absl::StatusOr<Tensor> ConvertStochastically(const Tensor& x, FloatFormat to,
                                             const Tensor& random,
                                             const Policy& policy = {},
                                             const Execution& execution = {});

// x * scale, as arith.scaling_extf, and x / scale, as arith.scaling_truncf,
// rounded once. The operands are floats of one shape, or either has rank 0.
absl::StatusOr<Tensor> ScalingExtend(const Tensor& x, const Tensor& scale,
                                     ElementType to, const Policy& policy = {},
                                     const Execution& execution = {});
absl::StatusOr<Tensor> ScalingTruncate(const Tensor& x, const Tensor& scale,
                                       ElementType to,
                                       const Policy& policy = {},
                                       const Execution& execution = {});

// Whether `x` holds a NaN and `to` is a float type that has none, which
// deserves a warning. Reads no element unless the types make that possible. For
// a scaling conversion, ask of both operands.
bool LosesNan(const Tensor& x, ElementType to, const Execution& execution = {});

}  // namespace mxref

#endif  // MXREF_NUMERICS_CONVERT_H_
