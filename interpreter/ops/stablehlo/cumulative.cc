// The axis is cut into blocks. All that precedes a block is reduced once, to a
// carry, and each window is then that carry and a part of its own block. A
// float sum's carry is several floats that add up to it exactly: the rounded
// sum, then what that left over, and so on.

#include "interpreter/ops/stablehlo/cumulative.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "mxref/numerics/reduce.h"

namespace mxref::interpreter::stablehlo {
namespace {

using enum Elementwise;

// Below this, reducing each window is as quick.
constexpr std::int64_t kMinLength = 256;

struct Direction {
  std::int64_t axis;
  bool reverse;

  // `behind` elements where the accumulation starts, and `ahead` at its end.
  Index Padding(std::int64_t behind, std::int64_t ahead) const {
    return reverse ? Index{ahead, behind} : Index{behind, ahead};
  }
};

bool AreOnes(const Index& list, std::int64_t rank) {
  return list.empty() || list == Index(rank, 1);
}

std::optional<Direction> FindDirection(const Shape& shape,
                                       const Window& window) {
  const std::int64_t rank = std::ssize(shape);
  if (!AreOnes(window.strides, rank) || !AreOnes(window.base_dilations, rank) ||
      !AreOnes(window.window_dilations, rank)) {
    return std::nullopt;
  }
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    Shape sizes(rank, 1);
    sizes[axis] = shape[axis];
    if (shape[axis] < kMinLength || window.sizes != sizes) continue;
    for (const bool reverse : {false, true}) {
      Index padding(2 * rank);
      padding[2 * axis + (reverse ? 1 : 0)] = shape[axis] - 1;
      if (window.padding == padding) return Direction{axis, reverse};
    }
  }
  return std::nullopt;
}

// Whether `x` is known to be all zeros. A backend that follows something along
// with it, such as error bounds, must not see the program branch on it.
absl::StatusOr<bool> IsPlainlyZero(const Call& call, const Tensor& x) {
  if (!x.attachments().empty()) return false;
  MXREF_ASSIGN_OR_RETURN(const Tensor is_set, call.Convert(x, kBool));
  MXREF_ASSIGN_OR_RETURN(const Index flags, call.FetchInts(is_set));
  return std::ranges::count(flags, 0) == std::ssize(flags);
}

// Whether a result is the same however often `initial` enters it, and can be
// put together from parts.
absl::StatusOr<bool> CanSplit(const Call& call, Elementwise op,
                              const Tensor& initial) {
  const ElementType type = initial.element_type();
  if (type.is_complex() || !IsOrderFreeReduction(op, type) ||
      call.semantics().ForArithmetic(type) != Policy{}) {
    return false;
  }
  if (op == kMaximum || op == kMinimum) return true;
  if (op != kAdd) return false;
  if (!type.is_float()) return IsPlainlyZero(call, initial);
  if (!type.format().has_infinity()) return false;
  MXREF_ASSIGN_OR_RETURN(
      const Tensor bits,
      call.BitcastElements(initial, ElementType::Unsigned(type.bits())));
  return IsPlainlyZero(call, bits);
}

// Reduces each window, of one axis, together with its element of each of
// `terms`.
Result ReduceWithTerms(const Call& call, Elementwise op, const Windows& windows,
                       const Tensor& initial, const Tensors& terms) {
  const std::int64_t rank = std::ssize(windows.counts);
  MXREF_ASSIGN_OR_RETURN(
      Tensor result, call.Undefined({initial.element_type(), windows.counts}));
  const auto reduce = [&](const Index& starts,
                          const Shape& sizes) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(const View part,
                           SliceLeadingAxes(windows.view, starts, sizes));
    Tensors columns;
    MXREF_ASSIGN_OR_RETURN(columns.emplace_back(),
                           call.Read(windows.padded, part));
    for (const Tensor& term : terms) {
      MXREF_ASSIGN_OR_RETURN(const Tensor box, call.Slice(term, starts, sizes));
      MXREF_ASSIGN_OR_RETURN(columns.emplace_back(),
                             box.Reshape(Join({sizes, {1}})));
    }
    MXREF_ASSIGN_OR_RETURN(Tensor rows,
                           call.Concatenate(std::move(columns), rank));
    MXREF_ASSIGN_OR_RETURN(rows, call.Reduce(op, rows, initial, {rank}));
    MXREF_ASSIGN_OR_RETURN(result,
                           call.UpdateSlice(std::move(result), rows, starts));
    return absl::OkStatus();
  };
  MXREF_RETURN_IF_ERROR(
      ForEachBox(windows.counts, windows.view.shape.back(), reduce));
  return result;
}

// Terms whose reduction is exactly that of each window. None if a sum is not
// finite, or is not ours to look at.
absl::StatusOr<Tensors> Carries(const Call& call, Elementwise op,
                                const Windows& windows, const Tensor& initial) {
  Tensors terms;
  Tensors negated;
  while (true) {
    MXREF_ASSIGN_OR_RETURN(
        const Tensor rest,
        ReduceWithTerms(call, op, windows, initial, negated));
    terms.push_back(rest);
    if (op != kAdd || !rest.element_type().is_float()) return terms;
    MXREF_ASSIGN_OR_RETURN(const Tensor nans,
                           call.Map(kSubtract, {rest, rest}));
    MXREF_ASSIGN_OR_RETURN(const bool is_finite, IsPlainlyZero(call, nans));
    if (!is_finite || !rest.attachments().empty()) return Tensors();
    MXREF_ASSIGN_OR_RETURN(const bool is_done, IsPlainlyZero(call, rest));
    if (is_done) return terms;
    MXREF_ASSIGN_OR_RETURN(negated.emplace_back(), call.Map(kNegate, {rest}));
  }
}

// Along the last axis of a matrix.
absl::StatusOr<std::optional<Tensor>> AccumulateRows(const Call& call,
                                                     Elementwise op, Tensor x,
                                                     const Tensor& initial,
                                                     Direction direction) {
  const Shape shape = x.shape();
  std::int64_t block = 1;
  while (block * block < 2 * shape[1]) block *= 2;
  const Shape blocks = {shape[0], (shape[1] - 1) / block + 1, block};
  const std::int64_t length = blocks[1] * block;
  MXREF_ASSIGN_OR_RETURN(
      x, call.Pad(std::move(x), initial, {0, 0}, {0, length - shape[1]}));

  MXREF_ASSIGN_OR_RETURN(
      const Windows earlier,
      MakeWindows(call, x, initial, {1},
                  {.sizes = {length - block},
                   .strides = {block},
                   .padding = direction.Padding(length - block, -block)}));
  MXREF_ASSIGN_OR_RETURN(Tensors carries, Carries(call, op, earlier, initial));
  if (carries.empty()) return std::nullopt;
  for (Tensor& carry : carries) {
    MXREF_ASSIGN_OR_RETURN(carry, call.Broadcast(carry, blocks, {0, 1}));
  }

  MXREF_ASSIGN_OR_RETURN(x, x.Reshape(blocks));
  MXREF_ASSIGN_OR_RETURN(
      const Windows within,
      MakeWindows(
          call, x, initial, {2},
          {.sizes = {block}, .padding = direction.Padding(block - 1, 0)}));
  MXREF_ASSIGN_OR_RETURN(x,
                         ReduceWithTerms(call, op, within, initial, carries));
  MXREF_ASSIGN_OR_RETURN(x, x.Reshape({shape[0], length}));
  MXREF_ASSIGN_OR_RETURN(x, call.Slice(std::move(x), {0, 0}, shape));
  return x;
}

}  // namespace

absl::StatusOr<std::optional<Tensor>> TryCumulative(const Call& call,
                                                    Elementwise op,
                                                    const Tensor& x,
                                                    const Tensor& initial,
                                                    const Window& window) {
  const std::optional<Direction> direction = FindDirection(x.shape(), window);
  if (!direction || x.size() == 0) return std::nullopt;
  MXREF_ASSIGN_OR_RETURN(const bool can_split, CanSplit(call, op, initial));
  if (!can_split) return std::nullopt;

  const std::int64_t axis = direction->axis;
  const std::int64_t length = x.shape()[axis];
  const Axes order = Join({OtherAxes({axis}, x.rank()), {axis}});
  MXREF_ASSIGN_OR_RETURN(Tensor rows, call.Transpose(x, order));
  MXREF_ASSIGN_OR_RETURN(rows, rows.Reshape({x.size() / length, length}));
  MXREF_ASSIGN_OR_RETURN(
      const std::optional<Tensor> result,
      AccumulateRows(call, op, std::move(rows), initial, *direction));
  if (!result) return std::nullopt;
  MXREF_ASSIGN_OR_RETURN(rows, result->Reshape(Select(x.shape(), order)));
  MXREF_ASSIGN_OR_RETURN(
      rows, call.Transpose(std::move(rows), InversePermutation(order)));
  return rows;
}

}  // namespace mxref::interpreter::stablehlo
