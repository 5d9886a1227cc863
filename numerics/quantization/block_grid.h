// Which block each element of a row-major tensor lies in.

#ifndef MXREF_NUMERICS_QUANTIZATION_BLOCK_GRID_H_
#define MXREF_NUMERICS_QUANTIZATION_BLOCK_GRID_H_

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/shape.h"

namespace mxref::quantization {

// Its methods take `count` elements from the position `begin`, and an array
// with an entry for each block, in row-major order.
class BlockGrid {
 public:
  BlockGrid(const Shape& shape, const Shape& block);

  // Ranges of elements that start at multiples of this share no block.
  std::int64_t slab_size() const;

  // Gives each element the entry of its block.
  template <typename T>
  void Spread(const T* blocks, std::int64_t begin, std::int64_t count,
              T* elements, Isa isa) const {
    Walk(begin, count, isa,
         [=](std::int64_t block, std::int64_t first, auto size) MXREF_KERNEL {
           const T entry = blocks[block];
           for (std::int64_t i = 0; i < size; ++i) elements[first + i] = entry;
         });
  }

  // Raises each block's entry to the greatest of its elements, less their sign
  // bits. Those of floats order as their magnitudes do, with NaN last.
  template <typename Bits>
  void RaiseToMagnitudes(const Bits* elements, std::int64_t begin,
                         std::int64_t count, Bits* blocks, Isa isa) const {
    Walk(begin, count, isa,
         [=](std::int64_t block, std::int64_t first, auto size) MXREF_KERNEL {
           Bits greatest = blocks[block];
           for (std::int64_t i = 0; i < size; ++i) {
             const Bits magnitude = elements[first + i] & (~Bits{0} >> 1);
             greatest = greatest < magnitude ? magnitude : greatest;
           }
           blocks[block] = greatest;
         });
  }

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t block;
  };

  template <std::int64_t kSize>
  using Constant = std::integral_constant<std::int64_t, kSize>;

  // The block that the first element of a row lies in.
  std::int64_t FirstBlock(std::int64_t row) const;

  // Calls visit(block, first, size) for each run of elements in one block, with
  // `first` counted from `begin`. The usual sizes are passed as constants.
  template <typename Visit>
  void Walk(std::int64_t begin, std::int64_t count, Isa isa,
            Visit visit) const {
    const std::int64_t row_size = axes_.back().size;
    const std::int64_t width = axes_.back().block;
    for (std::int64_t first = 0; first < count;) {
      const std::int64_t column = (begin + first) % row_size;
      const std::int64_t block =
          FirstBlock((begin + first) / row_size) + column / width;
      const std::int64_t left = std::min(count - first, row_size - column);
      const bool whole = column % width == 0 && left >= width;
      const std::int64_t runs = whole ? left / width : 1;
      const std::int64_t size =
          whole ? width : std::min(left, width - column % width);
      Dispatch(isa, [=]() MXREF_KERNEL {
        const auto visit_runs = [&](auto run_size) MXREF_KERNEL {
          for (std::int64_t i = 0; i < runs; ++i) {
            visit(block + i, first + i * run_size, run_size);
          }
        };
        if (size == 1) return visit_runs(Constant<1>());
        if (size == 16) return visit_runs(Constant<16>());
        if (size == 32) return visit_runs(Constant<32>());
        visit_runs(size);
      });
      first += runs * size;
    }
  }

  // Merged where that changes no element's block, to make rows long.
  std::vector<Axis> axes_;
};

}  // namespace mxref::quantization

#endif  // MXREF_NUMERICS_QUANTIZATION_BLOCK_GRID_H_
