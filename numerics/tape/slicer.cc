#include "mxref/numerics/slicer.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>

#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/deferring_backend.h"
#include "mxref/numerics/elementwise_traits.h"
#include "mxref/numerics/internal/inexact.h"
#include "mxref/numerics/internal/step_kinds.h"

namespace mxref::tape {

struct Slicer::Cut {
  Box box;
  std::vector<View> operands = {};  // What is read of each.
  // If it is not the step's own.
  std::optional<Operation> operation = std::nullopt;
  // The step only gives what it reads of its first operand.
  bool passes_on = false;
};

namespace {

// The positions of each Take and Put that small steps on integers compute.
std::map<ValueId, Tensor> KnownPositions(const Tape& tape) {
  Tape asked{.sites = tape.sites};
  std::vector<ValueId> places(tape.size(), -1);
  std::vector<ValueId> users;
  for (ValueId id = 0; id < tape.size(); ++id) {
    const Step& step = tape[id];
    if (IsIndexed(step) && places[step.operands[1]] >= 0) {
      users.push_back(id);
      asked.results.push_back(places[step.operands[1]]);
    }
    const auto* constant = std::get_if<Constant>(&step.operation);
    if (IsInexact(step.type.element) ||
        (constant != nullptr ? constant->value.is_absent()
                             : ElementCount(step.type.shape) >=
                                   DeferringBackend::kLargeElements) ||
        std::ranges::any_of(step.operands,
                            [&](ValueId x) { return places[x] < 0; })) {
      continue;
    }
    places[id] = asked.size();
    for (ValueId& x : asked.steps.emplace_back(step).operands) x = places[x];
  }
  CpuBackend cpu;
  // Whatever fails here fails again in a slice, and is reported there.
  const absl::StatusOr<Playback> playback = Replay(asked, cpu);
  std::map<ValueId, Tensor> known;
  for (std::size_t i = 0; playback.ok() && i < users.size(); ++i) {
    known[users[i]] = playback->results[i];
  }
  return known;
}

// From the least position that is not skipped to the greatest.
View StretchOf(const Tensor& positions) {
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest = 0;
  for (const std::int64_t position : positions.span<std::int64_t>()) {
    if (position >= 0) lowest = std::min(lowest, position);
    highest = std::max(highest, position);
  }
  lowest = std::min(lowest, highest);
  return {{highest - lowest + 1}, {1}, lowest};
}

void TakeAll(Box& box, std::size_t axis, const Shape& whole) {
  box.origin[axis] = 0;
  box.shape[axis] = whole[axis];
}

// All of `whole`, but for its `axes`, which have the first ranges of `box`.
Box Spread(const Box& box, const Axes& axes, const Shape& whole) {
  Box part = Box::Whole(whole);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    part.origin[axes[i]] = box.origin[i];
    part.shape[axes[i]] = box.shape[i];
  }
  return part;
}

// `view`, with each axis that runs through several of `whole` split in two.
View SplitAxes(View view, const Shape& whole) {
  const Strides strides = RowMajorStrides(whole);
  for (std::size_t k = 0; k < view.shape.size(); ++k) {
    for (const std::int64_t stride : strides) {
      const std::int64_t step = view.strides[k];
      if (step <= 0 || stride <= step || stride % step != 0) continue;
      const std::int64_t inner = stride / step;
      if (view.shape[k] <= inner || view.shape[k] % inner != 0) continue;
      view.shape.insert(view.shape.begin() + k + 1, inner);
      view.strides.insert(view.strides.begin() + k + 1, step);
      view.shape[k] /= inner;
      view.strides[k] = stride;
      break;
    }
  }
  return view;
}

// The part of a view's own shape that lands in `box`, which may be empty.
// Nothing unless each of the view's axes moves forward along one of `whole`.
std::optional<Box> Clip(const View& view, const Box& box, const Shape& whole) {
  const Index start = Unravel(view.offset, whole);
  const Strides strides = RowMajorStrides(whole);
  Box kept = Box::Whole(view.shape);
  std::vector<bool> is_walked(whole.size());
  for (std::size_t k = 0; k < view.shape.size(); ++k) {
    if (view.shape[k] == 1) continue;
    const std::size_t axis =
        std::ranges::find_if(
            strides, [&](std::int64_t s) { return s <= view.strides[k]; }) -
        strides.begin();
    if (axis == whole.size() || is_walked[axis] ||
        view.strides[k] % strides[axis] != 0) {
      return std::nullopt;
    }
    is_walked[axis] = true;
    const std::int64_t step = view.strides[k] / strides[axis];
    if (start[axis] + (view.shape[k] - 1) * step >= whole[axis]) {
      return std::nullopt;
    }
    const auto before = [&](std::int64_t edge) {
      return std::clamp<std::int64_t>((edge - start[axis] + step - 1) / step, 0,
                                      view.shape[k]);
    };
    kept.origin[k] = before(box.origin[axis]);
    kept.shape[k] = before(box.origin[axis] + box.shape[axis]) - kept.origin[k];
  }
  return kept;
}

// The block of each scale, on each axis of an operand.
Shape BlockOf(const ScaledTensor& operand, const Shape& values,
              const Shape& scales) {
  Shape block = operand.block;
  for (std::size_t axis = block.size(); axis < values.size(); ++axis) {
    block.push_back(values[axis] / scales[axis]);
  }
  return block;
}

// Plans the cut of one step. Each overload fills in `views`, and may grow `box`
// or set `operation`.
class StepCutter {
 public:
  StepCutter(const Tape& tape, const Step& step, const View* stretch, Box& box)
      : tape_(tape),
        step_(step),
        whole_(step.type.shape),
        stretch_(stretch),
        box_(box) {
    for (const ValueId x : step.operands) {
      views.emplace_back(View::Whole(tape[x].type.shape));
    }
  }

  void operator()(const Constant& /*constant*/) {}
  void operator()(const Guard& /*guard*/) {}
  void operator()(const Reshape& /*reshape*/) { PassOn(box_.In(whole_)); }
  void operator()(const Primitive& primitive) { std::visit(*this, primitive); }
  void operator()(const primitive::Read& read) { PassOn(box_.Of(read.view)); }

  // Elementwise, with scalars that stand for every element.
  void operator()(const auto& /*map, convert, scale or jitter*/) {
    for (std::size_t k = 0; k < views.size(); ++k) Want(k, box_);
  }

  void operator()(const primitive::Undefined& /*undefined*/) {
    operation = primitive::Undefined{{step_.type.element, box_.shape}};
  }

  void operator()(const primitive::Reduce& reduce) {
    const Shape& from = ShapeOf(0);
    Want(0, Spread(box_, OtherAxes(reduce.axes, std::ssize(from)), from));
    Want(1, box_);
  }

  void operator()(const primitive::Scan& /*scan*/) {
    TakeAll(box_, whole_.size() - 1, whole_);
    Want(0, box_);
    Want(1, {{box_.origin.begin(), box_.origin.end() - 1},
             {box_.shape.begin(), box_.shape.end() - 1}});
  }

  void operator()(const primitive::Bitcast& /*bitcast*/) {
    const Shape& from = ShapeOf(0);
    if (ElementCount(from) == ElementCount(whole_)) {
      views[0] = box_.In(whole_);
    } else {
      // The leading axes that both shapes have can still be cut.
      Axes common(std::ranges::mismatch(from, whole_).in1 - from.begin());
      std::iota(common.begin(), common.end(), 0);
      box_ = Spread(box_, common, whole_);
      Want(0, Spread(box_, common, from));
    }
    operation = primitive::Bitcast{{step_.type.element, box_.shape}};
  }

  void operator()(const primitive::Take& /*take*/) {
    Want(1, box_);
    if (stretch_ != nullptr) views[0] = *stretch_;
  }

  void operator()(const primitive::Put& /*put*/) {
    if (stretch_ == nullptr) {
      box_ = Box::Whole(whole_);
    } else if (!box_.Meets(Box::Around(*stretch_, whole_))) {
      return PassOn(box_.In(whole_));
    }
    Want(0, box_);
  }

  void operator()(const primitive::Write& write) {
    View view = SplitAxes(write.view, whole_);
    const Box touched = Box::Around(view, whole_);
    const std::optional<Box> kept = Clip(view, box_, whole_);
    if (!box_.Meets(touched) || (kept && kept->size() == 0)) {
      return PassOn(box_.In(whole_));
    }
    if (kept) {
      if (ElementCount(ShapeOf(1)) > 1) views[1] = kept->In(view.shape);
      view = kept->Of(view);
    } else {
      box_.Join(touched);
    }
    Want(0, box_);
    operation = primitive::Write{box_.ViewOf(view, whole_)};
  }

  void operator()(const Contract& contract) {
    auto form = std::make_shared<Contraction>(*contract.form);
    const std::vector<Tensor*> places = TensorsOf(*form);
    const auto number = [&](const Tensor& place) {
      return std::ranges::find(places, &place) - places.begin();
    };
    const DotDimensions& axes = form->dimensions;
    // For each side, the axis of the result that each of its axes becomes.
    std::array<Axes, 2> becomes;
    std::int64_t next = std::ssize(axes.lhs_batch);
    for (const int k : {0, 1}) {
      Axes used = k == 0 ? axes.lhs_batch : axes.rhs_batch;
      becomes[k].assign(ShapeOf(k).size(), -1);
      for (std::size_t i = 0; i < used.size(); ++i) becomes[k][used[i]] = i;
      const Axes& summed = k == 0 ? axes.lhs_contracting : axes.rhs_contracting;
      used.insert(used.end(), summed.begin(), summed.end());
      for (const std::int64_t axis : OtherAxes(used, std::ssize(ShapeOf(k)))) {
        becomes[k][axis] = next++;
      }
    }
    // A box starts where the blocks of scales on both sides do.
    Shape grain(whole_.size(), 1);
    const std::array<ScaledTensor*, 2> sides = {&form->lhs, &form->rhs};
    for (const int k : {0, 1}) {
      ScaledTensor& side = *sides[k];
      if (!side.scale || ShapeOf(number(*side.scale)).empty()) continue;
      const Shape& scales = ShapeOf(number(*side.scale));
      side.block = BlockOf(side, ShapeOf(k), scales);
      for (std::size_t axis = 0; axis < scales.size(); ++axis) {
        const std::int64_t to = becomes[k][axis];
        if (to >= 0 && scales[axis] > 1) {
          grain[to] = std::lcm(grain[to], side.block[axis]);
        }
      }
    }
    for (std::size_t axis = 0; axis < whole_.size(); ++axis) {
      const std::int64_t excess = box_.origin[axis] % grain[axis];
      box_.origin[axis] -= excess;
      box_.shape[axis] += excess;
    }
    for (std::size_t k = 2; k < views.size(); ++k) {
      if (ShapeOf(k).size() == whole_.size()) Want(k, Broadcasted(k));
    }
    for (const int k : {0, 1}) {
      Box part = Box::Whole(ShapeOf(k));
      for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
        if (becomes[k][axis] < 0) continue;
        part.origin[axis] = box_.origin[becomes[k][axis]];
        part.shape[axis] = box_.shape[becomes[k][axis]];
      }
      Want(k, part);
      const ScaledTensor& side = *sides[k];
      if (!side.scale || ShapeOf(number(*side.scale)).empty()) continue;
      for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
        const std::int64_t last = part.origin[axis] + part.shape[axis] - 1;
        part.origin[axis] /= side.block[axis];
        part.shape[axis] = last / side.block[axis] - part.origin[axis] + 1;
      }
      Want(number(*side.scale), part);
    }
    operation = Contract{form};
  }

  std::vector<View> views;
  std::optional<Operation> operation;
  bool passes_on = false;

 private:
  const Shape& ShapeOf(std::size_t k) const {
    return tape_[step_.operands[k]].type.shape;
  }

  void Want(std::size_t k, const Box& part) {
    if (!ShapeOf(k).empty()) views[k] = part.In(ShapeOf(k));
  }

  // The box, for an operand whose axes have the result's size or 1.
  Box Broadcasted(std::size_t k) const {
    Box part = box_;
    for (std::size_t axis = 0; axis < whole_.size(); ++axis) {
      if (ShapeOf(k)[axis] != whole_[axis]) TakeAll(part, axis, ShapeOf(k));
    }
    return part;
  }

  void PassOn(View view) {
    views = {std::move(view)};
    passes_on = true;
  }

  const Tape& tape_;
  const Step& step_;
  const Shape& whole_;
  const View* stretch_;
  Box& box_;
};

}  // namespace

double WorkOf(const Tape& tape, const Step& step, std::int64_t elements) {
  constexpr double kStepWork = 500;
  constexpr double kFunctionWork = 8;
  constexpr double kProductsPerElement = 8;
  if (step.Is<Constant, Reshape>()) return 0;
  const auto along = [&](const Axes& axes) {
    return static_cast<double>(
        ElementCount(Select(tape[step.operands[0]].type.shape, axes)));
  };
  auto work = static_cast<double>(elements);
  if (const auto* contract = std::get_if<Contract>(&step.operation)) {
    work *=
        along(contract->form->dimensions.lhs_contracting) / kProductsPerElement;
  } else if (const auto* reduce = step.As<primitive::Reduce>()) {
    work *= along(reduce->axes);
  } else if (IsStore(step)) {
    work = std::min(work, static_cast<double>(ElementCount(
                              tape[step.operands.back()].type.shape)));
  } else if (const auto* map = step.As<primitive::Map>()) {
    if (IsMathFunction(map->op)) work *= kFunctionWork;
  }
  return kStepWork + work;
}

bool Slicer::CanSlice(const Tape& tape) {
  return std::ranges::none_of(tape.steps, [](const Step& step) {
    const auto* write = step.As<primitive::Write>();
    return step.Is<Guard>() || ElementCount(step.type.shape) == 0 ||
           (write != nullptr && ElementCount(write->view.shape) == 0);
  });
}

Slicer::Slicer(const Tape& tape) : tape_(tape) {
  for (const auto& [id, positions] : KnownPositions(tape)) {
    if (positions.element_type() != kI64) continue;
    const View stretch = StretchOf(positions);
    const Shape& from = tape[tape[id].operands[0]].type.shape;
    if (stretch.CheckWithin(ElementCount(from)).ok()) {
      positions_[id] = {positions, stretch};
    }
  }
}

void Slicer::Plan(ValueId id, Cut& cut) const {
  std::optional<View> stretch;
  if (const auto known = positions_.find(id); known != positions_.end()) {
    const auto& [positions, whole] = known->second;
    stretch = IsStore(tape_[id]) || cut.box.size() == positions.size()
                  ? whole
                  : StretchOf(Read(positions, cut.box.In(positions.shape()))
                                  .value_or(positions));
  }
  StepCutter cutter(tape_, tape_[id], stretch ? &*stretch : nullptr, cut.box);
  std::visit(cutter, tape_[id].operation);
  cut.operands = std::move(cutter.views);
  cut.operation = std::move(cutter.operation);
  cut.passes_on = cutter.passes_on;
}

std::map<ValueId, Slicer::Cut> Slicer::Demand(const Boxes& boxes) const {
  std::map<ValueId, Cut> cuts;
  const auto want = [&](ValueId id, const Box& box) {
    const auto [entry, is_new] = cuts.try_emplace(id, Cut{box});
    if (!is_new) entry->second.box.Join(box);
  };
  for (std::size_t r = 0; r < boxes.size(); ++r) {
    if (boxes[r]) want(tape_.results[r], *boxes[r]);
  }
  for (auto entry = cuts.end(); entry != cuts.begin();) {
    auto& [id, cut] = *--entry;
    Plan(id, cut);
    for (std::size_t k = 0; k < cut.operands.size(); ++k) {
      const ValueId x = tape_[id].operands[k];
      want(x, Box::Around(cut.operands[k], tape_[x].type.shape));
    }
  }
  return cuts;
}

SliceCost Slicer::CostOf(const Boxes& boxes) const {
  constexpr double kCuttingWork = 1000;
  SliceCost cost;
  for (const auto& [id, cut] : Demand(boxes)) {
    const Step& step = tape_[id];
    const std::int64_t size = cut.box.size();
    cost.largest = std::max(cost.largest, size);
    cost.cutting += kCuttingWork;
    if (cut.passes_on && IsStore(step)) continue;
    // An input has to be cut out, and is read at least once.
    cost.work += step.Is<Constant>() ? 2 * static_cast<double>(size)
                                     : WorkOf(tape_, step, size);
  }
  return cost;
}

absl::StatusOr<Tensor> Slicer::MovePositions(ValueId id, const Cut& cut) const {
  const Step& step = tape_[id];
  MXREF_ASSIGN_OR_RETURN(Tensor positions,
                         Read(positions_.at(id).first, cut.operands[1]));
  if (!positions.is_unique()) {
    MXREF_ASSIGN_OR_RETURN(positions, positions.Clone());
  }
  const bool is_store = IsStore(step);
  for (std::int64_t& position : positions.mutable_span<std::int64_t>()) {
    if (position < 0) continue;
    position = is_store ? cut.box.PositionOf(position, step.type.shape)
                        : position - cut.operands[0].offset;
  }
  return positions;
}

absl::StatusOr<Tape> Slicer::Slice(const Boxes& boxes, Backend& backend) const {
  const std::map<ValueId, Cut> cuts = Demand(boxes);
  Tape slice{.sites = tape_.sites};
  std::map<ValueId, ValueId> made;
  int site = 0;
  const auto add = [&](Operation operation, std::vector<ValueId> operands,
                       TensorType type) {
    slice.steps.push_back(
        {std::move(operation), std::move(operands), std::move(type), site});
    return slice.size() - 1;
  };
  const auto read = [&](ValueId id, const View& view) {
    const Box& box = cuts.at(id).box;
    const View inner = box.ViewOf(view, tape_[id].type.shape);
    const TensorType type{tape_[id].type.element, view.shape};
    if (!inner.IsIdentity(box.size())) {
      return add(primitive::Read{inner}, {made[id]}, type);
    }
    return view.shape == box.shape ? made[id]
                                   : add(Reshape{}, {made[id]}, type);
  };
  const auto given = [&](Tensor value) {
    const TensorType type = value.type();
    return add(Constant{std::move(value)}, {}, type);
  };
  for (const auto& [id, cut] : cuts) {
    const Step& step = tape_[id];
    site = step.site;
    if (const auto* constant = std::get_if<Constant>(&step.operation)) {
      Tensor value = constant->value;
      if (cut.box.size() < value.size()) {
        MXREF_ASSIGN_OR_RETURN(
            value,
            backend.Apply(primitive::Read{cut.box.In(value.shape())}, {value}));
      }
      made[id] = given(std::move(value));
      continue;
    }
    std::vector<ValueId> operands;
    for (std::size_t k = 0; k < cut.operands.size(); ++k) {
      if (k == 1 && positions_.contains(id)) {
        MXREF_ASSIGN_OR_RETURN(Tensor positions, MovePositions(id, cut));
        operands.push_back(given(std::move(positions)));
      } else {
        operands.push_back(read(step.operands[k], cut.operands[k]));
      }
    }
    made[id] = cut.passes_on
                   ? operands[0]
                   : add(cut.operation.value_or(step.operation), operands,
                         {step.type.element, cut.box.shape});
  }
  for (std::size_t r = 0; r < boxes.size(); ++r) {
    const Step& step = tape_[tape_.results[r]];
    site = step.site;
    MXREF_ASSIGN_OR_RETURN(Tensor none, Tensor::Zeros(step.type.element, {0}));
    slice.results.push_back(
        boxes[r] ? read(tape_.results[r], boxes[r]->In(step.type.shape))
                 : given(std::move(none)));
  }
  return slice;
}

}  // namespace mxref::tape
