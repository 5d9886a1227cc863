#include "interpreter/ops/upstream/loop_access.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include "interpreter/ops/upstream/affine_map.h"
#include "interpreter/ops/upstream/memory.h"
#include "mxref/numerics/movement.h"

namespace mxref::interpreter {
namespace {

absl::Status LeavesAxis(const Shape& shape, std::size_t axis) {
  return Invalid("an indexing map leaves axis %d of an operand of shape %s",
                 axis, ShapeToString(shape));
}

// `view` plus `offsets`, if those vary along one axis alone, in runs of equal
// length and steps, as with floordiv or mod. That axis is then split in two.
std::optional<View> InRuns(View view, const Tensor& offsets) {
  const Shape& shape = offsets.shape();
  const std::span<const std::int64_t> at = offsets.span<std::int64_t>();
  const std::int64_t count = offsets.size();
  const auto axis = std::ranges::find(shape, count) - shape.begin();
  if (count < 2 || axis == std::ssize(shape)) return std::nullopt;
  const std::int64_t step = at[1] - at[0];
  std::int64_t run = 2;
  while (run < count && at[run] - at[run - 1] == step) ++run;
  if (count % run != 0) return std::nullopt;
  const std::int64_t leap = at[run % count] - at[0];
  for (std::int64_t i = run; i < count; ++i) {
    if (at[i] - at[i - run] != leap) return std::nullopt;
  }
  const std::int64_t stride = view.strides[axis];
  view.offset += at[0];
  view.shape[axis] = run;
  view.strides[axis] = stride + step;
  view.shape.insert(view.shape.begin() + axis, count / run);
  view.strides.insert(view.strides.begin() + axis, run * stride + leap);
  return view;
}

// Adds each position of `view` to `positions`, broadcast to its shape.
absl::StatusOr<Tensor> Positions(const View& view, Tensor positions) {
  MXREF_ASSIGN_OR_RETURN(positions, Broadcast(positions, view.shape,
                                              AxisRange(0, positions.rank())));
  Index lane(view.shape.size());
  Shape rows = view.shape;
  const std::int64_t length = std::exchange(rows.back(), 1);
  const std::int64_t step = view.strides.back();
  std::int64_t* row = positions.mutable_span<std::int64_t>().data();
  do {
    const std::int64_t start = std::inner_product(
        lane.begin(), lane.end(), view.strides.begin(), view.offset);
    for (std::int64_t i = 0; i < length; ++i) row[i] += start + i * step;
    row += length;
  } while (NextIndex(lane, rows));
  return positions;
}

}  // namespace

absl::StatusOr<Shape> LoopSizes(const std::vector<ir::AffineMap>& maps,
                                const std::vector<MemRef>& operands) {
  Shape sizes(maps[0].dimension_count, kDynamicSize);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    for (std::size_t axis = 0; axis < maps[i].results.size(); ++axis) {
      const ir::AffineExpr& result = maps[i].results[axis];
      if (result.kind != ir::AffineExpr::Kind::kDimension) continue;
      const std::int64_t size = operands[i].view.shape[axis];
      const std::int64_t earlier = std::exchange(sizes[result.value], size);
      if (earlier != kDynamicSize && earlier != size) {
        return Invalid("its operands give loop %d the sizes %d and %d",
                       result.value, earlier, size);
      }
    }
  }
  MXREF_RETURN_IF_ERROR(CheckedElementCount(sizes).status());
  return sizes;
}

absl::StatusOr<LoopAccess> LoopAccess::Make(const ir::AffineMap& map,
                                            MemRef memory, const Shape& sizes,
                                            const Axes& lanes) {
  LoopAccess access(map, std::move(memory), lanes);
  const View& view = access.memory_.view;
  access.linear_ = {sizes, Strides(sizes.size()), view.offset};
  const auto is_lane = [&](std::int64_t loop) {
    return std::ranges::count(lanes, loop) != 0;
  };
  for (std::size_t axis = 0; axis < map.results.size(); ++axis) {
    Axes loops;
    AppendDimensions(map.results[axis], loops);
    access.moves_ |= !std::ranges::all_of(loops, is_lane);
    const auto form = AsLinear(map.results[axis], map.dimension_count);
    if (!form) {
      (std::ranges::any_of(loops, is_lane) ? access.scattered_axes_
                                           : access.uniform_axes_)
          .push_back(axis);
      continue;
    }
    const View along{sizes, form->coefficients, form->constant};
    if (!along.CheckWithin(view.shape[axis]).ok()) {
      return LeavesAxis(view.shape, axis);
    }
    access.linear_.offset += form->constant * view.strides[axis];
    for (const std::int64_t loop : loops) {
      if (sizes[loop] == 1) continue;
      access.linear_.strides[loop] +=
          form->coefficients[loop] * view.strides[axis];
    }
  }
  return access;
}

absl::StatusOr<std::int64_t> LoopAccess::Offset(
    const std::vector<std::size_t>& axes, const Index& point) const {
  std::int64_t offset = 0;
  for (const std::size_t axis : axes) {
    MXREF_ASSIGN_OR_RETURN(
        const std::int64_t index,
        EvaluateAffine(map_->results[axis], point, map_->dimension_count));
    if (index < 0 || index >= memory_.view.shape[axis]) {
      return LeavesAxis(memory_.view.shape, axis);
    }
    offset += index * memory_.view.strides[axis];
  }
  return offset;
}

absl::StatusOr<View> LoopAccess::ViewAt(const Index& point) const {
  MXREF_ASSIGN_OR_RETURN(const std::int64_t offset,
                         Offset(uniform_axes_, point));
  return View{
      Select(linear_.shape, lanes_), Select(linear_.strides, lanes_),
      std::inner_product(point.begin(), point.end(), linear_.strides.begin(),
                         linear_.offset + offset)};
}

absl::StatusOr<Tensor> LoopAccess::ScatteredOffsets(Index point) const {
  Axes used;
  for (const std::size_t axis : scattered_axes_) {
    AppendDimensions(map_->results[axis], used);
  }
  Shape small = Select(linear_.shape, lanes_);
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    if (std::ranges::count(used, lanes_[i]) == 0) small[i] = 1;
  }
  MXREF_ASSIGN_OR_RETURN(Tensor offsets, Tensor::Uninitialized(kI64, small));
  const Index first = Select(point, lanes_);
  Index lane(lanes_.size());
  for (std::int64_t& offset : offsets.mutable_span<std::int64_t>()) {
    for (std::size_t i = 0; i < lane.size(); ++i) {
      point[lanes_[i]] = first[i] + lane[i];
    }
    MXREF_ASSIGN_OR_RETURN(offset, Offset(scattered_axes_, point));
    NextIndex(lane, small);
  }
  return offsets;
}

absl::StatusOr<Tensor> LoopAccess::Load(Call& call, const Index& point) const {
  MXREF_ASSIGN_OR_RETURN(View view, ViewAt(point));
  if (scattered_axes_.empty()) {
    if (map_->results.empty()) view = {{}, {}, view.offset};
    return call.Read(*memory_.buffer, std::move(view));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor offsets, ScatteredOffsets(point));
  if (std::optional<View> runs = InRuns(view, offsets)) {
    MXREF_ASSIGN_OR_RETURN(Tensor values,
                           call.Read(*memory_.buffer, *std::move(runs)));
    return call.Read(std::move(values), View::Whole(view.shape));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor positions, Positions(view, std::move(offsets)));
  return call.Take(*memory_.buffer, std::move(positions));
}

absl::StatusOr<Tensor> LoopAccess::LoadBox(Call& call, const Index& point,
                                           const Shape& sizes) const {
  LoopAccess box = *this;
  box.linear_.shape = sizes;
  return box.Load(call, point);
}

absl::Status LoopAccess::Store(Call& call, const Index& point,
                               Tensor values) const {
  MXREF_ASSIGN_OR_RETURN(const View view, ViewAt(point));
  if (scattered_axes_.empty()) {
    return StoreView(call, memory_, view, std::move(values));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor offsets, ScatteredOffsets(point));
  MXREF_ASSIGN_OR_RETURN(Tensor positions, Positions(view, std::move(offsets)));
  MXREF_ASSIGN_OR_RETURN(*memory_.buffer,
                         call.Put(std::move(*memory_.buffer),
                                  std::move(positions), std::move(values)));
  return absl::OkStatus();
}

}  // namespace mxref::interpreter
