#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "mxref/numerics/internal/step_kinds.h"
#include "mxref/numerics/tape.h"

namespace mxref::tape {
namespace {

// How often each value is read. A step that nothing needs reads none.
std::vector<int> CountUses(const Tape& tape) {
  std::vector<int> uses(tape.size());
  for (const ValueId id : tape.results) ++uses[id];
  for (ValueId id = tape.size(); id-- > 0;) {
    if (tape[id].Is<Guard>()) ++uses[id];
    if (uses[id] == 0) continue;
    for (const ValueId operand : tape[id].operands) ++uses[operand];
  }
  return uses;
}

// To keep a buffer that is stored to would make each store copy it.
std::vector<bool> FindBuffers(const Tape& tape) {
  std::vector<bool> buffers(tape.size());
  for (ValueId id = tape.size(); id-- > 0;) {
    const Step& step = tape[id];
    if (IsStore(step) || (step.Is<Reshape>() && buffers[id])) {
      buffers[step.operands[0]] = true;
    }
  }
  return buffers;
}

absl::StatusOr<Tensor> Evaluate(const Step& step, std::vector<Tensor> operands,
                                Backend& backend) {
  if (const auto* constant = std::get_if<Constant>(&step.operation)) {
    return constant->value;
  }
  if (const auto* primitive = std::get_if<Primitive>(&step.operation)) {
    return backend.Apply(*primitive, std::move(operands));
  }
  if (const auto* contract = std::get_if<Contract>(&step.operation)) {
    Contraction contraction = *contract->form;
    auto operand = operands.begin();
    for (Tensor* place : TensorsOf(contraction)) *place = std::move(*operand++);
    return backend.Contract(contraction);
  }
  return operands[0].Reshape(step.type.shape);
}

bool HaveEqualBytes(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.span<std::byte>(), b.span<std::byte>());
}

}  // namespace

absl::StatusOr<Playback> Replay(const Tape& tape, Backend& backend,
                                std::int64_t keep_bytes) {
  std::vector<int> uses = CountUses(tape);
  std::vector<Tensor> values(tape.size());
  std::vector<bool> buffers;
  Playback playback;
  if (keep_bytes > 0) {
    buffers = FindBuffers(tape);
    playback.kept.resize(tape.size());
  }
  const auto use = [&](ValueId id) {
    return --uses[id] == 0 ? std::exchange(values[id], {}) : values[id];
  };
  for (ValueId id = 0; id < tape.size(); ++id) {
    if (uses[id] == 0) continue;
    const Step& step = tape[id];
    std::vector<Tensor> operands;
    operands.reserve(step.operands.size());
    for (const ValueId operand : step.operands)
      operands.push_back(use(operand));
    if (const auto* guard = std::get_if<Guard>(&step.operation)) {
      MXREF_RETURN_IF_ERROR(backend.Fetch(operands[0]));
      if (!playback.detour && !HaveEqualBytes(operands[0], guard->value)) {
        playback.detour = {guard->fetch, std::move(operands[0])};
      }
      continue;
    }
    const Site& site = (*tape.sites)[step.site];
    backend.BeginOp({site.op, site.location, site.origin});
    MXREF_ASSIGN_OR_RETURN(values[id],
                           Evaluate(step, std::move(operands), backend));
    if (keep_bytes > 0 && !buffers[id] && values[id].byte_size() < keep_bytes) {
      keep_bytes -= step.Is<Constant, Reshape>() ? 0 : values[id].byte_size();
      playback.kept[id] = values[id];
    }
  }
  for (const ValueId id : tape.results) {
    MXREF_RETURN_IF_ERROR(
        backend.Fetch(playback.results.emplace_back(use(id))));
  }
  return playback;
}

}  // namespace mxref::tape
