// The linalg ops that have no body: softmax, pack and unpack.

#include <cstddef>
#include <limits>
#include <utility>

#include "interpreter/ops/upstream/memory.h"
#include "interpreter/ops/upstream/upstream.h"

namespace mxref::interpreter {
namespace {

// `op` along `axis`, repeated to the shape of `x`.
absl::StatusOr<Tensor> Spread(Call& call, Elementwise op, const Tensor& x,
                              double start, std::int64_t axis) {
  MXREF_ASSIGN_OR_RETURN(Tensor folded, FloatScalar(x.element_type(), start));
  MXREF_ASSIGN_OR_RETURN(folded, call.Reduce(op, x, folded, {axis}));
  return call.Broadcast(folded, x.shape(), OtherAxes({axis}, x.rank()));
}

// The steps of MLIR's own decomposition, each rounded to the element type.
Kernel PrepareSoftmax(Op& op) {
  return [axis = op.Int("dimension")](Call& call) {
    using enum Elementwise;
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    const MemRef input = AsMemory(call.operands()[0]);
    const MemRef output = AsMemory(call.operands()[1]);
    MXREF_ASSIGN_OR_RETURN(Tensor x, call.Read(*input.buffer, input.view));
    MXREF_ASSIGN_OR_RETURN(const Tensor peak,
                           Spread(call, kMaximumNumber, x, kLowest, axis));
    MXREF_ASSIGN_OR_RETURN(x, call.Map(kSubtract, {x, peak}));
    MXREF_ASSIGN_OR_RETURN(x, call.Map(kExp, {x}));
    MXREF_ASSIGN_OR_RETURN(const Tensor sum, Spread(call, kAdd, x, 0, axis));
    MXREF_ASSIGN_OR_RETURN(x, call.Map(kDivide, {x, sum}));
    MXREF_RETURN_IF_ERROR(StoreView(call, output, output.view, std::move(x)));
    return ReturnIfTensor(call, output);
  };
}

// The packed tensor's own shape gives the tile sizes.
class Packing {
 public:
  explicit Packing(Op& op)
      : tiled_(op.Ints("inner_dims_pos")),
        outer_(op.Ints("outer_dims_perm", {})) {
    op.Ignore({"static_inner_tiles"});
  }

  // The packed tensor as a view of the plain one, padded to whole tiles, whose
  // shape is put in `padded`.
  View ViewOf(const Shape& packed, Shape& padded) const {
    const std::size_t rank = packed.size() - tiled_.size();
    const Axes outer = outer_.empty() ? AxisRange(0, rank) : outer_;
    Shape tiles(rank, 1);
    for (std::size_t i = 0; i < tiled_.size(); ++i)
      tiles[tiled_[i]] = packed[rank + i];
    padded = tiles;
    for (std::size_t i = 0; i < rank; ++i) padded[outer[i]] *= packed[i];
    const Strides strides = RowMajorStrides(padded);
    View view{packed, {}};
    for (const std::int64_t axis : outer) {
      view.strides.push_back(strides[axis] * tiles[axis]);
    }
    for (const std::int64_t axis : tiled_)
      view.strides.push_back(strides[axis]);
    return view;
  }

 private:
  Axes tiled_;
  Axes outer_;
};

// (source, destination, padding?, tiles...)
Kernel PreparePack(Op& op) {
  const std::vector<int> starts = op.Segments(4);
  return [packing = Packing(op),
          has_padding = starts[3] > starts[2]](Call& call) {
    const Tensor& x = call.tensor(0);
    Shape shape;
    const View view = packing.ViewOf(call.tensor(1).shape(), shape);
    MXREF_ASSIGN_OR_RETURN(
        Tensor padded, has_padding ? call.BroadcastTo(call.tensor(2), shape)
                                   : call.Undefined({x.element_type(), shape}));
    MXREF_ASSIGN_OR_RETURN(
        padded, call.UpdateSlice(std::move(padded), x, Index(shape.size())));
    return call.Return(call.Read(std::move(padded), view));
  };
}

Kernel PrepareUnpack(Op& op) {
  return [packing = Packing(op)](Call& call) {
    const Tensor& x = call.tensor(0);
    Shape shape;
    const View view = packing.ViewOf(x.shape(), shape);
    MXREF_ASSIGN_OR_RETURN(Tensor padded,
                           call.Undefined({x.element_type(), shape}));
    MXREF_ASSIGN_OR_RETURN(padded, call.Write(std::move(padded), x, view));
    return call.Return(call.Slice(std::move(padded), Index(shape.size()),
                                  call.tensor(1).shape()));
  };
}

}  // namespace

void AddLinalgCompositeOps(OpTable& table) {
  table.Family("reduction");
  table.Add("linalg.softmax", WithRegions(0), PrepareSoftmax);
  table.Family("shape");
  table.Add("linalg.pack", {}, PreparePack);
  table.Add("linalg.unpack", {}, PrepareUnpack);
}

}  // namespace mxref::interpreter
