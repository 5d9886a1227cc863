#include <utility>

#include "interpreter/ops/reduction.h"
#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

absl::StatusOr<Kernel> PrepareReduce(Op& op) {
  const Axes axes = op.Ints("dimensions");
  const int count = op.result_count();
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 2 * count, count));
  MXREF_ASSIGN_OR_RETURN(const auto types, CombinedTypes(op, 0, count));
  return [=](Call& call) -> absl::Status {
    Reduction reduction{{}, {}, axes};
    MXREF_ASSIGN_OR_RETURN(reduction.inputs,
                           Promote(call, call.TakeTensors(0, count), types));
    MXREF_ASSIGN_OR_RETURN(reduction.initials,
                           Promote(call, call.TakeTensors(count), types));
    return call.ReturnAll(ReduceByRegion(call, std::move(reduction)));
  };
}

}  // namespace

void AddReduceOps(OpTable& table) {
  table.Family("reduction");
  table.Add("stablehlo.reduce", {.results = Signature::kAny, .regions = 1},
            PrepareReduce);
}

}  // namespace mxref::interpreter::stablehlo
