#include "interpreter/evaluation/body_tracer.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "interpreter/evaluation/undefined_watch.h"

namespace mxref::interpreter {
namespace {

// Not one, since a kernel may take a single element for a constant.
constexpr std::int64_t kStandInSize = 2;

struct StandIn : Attachment {
  explicit StandIn(int of) : node(of) {}

  int node;
};

bool IsStandIn(const Tensor& x) {
  return x.FindAttachment<StandIn>() != nullptr;
}

}  // namespace

BodyTracer::Runner BodyTracer::RunnerFor(Backend& backend) {
  if (auto* own = dynamic_cast<RecurrenceRunner*>(&backend)) {
    return [own](const Recurrence& traced) { return own->Run(traced); };
  }
  const std::optional<Execution> execution = ExecutionInPlaceOf(backend);
  if (!execution) return nullptr;
  return [execution = *execution](const Recurrence& traced) {
    return RunRecurrence(traced, execution);
  };
}

absl::Status BodyTracer::Trace(Recurrence& recurrence, Body body) {
  trace_ = &recurrence;
  refusal_ = absl::OkStatus();
  const absl::Status status = TraceBody(body);
  trace_ = nullptr;
  return refusal_.ok() ? status : refusal_;
}

absl::Status BodyTracer::TraceBody(Body body) {
  std::vector<Tensor> stand_ins;
  for (int i = 0; i < std::ssize(trace_->nodes); ++i) {
    if (HasUndefined(trace_->nodes[i].values)) return Refuse();
    MXREF_ASSIGN_OR_RETURN(stand_ins.emplace_back(), StandInFor(i));
  }
  MXREF_ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                         body(std::move(stand_ins)));
  for (const Tensor& result : results) {
    MXREF_ASSIGN_OR_RETURN(trace_->yields.emplace_back(), NodeOf(result));
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> BodyTracer::Apply(const Primitive& primitive,
                                         std::vector<Tensor> operands) {
  if (trace_ != nullptr) return Record(primitive, std::move(operands));
  return inner().Apply(primitive, std::move(operands));
}

absl::StatusOr<Tensor> BodyTracer::Record(const Primitive& primitive,
                                          std::vector<Tensor> operands) {
  const Shape batch = {kStandInSize};
  const auto* read = std::get_if<primitive::Read>(&primitive);
  if (read != nullptr && read->view.shape == batch &&
      (operands[0].rank() == 0 ||
       (IsStandIn(operands[0]) && read->view.IsIdentity(kStandInSize)))) {
    MXREF_ASSIGN_OR_RETURN(const int node, NodeOf(operands[0]));
    return StandInFor(node);
  }
  if (std::ranges::none_of(operands, IsStandIn)) {
    return inner().Apply(primitive, std::move(operands));
  }
  if (!IsA<primitive::Map, primitive::Convert, primitive::Scale,
           primitive::Bitcast>(primitive)) {
    return Refuse();
  }
  Recurrence::Node step{.primitive = primitive};
  for (const Tensor& operand : operands) {
    MXREF_ASSIGN_OR_RETURN(step.operands.emplace_back(), NodeOf(operand));
  }
  // This checks the types, and gives the result's.
  MXREF_ASSIGN_OR_RETURN(const Tensor result,
                         inner().Apply(primitive, std::move(operands)));
  if (result.shape() != batch) return Refuse();
  step.type = result.element_type();
  trace_->nodes.push_back(std::move(step));
  return StandInFor(std::ssize(trace_->nodes) - 1);
}

absl::StatusOr<Tensor> BodyTracer::Contract(const Contraction& contraction) {
  if (trace_ != nullptr) return Refuse();
  return inner().Contract(contraction);
}

absl::Status BodyTracer::Fetch(const Tensor& tensor) {
  if (trace_ != nullptr && IsStandIn(tensor)) return Refuse();
  return inner().Fetch(tensor);
}

absl::StatusOr<int> BodyTracer::NodeOf(const Tensor& x) {
  const std::shared_ptr<StandIn> stand_in = x.FindAttachment<StandIn>();
  if (stand_in != nullptr && x.rank() == 1) return stand_in->node;
  if (x.rank() != 0 || HasUndefined(x)) return Refuse();
  trace_->nodes.push_back({.type = x.element_type(), .values = x});
  return std::ssize(trace_->nodes) - 1;
}

absl::StatusOr<Tensor> BodyTracer::StandInFor(int node) const {
  MXREF_ASSIGN_OR_RETURN(
      Tensor stand_in, Tensor::Zeros(trace_->nodes[node].type, {kStandInSize}));
  stand_in.Attach(std::make_shared<StandIn>(node));
  return stand_in;
}

absl::Status BodyTracer::Refuse() {
  return refusal_ = absl::AbortedError("the body must run on whole tensors");
}

}  // namespace mxref::interpreter
