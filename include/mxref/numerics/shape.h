// Shapes of row-major tensors.

#ifndef MXREF_NUMERICS_SHAPE_H_
#define MXREF_NUMERICS_SHAPE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mxref/numerics/element_type.h"
#include "mxref/numerics/status.h"

namespace mxref {

using Shape = std::vector<std::int64_t>;
// Positions in a shape.
using Axes = std::vector<std::int64_t>;
// The position of one element.
using Index = std::vector<std::int64_t>;
// The step along each axis, in elements.
using Strides = std::vector<std::int64_t>;

// In a signature: a size that the inputs decide.
inline constexpr std::int64_t kDynamicSize = -1;

// The number of elements. Fails on a negative size, and where the non-zero
// sizes multiply to 2^56 or more, so that byte counts cannot overflow.
absl::StatusOr<std::int64_t> CheckedElementCount(const Shape& shape);

// The same, for a shape known to pass that check, such as a tensor's.
std::int64_t ElementCount(const Shape& shape);

Strides RowMajorStrides(const Shape& shape);

// The index of the element at position `flat` in row-major order.
Index Unravel(std::int64_t flat, const Shape& shape);

// Steps `index` to the next element in row-major order. After the last one it
// returns false, and `index` is back at zero.
bool NextIndex(Index& index, const Shape& shape);

// values[axis] for each of `axes`.
Shape Select(const Shape& values, const Axes& axes);

// The axes below `rank` that are not in `axes`, in order.
Axes OtherAxes(const Axes& axes, std::int64_t rank);

// Fails unless `axes` are distinct and below `rank`. `what` names them.
absl::Status CheckAxes(const Axes& axes, std::int64_t rank,
                       std::string_view what);

// "4x32"; "scalar" for rank 0.
std::string ShapeToString(const Shape& shape);

// "[3, 17]".
std::string IndexToString(const Index& index);

// Takes "4x32", "4,32" and "scalar".
absl::StatusOr<Shape> ParseShape(std::string_view text);

struct TensorType {
  ElementType element;
  Shape shape;

  // "4x32xf32"; "f32" for rank 0.
  std::string ToString() const;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_SHAPE_H_
