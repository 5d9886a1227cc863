#include "mxref/numerics/shape.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "mxref/numerics/status.h"

namespace mxref {

absl::StatusOr<std::int64_t> CheckedElementCount(const Shape& shape) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 56;
  std::int64_t extent = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) {
      return Invalid("shape %s has a negative size", IndexToString(shape));
    }
    if (__builtin_mul_overflow(extent, std::max<std::int64_t>(size, 1),
                               &extent) ||
        extent >= kLimit) {
      return OverLimit("shape %s is beyond any memory limit",
                       ShapeToString(shape));
    }
  }
  return ElementCount(shape);
}

std::int64_t ElementCount(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

Strides RowMajorStrides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

Index Unravel(std::int64_t flat, const Shape& shape) {
  Index index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0 && flat != 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

bool NextIndex(Index& index, const Shape& shape) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

Shape Select(const Shape& values, const Axes& axes) {
  Shape selected;
  selected.reserve(axes.size());
  for (const std::int64_t axis : axes) selected.push_back(values[axis]);
  return selected;
}

Axes OtherAxes(const Axes& axes, std::int64_t rank) {
  Axes others;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) others.push_back(axis);
  }
  return others;
}

absl::Status CheckAxes(const Axes& axes, std::int64_t rank,
                       std::string_view what) {
  for (const std::int64_t axis : axes) {
    if (axis < 0 || axis >= rank) {
      return Invalid("%s %s name axis %d, but the rank is %d", what,
                     IndexToString(axes), axis, rank);
    }
    if (std::ranges::count(axes, axis) > 1) {
      return Invalid("%s %s name axis %d twice", what, IndexToString(axes),
                     axis);
    }
  }
  return absl::OkStatus();
}

std::string ShapeToString(const Shape& shape) {
  if (shape.empty()) return "scalar";
  return absl::StrJoin(shape, "x", [](std::string* out, std::int64_t size) {
    *out += size == kDynamicSize ? "?" : std::to_string(size);
  });
}

std::string IndexToString(const Index& index) {
  return "[" + absl::StrJoin(index, ", ") + "]";
}

absl::StatusOr<Shape> ParseShape(std::string_view text) {
  Shape shape;
  if (text == "scalar") return shape;
  for (const absl::string_view part :
       absl::StrSplit(std::string(text), absl::ByAnyChar("xX,"))) {
    if (!absl::SimpleAtoi(part, &shape.emplace_back())) {
      return Invalid("'%s' is not a shape; write it like 4x32", text);
    }
  }
  MXREF_RETURN_IF_ERROR(CheckedElementCount(shape).status());
  return shape;
}

std::string TensorType::ToString() const {
  if (shape.empty()) return element.name();
  return ShapeToString(shape) + "x" + element.name();
}

}  // namespace mxref
