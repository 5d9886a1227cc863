// How a linalg op's loops reach the elements of one operand.

#ifndef MXREF_INTERPRETER_OPS_UPSTREAM_LOOP_ACCESS_H_
#define MXREF_INTERPRETER_OPS_UPSTREAM_LOOP_ACCESS_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "interpreter/ops/op.h"

namespace mxref::interpreter {

// The size of each loop, from the operands that it indexes directly.
absl::StatusOr<Shape> LoopSizes(const std::vector<ir::AffineMap>& maps,
                                const std::vector<MemRef>& operands);

// Some loops are lanes, which are read or written all at once. The others stand
// at a `point`, which has an entry for every loop and zero for the lanes.
class LoopAccess {
 public:
  // `sizes` holds no zero.
  static absl::StatusOr<LoopAccess> Make(const ir::AffineMap& map,
                                         MemRef memory, const Shape& sizes,
                                         const Axes& lanes);

  // Whether the elements depend on the point.
  bool moves() const { return moves_; }

  // In the lanes' shape, or of rank 0 if that is the operand's.
  absl::StatusOr<Tensor> Load(Call& call, const Index& point) const;
  // Only the box of `sizes` that starts at `point`, along the lanes too.
  absl::StatusOr<Tensor> LoadBox(Call& call, const Index& point,
                                 const Shape& sizes) const;
  absl::Status Store(Call& call, const Index& point, Tensor values) const;

 private:
  LoopAccess(const ir::AffineMap& map, MemRef memory, Axes lanes)
      : map_(&map), memory_(std::move(memory)), lanes_(std::move(lanes)) {}

  // What the axes in `axes` add to a position.
  absl::StatusOr<std::int64_t> Offset(const std::vector<std::size_t>& axes,
                                      const Index& point) const;
  // Leaves out the scattered axes.
  absl::StatusOr<View> ViewAt(const Index& point) const;
  // What those add, with a size of 1 along each lane that they do not use.
  absl::StatusOr<Tensor> ScatteredOffsets(Index point) const;

  const ir::AffineMap* map_;
  MemRef memory_;
  Axes lanes_;
  bool moves_ = false;
  // The linear axes together, as a view over all loops.
  View linear_;
  // The other axes: those that no lane affects, and those that some lane does.
  std::vector<std::size_t> uniform_axes_;
  std::vector<std::size_t> scattered_axes_;
};

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_OPS_UPSTREAM_LOOP_ACCESS_H_
