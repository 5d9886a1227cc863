#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "mxref/numerics/internal/inexact.h"
#include "mxref/numerics/tape.h"

namespace mxref {

std::vector<Tensor*> TensorsOf(Contraction& contraction) {
  Epilogue& epilogue = contraction.epilogue;
  std::vector<Tensor*> tensors = {&contraction.lhs.values,
                                  &contraction.rhs.values};
  for (std::optional<Tensor>* tensor :
       {&contraction.lhs.scale, &contraction.rhs.scale,
        &contraction.accumulator, &epilogue.alpha, &epilogue.beta,
        &epilogue.addend, &epilogue.bias, &epilogue.output_scale}) {
    if (*tensor) tensors.push_back(&**tensor);
  }
  return tensors;
}

namespace tape {
namespace {

// Which step gave a tensor. A tensor may outlive its recording and enter
// another one.
struct Mark : Attachment {
  Mark(std::int64_t of, ValueId step) : recording(of), id(step) {}

  std::int64_t recording;
  ValueId id;
};

// The view that visits `positions`, if there is one. The positions of a Triton
// kernel's loads would otherwise take far more room than its data.
std::optional<View> ViewOf(const Tensor& positions) {
  if (positions.element_type() != kI64 || positions.size() == 0) return {};
  const std::span<const std::int64_t> all = positions.span<std::int64_t>();
  const Strides steps = RowMajorStrides(positions.shape());
  View view{positions.shape(), Strides(steps.size()), all[0]};
  if (std::ranges::min(all) < 0) return {};
  // Each axis must repeat what the faster ones give, at a fixed distance.
  for (std::size_t axis = 0; axis < steps.size(); ++axis) {
    if (view.shape[axis] == 1) continue;
    const std::int64_t step = steps[axis];
    const std::int64_t stride = view.strides[axis] = all[step] - all[0];
    for (std::int64_t i = step; i < step * view.shape[axis]; ++i) {
      if (all[i] - all[i - step] != stride) return {};
    }
  }
  return view;
}

class Recorder : public Backend {
 public:
  Recorder(Backend& inner, std::span<const Guard> detours)
      : inner_(inner), detours_(detours) {
    Enter({});
  }

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    Step step{primitive};
    std::span<const Tensor> recorded = operands;
    if (IsA<primitive::Take>(primitive) && operands.size() == 2 &&
        !Find(operands[1])) {
      if (std::optional<View> view = ViewOf(operands[1])) {
        step.operation = primitive::Read{*std::move(view)};
        recorded = recorded.first(1);
      }
    }
    for (const Tensor& operand : recorded)
      step.operands.push_back(Use(operand));
    MXREF_ASSIGN_OR_RETURN(Tensor result,
                           inner_.Apply(primitive, std::move(operands)));
    // A primitive that changes nothing may give its operand back.
    if (result.is_unique() || !Find(result)) Define(std::move(step), result);
    return result;
  }

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result, inner_.Contract(contraction));
    auto form = std::make_shared<Contraction>(contraction);
    Step step{tape::Contract{form}};
    for (Tensor* operand : TensorsOf(*form)) {
      step.operands.push_back(Use(std::exchange(*operand, {})));
    }
    Define(std::move(step), result);
    return result;
  }

  absl::Status Fetch(const Tensor& tensor) override {
    MXREF_RETURN_IF_ERROR(inner_.Fetch(tensor));
    const std::int64_t fetch = fetches_++;
    const std::optional<ValueId> id = Find(tensor);
    // Only integers steer, and only rounding errors can make them differ.
    if (!id || !follows_floats_[*id] || IsInexact(tensor.element_type())) {
      return absl::OkStatus();
    }
    const auto detour = std::ranges::find(detours_, fetch, &Guard::fetch);
    if (detour != detours_.end() &&
        detour->value.byte_size() == tensor.byte_size()) {
      // Like a device's Fetch, this fills in the host's copy.
      std::copy_n(detour->value.data(), tensor.byte_size(),
                  Tensor(tensor).mutable_data());
    }
    Add({Guard{fetch, tensor}, {*id}, {kBool, {0}}});
    return absl::OkStatus();
  }

  void BeginOp(const OpSite& site) override {
    inner_.BeginOp(site);
    Enter(site);
  }

  Tape Finish(std::span<const Tensor> results) {
    // The last fetches were of the results, and steered nothing.
    for (const Tensor& result : results | std::views::reverse) {
      if (!tape_.steps.empty() && tape_.steps.back().Is<Guard>() &&
          tape_.steps.back().operands[0] == Find(result)) {
        tape_.steps.pop_back();
        follows_floats_.pop_back();
      }
    }
    for (const Tensor& result : results) tape_.results.push_back(Use(result));
    tape_.sites = std::make_shared<std::vector<Site>>(std::move(sites_));
    return std::move(tape_);
  }

 private:
  std::optional<ValueId> Find(const Tensor& x) const {
    const auto mark = x.FindAttachment<Mark>();
    if (mark && mark->recording == number_) return mark->id;
    const auto [first, last] = constants_.equal_range(x.data());
    for (auto entry = first; entry != last; ++entry) {
      const TensorType& type = tape_[entry->second].type;
      if (type.element == x.element_type() &&
          ElementCount(type.shape) == x.size()) {
        return entry->second;
      }
    }
    return std::nullopt;
  }

  ValueId Use(const Tensor& x) {
    const std::optional<ValueId> id = Find(x);
    if (!id) {
      // Other threads may be reading an input, so it gets no mark. The tape
      // keeps it alive, and thus its address its own.
      return constants_.emplace(x.data(), Add({Constant{x}, {}, x.type()}))
          ->second;
    }
    return tape_[*id].type == x.type() ? *id
                                       : Add({Reshape{}, {*id}, x.type()});
  }

  void Define(Step step, const Tensor& result) {
    step.type = result.type();
    result.Attach(std::make_shared<Mark>(number_, Add(std::move(step))));
  }

  void Enter(const OpSite& site) {
    const auto [entry, is_new] = site_numbers_.try_emplace(
        {std::string(site.name), std::string(site.location)}, sites_.size());
    const auto& [name, location] = entry->first;
    if (is_new) sites_.push_back({name, location, std::string(site.origin)});
    site_ = entry->second;
  }

  ValueId Add(Step step) {
    step.site = site_;
    follows_floats_.push_back(
        IsInexact(step.type.element) ||
        std::ranges::any_of(step.operands,
                            [&](ValueId id) { return follows_floats_[id]; }));
    tape_.steps.push_back(std::move(step));
    return tape_.size() - 1;
  }

  static inline std::atomic<std::int64_t> recordings = 0;

  Backend& inner_;
  std::span<const Guard> detours_;
  std::int64_t number_ = recordings++;
  Tape tape_;
  std::vector<bool> follows_floats_;
  std::multimap<const std::byte*, ValueId> constants_;
  std::int64_t fetches_ = 0;

  int site_ = 0;
  std::vector<Site> sites_;
  std::map<std::pair<std::string, std::string>, int> site_numbers_;
};

}  // namespace

absl::StatusOr<Recording> Record(const Computation& computation,
                                 Backend& backend,
                                 std::span<const Guard> detours) {
  Recorder recorder(backend, detours);
  Recording recording;
  MXREF_ASSIGN_OR_RETURN(recording.results, computation(recorder));
  recording.tape = recorder.Finish(recording.results);
  return recording;
}

}  // namespace tape
}  // namespace mxref
