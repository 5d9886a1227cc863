#include "interpreter/ops/stablehlo/window.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

namespace mxref::interpreter::stablehlo {
namespace {

constexpr std::int64_t kElementsPerBox = 1 << 22;

absl::Status Complete(Index& list, std::int64_t rank, std::string_view what) {
  if (list.empty()) list.assign(rank, 1);
  MXREF_RETURN_IF_ERROR(CheckLength(list, rank, what));
  if (rank == 0 || std::ranges::min(list) > 0) return absl::OkStatus();
  return Invalid("%s must be positive, not %s", what, IndexToString(list));
}

absl::Status Complete(Window& window, std::int64_t rank) {
  if (window.padding.empty()) window.padding.resize(2 * rank);
  MXREF_RETURN_IF_ERROR(CheckLength(window.padding, 2 * rank, "the padding"));
  MXREF_RETURN_IF_ERROR(CheckLength(window.sizes, rank, "the window's shape"));
  MXREF_RETURN_IF_ERROR(CheckedElementCount(window.sizes).status());
  MXREF_RETURN_IF_ERROR(Complete(window.strides, rank, "the window strides"));
  MXREF_RETURN_IF_ERROR(
      Complete(window.base_dilations, rank, "the base dilations"));
  return Complete(window.window_dilations, rank, "the window dilations");
}

Result PadAxes(const Call& call, Tensor x, Tensor padding, const Axes& axes,
               const Window& window) {
  const Index none(x.rank());
  Index low = none;
  Index high = none;
  Index interior = none;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    low[axes[i]] = window.padding[2 * i];
    high[axes[i]] = window.padding[2 * i + 1];
    interior[axes[i]] = window.base_dilations[i] - 1;
  }
  if (low == none && high == none && interior == none) return x;
  return call.Pad(std::move(x), std::move(padding), low, high, interior);
}

}  // namespace

absl::StatusOr<Windows> MakeWindows(const Call& call, Tensor x, Tensor padding,
                                    const Axes& axes, Window window) {
  MXREF_RETURN_IF_ERROR(Complete(window, std::ssize(axes)));
  MXREF_ASSIGN_OR_RETURN(
      x, PadAxes(call, std::move(x), std::move(padding), axes, window));
  View view = View::Whole(x.shape());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t length = view.shape[axes[i]];
    const std::int64_t step = view.strides[axes[i]];
    const std::int64_t size = window.sizes[i];
    const __int128_t span =
        size == 0 ? 0 : __int128_t{size - 1} * window.window_dilations[i] + 1;
    const std::int64_t count =
        length == 0 || span > length
            ? 0
            : (length - static_cast<std::int64_t>(span)) / window.strides[i] +
                  1;
    // A step that is never taken may be too large to multiply.
    view.shape[axes[i]] = count;
    view.strides[axes[i]] = count > 1 ? step * window.strides[i] : 0;
    view.shape.push_back(size);
    view.strides.push_back(
        count > 0 && size > 1 ? step * window.window_dilations[i] : 0);
  }
  MXREF_RETURN_IF_ERROR(CheckedElementCount(view.shape).status());
  Shape counts = Select(view.shape, AxisRange(0, x.rank()));
  return Windows{std::move(x), std::move(view), std::move(counts)};
}

absl::StatusOr<View> SliceLeadingAxes(const View& view, Index starts,
                                      Shape sizes) {
  starts.resize(view.shape.size());
  sizes.insert(sizes.end(), view.shape.begin() + std::ssize(sizes),
               view.shape.end());
  return view.Slice(starts, sizes);
}

absl::Status ForEachBox(
    const Shape& shape, std::int64_t cost,
    const std::function<absl::Status(const Index& starts, const Shape& sizes)>&
        visit) {
  if (ElementCount(shape) == 0) return absl::OkStatus();
  std::int64_t room = kElementsPerBox / std::max<std::int64_t>(cost, 1);
  Shape box(shape.size());
  Shape counts(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    box[axis] = std::clamp<std::int64_t>(room, 1, shape[axis]);
    counts[axis] = (shape[axis] - 1) / box[axis] + 1;
    room /= shape[axis];
  }
  Index index(shape.size());
  for (bool more = true; more; more = NextIndex(index, counts)) {
    Index starts(shape.size());
    Shape sizes(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      starts[axis] = index[axis] * box[axis];
      sizes[axis] = std::min(box[axis], shape[axis] - starts[axis]);
    }
    MXREF_RETURN_IF_ERROR(visit(starts, sizes));
  }
  return absl::OkStatus();
}

}  // namespace mxref::interpreter::stablehlo
