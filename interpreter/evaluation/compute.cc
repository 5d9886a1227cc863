#include "interpreter/evaluation/compute.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "mxref/numerics/convert.h"

namespace mxref::interpreter {
namespace {

using Result = Compute::Result;

// The ops that only pick, test or assemble, which flushing leaves alone.
bool MovesOnly(Elementwise op) {
  using enum Elementwise;
  return op == kSelect || op == kComplex || op == kReal || op == kImag;
}

std::int64_t DivideUp(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

}  // namespace

// A braced list would copy the operands, and then none would be unique.
template <typename... Operands>
Result Compute::Apply(const Primitive& primitive, Operands&... operands) const {
  std::vector<Tensor> list;
  list.reserve(sizeof...(operands));
  (list.push_back(std::move(operands)), ...);
  return backend_.Apply(primitive, std::move(list));
}

Result Compute::Map(Elementwise op, std::vector<Tensor> operands) const {
  primitive::Map map{op};
  if (!operands.empty() && !MovesOnly(op)) {
    map.policy = semantics_.ForArithmetic(operands[0].element_type());
  }
  return backend_.Apply(map, std::move(operands));
}

Result Compute::Convert(Tensor x, ElementType to,
                        std::optional<Rounding> rounding) const {
  if (x.element_type() == to) return x;
  Policy policy = semantics_.ForConversion(x.element_type(), to);
  if (rounding) policy.rounding = *rounding;
  return Apply(primitive::Convert{to, policy}, x);
}

Result Compute::Reduce(Elementwise op, Tensor x, Tensor initial,
                       Axes axes) const {
  const Policy policy = semantics_.ForArithmetic(x.element_type());
  return Apply(primitive::Reduce{op, std::move(axes), policy}, x, initial);
}

Result Compute::Scan(Elementwise op, Tensor x, Tensor initial) const {
  const Policy policy = semantics_.ForArithmetic(x.element_type());
  return Apply(primitive::Scan{op, policy}, x, initial);
}

Result Compute::Contract(Contraction contraction) const {
  contraction.policy = semantics_.ForArithmetic(contraction.result_type);
  return backend_.Contract(contraction);
}

Result Compute::Bitcast(Tensor x, TensorType type) const {
  if (x.element_type() == type.element) return x.Reshape(type.shape);
  return Apply(primitive::Bitcast{std::move(type)}, x);
}

Result Compute::Read(Tensor x, View view) const {
  return Apply(primitive::Read{std::move(view)}, x);
}

Result Compute::Write(Tensor destination, Tensor updates, View view) const {
  return Apply(primitive::Write{std::move(view)}, destination, updates);
}

Result Compute::Take(Tensor x, Tensor positions) const {
  return Apply(primitive::Take{}, x, positions);
}

Result Compute::Put(Tensor destination, Tensor positions,
                    Tensor updates) const {
  return Apply(primitive::Put{}, destination, positions, updates);
}

Result Compute::Undefined(TensorType type) const {
  return Apply(primitive::Undefined{std::move(type)});
}

Result Compute::BitcastElements(Tensor x, ElementType to) const {
  TensorType type{to, x.shape()};
  return Bitcast(std::move(x), std::move(type));
}

Result Compute::Transpose(Tensor x, const Axes& permutation) const {
  MXREF_ASSIGN_OR_RETURN(View view,
                         View::Whole(x.shape()).Transpose(permutation));
  return Read(std::move(x), std::move(view));
}

Result Compute::Broadcast(Tensor x, const Shape& shape,
                          const Axes& axes) const {
  MXREF_ASSIGN_OR_RETURN(View view,
                         View::Whole(x.shape()).Broadcast(shape, axes));
  return Read(std::move(x), std::move(view));
}

Result Compute::BroadcastTo(Tensor x, const Shape& shape) const {
  if (x.shape() == shape) return x;
  const std::int64_t rank = std::ssize(shape);
  const Axes axes = AxisRange(std::max<std::int64_t>(rank - x.rank(), 0), rank);
  return Broadcast(std::move(x), shape, axes);
}

Result Compute::Slice(Tensor x, const Index& starts, const Shape& sizes,
                      const Index& steps) const {
  MXREF_ASSIGN_OR_RETURN(View view,
                         View::Whole(x.shape()).Slice(starts, sizes, steps));
  return Read(std::move(x), std::move(view));
}

Result Compute::UpdateSlice(Tensor destination, Tensor updates,
                            const Index& starts, const Index& steps) const {
  MXREF_ASSIGN_OR_RETURN(
      View view,
      View::Whole(destination.shape()).Slice(starts, updates.shape(), steps));
  return Write(std::move(destination), std::move(updates), std::move(view));
}

Result Compute::Concatenate(std::vector<Tensor> parts,
                            std::int64_t axis) const {
  if (parts.empty()) return Invalid("there is nothing to concatenate");
  MXREF_RETURN_IF_ERROR(CheckAxes({axis}, parts[0].rank(), "the dimensions"));
  TensorType type = parts[0].type();
  type.shape[axis] = 0;
  std::int64_t length = 0;
  for (const Tensor& part : parts) {
    TensorType rest = part.type();
    if (axis < part.rank()) length += std::exchange(rest.shape[axis], 0);
    if (rest != type) {
      return Invalid("cannot concatenate %s and %s along axis %d",
                     parts[0].type().ToString(), part.type().ToString(), axis);
    }
  }
  type.shape[axis] = length;
  Index starts(type.shape.size());
  MXREF_ASSIGN_OR_RETURN(Tensor result, Undefined(std::move(type)));
  for (Tensor& part : parts) {
    const std::int64_t size = part.shape()[axis];
    MXREF_ASSIGN_OR_RETURN(
        result, UpdateSlice(std::move(result), std::move(part), starts));
    starts[axis] += size;
  }
  return result;
}

Result Compute::Pad(Tensor x, Tensor padding, const Index& low,
                    const Index& high, const Index& interior) const {
  constexpr std::int64_t kLimit = std::int64_t{1} << 60;
  const std::size_t rank = x.shape().size();
  if (low.size() != rank || high.size() != rank || padding.rank() != 0 ||
      (!interior.empty() && interior.size() != rank)) {
    return Invalid("the padding does not fit %s", x.type().ToString());
  }
  Shape shape(rank);
  Shape kept(rank);
  Index first(rank);
  Index starts(rank);
  Index steps(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t size = x.shape()[axis];
    const std::int64_t gap = interior.empty() ? 0 : interior[axis];
    if (gap < 0 || gap > kLimit / (size + 1) ||
        std::min(low[axis], high[axis]) < -kLimit ||
        std::max(low[axis], high[axis]) > kLimit) {
      return Invalid("the padding of axis %d is out of range", axis);
    }
    const std::int64_t step = steps[axis] = gap + 1;
    shape[axis] =
        low[axis] + std::max<std::int64_t>(size * step - gap, 0) + high[axis];
    // Negative padding cuts elements off.
    first[axis] = low[axis] < 0 ? DivideUp(-low[axis], step) : 0;
    const std::int64_t cut = high[axis] < 0 ? DivideUp(-high[axis], step) : 0;
    kept[axis] = std::max<std::int64_t>(size - first[axis] - cut, 0);
    starts[axis] = low[axis] + first[axis] * step;
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         Broadcast(std::move(padding), shape, {}));
  MXREF_ASSIGN_OR_RETURN(x, Slice(std::move(x), first, kept));
  return UpdateSlice(std::move(result), std::move(x), starts, steps);
}

Result Compute::Iota(const TensorType& type, std::int64_t axis) const {
  MXREF_RETURN_IF_ERROR(
      CheckAxes({axis}, std::ssize(type.shape), "the iota dimensions"));
  MXREF_ASSIGN_OR_RETURN(Tensor line,
                         Tensor::Uninitialized(kI64, {type.shape[axis]}));
  const std::span<std::int64_t> values = line.mutable_span<std::int64_t>();
  std::iota(values.begin(), values.end(), std::int64_t{0});
  MXREF_ASSIGN_OR_RETURN(line, Convert(std::move(line), type.element));
  return Broadcast(std::move(line), type.shape, {axis});
}

absl::StatusOr<std::vector<std::int64_t>> Compute::FetchInts(
    const Tensor& x) const {
  const ElementType type = x.element_type();
  if (!type.is_integer() && !type.is_bool()) {
    return Invalid("needs integers, not %s", x.type().ToString());
  }
  MXREF_RETURN_IF_ERROR(backend_.Fetch(x));
  std::vector<std::int64_t> values(x.size());
  if (x.size() == 1) {
    values[0] = x.GetInt(0);
  } else {
    ConvertElements(x.data(), type, reinterpret_cast<std::byte*>(values.data()),
                    kI64, x.size());
  }
  if (type == kU64) {
    std::ranges::replace_if(
        values, [](std::int64_t value) { return value < 0; },
        std::numeric_limits<std::int64_t>::max());
  }
  return values;
}

absl::StatusOr<std::int64_t> Compute::FetchInt(const Tensor& x) const {
  if (x.size() != 1) {
    return Invalid("needs one integer, not %s", x.type().ToString());
  }
  MXREF_ASSIGN_OR_RETURN(const std::vector<std::int64_t> values, FetchInts(x));
  return values[0];
}

absl::StatusOr<Tensor> IntScalar(ElementType type, std::int64_t value) {
  MXREF_ASSIGN_OR_RETURN(Tensor scalar, Tensor::Zeros(type, {}));
  scalar.SetInt(0, value);
  return scalar;
}

absl::StatusOr<Tensor> FloatScalar(ElementType type, double value) {
  MXREF_ASSIGN_OR_RETURN(Tensor scalar, Tensor::Zeros(type, {}));
  scalar.SetDouble(0, value);
  return scalar;
}

Axes AxisRange(std::int64_t first, std::int64_t end) {
  Axes axes(std::max<std::int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace mxref::interpreter
