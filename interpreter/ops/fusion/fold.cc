#include "interpreter/ops/fusion/fold.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "interpreter/evaluation/body_tracer.h"
#include "interpreter/ops/fusion/schedule.h"

namespace mxref::interpreter {
namespace {

using Tensors = std::vector<Tensor>;

// Fewer trips cost less than making a schedule does.
constexpr std::int64_t kMinTrips = 4;
// Fewer lanes fill no tile, so an op is better applied to all trips at once.
constexpr std::int64_t kMinLanesToKeepOps = 64;

// Some ops of a body, as a region that leaves their results in the frame.
class Excerpt {
 public:
  explicit Excerpt(std::span<const Step* const> steps) {
    std::vector<Step>& own =
        plan_.blocks.emplace_back(BlockPlan{&NoArguments(), {}}).steps;
    for (const Step* step : steps) {
      // The ops no longer run in the order that found the last uses.
      own.push_back({.operation = step->operation,
                     .kernel = step->kernel,
                     .consumes = std::vector<bool>(step->consumes.size())});
    }
  }

  absl::Status Run(Call& call) const {
    return call.RunRegion(plan_, {}).status();
  }

 private:
  static const ir::Block& NoArguments() {
    static const ir::Block block;
    return block;
  }

  RegionPlan plan_;
};

class FusedFold {
 public:
  FusedFold(Call& call, const Fold& fold, Hoist hoist)
      : call_(call),
        tracer_(dynamic_cast<BodyTracer&>(call.backend())),
        fold_(fold),
        schedule_(fold, hoist),
        kept_(schedule_.kept) {
    for (const Step* step : schedule_.hoisted) {
      hoisted_.emplace_back(std::span(&step, 1));
    }
    LoopSet lanes;
    for (const std::int64_t loop : fold.lanes) lanes.set(loop);
    lane_order_ = schedule_.Order(lanes);
  }

  absl::StatusOr<Tensors> Run() {
    if (!schedule_.is_possible)
      return absl::AbortedError("an argument is missing");
    const Shape lane_shape = Select(fold_.sizes, fold_.lanes);
    Tensors results = fold_.initials;
    for (std::size_t i = 0; i < results.size(); ++i) {
      Tensor& result = results[i];
      MXREF_ASSIGN_OR_RETURN(
          result, schedule_.unread.contains(fold_.accumulators[i])
                      ? Tensor::Zeros(result.element_type(), lane_shape)
                      : call_.BroadcastTo(std::move(result), lane_shape));
    }
    starts_ = Index(fold_.sizes.size());
    sizes_ = schedule_.box;
    do {
      const View part = LanesOfBox(lane_shape);
      Tensors running;
      for (const Tensor& result : results) {
        MXREF_ASSIGN_OR_RETURN(running.emplace_back(),
                               call_.Read(result, part));
      }
      do {
        MXREF_ASSIGN_OR_RETURN(running, RunBox(running));
      } while (NextBox(schedule_.trip_loops()));
      for (std::size_t i = 0; i < results.size(); ++i) {
        MXREF_ASSIGN_OR_RETURN(
            results[i],
            call_.Write(std::move(results[i]), std::move(running[i]), part));
      }
    } while (NextBox(lane_order_));
    return results;
  }

 private:
  // Like NextIndex, along some of the loops.
  bool NextBox(const Axes& loops) {
    for (std::size_t i = loops.size(); i-- > 0;) {
      const std::int64_t loop = loops[i];
      std::int64_t& start = starts_[loop];
      start = (start + sizes_[loop]) % fold_.sizes[loop];
      sizes_[loop] = std::min(schedule_.box[loop], fold_.sizes[loop] - start);
      if (start != 0) return true;
    }
    return false;
  }

  // The lanes of the box, in the schedule's order, among all the lanes.
  View LanesOfBox(const Shape& lane_shape) const {
    const Strides dense = RowMajorStrides(lane_shape);
    View view{Select(sizes_, lane_order_), {}};
    for (const std::int64_t axis : PositionsIn(fold_.lanes, lane_order_)) {
      view.strides.push_back(dense[axis]);
      view.offset += starts_[fold_.lanes[axis]] * dense[axis];
    }
    return view;
  }

  static Axes PositionsIn(const Axes& all, const Axes& some) {
    Axes positions;
    for (const std::int64_t loop : some) {
      positions.push_back(std::ranges::find(all, loop) - all.begin());
    }
    return positions;
  }

  // A source or a hoisted value, with an axis for each of `loops`.
  absl::StatusOr<Tensor> ValueAlong(ir::ValueId id, LoopSet loops) {
    const Axes own = schedule_.Order(schedule_.loops.at(id));
    if (!values_.contains(id)) {
      const auto source =
          std::ranges::find(fold_.sources, id, &Fold::Source::id);
      MXREF_ASSIGN_OR_RETURN(values_[id], source->load(starts_, sizes_, own));
    }
    const Tensor& x = values_[id];
    const Axes order = schedule_.Order(loops);
    if (x.rank() == 0) return x;
    return call_.Broadcast(x, Select(sizes_, order), PositionsIn(order, own));
  }

  absl::Status RunHoisted(const Step& step, const Excerpt& excerpt) {
    const ir::Operation& operation = *step.operation;
    const auto is_outer = [&](ir::ValueId id) {
      return schedule_.loops.contains(id);
    };
    LoopSet loops;
    for (const ir::ValueId id : operation.operands) {
      if (is_outer(id)) loops |= schedule_.loops.at(id);
    }
    for (const ir::ValueId id : operation.operands) {
      if (!is_outer(id)) continue;
      MXREF_ASSIGN_OR_RETURN(call_.value(id), ValueAlong(id, loops));
    }
    MXREF_RETURN_IF_ERROR(excerpt.Run(call_));
    for (const ir::ValueId id : operation.results) {
      values_[id] = std::get<Tensor>(std::exchange(call_.value(id), {}));
    }
    for (std::size_t i = 0; i < operation.operands.size(); ++i) {
      const ir::ValueId id = operation.operands[i];
      if (is_outer(id)) call_.value(id) = {};
      if (step.consumes[i] && !schedule_.streams.contains(id))
        values_.erase(id);
    }
    return absl::OkStatus();
  }

  // The size of each band in this box, or 1 if it is not among `loops`.
  Shape BandSizes(LoopSet loops) const {
    Shape shape;
    for (const Axes& band : schedule_.bands) {
      const bool varies = !band.empty() && loops[band[0]];
      shape.push_back(varies ? ElementCount(Select(sizes_, band)) : 1);
    }
    return shape;
  }

  absl::StatusOr<Recurrence> Inputs(const Tensors& accumulators) {
    Recurrence recurrence{.lanes = BandSizes(LoopSet().set())};
    recurrence.trips = *(recurrence.lanes.end() - 2);
    recurrence.lanes.erase(recurrence.lanes.end() - 2);
    const auto add = [&](const Tensor& x, const Shape& shape) -> absl::Status {
      MXREF_ASSIGN_OR_RETURN(Tensor values, x.Reshape(shape));
      recurrence.nodes.push_back(
          {.type = x.element_type(), .values = std::move(values)});
      return absl::OkStatus();
    };
    for (const Tensor& x : accumulators) {
      MXREF_RETURN_IF_ERROR(add(x, recurrence.lanes));
    }
    for (const ir::ValueId id : schedule_.streams) {
      const LoopSet loops = schedule_.LoopsOfStream(id);
      MXREF_ASSIGN_OR_RETURN(const Tensor x, ValueAlong(id, loops));
      MXREF_RETURN_IF_ERROR(add(x, x.rank() == 0 ? Shape{} : BandSizes(loops)));
    }
    return recurrence;
  }

  absl::StatusOr<Tensors> RunKept(Tensors stand_ins) {
    auto next = stand_ins.begin();
    for (const ir::ValueId id : fold_.accumulators) call_.value(id) = *next++;
    for (const ir::ValueId id : schedule_.streams) call_.value(id) = *next++;
    MXREF_RETURN_IF_ERROR(kept_.Run(call_));
    Tensors results;
    for (const ir::ValueId id : fold_.yields) {
      const auto* result = std::get_if<Tensor>(&call_.value(id));
      if (result == nullptr ||
          result->element_type() != stand_ins[results.size()].element_type()) {
        return absl::AbortedError("the body does not yield its accumulators");
      }
      results.push_back(*result);
    }
    return results;
  }

  absl::StatusOr<Tensors> RunBox(const Tensors& accumulators) {
    for (std::size_t i = 0; i < hoisted_.size(); ++i) {
      MXREF_RETURN_IF_ERROR(RunHoisted(*schedule_.hoisted[i], hoisted_[i]));
    }
    MXREF_ASSIGN_OR_RETURN(Recurrence recurrence, Inputs(accumulators));
    values_.clear();
    MXREF_RETURN_IF_ERROR(tracer_.Trace(recurrence, [&](Tensors stand_ins) {
      return RunKept(std::move(stand_ins));
    }));
    return tracer_.Run(recurrence);
  }

  Call& call_;
  BodyTracer& tracer_;
  const Fold& fold_;
  Schedule schedule_;
  std::vector<Excerpt> hoisted_;
  Excerpt kept_;
  Axes lane_order_;
  // The current box, and the values in it.
  Index starts_;
  Shape sizes_;
  std::map<ir::ValueId, Tensor> values_;
};

}  // namespace

bool MayFuse(const Call& call, const RegionPlan& body, std::int64_t trips) {
  const auto has_no_regions = [](const Step& step) {
    return step.regions.empty();
  };
  return trips >= kMinTrips && body.is_scalar_batchable &&
         !call.state().is_batched &&
         dynamic_cast<BodyTracer*>(&call.backend()) != nullptr &&
         std::ranges::all_of(body.blocks[0].steps, has_no_regions);
}

absl::StatusOr<std::optional<Tensors>> TryToFuse(Call& call, const Fold& fold) {
  if (fold.sizes.size() > LoopSet().size() ||
      fold.yields.size() != fold.accumulators.size()) {
    return std::nullopt;
  }
  const ScopedValue in_body(call.state().in_element_body, true);
  const ScopedValue is_batched(call.state().is_batched, true);
  const std::int64_t lanes = ElementCount(Select(fold.sizes, fold.lanes));
  // An op that cannot be traced, such as a load, can still be hoisted.
  for (const Hoist hoist : {Hoist::kWhatPays, Hoist::kAll}) {
    if (hoist == Hoist::kWhatPays && lanes < kMinLanesToKeepOps) continue;
    absl::StatusOr<Tensors> results = FusedFold(call, fold, hoist).Run();
    // Single trips may need less memory.
    if (absl::IsResourceExhausted(results.status())) break;
    if (!absl::IsAborted(results.status())) return results;
  }
  return std::nullopt;
}

}  // namespace mxref::interpreter
