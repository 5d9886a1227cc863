// The vector ops that build vectors and move their lanes.

#include <algorithm>
#include <cstddef>
#include <utility>

#include "interpreter/ops/upstream/memory.h"
#include "interpreter/ops/upstream/upstream.h"

namespace mxref::interpreter {
namespace {

Kernel PrepareBroadcast(Op& /*op*/) {
  return [](Call& call) {
    return call.Return(
        call.BroadcastTo(std::move(call.tensor(0)), call.result_type().shape));
  };
}

// Also serves shape_cast, whose element type stays the same.
Kernel PrepareBitcast(Op& /*op*/) {
  return [](Call& call) {
    return call.Return(call.Bitcast(std::move(call.tensor(0)),
                                    call.result_type().tensor_type()));
  };
}

Kernel PrepareTranspose(Op& op) {
  return [order = op.Ints("permutation")](Call& call) {
    return call.Return(call.Transpose(std::move(call.tensor(0)), order));
  };
}

// The part of a vector of `shape` whose leading indices are `position`. Nothing
// if that lies outside, which makes the op's result poison.
std::optional<View> PartAt(const Shape& shape, const Index& position) {
  View view = View::Whole(shape);
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    if (position[axis] < 0 || position[axis] >= shape[axis])
      return std::nullopt;
    view.offset += position[axis] * view.strides[axis];
  }
  const Axes rest = AxisRange(std::ssize(position), std::ssize(shape));
  return View{Select(shape, rest), Select(view.strides, rest), view.offset};
}

// extract: (vector, position...); insert: (value, vector, position...).
Prepare AtPosition(bool insert) {
  return [insert](Op& op) -> Kernel {
    return [insert, fixed = op.Ints("static_position")](Call& call) {
      int next = insert ? 2 : 1;
      Tensor vector = std::move(call.tensor(next - 1));
      MXREF_ASSIGN_OR_RETURN(const Index position,
                             FillDynamic(call, fixed, next));
      const std::optional<View> part = PartAt(vector.shape(), position);
      if (!part)
        return call.Return(call.Undefined(call.result_type().tensor_type()));
      if (insert) {
        return call.Return(
            call.Write(std::move(vector), call.tensor(0), *part));
      }
      return call.Return(call.Read(std::move(vector), *part));
    };
  };
}

Kernel PrepareExtractSlice(Op& op) {
  op.Ignore({"sizes"});  // The result's type has them.
  Index offsets = op.Ints("offsets");
  Index steps = op.Ints("strides");
  offsets.resize(op.result_type().shape.size(), 0);
  steps.resize(offsets.size(), 1);
  return [=](Call& call) {
    return call.Return(call.Slice(std::move(call.tensor(0)), offsets,
                                  call.result_type().shape, steps));
  };
}

Kernel PrepareInsertSlice(Op& op) {
  const Index offsets = op.Ints("offsets");
  Index steps = op.Ints("strides");
  Shape sizes = op.operand_type(0).shape;
  while (sizes.size() < offsets.size()) sizes.insert(sizes.begin(), 1);
  while (steps.size() < offsets.size()) steps.insert(steps.begin(), 1);
  return [=](Call& call) {
    MXREF_ASSIGN_OR_RETURN(Tensor part, call.tensor(0).Reshape(sizes));
    return call.Return(call.UpdateSlice(std::move(call.tensor(1)),
                                        std::move(part), offsets, steps));
  };
}

Kernel PrepareToElements(Op& op) {
  return [count = op.result_count()](Call& call) {
    for (int i = 0; i < count; ++i) {
      MXREF_RETURN_IF_ERROR(
          call.Return(call.Read(call.tensor(0), {{}, {}, i})));
    }
    return absl::OkStatus();
  };
}

// Each entry of the mask picks a row of the two operands; -1 is poison.
Kernel PrepareShuffle(Op& op) {
  return [mask = op.Ints("mask")](Call& call) {
    const TensorType type = call.result_type().tensor_type();
    const std::int64_t row = ElementCount(type.shape) / std::ssize(mask);
    std::vector<Tensor> parts = call.TakeTensors();
    MXREF_ASSIGN_OR_RETURN(parts.emplace_back(),
                           call.Undefined({type.element, {row}}));
    for (Tensor& part : parts) {
      MXREF_ASSIGN_OR_RETURN(part, part.Reshape({part.size()}));
    }
    MXREF_ASSIGN_OR_RETURN(Tensor all, call.Concatenate(std::move(parts), 0));
    Index positions;
    for (const std::int64_t pick : mask) {
      const std::int64_t first = pick < 0 ? all.size() - row : pick * row;
      for (std::int64_t i = 0; i < row; ++i) positions.push_back(first + i);
    }
    MXREF_ASSIGN_OR_RETURN(Tensor at,
                           Tensor::FromInts(kI64, type.shape, positions));
    return call.Return(call.Take(std::move(all), std::move(at)));
  };
}

// Every second lane of a vector, from lane `first`, in the shape `half`.
View AlternateLanes(const Shape& half, std::int64_t first) {
  View view = View::Whole(half);
  for (std::int64_t& stride : view.strides) stride *= 2;
  view.offset = first;
  return view;
}

Kernel PrepareInterleave(Op& /*op*/) {
  return [](Call& call) {
    MXREF_ASSIGN_OR_RETURN(Tensor result,
                           call.Undefined(call.result_type().tensor_type()));
    for (const int i : {0, 1}) {
      MXREF_ASSIGN_OR_RETURN(
          result, call.Write(std::move(result), call.tensor(i),
                             AlternateLanes(call.tensor(i).shape(), i)));
    }
    return call.Return(std::move(result));
  };
}

Kernel PrepareDeinterleave(Op& /*op*/) {
  return [](Call& call) {
    for (const int i : {0, 1}) {
      MXREF_RETURN_IF_ERROR(call.Return(call.Read(
          call.tensor(0), AlternateLanes(call.result_type().shape, i))));
    }
    return absl::OkStatus();
  };
}

// True in the box of `sizes` at the origin.
Kernel PrepareMask(Op& op) {
  return [fixed = op.Ints("mask_dim_sizes", {})](Call& call) {
    MXREF_ASSIGN_OR_RETURN(Shape sizes,
                           call.FetchIndices(0, call.operand_count()));
    if (sizes.empty()) sizes = fixed;
    const Shape& shape = call.result_type().shape;
    MXREF_ASSIGN_OR_RETURN(Tensor mask, Tensor::Uninitialized(kBool, shape));
    Index index(sizes.size());
    for (std::uint8_t& lane : mask.mutable_span<std::uint8_t>()) {
      lane = std::ranges::equal(index, sizes, std::less()) ? 1 : 0;
      NextIndex(index, shape);
    }
    return call.Return(std::move(mask));
  };
}

}  // namespace

void AddVectorShapeOps(OpTable& table) {
  constexpr Signature kSeveral{.results = Signature::kAny};
  table.Family("constants");
  table.Add("vector.from_elements", {}, PrepareFromElements);
  table.Add("vector.constant_mask", {}, PrepareMask);
  table.Add("vector.create_mask", {}, PrepareMask);
  table.Add("vector.step", {}, [](Op&) -> Kernel {
    return [](Call& call) {
      return call.Return(call.Iota(call.result_type().tensor_type(), 0));
    };
  });
  table.Family("shape");
  table.Add("vector.broadcast", {}, PrepareBroadcast);
  table.Add("vector.bitcast", {}, PrepareBitcast);
  table.Add("vector.shape_cast", {}, PrepareBitcast);
  table.Add("vector.transpose", {}, PrepareTranspose);
  table.Add("vector.shuffle", {}, PrepareShuffle);
  table.Add("vector.interleave", {}, PrepareInterleave);
  table.Add("vector.deinterleave", kSeveral, PrepareDeinterleave);
  table.Family("slicing");
  table.Add("vector.extract", {}, AtPosition(false));
  table.Add("vector.insert", {}, AtPosition(true));
  table.Add("vector.extract_strided_slice", {}, PrepareExtractSlice);
  table.Add("vector.insert_strided_slice", {}, PrepareInsertSlice);
  table.Add("vector.to_elements", kSeveral, PrepareToElements);
}

}  // namespace mxref::interpreter
