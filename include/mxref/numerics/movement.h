// Operations that move elements without changing them.

#ifndef MXREF_NUMERICS_MOVEMENT_H_
#define MXREF_NUMERICS_MOVEMENT_H_

#include <cstdint>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

// A walk over a tensor's elements: index i of `shape` is the element at
// row-major position offset + sum(i[axis] * strides[axis]). Broadcasts,
// transposes, slices and reversals are all views.
struct View {
  Shape shape;
  Strides strides;
  std::int64_t offset = 0;

  static View Whole(const Shape& shape) {
    return {shape, RowMajorStrides(shape)};
  }

  // Axis i of the result is axis permutation[i].
  absl::StatusOr<View> Transpose(const Axes& permutation) const;
  // Axis i becomes axis axes[i] of `result`, whose size it has, or else size 1.
  absl::StatusOr<View> Broadcast(const Shape& result, const Axes& axes) const;
  // `sizes` elements from `starts`, `steps` apart; empty `steps` means ones. A
  // step may be negative.
  absl::StatusOr<View> Slice(const Index& starts, const Shape& sizes,
                             const Index& steps = {}) const;

  // Whether it visits `size` elements, each once, in their own order.
  bool IsIdentity(std::int64_t size) const;
  // Fails if it leaves a tensor of `size` elements.
  absl::Status CheckWithin(std::int64_t size) const;
};

// The elements of `x` that `view` visits.
absl::StatusOr<Tensor> Read(const Tensor& x, const View& view,
                            const Execution& execution = {});

// `destination`, with the elements that `view` visits replaced by `updates`,
// which has as many elements as the view, or one for all. Like Put, it writes
// in place if `destination` is unique.
absl::StatusOr<Tensor> Write(Tensor destination, const Tensor& updates,
                             const View& view, const Execution& execution = {});

// The elements of `x` at the row-major `positions` (i64), in their shape. A
// negative position gives zero bytes.
absl::StatusOr<Tensor> Take(const Tensor& x, const Tensor& positions,
                            const Execution& execution = {});

// `destination`, with `updates` stored at `positions` in order. A negative
// position is skipped.
absl::StatusOr<Tensor> Put(Tensor destination, const Tensor& positions,
                           const Tensor& updates);

// The bits of `x` as elements of `type`, which has as many bits in all. Where
// the widths differ, the first narrow element is the low end of the wide one.
absl::StatusOr<Tensor> Bitcast(const Tensor& x, const TensorType& type,
                               const Execution& execution = {});

// Shorthands for Read.
absl::StatusOr<Tensor> Transpose(const Tensor& x, const Axes& permutation,
                                 const Execution& execution = {});
absl::StatusOr<Tensor> Broadcast(const Tensor& x, const Shape& result,
                                 const Axes& axes,
                                 const Execution& execution = {});

}  // namespace mxref

#endif  // MXREF_NUMERICS_MOVEMENT_H_
