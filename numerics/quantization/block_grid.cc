#include "numerics/quantization/block_grid.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>

namespace mxref::quantization {

BlockGrid::BlockGrid(const Shape& shape, const Shape& block) : axes_{{1, 1}} {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::int64_t size = std::max<std::int64_t>(shape[i], 1);
    const Axis inner = {size, std::min(block[i], size)};
    Axis& outer = axes_.back();
    if (inner.block == inner.size) {
      outer = {outer.size * size, outer.block * size};
    } else if (outer.size == 1 ||
               (outer.block == 1 && size % inner.block == 0)) {
      outer = {outer.size * size, inner.block};
    } else {
      axes_.push_back(inner);
    }
  }
}

std::int64_t BlockGrid::slab_size() const {
  std::int64_t size = axes_.front().block;
  for (std::size_t i = 1; i < axes_.size(); ++i) size *= axes_[i].size;
  return size;
}

std::int64_t BlockGrid::FirstBlock(std::int64_t row) const {
  std::int64_t block = 0;
  std::int64_t stride = 1;
  for (std::int64_t i = std::ssize(axes_) - 1; i > 0; --i) {
    stride *= (axes_[i].size + axes_[i].block - 1) / axes_[i].block;
    const Axis& outer = axes_[i - 1];
    block += row % outer.size / outer.block * stride;
    row /= outer.size;
  }
  return block;
}

}  // namespace mxref::quantization
