// Which ops of a fold are hoisted, how their values are laid out, and how much
// of the nest runs at a time.

#ifndef MXREF_INTERPRETER_OPS_FUSION_SCHEDULE_H_
#define MXREF_INTERPRETER_OPS_FUSION_SCHEDULE_H_

#include <bitset>
#include <map>
#include <set>
#include <vector>

#include "interpreter/ops/fusion/fold.h"

namespace mxref::interpreter {

using LoopSet = std::bitset<64>;

enum class Hoist : std::uint8_t {
  // Leaves the ops that would only make large tensors out of small ones.
  kWhatPays,
  // Leaves only the ops that follow from an accumulator.
  kAll,
};

struct Schedule {
  Schedule(const Fold& fold, Hoist hoist);

  // The members of `set` in the order of `bands`, which is that of the axes
  // of every hoisted value.
  Axes Order(LoopSet set) const;
  LoopSet LoopsOfStream(ir::ValueId id) const;
  const Axes& trip_loops() const { return bands[bands.size() - 2]; }

  // False if a yield needs an argument that is no source and no accumulator.
  bool is_possible = true;
  // The ops that the yields need, in the body's order.
  std::vector<const Step*> hoisted;
  std::vector<const Step*> kept;
  // For the sources in use and the hoisted values, the loops of more than one
  // trip that each depends on.
  std::map<ir::ValueId, LoopSet> loops;
  // Those of them that are yielded, or that the kept ops read.
  std::set<ir::ValueId> streams;
  // The accumulators that nothing reads, whose first values do not matter.
  std::set<ir::ValueId> unread;
  // For each axis of a stream of the Recurrence, the loops that it joins.
  std::vector<Axes> bands;
  // The sizes of the boxes that the nest is cut into, to bound the memory.
  // Taking them in row-major order keeps the order of the trips.
  Shape box;
};

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_OPS_FUSION_SCHEDULE_H_
