#include "interpreter/ops/upstream/einsum.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace mxref::interpreter {
namespace {

bool Has(const Axes& loops, std::int64_t loop) {
  return std::ranges::count(loops, loop) != 0;
}

// Where each of `wanted` stands in `loops`.
Axes Positions(const Axes& loops, const Axes& wanted) {
  Axes positions;
  for (const std::int64_t loop : wanted) {
    positions.push_back(std::ranges::find(loops, loop) - loops.begin());
  }
  return positions;
}

// Repeats `to` along each loop that `from` alone has.
absl::Status Adopt(const Compute& compute, LoopTensor& to,
                   const LoopTensor& from, const LoopTensor& other) {
  Shape shape = to.values.shape();
  const Axes present = AxisRange(0, to.values.rank());
  for (std::size_t axis = 0; axis < from.loops.size(); ++axis) {
    const std::int64_t loop = from.loops[axis];
    if (Has(to.loops, loop) || Has(other.loops, loop)) continue;
    to.loops.push_back(loop);
    shape.push_back(from.values.shape()[axis]);
  }
  if (shape.size() == present.size()) return absl::OkStatus();
  MXREF_ASSIGN_OR_RETURN(
      to.values, compute.Broadcast(std::move(to.values), shape, present));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tensor> Einsum(const Compute& compute, LoopTensor lhs,
                              LoopTensor rhs, LoopTensor accumulator) {
  MXREF_RETURN_IF_ERROR(Adopt(compute, lhs, rhs, accumulator));
  MXREF_RETURN_IF_ERROR(Adopt(compute, rhs, lhs, accumulator));
  MXREF_RETURN_IF_ERROR(Adopt(compute, lhs, accumulator, rhs));
  Axes batch;
  Axes summed;
  for (const std::int64_t loop : lhs.loops) {
    if (!Has(rhs.loops, loop)) continue;
    (Has(accumulator.loops, loop) ? batch : summed).push_back(loop);
  }
  // A chip adds in the order of the loops.
  std::ranges::sort(summed);
  Axes order = batch;
  for (const Axes* loops : {&lhs.loops, &rhs.loops}) {
    for (const std::int64_t loop : *loops) {
      if (!Has(batch, loop) && !Has(summed, loop)) order.push_back(loop);
    }
  }

  Contraction contraction{
      .lhs = {std::move(lhs.values)},
      .rhs = {std::move(rhs.values)},
      .dimensions = {Positions(lhs.loops, batch), Positions(rhs.loops, batch),
                     Positions(lhs.loops, summed),
                     Positions(rhs.loops, summed)},
      .result_type = accumulator.values.element_type()};
  MXREF_ASSIGN_OR_RETURN(
      contraction.accumulator,
      compute.Transpose(std::move(accumulator.values),
                        Positions(accumulator.loops, order)));
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         compute.Contract(std::move(contraction)));
  return compute.Transpose(std::move(result),
                           Positions(order, accumulator.loops));
}

}  // namespace mxref::interpreter
