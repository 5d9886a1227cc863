#include "interpreter/ops/reduction.h"

#include <algorithm>
#include <utility>

#include "interpreter/ops/fusion/fold.h"
#include "mxref/numerics/reduce.h"

namespace mxref::interpreter {
namespace {

// Slice `i` of a tensor whose first axis is the one that is reduced.
absl::StatusOr<Tensor> Row(Call& call, const Tensor& rows, std::int64_t i,
                           const Shape& shape) {
  return call.Read(rows,
                   {shape, RowMajorStrides(shape), i * ElementCount(shape)});
}

// Its loops are the axes of the inputs.
Fold AsFold(Call& call, const Reduction& reduction, const Axes& kept) {
  const RegionPlan& body = call.region(reduction.region);
  const Shape& shape = reduction.inputs[0].shape();
  const std::vector<ir::ValueId>& arguments = body.blocks[0].block->arguments;
  const std::size_t count = reduction.inputs.size();
  const std::size_t first_element = reduction.elements_first ? 0 : count;
  Fold fold{.body = body,
            .sizes = shape,
            .lanes = kept,
            .yields = body.blocks[0].steps.back().operation->operands,
            .initials = reduction.initials};
  for (std::size_t i = 0; i < count; ++i) {
    const auto load = [&, i](const Index& starts, const Shape& sizes,
                             const Axes& order) -> Compute::Result {
      MXREF_ASSIGN_OR_RETURN(const View box,
                             View::Whole(shape).Slice(starts, sizes));
      return call.Read(
          reduction.inputs[i],
          {Select(sizes, order), Select(box.strides, order), box.offset});
    };
    fold.sources.push_back(
        {arguments[first_element + i], AxisRange(0, std::ssize(shape)), load});
    fold.accumulators.push_back(arguments[count - first_element + i]);
  }
  return fold;
}

absl::StatusOr<std::vector<Tensor>> FoldInOrder(Call& call,
                                                Reduction reduction) {
  const Shape input_shape = reduction.inputs[0].shape();
  const Axes kept = OtherAxes(reduction.axes, std::ssize(input_shape));
  const Shape shape = Select(input_shape, kept);
  const std::int64_t length = ElementCount(Select(input_shape, reduction.axes));
  const RegionPlan& body = call.region(reduction.region);
  if (MayFuse(call, body, length) && ElementCount(shape) > 0 &&
      body.blocks[0].block->arguments.size() == 2 * reduction.initials.size() &&
      !reduction.initials.empty()) {
    MXREF_ASSIGN_OR_RETURN(auto results,
                           TryToFuse(call, AsFold(call, reduction, kept)));
    if (results) return *std::move(results);
  }
  Axes order = reduction.axes;
  order.insert(order.end(), kept.begin(), kept.end());
  for (Tensor& input : reduction.inputs) {
    MXREF_ASSIGN_OR_RETURN(input, call.Transpose(std::move(input), order));
  }

  std::vector<Tensor> folded = std::move(reduction.initials);
  // Memory does not bound the axis of an empty input. Two steps show all that
  // the body does with it.
  const std::int64_t steps =
      ElementCount(shape) == 0 ? std::min<std::int64_t>(length, 2) : length;
  for (std::int64_t i = 0; i < steps; ++i) {
    std::vector<Tensor> elements;
    for (const Tensor& input : reduction.inputs) {
      MXREF_ASSIGN_OR_RETURN(elements.emplace_back(),
                             Row(call, input, i, shape));
    }
    if (folded.empty()) {
      folded = std::move(elements);
      continue;
    }
    folded.insert(reduction.elements_first ? folded.begin() : folded.end(),
                  elements.begin(), elements.end());
    MXREF_ASSIGN_OR_RETURN(
        folded, call.MapRegion(reduction.region, std::move(folded), shape));
  }
  for (Tensor& result : folded) {
    MXREF_ASSIGN_OR_RETURN(result, call.BroadcastTo(std::move(result), shape));
  }
  return folded;
}

// A start that changes nothing, for a reduction that names none.
absl::StatusOr<Tensor> NeutralStart(Call& call, Elementwise op, const Tensor& x,
                                    const Axes& axes) {
  const ElementType type = x.element_type();
  if (op == Elementwise::kAdd && type.is_float()) {
    return FloatScalar(type, -0.0);
  }
  if (op == Elementwise::kAdd || op == Elementwise::kXor) {
    return IntScalar(type, 0);
  }
  if (op == Elementwise::kMultiply) return IntScalar(type, 1);
  // The others may see an element twice.
  const Axes kept = OtherAxes(axes, x.rank());
  return call.Read(
      x, {Select(x.shape(), kept), Select(RowMajorStrides(x.shape()), kept)});
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> ReduceByRegion(Call& call,
                                                   Reduction reduction) {
  std::vector<Tensor>& inputs = reduction.inputs;
  std::vector<Tensor>& initials = reduction.initials;
  if (inputs.empty() ||
      (!initials.empty() && initials.size() != inputs.size())) {
    return Invalid("needs one initial value for each input");
  }
  for (const Tensor& input : inputs) {
    if (input.shape() != inputs[0].shape()) {
      return Invalid("its inputs' shapes differ: %s and %s",
                     ShapeToString(inputs[0].shape()),
                     ShapeToString(input.shape()));
    }
  }
  MXREF_RETURN_IF_ERROR(
      CheckAxes(reduction.axes, inputs[0].rank(), "the reduced dimensions"));
  std::ranges::sort(reduction.axes);

  const std::optional<Elementwise> op = call.region(reduction.region).combiner;
  if (!op || inputs.size() != 1 ||
      !IsOrderFreeReduction(*op, inputs[0].element_type())) {
    return FoldInOrder(call, std::move(reduction));
  }
  if (initials.empty()) {
    MXREF_ASSIGN_OR_RETURN(initials.emplace_back(),
                           NeutralStart(call, *op, inputs[0], reduction.axes));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         call.Reduce(*op, std::move(inputs[0]),
                                     std::move(initials[0]), reduction.axes));
  return std::vector{std::move(result)};
}

absl::StatusOr<Tensor> ScanAlong(const Compute& compute, Elementwise op,
                                 Tensor x, Tensor initial,
                                 Direction direction) {
  if (x.size() == 0) return x;
  const auto directed = [&](View view, std::int64_t axis) {
    if (direction.reverse) {
      view.offset = (view.shape[axis] - 1) * view.strides[axis];
      view.strides[axis] = -view.strides[axis];
    }
    return view;
  };
  const std::int64_t last = x.rank() - 1;
  Axes there = OtherAxes({direction.axis}, x.rank());
  there.push_back(direction.axis);
  Axes back = AxisRange(0, last);
  back.insert(back.begin() + direction.axis, last);
  MXREF_ASSIGN_OR_RETURN(View view, View::Whole(x.shape()).Transpose(there));
  MXREF_ASSIGN_OR_RETURN(x, compute.Read(std::move(x), directed(view, last)));
  MXREF_ASSIGN_OR_RETURN(x, compute.Scan(op, std::move(x), std::move(initial)));
  MXREF_ASSIGN_OR_RETURN(view, View::Whole(x.shape()).Transpose(back));
  return compute.Read(std::move(x), directed(view, direction.axis));
}

}  // namespace mxref::interpreter
