// Gather and scatter, which map their indices to positions in the same way.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "interpreter/ops/stablehlo/scatter.h"
#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

using enum Elementwise;

// Each index vector picks a window of the operand. The "slices" are all those
// windows: a gather's result, or a scatter's updates.
struct Indexing {
  Axes slice_window;     // The slices' axes within a window.
  Axes operand_dropped;  // Axes on which a window has size 1 and no axis.
  Axes operand_batch;    // Axes that go along with...
  Axes indices_batch;    // ...these of the indices.
  Axes operand_indexed;  // The axis that each entry of an index vector is for.
  std::int64_t vector_axis = 0;  // Of the indices; their rank if it is implied.

  // Set by Complete.
  Axes operand_window = {};  // The operand's axes within a window.
  Axes indices_outer = {};   // The indices' axes other than `vector_axis`.
  Axes slice_order = {};     // The slices' axes as [outer..., window...].
};

absl::Status Complete(Indexing& map, const ir::Type& operand,
                      const ir::Type& indices) {
  const std::int64_t rank = std::ssize(operand.shape);
  const std::int64_t indices_rank = std::ssize(indices.shape);
  if (map.vector_axis < 0 || map.vector_axis > indices_rank) {
    return Invalid("index_vector_dim %d does not fit %s", map.vector_axis,
                   indices.ToString());
  }
  const Axes flat = Join({map.operand_dropped, map.operand_batch});
  MXREF_RETURN_IF_ERROR(
      CheckAxes(flat, rank, "the operand's collapsed and batching dimensions"));
  MXREF_RETURN_IF_ERROR(
      CheckAxes(Join({map.operand_indexed, map.operand_batch}), rank,
                "the operand's indexed and batching dimensions"));
  MXREF_RETURN_IF_ERROR(
      CheckAxes(Join({map.indices_batch, {map.vector_axis}}),
                std::max(indices_rank, map.vector_axis + 1),
                "the batching and vector dimensions of the indices"));
  MXREF_RETURN_IF_ERROR(CheckLength(map.indices_batch,
                                    std::ssize(map.operand_batch),
                                    "the batching dimensions of the indices"));
  map.operand_window = OtherAxes(flat, rank);
  map.indices_outer = OtherAxes({map.vector_axis}, indices_rank + 1);
  std::erase(map.indices_outer, indices_rank);
  MXREF_RETURN_IF_ERROR(CheckLength(map.slice_window,
                                    std::ssize(map.operand_window),
                                    "the window dimensions"));
  const std::int64_t slice_rank =
      std::ssize(map.indices_outer) + std::ssize(map.operand_window);
  MXREF_RETURN_IF_ERROR(
      CheckAxes(map.slice_window, slice_rank, "the window dimensions"));
  map.slice_order =
      Join({OtherAxes(map.slice_window, slice_rank), map.slice_window});
  return absl::OkStatus();
}

// What becomes of a window that leaves the operand.
enum class AtEdge : std::uint8_t {
  kMovedBack,  // Gather.
  kCut,        // StableHLO's scatter.
  kDropped,    // HLO's scatter.
};

// Finds the elements of each index vector's window. It computes with primitives
// alone, so that an uncertain index leaves only its own window uncertain.
class Locator {
 public:
  Locator(Call& call, const Indexing& map, const Shape& operand,
          const Shape& window, AtEdge at_edge)
      : call_(call),
        map_(map),
        operand_(operand),
        strides_(RowMajorStrides(operand)),
        sizes_(operand.size(), 1),
        at_edge_(at_edge) {
    for (std::size_t i = 0; i < window.size(); ++i) {
      sizes_[map.operand_window[i]] = window[i];
    }
  }

  // Their positions are [outer..., window...].
  absl::StatusOr<Places> Locate(const Tensor& indices) {
    MXREF_RETURN_IF_ERROR(Check(indices));
    outer_ = Select(indices.shape(), map_.indices_outer);
    shape_ = Join({outer_, Select(sizes_, map_.operand_window)});
    MXREF_RETURN_IF_ERROR(CheckedElementCount(shape_).status());
    MXREF_ASSIGN_OR_RETURN(const Tensor nowhere,
                           IntScalar(kI64, Places::kNowhere));
    if (ElementCount(shape_) == 0 || ElementCount(operand_) == 0) {
      return Places::OneByOne(call_.Broadcast(nowhere, shape_, {}));
    }
    MXREF_ASSIGN_OR_RETURN(Tensor corners, BatchOffsets());
    std::vector<Tensor> starts;
    for (const std::int64_t axis : map_.operand_indexed) {
      MXREF_ASSIGN_OR_RETURN(const Tensor start,
                             Start(indices, std::ssize(starts), axis));
      starts.push_back(start);
      MXREF_ASSIGN_OR_RETURN(const Tensor offset,
                             With(kMultiply, start, strides_[axis]));
      MXREF_ASSIGN_OR_RETURN(corners, call_.Map(kAdd, {corners, offset}));
    }
    MXREF_ASSIGN_OR_RETURN(
        Places places, Spread(corners, Select(strides_, map_.operand_window)));
    if (at_edge_ == AtEdge::kMovedBack) return places;
    MXREF_ASSIGN_OR_RETURN(Tensor lands, LandsWhole(starts));
    if (ElementCount(Select(sizes_, map_.operand_indexed)) == 1) {
      MXREF_ASSIGN_OR_RETURN(places.corners,
                             call_.Map(kSelect, {lands, corners, nowhere}));
      return places;
    }
    // Such windows can overlap in part, with each other or with an edge.
    MXREF_ASSIGN_OR_RETURN(
        lands,
        call_.Broadcast(lands, shape_, AxisRange(0, std::ssize(outer_))));
    if (at_edge_ == AtEdge::kCut) {
      MXREF_ASSIGN_OR_RETURN(lands, LandsInPart(starts, lands));
    }
    MXREF_ASSIGN_OR_RETURN(const Tensor positions, places.Positions(call_));
    return Places::OneByOne(call_.Map(kSelect, {lands, positions, nowhere}));
  }

 private:
  absl::Status Check(const Tensor& vectors) const {
    if (!vectors.element_type().is_integer()) {
      return Invalid("needs integers, not %s", vectors.type().ToString());
    }
    const Shape indices = Join({vectors.shape(), {1}});
    MXREF_RETURN_IF_ERROR(CheckLength(map_.operand_indexed,
                                      indices[map_.vector_axis],
                                      "the map from indices to dimensions"));
    if (Select(indices, map_.indices_batch) !=
        Select(operand_, map_.operand_batch)) {
      return Invalid("the batching dimensions differ in size");
    }
    for (const std::int64_t axis : map_.operand_window) {
      if (sizes_[axis] < 0 || sizes_[axis] > operand_[axis]) {
        return Invalid("a window of sizes %s does not fit in %s",
                       IndexToString(sizes_), ShapeToString(operand_));
      }
    }
    return absl::OkStatus();
  }

  // The sum of each index times its step.
  static Result Ramp(const Shape& shape, const Strides& steps) {
    MXREF_ASSIGN_OR_RETURN(Tensor ramp, Tensor::Zeros(kI64, shape));
    const std::span<std::int64_t> sums = ramp.mutable_span<std::int64_t>();
    // Each axis repeats what the later ones have filled in.
    std::int64_t filled = sums.empty() ? 0 : 1;
    for (std::size_t axis = shape.size(); axis-- > 0; filled *= shape[axis]) {
      for (std::int64_t index = 1; index < shape[axis]; ++index) {
        const std::int64_t step = index * steps[axis];
        std::int64_t* row = sums.data() + index * filled;
        for (std::int64_t i = 0; i < filled; ++i) row[i] = sums[i] + step;
      }
    }
    return ramp;
  }

  Result With(Elementwise op, const Tensor& x, std::int64_t constant) const {
    MXREF_ASSIGN_OR_RETURN(Tensor y, IntScalar(x.element_type(), constant));
    return call_.Map(op, {x, std::move(y)});
  }

  Result BatchOffsets() const {
    Strides steps(outer_.size() + 1);
    for (std::size_t i = 0; i < map_.operand_batch.size(); ++i) {
      steps[map_.indices_batch[i]] = strides_[map_.operand_batch[i]];
    }
    return Ramp(outer_, Select(steps, map_.indices_outer));
  }

  // Entry `entry` of each index vector, which is for `axis`.
  Result Start(const Tensor& indices, std::int64_t entry,
               std::int64_t axis) const {
    const Strides steps = Join({RowMajorStrides(indices.shape()), {1}});
    MXREF_ASSIGN_OR_RETURN(
        Tensor start,
        call_.Read(indices, {outer_, Select(steps, map_.indices_outer),
                             entry * steps[map_.vector_axis]}));
    if (start.element_type() == kU64) {
      MXREF_ASSIGN_OR_RETURN(start, With(kMinimum, start, operand_[axis]));
    }
    MXREF_ASSIGN_OR_RETURN(start, call_.Convert(std::move(start), kI64));
    // Even a start that is not moved back must not overflow.
    const std::int64_t beyond =
        at_edge_ == AtEdge::kMovedBack ? 0 : sizes_[axis];
    MXREF_ASSIGN_OR_RETURN(start, With(kMaximum, start, -beyond));
    return With(kMinimum, start, operand_[axis] - sizes_[axis] + beyond);
  }

  // Each window's value, and the index within it times `steps`.
  absl::StatusOr<Places> Spread(const Tensor& firsts,
                                const Strides& steps) const {
    MXREF_ASSIGN_OR_RETURN(Tensor within,
                           Ramp(Select(sizes_, map_.operand_window), steps));
    return Places{firsts, std::move(within)};
  }

  // `so_far`, where `x` is also from 0 to `last`.
  Result AndWithin(Tensor so_far, const Tensor& x, std::int64_t last) const {
    MXREF_ASSIGN_OR_RETURN(const Tensor low, With(kGreaterEqual, x, 0));
    MXREF_ASSIGN_OR_RETURN(const Tensor high, With(kLessEqual, x, last));
    MXREF_ASSIGN_OR_RETURN(so_far, call_.Map(kAnd, {so_far, low}));
    return call_.Map(kAnd, {so_far, high});
  }

  // Which windows lie within the operand.
  Result LandsWhole(const std::vector<Tensor>& starts) const {
    const Axes& axes = map_.operand_indexed;
    MXREF_ASSIGN_OR_RETURN(Tensor whole, IntScalar(kBool, 1));
    MXREF_ASSIGN_OR_RETURN(whole, call_.Broadcast(whole, outer_, {}));
    for (std::size_t i = 0; i < axes.size(); ++i) {
      MXREF_ASSIGN_OR_RETURN(
          whole,
          AndWithin(whole, starts[i], operand_[axes[i]] - sizes_[axes[i]]));
    }
    return whole;
  }

  // Which of their elements do. `whole` marks those of the whole windows.
  Result LandsInPart(const std::vector<Tensor>& starts,
                     const Tensor& whole) const {
    const Axes& axes = map_.operand_indexed;
    MXREF_ASSIGN_OR_RETURN(Tensor inside, IntScalar(kBool, 1));
    for (std::size_t i = 0; i < axes.size(); ++i) {
      Strides steps(operand_.size());
      steps[axes[i]] = 1;
      MXREF_ASSIGN_OR_RETURN(
          const Places along,
          Spread(starts[i], Select(steps, map_.operand_window)));
      MXREF_ASSIGN_OR_RETURN(const Tensor index, along.Positions(call_));
      MXREF_ASSIGN_OR_RETURN(inside,
                             AndWithin(inside, index, operand_[axes[i]] - 1));
    }
    MXREF_RETURN_IF_ERROR(WarnIfCut(inside, whole));
    return inside;
  }

  absl::Status WarnIfCut(const Tensor& inside, const Tensor& whole) const {
    if (!call_.state().options.on_warning) return absl::OkStatus();
    MXREF_ASSIGN_OR_RETURN(Tensor cut, call_.Map(kXor, {inside, whole}));
    MXREF_ASSIGN_OR_RETURN(const Tensor none, IntScalar(kBool, 0));
    MXREF_ASSIGN_OR_RETURN(
        cut, call_.Reduce(kOr, cut, none, AxisRange(0, std::ssize(shape_))));
    MXREF_ASSIGN_OR_RETURN(const std::int64_t any, call_.FetchInt(cut));
    if (any != 0) {
      call_.Warn(
          "a window is partly out of bounds: StableHLO applies the rest of it, "
          "XLA drops it whole, as mxref does for the program's HLO text");
    }
    return absl::OkStatus();
  }

  Call& call_;
  const Indexing& map_;
  const Shape& operand_;
  Strides strides_;
  Shape sizes_;  // Of a window, on each of the operand's axes.
  AtEdge at_edge_;
  Shape outer_;  // One element for each index vector.
  Shape shape_;  // Of the positions.
};

absl::Status Gather(Call& call, const Indexing& map, const Shape& sizes) {
  const Tensor& x = call.tensor(0);
  MXREF_RETURN_IF_ERROR(CheckLength(sizes, x.rank(), "slice_sizes"));
  for (const std::int64_t axis : OtherAxes(map.operand_window, x.rank())) {
    if (sizes[axis] != 0 && sizes[axis] != 1) {
      return Invalid("the slice size on collapsed axis %d must be 1", axis);
    }
  }
  Locator locator(call, map, x.shape(), Select(sizes, map.operand_window),
                  AtEdge::kMovedBack);
  MXREF_ASSIGN_OR_RETURN(const Places places, locator.Locate(call.tensor(1)));
  MXREF_ASSIGN_OR_RETURN(const Tensor positions, places.Positions(call));
  MXREF_ASSIGN_OR_RETURN(Tensor slices, call.Take(x, positions));
  return call.Return(
      call.Transpose(std::move(slices), InversePermutation(map.slice_order)));
}

absl::StatusOr<Kernel> PrepareGather(Op& op) {
  op.Ignore({"indices_are_sorted"});
  Attributes& numbers = op.Nested("dimension_numbers");
  Indexing map = {numbers.Ints("offset_dims", {}),
                  numbers.Ints("collapsed_slice_dims", {}),
                  numbers.Ints("operand_batching_dims", {}),
                  numbers.Ints("start_indices_batching_dims", {}),
                  numbers.Ints("start_index_map", {}),
                  numbers.Int("index_vector_dim", 0)};
  MXREF_RETURN_IF_ERROR(Complete(map, op.operand_type(0), op.operand_type(1)));
  if (op.operand_count() == 2) {
    return [map, sizes = op.Ints("slice_sizes")](Call& call) {
      return Gather(call, map, sizes);
    };
  }
  return [map](Call& call) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(const Shape sizes, call.FetchInts(call.tensor(2)));
    return Gather(call, map, sizes);
  };
}

absl::Status Scatter(Call& call, const Indexing& map, AtEdge at_edge,
                     const std::vector<ElementType>& types) {
  const int count = std::ssize(types);
  MXREF_ASSIGN_OR_RETURN(Tensors inputs,
                         Promote(call, call.TakeTensors(0, count), types));
  MXREF_ASSIGN_OR_RETURN(Tensors updates,
                         Promote(call, call.TakeTensors(count + 1), types));
  const Shape shape = inputs[0].shape();
  MXREF_RETURN_IF_ERROR(CheckShapes(inputs, shape, "each input"));
  MXREF_RETURN_IF_ERROR(CheckLength(
      updates[0].shape(), std::ssize(map.slice_order), "the updates' shape"));
  Locator locator(call, map, shape,
                  Select(updates[0].shape(), map.slice_window), at_edge);
  MXREF_ASSIGN_OR_RETURN(const Places places,
                         locator.Locate(call.tensor(count)));
  MXREF_RETURN_IF_ERROR(CheckShapes(
      updates, Select(places.shape(), InversePermutation(map.slice_order)),
      "the updates"));
  for (Tensor& update : updates) {
    MXREF_ASSIGN_OR_RETURN(update,
                           call.Transpose(std::move(update), map.slice_order));
  }
  return call.ReturnAll(CombineAt(call, 0, std::move(inputs), places, updates));
}

absl::StatusOr<Kernel> PrepareScatter(Op& op) {
  op.Ignore({"indices_are_sorted", "unique_indices"});
  const int count = op.result_count();
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 2 * count + 1, count));
  MXREF_ASSIGN_OR_RETURN(const auto types, CombinedTypes(op, 0, count));
  Attributes& numbers = op.Nested("scatter_dimension_numbers");
  Indexing map = {numbers.Ints("update_window_dims", {}),
                  numbers.Ints("inserted_window_dims", {}),
                  numbers.Ints("input_batching_dims", {}),
                  numbers.Ints("scatter_indices_batching_dims", {}),
                  numbers.Ints("scatter_dims_to_operand_dims", {}),
                  numbers.Int("index_vector_dim", 0)};
  MXREF_RETURN_IF_ERROR(
      Complete(map, op.operand_type(0), op.operand_type(count)));
  // The HLO front end sets this.
  const AtEdge at_edge =
      op.Bool("drops_cut_windows") ? AtEdge::kDropped : AtEdge::kCut;
  return [=](Call& call) { return Scatter(call, map, at_edge, types); };
}

}  // namespace

void AddIndexingOps(OpTable& table) {
  table.Family("gather and scatter");
  table.Add("stablehlo.gather", {.operands = 2}, PrepareGather);
  table.Add("stablehlo.dynamic_gather", {.operands = 3}, PrepareGather);
  table.Add("stablehlo.scatter", {.results = Signature::kAny, .regions = 1},
            PrepareScatter);
}

}  // namespace mxref::interpreter::stablehlo
