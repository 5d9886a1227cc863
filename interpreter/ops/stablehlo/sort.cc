// sort, top_k and ApproxTopK.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "interpreter/ops/stablehlo/called_bodies.h"
#include "interpreter/ops/stablehlo/key_sort.h"
#include "interpreter/ops/stablehlo/sorting_network.h"
#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

Result RunComparator(Call& call, const Tensors& first, const Tensors& second) {
  Tensors arguments;
  for (std::size_t i = 0; i < first.size(); ++i) {
    arguments.push_back(first[i]);
    arguments.push_back(second[i]);
  }
  MXREF_ASSIGN_OR_RETURN(
      const Tensors verdict,
      call.MapRegion(0, std::move(arguments), first[0].shape()));
  return OneCondition(verdict);
}

// `keys`, if there are any, order the elements as `precedes` does.
absl::StatusOr<Tensors> Sorted(const Call& call, Tensors inputs,
                               std::int64_t axis, std::int64_t wanted,
                               const std::optional<SortKeys>& keys,
                               const Precedes& precedes) {
  if (keys) {
    MXREF_ASSIGN_OR_RETURN(std::optional<Tensors> sorted,
                           TrySortByKeys(call, inputs, *keys, axis, wanted));
    if (sorted) return *std::move(sorted);
  }
  return SortByNetwork(call, std::move(inputs), axis, wanted, precedes);
}

// Returns the first `wanted` along `axis`, or all.
absl::Status Sort(Call& call, Tensors inputs, std::int64_t axis,
                  std::optional<std::int64_t> wanted = std::nullopt) {
  const Shape shape = inputs[0].shape();
  MXREF_RETURN_IF_ERROR(CheckShapes(inputs, shape, "each input"));
  if (wanted && (*wanted < 0 || *wanted > shape[axis])) {
    return Invalid("cannot take the top %d of %d", *wanted, shape[axis]);
  }
  const auto precedes = [&](const Tensors& first, const Tensors& second) {
    return RunComparator(call, first, second);
  };
  MXREF_ASSIGN_OR_RETURN(const std::optional<SortKeys> keys,
                         KeysOfComparator(call, inputs));
  MXREF_ASSIGN_OR_RETURN(Tensors sorted,
                         Sorted(call, std::move(inputs), axis,
                                wanted.value_or(shape[axis]), keys, precedes));
  sorted.pop_back();
  return call.ReturnAll(std::move(sorted));
}

absl::StatusOr<Kernel> PrepareSort(Op& op) {
  op.Ignore({"is_stable"});
  if (op.operand_count() == 0) return Invalid("needs at least one input");
  const std::int64_t rank = std::ssize(op.operand_type(0).shape);
  std::int64_t axis = op.Int("dimension", -1);
  if (axis < -rank || axis >= rank) {
    return Invalid("%s has no axis %d", op.operand_type(0).ToString(), axis);
  }
  if (axis < 0) axis += rank;
  return [axis](Call& call) { return Sort(call, call.TakeTensors(), axis); };
}

}  // namespace

absl::Status TopK(Call& call, std::int64_t k, bool largest) {
  const Tensor& x = call.tensor(0);
  if (x.rank() == 0 || k < 0 || k > x.shape().back()) {
    return Invalid("cannot take the top %d of %s", k, x.type().ToString());
  }
  const auto precedes = [&](const Tensors& first, const Tensors& second) {
    return call.Map(
        Elementwise::kTotalOrderLess,
        {(largest ? second : first)[0], (largest ? first : second)[0]});
  };
  const SortKeys keys = {x, largest, /*in_total_order=*/true};
  MXREF_ASSIGN_OR_RETURN(const Tensors top,
                         Sorted(call, {x}, x.rank() - 1, k, keys, precedes));
  MXREF_RETURN_IF_ERROR(call.Return(top[0]));
  return call.Return(call.Convert(top[1], kI32));
}

absl::StatusOr<Kernel> PrepareApproxTopK(Op& op) {
  Attributes& config = op.Nested("mhlo.backend_config");
  config.Ignore(
      {"is_fallback", "recall_target", "reduction_input_size_override"});
  if (config.Int("aggregate_to_topk", 1) == 0) {
    return Unsupported("without aggregate_to_topk the results are unspecified");
  }
  const std::int64_t axis = config.Int("reduction_dim");
  const bool takes_k = !config.Has("top_k");
  const int count = std::max(op.result_count(), 1);
  // The results' shapes come last, and say nothing new.
  const int shapes = std::ssize(op.Ints("indices_of_shape_operands", {}));
  MXREF_RETURN_IF_ERROR(
      CheckTensorCounts(op, 2 * count + (takes_k ? 1 : 0) + shapes, count));
  MXREF_RETURN_IF_ERROR(CheckAxes({axis}, std::ssize(op.operand_type(0).shape),
                                  "the reduced dimensions"));
  return [axis, takes_k, count,
          top_k = config.Int("top_k", 0)](Call& call) -> absl::Status {
    std::int64_t k = top_k;
    if (takes_k) {
      MXREF_ASSIGN_OR_RETURN(k, call.FetchInt(call.tensor(2 * count)));
    }
    return Sort(call, call.TakeTensors(0, count), axis, k);
  };
}

void AddSortOps(OpTable& table) {
  table.Family("sorting");
  table.Add("stablehlo.sort", {.results = Signature::kAny, .regions = 1},
            PrepareSort);
  table.Add("chlo.top_k", {.operands = 1, .results = 2}, [](Op& op) -> Kernel {
    op.Ignore({"is_stable"});
    return [k = op.Int("k")](Call& call) { return TopK(call, k, true); };
  });
}

}  // namespace mxref::interpreter::stablehlo
