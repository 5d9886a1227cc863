#include "interpreter/ops/fusion/schedule.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

namespace mxref::interpreter {
namespace {

// The most elements of one hoisted value. Larger boxes compute it less often,
// unless it depends on every loop; then it had better stay in the cache.
constexpr std::int64_t kMaxElements = 1 << 20;
constexpr std::int64_t kMaxElementsUsedOnce = 1 << 18;
// The most trips of all lanes in a box, so that a run can be interrupted.
constexpr std::int64_t kMaxWork = std::int64_t{1} << 30;
// With this many columns, the vectors are full enough.
constexpr std::int64_t kEnoughColumns = 32;

LoopSet SetOf(const Axes& loops, const Shape& sizes) {
  LoopSet set;
  for (const std::int64_t loop : loops) set[loop] = sizes[loop] > 1;
  return set;
}

std::int64_t Volume(LoopSet loops, const Shape& sizes) {
  std::int64_t volume = 1;
  for (std::size_t loop = 0; loop < sizes.size(); ++loop) {
    if (loops[loop]) volume *= sizes[loop];
  }
  return volume;
}

// Whether the op costs less than a pass over memory.
bool IsCheap(const Step& step) {
  using enum Elementwise;
  return step.elementwise == kAdd || step.elementwise == kSubtract ||
         step.elementwise == kMultiply;
}

// Extends `needed` to all that it follows from, and gives the ops on the way.
std::vector<const Step*> StepsFor(const BlockPlan& body,
                                  const std::map<ir::ValueId, LoopSet>& sources,
                                  std::set<ir::ValueId>& needed) {
  std::vector<const Step*> steps;
  for (std::size_t i = body.steps.size(); i-- > 0;) {
    const ir::Operation& operation = *body.steps[i].operation;
    if (std::ranges::any_of(operation.results, [&](ir::ValueId id) {
          return needed.contains(id) && !sources.contains(id);
        })) {
      steps.push_back(&body.steps[i]);
      needed.insert(operation.operands.begin(), operation.operands.end());
    }
  }
  std::ranges::reverse(steps);
  return steps;
}

void SplitBody(const Fold& fold, Hoist hoist, Schedule& schedule) {
  const BlockPlan& body = fold.body.blocks[0];
  const LoopSet all = SetOf(AxisRange(0, std::ssize(fold.sizes)), fold.sizes);
  std::map<ir::ValueId, LoopSet>& outer = schedule.loops;
  for (const Fold::Source& source : fold.sources) {
    outer[source.id] = SetOf(source.loops, fold.sizes);
  }
  std::set<ir::ValueId> inner(fold.accumulators.begin(),
                              fold.accumulators.end());
  std::set<ir::ValueId> needed(fold.yields.begin(), fold.yields.end());
  const std::vector<const Step*> steps = StepsFor(body, outer, needed);
  schedule.is_possible =
      std::ranges::all_of(body.block->arguments, [&](ir::ValueId id) {
        return !needed.contains(id) || outer.contains(id) || inner.contains(id);
      });
  std::erase_if(outer,
                [&](const auto& x) { return !needed.contains(x.first); });
  std::ranges::set_difference(
      inner, needed, std::inserter(schedule.unread, schedule.unread.end()));
  const auto read_inside = [&](const std::vector<ir::ValueId>& ids) {
    for (const ir::ValueId id : ids) {
      if (outer.contains(id)) schedule.streams.insert(id);
    }
  };
  for (const Step* step : steps) {
    const ir::Operation& operation = *step->operation;
    bool keeps = false;
    bool widens = true;
    LoopSet loops;
    for (const ir::ValueId id : operation.operands) {
      keeps |= inner.contains(id);
      if (!outer.contains(id)) continue;
      loops |= outer[id];
      widens &= outer[id] != all;
    }
    keeps |=
        hoist == Hoist::kWhatPays && loops == all && (widens || IsCheap(*step));
    if (keeps) {
      schedule.kept.push_back(step);
      inner.insert(operation.results.begin(), operation.results.end());
      read_inside(operation.operands);
    } else {
      schedule.hoisted.push_back(step);
      for (const ir::ValueId id : operation.results) outer[id] = loops;
    }
  }
  read_inside(fold.yields);
}

// Lanes along which the same streams vary can be one axis.
std::vector<Axes> JoinLanes(const Fold& fold, const Schedule& schedule) {
  std::vector<Axes> bands;
  for (const std::int64_t lane : fold.lanes) {
    if (fold.sizes[lane] == 1) continue;
    const auto like = std::ranges::find_if(bands, [&](const Axes& band) {
      return std::ranges::all_of(schedule.streams, [&](ir::ValueId id) {
        const LoopSet loops = schedule.loops.at(id);
        return loops[lane] == loops[band[0]];
      });
    });
    (like == bands.end() ? bands.emplace_back() : *like).push_back(lane);
  }
  return bands;
}

std::vector<Axes> ChooseBands(const Fold& fold, const Schedule& schedule) {
  std::vector<Axes> bands = JoinLanes(fold, schedule);
  const auto size = [&](const Axes& band) {
    return ElementCount(Select(fold.sizes, band));
  };
  // The largest two make the tiles. But the last lane is usually dense in
  // memory, so as the columns it saves transposing.
  std::ranges::sort(bands, {}, [&](const Axes& band) {
    return std::pair(size(band), band.back());
  });
  const auto last = std::ranges::max_element(
      bands, {}, [](const Axes& band) { return band.back(); });
  if (last != bands.end() && size(*last) >= kEnoughColumns) {
    std::rotate(last, last + 1, bands.end());
  }
  while (bands.size() < 2) bands.insert(bands.begin(), Axes{});
  Axes trips = OtherAxes(fold.lanes, std::ssize(fold.sizes));
  std::erase_if(trips,
                [&](std::int64_t loop) { return fold.sizes[loop] == 1; });
  bands.insert(bands.end() - 1, std::move(trips));
  return bands;
}

// Halves the longest band that meets `loops`, until those have at most `limit`
// points. A band loses its outer loops first.
void Shrink(Shape& box, const std::vector<Axes>& bands, LoopSet loops,
            std::int64_t limit) {
  while (Volume(loops, box) > limit) {
    const Axes& longest = *std::ranges::max_element(
        bands, {}, [&](const Axes& band) -> std::int64_t {
          const LoopSet open = SetOf(band, box);
          return (open & loops).any() ? Volume(open, box) : 0;
        });
    std::int64_t& size = box[*std::ranges::find_if(
        longest, [&](std::int64_t loop) { return box[loop] > 1; })];
    size = (size + 1) / 2;
  }
}

}  // namespace

Schedule::Schedule(const Fold& fold, Hoist hoist) : box(fold.sizes) {
  SplitBody(fold, hoist, *this);
  bands = ChooseBands(fold, *this);
  const LoopSet all = SetOf(AxisRange(0, std::ssize(box)), box);
  Shrink(box, bands, SetOf(fold.lanes, box), kMaxElements);
  for (const auto& [id, own] : loops) {
    const LoopSet held = streams.contains(id) ? LoopsOfStream(id) : own;
    Shrink(box, bands, held, held == all ? kMaxElementsUsedOnce : kMaxElements);
  }
  Shrink(box, bands, all, kMaxWork);
}

Axes Schedule::Order(LoopSet set) const {
  Axes order;
  for (const Axes& band : bands) {
    for (const std::int64_t loop : band) {
      if (set[loop]) order.push_back(loop);
    }
  }
  return order;
}

// A stream varies along all the loops of a band, or none.
LoopSet Schedule::LoopsOfStream(ir::ValueId id) const {
  const LoopSet own = loops.at(id);
  LoopSet trips;
  for (const std::int64_t loop : trip_loops()) trips.set(loop);
  return (own & trips).any() ? own | trips : own;
}

}  // namespace mxref::interpreter
