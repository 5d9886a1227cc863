// Combines updates into tensors at positions that may collide.

#ifndef MXREF_INTERPRETER_OPS_STABLEHLO_SCATTER_H_
#define MXREF_INTERPRETER_OPS_STABLEHLO_SCATTER_H_

#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {

// Update i goes to the row-major positions[i] (i64), or nowhere if that is
// negative. The updates of one element are reduced into it by `region`, as
// ReduceByRegion does: a sum is exact, and any other body takes them in order.
absl::StatusOr<Tensors> CombineAt(Call& call, int region, Tensors destinations,
                                  const Tensor& positions,
                                  const Tensors& updates);

}  // namespace mxref::interpreter::stablehlo

#endif  // MXREF_INTERPRETER_OPS_STABLEHLO_SCATTER_H_
