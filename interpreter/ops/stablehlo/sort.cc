// Sorting, by a stable quicksort whose every level is two comparisons of whole
// tensors. It serves any comparator, and gives a permutation even under one
// that is no order.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "interpreter/ops/stablehlo/called_bodies.h"
#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

// Whether each lane of the first keys goes before that of the second.
using Precedes = std::function<Result(const Tensors&, const Tensors&)>;

class Sorter {
 public:
  // Sorts along the last axis of `keys`, far enough to know the first `wanted`.
  Sorter(const Call& call, Tensors keys, std::int64_t wanted, Precedes precedes)
      : call_(call),
        keys_(std::move(keys)),
        length_(keys_[0].shape().back()),
        wanted_(wanted),
        precedes_(std::move(precedes)) {}

  // The row-major position that each element comes from.
  Result Run() {
    MXREF_ASSIGN_OR_RETURN(Tensor result,
                           Tensor::Uninitialized(kI64, keys_[0].shape()));
    order_ = result.mutable_span<std::int64_t>();
    std::iota(order_.begin(), order_.end(), std::int64_t{0});
    for (std::int64_t row = 0; row < result.size(); row += length_) {
      Schedule(row, row + length_);
    }
    while (!pending_.empty()) MXREF_RETURN_IF_ERROR(PartitionAll());
    return result;
  }

 private:
  struct Range {
    std::int64_t begin;
    std::int64_t size;
  };

  void Schedule(std::int64_t begin, std::int64_t end) {
    if (end - begin < 2 || begin % length_ >= wanted_) return;
    pending_.push_back({begin, end - begin});
    pending_size_ += end - begin;
  }

  // Scattered, so that no common pattern of input takes quadratic time.
  std::int64_t PivotOf(Range range) const {
    const std::uint64_t hash =
        static_cast<std::uint64_t>(range.begin % length_ * 31 + range.size) *
        0x9e3779b97f4a7c15;
    return order_[range.begin +
                  static_cast<std::int64_t>(hash >> 24) % range.size];
  }

  Result Compare(const Tensors& first, const Tensors& second) const {
    MXREF_ASSIGN_OR_RETURN(Tensor answers, precedes_(first, second));
    MXREF_RETURN_IF_ERROR(call_.backend().Fetch(answers));
    return answers;
  }

  absl::Status PartitionAll() {
    const std::vector<Range> ranges = std::exchange(pending_, {});
    const Shape lanes = {std::exchange(pending_size_, 0)};
    MXREF_ASSIGN_OR_RETURN(Tensor members, Tensor::Uninitialized(kI64, lanes));
    MXREF_ASSIGN_OR_RETURN(Tensor pivots, Tensor::Uninitialized(kI64, lanes));
    std::int64_t* member = members.mutable_span<std::int64_t>().data();
    std::int64_t* pivot = pivots.mutable_span<std::int64_t>().data();
    for (const Range range : ranges) {
      member = std::copy_n(&order_[range.begin], range.size, member);
      pivot = std::fill_n(pivot, range.size, PivotOf(range));
    }
    MXREF_ASSIGN_OR_RETURN(const Tensors x, TakeEach(call_, keys_, members));
    MXREF_ASSIGN_OR_RETURN(const Tensors y, TakeEach(call_, keys_, pivots));
    MXREF_ASSIGN_OR_RETURN(const Tensor before, Compare(x, y));
    MXREF_ASSIGN_OR_RETURN(const Tensor after, Compare(y, x));
    std::int64_t lane = 0;
    for (const Range range : ranges) {
      Partition(range, &members.span<std::int64_t>()[lane],
                &before.span<std::uint8_t>()[lane],
                &after.span<std::uint8_t>()[lane]);
      lane += range.size;
    }
    return absl::OkStatus();
  }

  // The pivot gets one answer to both questions, so it stays in the middle and
  // both sides shrink.
  void Partition(Range range, const std::int64_t* members,
                 const std::uint8_t* before, const std::uint8_t* after) {
    std::int64_t low = range.begin;
    std::int64_t high = range.begin + range.size;
    for (std::int64_t i = 0; i < range.size; ++i) {
      low += before[i] > after[i] ? 1 : 0;
      high -= before[i] < after[i] ? 1 : 0;
    }
    std::int64_t next[] = {range.begin, low, high};
    for (std::int64_t i = 0; i < range.size; ++i) {
      order_[next[1 + after[i] - before[i]]++] = members[i];
    }
    Schedule(range.begin, low);
    Schedule(high, range.begin + range.size);
  }

  const Call& call_;
  Tensors keys_;
  std::int64_t length_;
  std::int64_t wanted_;
  Precedes precedes_;
  std::span<std::int64_t> order_;
  std::vector<Range> pending_;
  std::int64_t pending_size_ = 0;
};

Result RunComparator(Call& call, const Tensors& first, const Tensors& second) {
  Tensors arguments;
  for (std::size_t i = 0; i < first.size(); ++i) {
    arguments.push_back(first[i]);
    arguments.push_back(second[i]);
  }
  MXREF_ASSIGN_OR_RETURN(
      const Tensors verdict,
      call.MapRegion(0, std::move(arguments), first[0].shape()));
  return OneCondition(verdict);
}

// Returns the first `wanted` along `axis`, or all.
absl::Status Sort(Call& call, Tensors inputs, std::int64_t axis,
                  std::optional<std::int64_t> wanted = std::nullopt) {
  Shape shape = inputs[0].shape();
  MXREF_RETURN_IF_ERROR(CheckShapes(inputs, shape, "each input"));
  if (wanted && (*wanted < 0 || *wanted > shape[axis])) {
    return Invalid("cannot take the top %d of %d", *wanted, shape[axis]);
  }
  shape[axis] = wanted.value_or(shape[axis]);
  const Axes axes = Join({OtherAxes({axis}, std::ssize(shape)), {axis}});
  for (Tensor& input : inputs) {
    MXREF_ASSIGN_OR_RETURN(input, call.Transpose(std::move(input), axes));
  }
  const auto precedes = [&](const Tensors& first, const Tensors& second) {
    return RunComparator(call, first, second);
  };
  MXREF_ASSIGN_OR_RETURN(Tensor order,
                         Sorter(call, inputs, shape[axis], precedes).Run());
  MXREF_ASSIGN_OR_RETURN(
      order, call.Transpose(std::move(order), InversePermutation(axes)));
  MXREF_ASSIGN_OR_RETURN(
      order, call.Slice(std::move(order), Index(shape.size()), shape));
  return call.ReturnAll(TakeEach(call, inputs, order));
}

absl::StatusOr<Kernel> PrepareSort(Op& op) {
  op.Ignore({"is_stable"});
  if (op.operand_count() == 0) return Invalid("needs at least one input");
  const std::int64_t rank = std::ssize(op.operand_type(0).shape);
  std::int64_t axis = op.Int("dimension", -1);
  if (axis < -rank || axis >= rank) {
    return Invalid("%s has no axis %d", op.operand_type(0).ToString(), axis);
  }
  if (axis < 0) axis += rank;
  return [axis](Call& call) { return Sort(call, call.TakeTensors(), axis); };
}

}  // namespace

absl::Status TopK(Call& call, std::int64_t k, bool largest) {
  const Tensor& x = call.tensor(0);
  if (x.rank() == 0 || k < 0 || k > x.shape().back()) {
    return Invalid("cannot take the top %d of %s", k, x.type().ToString());
  }
  const auto precedes = [&](const Tensors& first, const Tensors& second) {
    return call.Map(
        Elementwise::kTotalOrderLess,
        {(largest ? second : first)[0], (largest ? first : second)[0]});
  };
  MXREF_ASSIGN_OR_RETURN(Tensor order, Sorter(call, {x}, k, precedes).Run());
  Shape shape = x.shape();
  MXREF_ASSIGN_OR_RETURN(const Tensor length,
                         IntScalar(kI64, std::exchange(shape.back(), k)));
  MXREF_ASSIGN_OR_RETURN(order,
                         call.Slice(std::move(order), Index(x.rank()), shape));
  MXREF_RETURN_IF_ERROR(call.Return(call.Take(x, order)));
  MXREF_ASSIGN_OR_RETURN(order,
                         call.Map(Elementwise::kRemainder, {order, length}));
  return call.Return(call.Convert(std::move(order), kI32));
}

absl::StatusOr<Kernel> PrepareApproxTopK(Op& op) {
  Attributes& config = op.Nested("mhlo.backend_config");
  config.Ignore(
      {"is_fallback", "recall_target", "reduction_input_size_override"});
  if (config.Int("aggregate_to_topk", 1) == 0) {
    return Unsupported("without aggregate_to_topk the results are unspecified");
  }
  const std::int64_t axis = config.Int("reduction_dim");
  const bool takes_k = !config.Has("top_k");
  const int count = std::max(op.result_count(), 1);
  // The results' shapes come last, and say nothing new.
  const int shapes = std::ssize(op.Ints("indices_of_shape_operands", {}));
  MXREF_RETURN_IF_ERROR(
      CheckTensorCounts(op, 2 * count + (takes_k ? 1 : 0) + shapes, count));
  MXREF_RETURN_IF_ERROR(CheckAxes({axis}, std::ssize(op.operand_type(0).shape),
                                  "the reduced dimensions"));
  return [axis, takes_k, count,
          top_k = config.Int("top_k", 0)](Call& call) -> absl::Status {
    std::int64_t k = top_k;
    if (takes_k) {
      MXREF_ASSIGN_OR_RETURN(k, call.FetchInt(call.tensor(2 * count)));
    }
    return Sort(call, call.TakeTensors(0, count), axis, k);
  };
}

void AddSortOps(OpTable& table) {
  table.Family("sorting");
  table.Add("stablehlo.sort", {.results = Signature::kAny, .regions = 1},
            PrepareSort);
  table.Add("chlo.top_k", {.operands = 1, .results = 2}, [](Op& op) -> Kernel {
    op.Ignore({"is_stable"});
    return [k = op.Int("k")](Call& call) { return TopK(call, k, true); };
  });
}

}  // namespace mxref::interpreter::stablehlo
