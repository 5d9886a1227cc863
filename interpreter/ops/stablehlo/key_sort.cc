#include "interpreter/ops/stablehlo/key_sort.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "interpreter/evaluation/plain_run.h"
#include "interpreter/evaluation/undefined_watch.h"
#include "mxref/numerics/convert.h"

namespace mxref::interpreter::stablehlo {
namespace {

// The elements that a value of a comparator depends on, as bits.
constexpr int kFirst = 1;
constexpr int kSecond = 2;

// The comparison that gives a comparator's result; null if it ends otherwise.
const ir::Operation* FinalComparison(const RegionPlan& comparator) {
  if (!comparator.is_scalar_batchable) return nullptr;
  const std::vector<ir::Operation>& ops =
      comparator.blocks[0].block->operations;
  if (ops.size() < 2 || std::ranges::any_of(ops, [](const ir::Operation& op) {
        return !op.regions.empty();
      })) {
    return nullptr;
  }
  const ir::Operation& last = ops[ops.size() - 2];
  return last.name == "stablehlo.compare" && last.results == ops.back().operands
             ? &last
             : nullptr;
}

std::map<ir::ValueId, int> Dependences(const ir::Block& comparator) {
  std::map<ir::ValueId, int> sides;
  for (std::size_t i = 0; i < comparator.arguments.size(); ++i) {
    sides[comparator.arguments[i]] = i % 2 == 0 ? kFirst : kSecond;
  }
  for (const ir::Operation& op : comparator.operations) {
    int all = 0;
    for (const ir::ValueId operand : op.operands) all |= sides[operand];
    for (const ir::ValueId result : op.results) sides[result] = all;
  }
  return sides;
}

// The operands of the final comparison, where each element meets itself.
absl::StatusOr<Values> ComparedValues(Call& call, const Tensors& inputs) {
  RegionPlan plan = call.region(0);
  std::vector<Step>& steps = plan.blocks[0].steps;
  steps.pop_back();
  steps.back().kernel = [](Call& compare) {
    return compare.Yield(compare.TakeValues());
  };
  Values arguments;
  for (const Tensor& input : inputs)
    arguments.insert(arguments.end(), 2, input);
  const ScopedValue in_body(call.state().in_element_body, true);
  const ScopedValue is_batched(call.state().is_batched, true);
  return call.RunRegion(plan, std::move(arguments));
}

// Makes `codes` rise as their values do. Fails where a NaN leaves no order.
bool RankFloats(const FloatFormat& format, bool in_total_order,
                std::span<std::int64_t> codes) {
  const std::uint64_t sign = format.sign_mask();
  const std::uint64_t mask = format.magnitude_mask();
  for (std::int64_t& code : codes) {
    if (!in_total_order && format.IsNan(code)) return false;
    const auto magnitude = static_cast<std::int64_t>(code & mask);
    code =
        (code & sign) == 0 ? magnitude : -magnitude - (in_total_order ? 1 : 0);
  }
  return true;
}

// An i64 for each key, which rises in the order wanted.
absl::StatusOr<std::optional<Tensor>> Ranks(const SortKeys& keys, Isa isa) {
  const Tensor& x = keys.values;
  const ElementType type = x.element_type();
  MXREF_ASSIGN_OR_RETURN(Tensor ranks, Tensor::Uninitialized(kI64, x.shape()));
  ConvertElements(
      x.data(),
      type.is_float() ? ElementType::Unsigned(8 * type.bytes()) : type,
      ranks.mutable_data(), kI64, x.size(), {}, isa);
  const std::span<std::int64_t> all = ranks.mutable_span<std::int64_t>();
  if (type.is_float() && !RankFloats(type.format(), keys.in_total_order, all)) {
    return std::nullopt;
  }
  const std::int64_t flip =
      (type == kU64 ? std::numeric_limits<std::int64_t>::min() : 0) ^
      (keys.descending ? -1 : 0);
  for (std::int64_t& rank : all) rank ^= flip;
  return ranks;
}

// A rank and then an index, so that the earlier of equals comes first.
using Entry = __int128_t;

// Leaves the least `best.size()` of a line's entries there, in order.
void SortLine(const std::int64_t* ranks, std::int64_t length,
              std::int64_t stride, std::span<Entry> best) {
  const auto entry = [&](std::int64_t i) {
    return Entry{ranks[i * stride]} << 64 | i;
  };
  const std::int64_t wanted = std::ssize(best);
  for (std::int64_t i = 0; i < wanted; ++i) best[i] = entry(i);
  if (wanted < length) std::ranges::make_heap(best);
  for (std::int64_t i = wanted; i < length; ++i) {
    if (entry(i) > best.front()) continue;
    std::ranges::pop_heap(best);
    best.back() = entry(i);
    std::ranges::push_heap(best);
  }
  std::ranges::sort(best);
}

}  // namespace

absl::StatusOr<std::optional<SortKeys>> KeysOfComparator(
    Call& call, const Tensors& inputs) {
  const ir::Operation* compare = FinalComparison(call.region(0));
  if (compare == nullptr || !PlainExecution(call.state().options))
    return std::nullopt;
  Attributes attributes(compare->attributes);
  const std::string direction = attributes.String("comparison_direction");
  std::map<ir::ValueId, int> sides =
      Dependences(*call.region(0).blocks[0].block);
  const int left = sides[compare->operands[0]];
  const int right = sides[compare->operands[1]];
  const bool is_mirrored = left == kSecond && right == kFirst;
  if (direction == "EQ" || direction == "NE" ||
      !(is_mirrored || (left == kFirst && right == kSecond))) {
    return std::nullopt;
  }
  MXREF_ASSIGN_OR_RETURN(const Values compared, ComparedValues(call, inputs));
  const auto& a = std::get<Tensor>(compared[0]);
  const auto& b = std::get<Tensor>(compared[1]);
  if (a.shape() != inputs[0].shape() || a.type() != b.type() ||
      HasUndefined(b) ||
      !std::ranges::equal(a.span<std::byte>(), b.span<std::byte>())) {
    return std::nullopt;
  }
  // The network takes LE as LT, since it puts the earlier of equals first.
  return SortKeys{a, direction.starts_with('G') != is_mirrored,
                  attributes.String("compare_type", "") == "TOTALORDER"};
}

absl::StatusOr<std::optional<Tensors>> TrySortByKeys(const Call& call,
                                                     const Tensors& inputs,
                                                     const SortKeys& keys,
                                                     std::int64_t axis,
                                                     std::int64_t wanted) {
  const std::optional<Execution> execution =
      PlainExecution(call.state().options);
  const ElementType type = keys.values.element_type();
  Shape shape = keys.values.shape();
  const std::int64_t length = std::exchange(shape[axis], wanted);
  if (!execution || ElementCount(shape) == 0 ||
      length > std::numeric_limits<std::int32_t>::max() ||
      HasUndefined(keys.values) || type.is_complex() ||
      (type.is_float() && (!type.format().has_negative_zero() ||
                           call.semantics().ForArithmetic(type).subnormals !=
                               Subnormals::kKeep))) {
    return std::nullopt;
  }
  MXREF_ASSIGN_OR_RETURN(const std::optional<Tensor> ranks,
                         Ranks(keys, execution->isa));
  if (!ranks) return std::nullopt;

  MXREF_ASSIGN_OR_RETURN(Tensor indices, Tensor::Uninitialized(kI32, shape));
  MXREF_ASSIGN_OR_RETURN(Tensor positions, Tensor::Uninitialized(kI64, shape));
  const std::int64_t stride = RowMajorStrides(shape)[axis];
  const auto sort_lines = [&](std::int64_t begin,
                              std::int64_t end) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(Tensor room, Tensor::Uninitialized(kC128, {wanted}));
    const std::span<Entry> best = room.mutable_span<Entry>();
    const std::span<std::int32_t> index_of =
        indices.mutable_span<std::int32_t>();
    const std::span<std::int64_t> position_of =
        positions.mutable_span<std::int64_t>();
    for (std::int64_t line = begin; line < end; ++line) {
      const std::int64_t from = line / stride * length * stride + line % stride;
      std::int64_t to = line / stride * wanted * stride + line % stride;
      SortLine(&ranks->span<std::int64_t>()[from], length, stride, best);
      for (const Entry entry : best) {
        index_of[to] = static_cast<std::int32_t>(entry);
        position_of[to] = from + index_of[to] * stride;
        to += stride;
      }
    }
    return absl::OkStatus();
  };
  constexpr std::int64_t kElementsPerTask = 4096;
  MXREF_RETURN_IF_ERROR(TryParallelFor(*execution, indices.size() / wanted,
                                       kElementsPerTask / length, sort_lines));

  Tensors sorted;
  for (const Tensor& input : inputs) {
    MXREF_ASSIGN_OR_RETURN(sorted.emplace_back(), call.Take(input, positions));
  }
  sorted.push_back(std::move(indices));
  return sorted;
}

}  // namespace mxref::interpreter::stablehlo
