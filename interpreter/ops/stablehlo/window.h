// The sliding windows of convolution, reduce_window and select_and_scatter.

#ifndef MXREF_INTERPRETER_OPS_STABLEHLO_WINDOW_H_
#define MXREF_INTERPRETER_OPS_STABLEHLO_WINDOW_H_

#include <cstdint>
#include <functional>

#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {

// Each list has an entry for each axis; empty means the default.
struct Window {
  Shape sizes = {};
  Index strides = {};
  Index padding = {};  // Low and high, in turn.
  Index base_dilations = {};
  Index window_dilations = {};
};

struct Windows {
  Tensor padded;
  // Of `padded`. Its axes are those of `counts`, then those within a window.
  View view;
  // How many windows there are along each axis.
  Shape counts;
};

// Dilates and pads `axes` of `x` with `padding`. Along the other axes the
// windows have size 1, and the view has no axis within them.
absl::StatusOr<Windows> MakeWindows(const Call& call, Tensor x, Tensor padding,
                                    const Axes& axes, Window window);

// The part of `view` whose leading axes lie in a box.
absl::StatusOr<View> SliceLeadingAxes(const View& view, Index starts,
                                      Shape sizes);

// Covers `shape` with boxes. Overlapping windows take far more memory than
// their tensor, so a box is small enough to copy out `cost` elements for each
// of its positions.
absl::Status ForEachBox(
    const Shape& shape, std::int64_t cost,
    const std::function<absl::Status(const Index& starts, const Shape& sizes)>&
        visit);

}  // namespace mxref::interpreter::stablehlo

#endif  // MXREF_INTERPRETER_OPS_STABLEHLO_WINDOW_H_
