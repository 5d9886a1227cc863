// The index arithmetic of views.

#include <cstddef>
#include <cstdint>

#include "mxref/numerics/movement.h"

namespace mxref {

absl::StatusOr<View> View::Transpose(const Axes& permutation) const {
  if (permutation.size() != shape.size()) {
    return Invalid("the permutation %s does not fit rank %d",
                   IndexToString(permutation), shape.size());
  }
  MXREF_RETURN_IF_ERROR(
      CheckAxes(permutation, std::ssize(shape), "the permuted axes"));
  return View{Select(shape, permutation), Select(strides, permutation), offset};
}

absl::StatusOr<View> View::Broadcast(const Shape& result,
                                     const Axes& axes) const {
  MXREF_RETURN_IF_ERROR(
      CheckAxes(axes, std::ssize(result), "the broadcast dimensions"));
  View view{result, Strides(result.size()), offset};
  bool fits = axes.size() == shape.size();
  for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    fits = shape[axis] == result[axes[axis]];
    view.strides[axes[axis]] = strides[axis];
  }
  if (fits) return view;
  return Invalid("cannot broadcast %s to %s along %s", ShapeToString(shape),
                 ShapeToString(result), IndexToString(axes));
}

absl::StatusOr<View> View::Slice(const Index& starts, const Shape& sizes,
                                 const Index& steps) const {
  const std::size_t rank = shape.size();
  if (starts.size() != rank || sizes.size() != rank ||
      (!steps.empty() && steps.size() != rank)) {
    return Invalid("a slice of %s needs %d starts, sizes and steps",
                   ShapeToString(shape), rank);
  }
  View view{sizes, strides, offset};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (sizes[axis] == 0) continue;
    const std::int64_t step =
        steps.empty() || sizes[axis] == 1 ? 1 : steps[axis];
    const __int128_t last = starts[axis] + (__int128_t{sizes[axis]} - 1) * step;
    if (sizes[axis] < 0 || starts[axis] < 0 || starts[axis] >= shape[axis] ||
        last < 0 || last >= shape[axis]) {
      return Invalid("the slice of sizes %s from %s leaves %s on axis %d",
                     IndexToString(sizes), IndexToString(starts),
                     ShapeToString(shape), axis);
    }
    // Nothing bounds the strides of an empty view, so these may wrap.
    view.offset = static_cast<std::int64_t>(
        view.offset + __int128_t{starts[axis]} * strides[axis]);
    view.strides[axis] =
        static_cast<std::int64_t>(__int128_t{strides[axis]} * step);
  }
  return view;
}

bool View::IsIdentity(std::int64_t size) const {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return offset == 0 && expected == size;
}

absl::Status View::CheckWithin(std::int64_t size) const {
  MXREF_ASSIGN_OR_RETURN(const std::int64_t count, CheckedElementCount(shape));
  if (strides.size() != shape.size()) {
    return Invalid("a view of %s needs %d strides", ShapeToString(shape),
                   shape.size());
  }
  if (count == 0) return absl::OkStatus();
  __int128_t lowest = offset;
  __int128_t highest = offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? lowest : highest) +=
        __int128_t{strides[axis]} * (shape[axis] - 1);
  }
  if (lowest >= 0 && highest < size) return absl::OkStatus();
  return Invalid(
      "a view of %s with strides %s from %d leaves a tensor of %d elements",
      ShapeToString(shape), IndexToString(strides), offset, size);
}

}  // namespace mxref
