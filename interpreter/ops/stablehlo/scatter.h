// Combines updates into tensors at positions that may collide.

#ifndef MXREF_INTERPRETER_OPS_STABLEHLO_SCATTER_H_
#define MXREF_INTERPRETER_OPS_STABLEHLO_SCATTER_H_

#include <cstdint>

#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {

// The row-major positions (i64) of some windows: each corner plus each offset.
// Two windows are the same, or have no position in common.
struct Places {
  // The corner of a window that goes nowhere, whatever its offsets are. Error
  // bounds follow integers only as far as f64 holds them.
  static constexpr std::int64_t kNowhere = -(std::int64_t{1} << 52);

  // Each element as a window of its own.
  static absl::StatusOr<Places> OneByOne(Result positions);

  Tensor corners;
  Tensor offsets;  // On the host. The first is 0, and none is negative.

  Shape shape() const { return Join({corners.shape(), offsets.shape()}); }
  Result Positions(const Call& call) const;
};

// Each update goes to its position, or nowhere if that is negative. The updates
// of one element are reduced into it by `region`, as ReduceByRegion does: a sum
// is exact, and any other body takes them in order.
absl::StatusOr<Tensors> CombineAt(Call& call, int region, Tensors destinations,
                                  const Places& places, const Tensors& updates);

}  // namespace mxref::interpreter::stablehlo

#endif  // MXREF_INTERPRETER_OPS_STABLEHLO_SCATTER_H_
