#include "interpreter/ops/stablehlo/scatter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "interpreter/ops/reduction.h"

namespace mxref::interpreter::stablehlo {
namespace {

using Ints = std::span<const std::int64_t>;

// The windows that get the same number of updates, which are reduced together.
struct Round {
  Tensor targets;  // Their corners: [windows].
  Tensor sources;  // The updates' numbers: [updates of each, windows].
};

// Gives each position a number, in their order, from a range that is at most a
// few times as long as their list.
class Slots {
 public:
  static absl::StatusOr<Slots> Of(const Tensor& positions) {
    Slots slots;
    slots.count_ = 1 + std::ranges::max(positions.span<std::int64_t>());
    if (slots.count_ <= 8 * positions.size()) return slots;
    MXREF_ASSIGN_OR_RETURN(slots.sorted_, positions.Clone());
    const auto all = slots.sorted_.mutable_span<std::int64_t>();
    std::ranges::sort(all);
    slots.distinct_ = Ints(all.begin(), std::unique(all.begin(), all.end()));
    slots.count_ = std::ssize(slots.distinct_);
    return slots;
  }

  std::int64_t count() const { return count_; }
  std::int64_t SlotOf(std::int64_t position) const {
    if (distinct_.empty()) return position;
    return std::ranges::lower_bound(distinct_, position) - distinct_.begin();
  }
  std::int64_t PositionOf(std::int64_t slot) const {
    return distinct_.empty() ? slot : distinct_[slot];
  }

 private:
  std::int64_t count_ = 0;
  Tensor sorted_;
  Ints distinct_;  // In `sorted_`. Empty if each position is its own slot.
};

// By a counting sort, so that each window's updates stay in their order.
absl::StatusOr<std::vector<Round>> MakeRounds(const Tensor& positions) {
  std::vector<Round> rounds;
  if (positions.size() == 0) return rounds;
  MXREF_ASSIGN_OR_RETURN(const Slots slots, Slots::Of(positions));
  const auto for_each_update =
      [&, all = positions.span<std::int64_t>()](auto visit) {
        for (std::int64_t i = 0; i < std::ssize(all); ++i) {
          if (all[i] >= 0) visit(i, slots.SlotOf(all[i]));
        }
      };
  // First how many updates each slot has, and then where its next one goes.
  MXREF_ASSIGN_OR_RETURN(
      Tensor tallies,
      Tensor::Zeros(kI64, {std::max<std::int64_t>(slots.count(), 0)}));
  const std::span<std::int64_t> cursors = tallies.mutable_span<std::int64_t>();
  for_each_update([&](std::int64_t, std::int64_t slot) { ++cursors[slot]; });

  struct Group {  // The windows of one round.
    std::int64_t windows = 0;
    std::int64_t* next_target = nullptr;
    std::int64_t next_source = 0;
  };
  // Lengths add up to the number of updates, so few are distinct, and fewer
  // long.
  constexpr std::int64_t kShort = 256;
  std::vector<Group> short_groups(kShort);
  std::map<std::int64_t, Group> long_groups;
  const auto group_of = [&](std::int64_t length) -> Group& {
    return length < kShort ? short_groups[length] : long_groups[length];
  };
  std::vector<std::int64_t> lengths;
  for (const std::int64_t length : cursors) {
    if (length > 0 && group_of(length).windows++ == 0)
      lengths.push_back(length);
  }
  std::ranges::sort(lengths);
  std::vector<View> sources;
  std::int64_t total = 0;
  for (const std::int64_t length : lengths) {
    Group& group = group_of(length);
    Tensor& targets = rounds.emplace_back().targets;
    MXREF_ASSIGN_OR_RETURN(targets,
                           Tensor::Uninitialized(kI64, {group.windows}));
    group.next_target = targets.mutable_span<std::int64_t>().data();
    group.next_source = total;
    sources.push_back({{length, group.windows}, {1, length}, total});
    total += group.windows * length;
  }
  for (std::int64_t slot = 0; slot < std::ssize(cursors); ++slot) {
    if (cursors[slot] == 0) continue;
    Group& group = group_of(cursors[slot]);
    *group.next_target++ = slots.PositionOf(slot);
    group.next_source += std::exchange(cursors[slot], group.next_source);
  }

  MXREF_ASSIGN_OR_RETURN(Tensor sorted, Tensor::Uninitialized(kI64, {total}));
  const std::span<std::int64_t> order = sorted.mutable_span<std::int64_t>();
  for_each_update(
      [&](std::int64_t i, std::int64_t slot) { order[cursors[slot]++] = i; });
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(rounds[i].sources,
                           Read(sorted, sources[i], {.threads = 1}));
  }
  return rounds;
}

// Each of `firsts` times `step`, plus each offset, along a new last axis.
Result Expand(const Tensor& firsts, std::int64_t step, Ints offsets) {
  Shape shape = Join({firsts.shape(), {std::ssize(offsets)}});
  if (offsets.size() == 1) return firsts.Reshape(std::move(shape));
  MXREF_ASSIGN_OR_RETURN(Tensor all,
                         Tensor::Uninitialized(kI64, std::move(shape)));
  std::int64_t* next = all.mutable_span<std::int64_t>().data();
  for (const std::int64_t first : firsts.span<std::int64_t>()) {
    for (const std::int64_t offset : offsets) *next++ = first * step + offset;
  }
  return all;
}

absl::StatusOr<Tensors> TakeEach(const Call& call, const Tensors& tensors,
                                 const Tensor& positions) {
  Tensors taken;
  for (const Tensor& tensor : tensors) {
    MXREF_ASSIGN_OR_RETURN(taken.emplace_back(), call.Take(tensor, positions));
  }
  return taken;
}

// Whether all that a body does is to yield the second half of its arguments.
bool OnlyReplaces(const RegionPlan& body) {
  const BlockPlan& plan = body.blocks[0];
  const std::span<const ir::ValueId> arguments = plan.block->arguments;
  return plan.steps.size() == 1 &&
         std::ranges::equal(plan.steps[0].operation->operands,
                            arguments.last(arguments.size() / 2));
}

}  // namespace

absl::StatusOr<Places> Places::OneByOne(Result positions) {
  MXREF_RETURN_IF_ERROR(positions.status());
  MXREF_ASSIGN_OR_RETURN(Tensor zero, IntScalar(kI64, 0));
  return Places{*std::move(positions), std::move(zero)};
}

Result Places::Positions(const Call& call) const {
  MXREF_ASSIGN_OR_RETURN(
      Tensor firsts,
      call.Broadcast(corners, shape(), AxisRange(0, corners.rank())));
  if (offsets.size() == 1) return firsts;
  MXREF_ASSIGN_OR_RETURN(Tensor within, call.BroadcastTo(offsets, shape()));
  return call.Map(Elementwise::kAdd, {std::move(firsts), std::move(within)});
}

absl::StatusOr<Tensors> CombineAt(Call& call, int region, Tensors destinations,
                                  const Places& places,
                                  const Tensors& updates) {
  if (OnlyReplaces(call.region(region))) {
    MXREF_ASSIGN_OR_RETURN(const Tensor positions, places.Positions(call));
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      MXREF_ASSIGN_OR_RETURN(
          destinations[i],
          call.Put(std::move(destinations[i]), positions, updates[i]));
    }
    return destinations;
  }
  MXREF_RETURN_IF_ERROR(call.backend().Fetch(places.corners));
  MXREF_ASSIGN_OR_RETURN(const std::vector<Round> rounds,
                         MakeRounds(places.corners));
  const Ints offsets = places.offsets.span<std::int64_t>();
  std::vector<std::int64_t> in_order(offsets.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  for (const Round& round : rounds) {
    MXREF_ASSIGN_OR_RETURN(
        const Tensor sources,
        Expand(round.sources, std::ssize(offsets), in_order));
    MXREF_ASSIGN_OR_RETURN(const Tensor targets,
                           Expand(round.targets, 1, offsets));
    Reduction reduction = {{}, {}, {0}};
    reduction.region = region;
    MXREF_ASSIGN_OR_RETURN(reduction.inputs, TakeEach(call, updates, sources));
    MXREF_ASSIGN_OR_RETURN(reduction.initials,
                           TakeEach(call, destinations, targets));
    MXREF_ASSIGN_OR_RETURN(const Tensors combined,
                           ReduceByRegion(call, std::move(reduction)));
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      MXREF_ASSIGN_OR_RETURN(
          destinations[i],
          call.Put(std::move(destinations[i]), targets, combined[i]));
    }
  }
  return destinations;
}

}  // namespace mxref::interpreter::stablehlo
