// Tensor descriptors, and the loads and stores of whole tiles through them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "interpreter/evaluation/aliases.h"
#include "interpreter/ops/upstream/memory.h"
#include "interpreter/ops/xegpu/xegpu.h"

namespace mxref::interpreter::xegpu {
namespace {

using Result = Compute::Result;
using Kind = ir::Type::Kind;

// Far beyond any buffer, and small enough for sums not to overflow.
constexpr std::int64_t kMaxOffset = std::int64_t{1} << 60;

struct Descriptor : Object {
  explicit Descriptor(MemRef source) : memory(std::move(source)) {}

  MemRef memory;
  Index offsets;  // One for each axis of the memory.
  std::int64_t array_length = 1;
  bool checks_bounds = true;
};

bool IsDescriptor(const ir::Type& type) {
  return type.kind == Kind::kHandle &&
         type.spelling.starts_with("!xegpu.tensor_desc");
}

// Adds the op's offsets, for the last axes. Operand `next` is the first of
// them.
absl::Status Move(Call& call, const Index& attribute, int& next,
                  Index& offsets) {
  MXREF_ASSIGN_OR_RETURN(const Index steps, FillDynamic(call, attribute, next));
  if (steps.size() > offsets.size()) return Invalid("has too many offsets");
  auto offset = offsets.end() - std::ssize(steps);
  for (const std::int64_t step : steps) {
    *offset = std::clamp(*offset + std::clamp(step, -kMaxOffset, kMaxOffset),
                         -kMaxOffset, kMaxOffset);
    ++offset;
  }
  return absl::OkStatus();
}

// (memref, offsets, shape, strides)
absl::StatusOr<Kernel> PrepareCreate(Op& op) {
  if (op.operand_count() == 0 || op.operand_type(0).kind != Kind::kMemRef) {
    return Unsupported("its source must be a memref, not an address");
  }
  MXREF_RETURN_IF_ERROR(CheckIndexOperands(op, 1));
  if (!IsDescriptor(op.result_type()) ||
      op.result_type().element != op.operand_type(0).element) {
    return Invalid("must give a descriptor of its source's elements");
  }
  Attributes& type = op.Nested("descriptor");
  type.Ignore({"memory_space"});
  return [array_length = type.Int("array_length", 1),
          checks_bounds = type.Int("boundary_check", 1) != 0,
          offsets = op.Ints("const_offsets", {}),
          shape = op.Ints("const_shape", {}),
          strides = op.Ints("const_strides", {})](Call& call) {
    auto made = std::make_shared<Descriptor>(AsMemory(call.operands()[0]));
    made->array_length = array_length;
    made->checks_bounds = checks_bounds;
    View& view = made->memory.view;
    made->offsets.resize(shape.empty() ? view.shape.size() : shape.size());
    int next = 1;
    MXREF_RETURN_IF_ERROR(Move(call, offsets, next, made->offsets));
    if (!shape.empty()) {
      MXREF_ASSIGN_OR_RETURN(view.shape, FillDynamic(call, shape, next));
      MXREF_ASSIGN_OR_RETURN(view.strides, FillDynamic(call, strides, next));
      MXREF_RETURN_IF_ERROR(view.CheckWithin(made->memory.buffer->size()));
    }
    return call.ReturnValue(std::move(made));
  };
}

// The descriptor that is operand `position`, at the offsets that follow it.
absl::StatusOr<Descriptor> Moved(Call& call, int position,
                                 const Index& offsets) {
  const auto* given = AsObject<Descriptor>(call.operands()[position++]);
  if (given == nullptr) return Invalid("needs a tensor descriptor");
  MXREF_RETURN_IF_ERROR(
      call.state().Of<Aliases>().Refresh(call, given->memory.buffer.get()));
  Descriptor descriptor = *given;
  MXREF_RETURN_IF_ERROR(Move(call, offsets, position, descriptor.offsets));
  return descriptor;
}

absl::Status CheckDescriptorAt(const Op& op, int position) {
  if (position >= op.operand_count() ||
      !IsDescriptor(op.operand_type(position)) ||
      op.operand_type(position).shape.empty()) {
    return Invalid("operand %d must be a tensor descriptor", position);
  }
  return CheckIndexOperands(op, position + 1);
}

absl::StatusOr<Kernel> PrepareUpdate(Op& op) {
  MXREF_RETURN_IF_ERROR(CheckDescriptorAt(op, 0));
  return [offsets = op.Ints("const_offsets")](Call& call) {
    MXREF_ASSIGN_OR_RETURN(Descriptor moved, Moved(call, 0, offsets));
    return call.ReturnValue(std::make_shared<Descriptor>(std::move(moved)));
  };
}

// The part of a tile that lies inside the memory.
struct Overlap {
  View view;     // In the buffer, with the tile's rank.
  Index starts;  // In the tile.
};

// Hardware checks the last two axes of a block, and no other.
absl::StatusOr<Overlap> FindOverlap(const Descriptor& descriptor,
                                    const Shape& tile) {
  const View& whole = descriptor.memory.view;
  const std::int64_t rank = std::ssize(whole.shape);
  const std::int64_t extra = rank - std::ssize(tile);
  if (extra < 0) return Invalid("its tile has more axes than its memory");
  Overlap overlap{{{}, {}, whole.offset}, {}};
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t offset = descriptor.offsets[axis];
    const std::int64_t size = axis < extra ? 1 : tile[axis - extra];
    const std::int64_t begin =
        std::clamp<std::int64_t>(offset, 0, whole.shape[axis]);
    const std::int64_t end =
        std::clamp(offset + size, begin, whole.shape[axis]);
    const bool clips =
        descriptor.checks_bounds && tile.size() >= 2 && axis >= rank - 2;
    if (end - begin != size && !clips) {
      return Invalid("a tile of %s at %s is out of bounds for %s",
                     ShapeToString(tile), IndexToString(descriptor.offsets),
                     ShapeToString(whole.shape));
    }
    // Nothing bounds a stride that leads to no element.
    if (begin < end && ElementCount(whole.shape) > 0) {
      overlap.view.offset += begin * whole.strides[axis];
    }
    if (axis < extra) continue;
    overlap.view.shape.push_back(end - begin);
    overlap.view.strides.push_back(whole.strides[axis]);
    overlap.starts.push_back(begin - offset);
  }
  return overlap;
}

// What lies outside the memory reads as zero bits.
Result LoadTile(const Compute& compute, const Descriptor& descriptor,
                const Shape& tile) {
  MXREF_ASSIGN_OR_RETURN(const Overlap overlap, FindOverlap(descriptor, tile));
  const Tensor& buffer = *descriptor.memory.buffer;
  if (overlap.view.shape == tile) return compute.Read(buffer, overlap.view);
  MXREF_ASSIGN_OR_RETURN(Tensor zeros,
                         Tensor::Zeros(buffer.element_type(), tile));
  if (ElementCount(overlap.view.shape) == 0) return zeros;
  MXREF_ASSIGN_OR_RETURN(Tensor inside, compute.Read(buffer, overlap.view));
  return compute.UpdateSlice(std::move(zeros), std::move(inside),
                             overlap.starts);
}

// How a load orders `count` tiles, which lie side by side in one row-major
// array: one after another, each transposed, or with `packing` rows
// interleaved.
absl::StatusOr<View> Arrangement(const Shape& tile, std::int64_t count,
                                 const Axes& transpose, std::int64_t packing) {
  Shape wide = tile;
  wide.back() *= count;
  View view{tile, RowMajorStrides(wide)};
  const std::int64_t rank = std::ssize(tile);
  if (!transpose.empty()) {
    // It may leave out the axes of a batch.
    const std::int64_t batch =
        std::max<std::int64_t>(rank - std::ssize(transpose), 0);
    MXREF_RETURN_IF_ERROR(
        CheckAxes(transpose, rank, "the axes of its transpose"));
    Axes order = AxisRange(0, batch);
    for (const std::int64_t axis : transpose) order.push_back(batch + axis);
    MXREF_ASSIGN_OR_RETURN(view, view.Transpose(order));
  }
  if (packing > 1) {
    if (rank < 2 || !transpose.empty() || tile[rank - 2] % packing != 0) {
      return Unsupported("cannot pack a tile of %s%s", ShapeToString(tile),
                         transpose.empty() ? "" : " and also transpose it");
    }
    view.shape.push_back(packing);
    view.strides.push_back(view.strides[rank - 2]);
    view.shape[rank - 2] /= packing;
    view.strides[rank - 2] *= packing;
  }
  if (count > 1) {
    view.shape.insert(view.shape.begin(), count);
    view.strides.insert(view.strides.begin(), tile.back());
  }
  return view;
}

// (descriptor, offsets)
absl::StatusOr<Kernel> PrepareLoad(Op& op) {
  IgnoreHints(op);
  const Index offsets = op.Ints("const_offsets", {});
  const Axes transpose = op.Ints("transpose", {});
  const bool is_packed = op.Bool("packed");
  MXREF_RETURN_IF_ERROR(CheckDescriptorAt(op, 0));
  const Shape& tile = op.operand_type(0).shape;
  const Shape& result = op.result_type().shape;
  if (result.size() < tile.size() ||
      ElementCount(result) < ElementCount(tile)) {
    return RefuseLaneLevel();
  }
  return [=](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const Descriptor descriptor,
                           Moved(call, 0, offsets));
    const std::int64_t count = ElementCount(result) / ElementCount(tile);
    MXREF_ASSIGN_OR_RETURN(
        const View order,
        Arrangement(tile, count, transpose, is_packed ? result.back() : 1));
    // Newer MLIR stacks the tiles of an array along their first axis.
    Shape stacked(order.shape.begin() + (count > 1 ? 1 : 0), order.shape.end());
    stacked[0] *= count;
    if (count != descriptor.array_length ||
        (result != order.shape && result != stacked)) {
      return Invalid("its descriptor does not give %s", ShapeToString(result));
    }
    Shape wide = tile;
    wide.back() *= count;
    MXREF_ASSIGN_OR_RETURN(Tensor values, LoadTile(call, descriptor, wide));
    if (!order.IsIdentity(values.size())) {
      MXREF_ASSIGN_OR_RETURN(values, call.Read(std::move(values), order));
    }
    return call.Return(values.Reshape(result));
  };
}

// (values, descriptor, offsets). What lies outside the memory is dropped.
absl::StatusOr<Kernel> PrepareStore(Op& op) {
  IgnoreHints(op);
  const Index offsets = op.Ints("const_offsets", {});
  MXREF_RETURN_IF_ERROR(CheckDescriptorAt(op, 1));
  if (!op.operand_type(0).is_tensor_like()) return Invalid("stores a vector");
  if (op.operand_type(0).shape != op.operand_type(1).shape) {
    return RefuseLaneLevel();
  }
  return [offsets](Call& call) {
    MXREF_ASSIGN_OR_RETURN(const Descriptor descriptor,
                           Moved(call, 1, offsets));
    Tensor values = std::move(call.tensor(0));
    MXREF_ASSIGN_OR_RETURN(const Overlap overlap,
                           FindOverlap(descriptor, values.shape()));
    if (ElementCount(overlap.view.shape) == 0) return absl::OkStatus();
    if (overlap.view.shape != values.shape()) {
      MXREF_ASSIGN_OR_RETURN(
          values, call.Slice(values, overlap.starts, overlap.view.shape));
    }
    return StoreView(call, descriptor.memory, overlap.view, std::move(values));
  };
}

}  // namespace

absl::Status CheckIndexOperands(const Op& op, int first) {
  for (int i = first; i < op.operand_count(); ++i) {
    if (op.operand_type(i) != ir::Type{Kind::kScalar, kI64}) {
      return Invalid("operand %d must be an index", i);
    }
  }
  return absl::OkStatus();
}

void AddTileOps(OpTable& table) {
  table.Add("xegpu.create_nd_tdesc", {.any_types = true}, PrepareCreate);
  table.Add("xegpu.update_nd_offset", {.any_types = true}, PrepareUpdate);
  table.Add("xegpu.load_nd", {.any_types = true}, PrepareLoad);
  table.Add("xegpu.store_nd", {.results = 0, .any_types = true}, PrepareStore);
}

}  // namespace mxref::interpreter::xegpu
