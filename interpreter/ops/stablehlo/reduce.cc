// Reductions over axes and over windows.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "interpreter/ops/reduction.h"
#include "interpreter/ops/stablehlo/called_bodies.h"
#include "interpreter/ops/stablehlo/cumulative.h"
#include "interpreter/ops/stablehlo/scatter.h"
#include "interpreter/ops/stablehlo/stablehlo.h"
#include "interpreter/ops/stablehlo/window.h"

namespace mxref::interpreter::stablehlo {
namespace {

// The inputs and initial values, in the types that the body takes.
absl::StatusOr<Reduction> TakeOperands(Call& call,
                                       const std::vector<ElementType>& types) {
  const int count = std::ssize(types);
  Reduction reduction;
  MXREF_ASSIGN_OR_RETURN(reduction.inputs,
                         Promote(call, call.TakeTensors(0, count), types));
  MXREF_ASSIGN_OR_RETURN(
      reduction.initials,
      Promote(call, call.TakeTensors(count, 2 * count), types));
  MXREF_RETURN_IF_ERROR(
      CheckShapes(reduction.inputs, reduction.inputs[0].shape(), "each input"));
  MXREF_RETURN_IF_ERROR(
      CheckShapes(reduction.initials, {}, "each initial value"));
  return reduction;
}

absl::StatusOr<std::vector<ElementType>> BodyTypes(const Op& op) {
  const int count = op.result_count();
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 2 * count, count));
  return CombinedTypes(op, 0, count);
}

// Whether a body picks among its arguments and rounds nothing, as argmax does.
bool OnlyChooses(const RegionPlan& body) {
  constexpr std::string_view kChoices[] = {
      "stablehlo.and",     "stablehlo.compare", "stablehlo.constant",
      "stablehlo.maximum", "stablehlo.minimum", "stablehlo.not",
      "stablehlo.or",      "stablehlo.return",  "stablehlo.select"};
  return body.is_scalar_batchable && !body.combiner &&
         std::ranges::all_of(body.blocks[0].steps, [&](const Step& step) {
           return std::ranges::count(kChoices, step.operation->name) != 0;
         });
}

// Combines each even column of the matrices with the one after it.
absl::StatusOr<Tensors> CombineNeighbours(Call& call, const Tensors& matrices) {
  const std::int64_t rows = matrices[0].shape()[0];
  const std::int64_t columns = matrices[0].shape()[1];
  const Shape half = {rows, columns / 2};
  Tensors arguments;
  for (const std::int64_t first : {0, 1}) {
    for (const Tensor& matrix : matrices) {
      MXREF_ASSIGN_OR_RETURN(arguments.emplace_back(),
                             call.Slice(matrix, {0, first}, half, {1, 2}));
    }
  }
  MXREF_ASSIGN_OR_RETURN(Tensors combined,
                         call.MapRegion(0, std::move(arguments), half));
  for (std::size_t i = 0; columns % 2 != 0 && i < combined.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(
        const Tensor last,
        call.Slice(matrices[i], {0, columns - 1}, {rows, 1}));
    MXREF_ASSIGN_OR_RETURN(combined[i],
                           call.Concatenate({combined[i], last}, 1));
  }
  return combined;
}

// A balanced tree that keeps the elements' order runs the body log n times.
absl::StatusOr<Tensors> ReduceInTree(Call& call, Reduction reduction) {
  Tensors& inputs = reduction.inputs;
  const Shape shape = inputs[0].shape();
  const Axes kept = OtherAxes(reduction.axes, std::ssize(shape));
  const Axes reduced = OtherAxes(kept, std::ssize(shape));
  for (Tensor& input : inputs) {
    MXREF_ASSIGN_OR_RETURN(
        input, call.Transpose(std::move(input), Join({kept, reduced})));
    MXREF_ASSIGN_OR_RETURN(
        input, input.Reshape({ElementCount(Select(shape, kept)),
                              ElementCount(Select(shape, reduced))}));
  }
  while (inputs[0].shape()[1] > 1) {
    MXREF_ASSIGN_OR_RETURN(inputs, CombineNeighbours(call, inputs));
  }
  for (Tensor& input : inputs) {
    MXREF_ASSIGN_OR_RETURN(
        input, input.Reshape(Join({Select(shape, kept), {input.shape()[1]}})));
  }
  reduction.axes = {std::ssize(kept)};
  return ReduceByRegion(call, std::move(reduction));
}

absl::StatusOr<Kernel> PrepareReduce(Op& op) {
  const Axes axes = op.Ints("dimensions");
  MXREF_ASSIGN_OR_RETURN(const auto types, BodyTypes(op));
  MXREF_RETURN_IF_ERROR(CheckAxes(axes, std::ssize(op.operand_type(0).shape),
                                  "the reduced dimensions"));
  const auto reduce = OnlyChooses(op.region(0)) ? ReduceInTree : ReduceByRegion;
  return [axes, types, reduce](Call& call) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(Reduction reduction, TakeOperands(call, types));
    reduction.axes = axes;
    return call.ReturnAll(reduce(call, std::move(reduction)));
  };
}

absl::Status CheckWindowSizes(const Shape& sizes) {
  if (sizes.empty() || std::ranges::min(sizes) > 0) return absl::OkStatus();
  return Invalid("the window's sizes must be positive, not %s",
                 IndexToString(sizes));
}

absl::StatusOr<Window> ReadWindow(Op& op) {
  const std::size_t rank = op.operand_type(0).shape.size();
  Window window = {.sizes = op.Ints("window_dimensions", Shape(rank, 1)),
                   .strides = op.Ints("window_strides", {}),
                   .padding = op.Ints("padding", {})};
  MXREF_RETURN_IF_ERROR(CheckWindowSizes(window.sizes));
  return window;
}

absl::StatusOr<Tensors> ReduceWindows(Call& call, Reduction whole,
                                      const Window& window) {
  constexpr std::int64_t kSmallWindow = 64;
  if (const std::optional<Elementwise> op = call.region(0).combiner) {
    MXREF_ASSIGN_OR_RETURN(
        const std::optional<Tensor> result,
        TryCumulative(call, *op, whole.inputs[0], whole.initials[0], window));
    if (result) return Tensors{*result};
  }
  const std::int64_t rank = whole.inputs[0].rank();
  std::vector<Windows> inputs;
  Tensors results;
  for (std::size_t i = 0; i < whole.inputs.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(
        inputs.emplace_back(),
        MakeWindows(call, std::move(whole.inputs[i]), whole.initials[i],
                    AxisRange(0, rank), window));
    MXREF_ASSIGN_OR_RETURN(
        results.emplace_back(),
        call.Undefined({whole.initials[i].element_type(), inputs[i].counts}));
  }
  const auto reduce = [&](const Index& starts,
                          const Shape& sizes) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(View part,
                           SliceLeadingAxes(inputs[0].view, starts, sizes));
    Reduction box{{}, whole.initials, AxisRange(rank, 2 * rank)};
    // Long rows are quicker to copy and to reduce than small windows are.
    if (ElementCount(window.sizes) <= kSmallWindow) {
      MXREF_ASSIGN_OR_RETURN(
          part, part.Transpose(Join({box.axes, AxisRange(0, rank)})));
      box.axes = AxisRange(0, rank);
    }
    for (const Windows& input : inputs) {
      MXREF_ASSIGN_OR_RETURN(box.inputs.emplace_back(),
                             call.Read(input.padded, part));
    }
    MXREF_ASSIGN_OR_RETURN(const Tensors reduced,
                           ReduceByRegion(call, std::move(box)));
    for (std::size_t i = 0; i < results.size(); ++i) {
      MXREF_ASSIGN_OR_RETURN(results[i], call.UpdateSlice(std::move(results[i]),
                                                          reduced[i], starts));
    }
    return absl::OkStatus();
  };
  MXREF_RETURN_IF_ERROR(
      ForEachBox(inputs[0].counts, ElementCount(window.sizes), reduce));
  return results;
}

absl::StatusOr<Kernel> PrepareReduceWindow(Op& op) {
  MXREF_ASSIGN_OR_RETURN(const auto types, BodyTypes(op));
  MXREF_ASSIGN_OR_RETURN(Window window, ReadWindow(op));
  window.base_dilations = op.Ints("base_dilations", {});
  window.window_dilations = op.Ints("window_dilations", {});
  return [types, window](Call& call) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(Reduction whole, TakeOperands(call, types));
    return call.ReturnAll(ReduceWindows(call, std::move(whole), window));
  };
}

// Moves each of `chosen` to its candidate, unless region 0 prefers it to that.
// Both are positions in `x`, and negative in the padding, which never wins.
Result Challenge(Call& call, const Tensor& x, const Tensor& chosen,
                 const Tensor& candidates) {
  using enum Elementwise;
  MXREF_ASSIGN_OR_RETURN(const Tensor held, call.Take(x, chosen));
  MXREF_ASSIGN_OR_RETURN(const Tensor offered, call.Take(x, candidates));
  MXREF_ASSIGN_OR_RETURN(const Tensors verdict,
                         call.MapRegion(0, {held, offered}, chosen.shape()));
  MXREF_ASSIGN_OR_RETURN(const Tensor stays, OneCondition(verdict));
  MXREF_ASSIGN_OR_RETURN(const Tensor zero, IntScalar(kI64, 0));
  MXREF_ASSIGN_OR_RETURN(const Tensor winners,
                         call.Map(kSelect, {stays, chosen, candidates}));
  MXREF_ASSIGN_OR_RETURN(const Tensor lower,
                         call.Map(kMinimum, {chosen, candidates}));
  MXREF_ASSIGN_OR_RETURN(const Tensor higher,
                         call.Map(kMaximum, {chosen, candidates}));
  MXREF_ASSIGN_OR_RETURN(const Tensor padded, call.Map(kLess, {lower, zero}));
  return call.Map(kSelect, {padded, higher, winners});
}

// The position in `x` that each window selects.
Result SelectInWindows(Call& call, const Tensor& x, const Window& window) {
  MXREF_ASSIGN_OR_RETURN(Tensor all, call.Iota({kI64, {x.size()}}, 0));
  MXREF_ASSIGN_OR_RETURN(all, all.Reshape(x.shape()));
  MXREF_ASSIGN_OR_RETURN(const Tensor nowhere, IntScalar(kI64, -1));
  const Axes axes = AxisRange(0, x.rank());
  MXREF_ASSIGN_OR_RETURN(const Windows windows,
                         MakeWindows(call, all, nowhere, axes, window));
  View view = {windows.counts, Select(windows.view.strides, axes)};
  MXREF_ASSIGN_OR_RETURN(Tensor chosen, call.Read(windows.padded, view));
  for (Index at(x.rank()); chosen.size() > 0 && NextIndex(at, window.sizes);) {
    view.offset = 0;
    for (const std::int64_t axis : axes) {
      view.offset += at[axis] * windows.view.strides[x.rank() + axis];
    }
    MXREF_ASSIGN_OR_RETURN(const Tensor next, call.Read(windows.padded, view));
    MXREF_ASSIGN_OR_RETURN(chosen, Challenge(call, x, chosen, next));
  }
  return chosen;
}

absl::StatusOr<Kernel> PrepareSelectAndScatter(Op& op) {
  MXREF_ASSIGN_OR_RETURN(const Window window, ReadWindow(op));
  MXREF_ASSIGN_OR_RETURN(const auto types, CombinedTypes(op, 1, 1));
  return [window, types](Call& call) -> absl::Status {
    const Tensor& x = call.tensor(0);
    MXREF_ASSIGN_OR_RETURN(const Tensor positions,
                           SelectInWindows(call, x, window));
    MXREF_ASSIGN_OR_RETURN(const Tensors source,
                           Promote(call, {call.tensor(1)}, types));
    MXREF_RETURN_IF_ERROR(CheckShapes(source, positions.shape(), "the source"));
    MXREF_ASSIGN_OR_RETURN(Tensors start,
                           Promote(call, {call.tensor(2)}, types));
    MXREF_ASSIGN_OR_RETURN(start[0], call.Broadcast(start[0], x.shape(), {}));
    MXREF_ASSIGN_OR_RETURN(const Places places, Places::OneByOne(positions));
    return call.ReturnAll(CombineAt(call, 1, std::move(start), places, source));
  };
}

}  // namespace

absl::StatusOr<Kernel> PrepareDynamicReduceWindow(Op& op) {
  const int count = op.result_count();
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 2 * count + 5, count));
  MXREF_ASSIGN_OR_RETURN(const auto types, CombinedTypes(op, 0, count));
  return [types, count](Call& call) -> absl::Status {
    Window window;
    int operand = 2 * count;
    for (Index* list : {&window.sizes, &window.strides, &window.base_dilations,
                        &window.window_dilations, &window.padding}) {
      MXREF_ASSIGN_OR_RETURN(*list, call.FetchInts(call.tensor(operand++)));
    }
    MXREF_RETURN_IF_ERROR(CheckWindowSizes(window.sizes));
    MXREF_ASSIGN_OR_RETURN(Reduction whole, TakeOperands(call, types));
    return call.ReturnAll(ReduceWindows(call, std::move(whole), window));
  };
}

void AddReduceOps(OpTable& table) {
  constexpr Signature kVariadic = {.results = Signature::kAny, .regions = 1};
  table.Family("reduction");
  table.Add("stablehlo.reduce", kVariadic, PrepareReduce);
  table.Add("stablehlo.reduce_window", kVariadic, PrepareReduceWindow);
  table.Add("stablehlo.select_and_scatter", {.operands = 3, .regions = 2},
            PrepareSelectAndScatter);
}

}  // namespace mxref::interpreter::stablehlo
