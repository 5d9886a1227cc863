// The table of ops, and the kernels that several dialects share.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "interpreter/ops/approximate.h"
#include "interpreter/ops/dialects.h"
#include "interpreter/ops/op.h"
#include "mxref/numerics/elementwise_traits.h"

namespace mxref::interpreter {

const OpTable& OpTable::Get() {
  static const OpTable& table = *new OpTable([] {
    OpTable rows;
    AddAmdgpuOps(rows);
    AddGpuOps(rows);
    AddIreeOps(rows);
    AddMlProgramOps(rows);
    AddRunnerOps(rows);
    AddTosaOps(rows);
    AddTritonOps(rows);
    AddStablehloOps(rows);
    AddClientOps(rows);
    AddUpstreamOps(rows);
    AddXegpuOps(rows);
    AddXlaOps(rows);
    return rows;
  }());
  return table;
}

void OpTable::Add(std::string_view name, Signature signature, Prepare prepare) {
  rows_.emplace(name, OpDefinition{family_, signature, std::move(prepare)});
}

void OpTable::AddTerminator(std::string_view name) {
  Add(name, {.results = 0, .any_types = true}, [](Op& op) -> Kernel {
    op.DeclareBatchable();
    return [](Call& call) { return call.Yield(std::move(call.operands())); };
  });
}

void OpTable::AddElementwise(std::string_view name, Elementwise op) {
  Add(name, {}, [op](Op& site) { return PrepareElementwise(site, op); });
}

void OpTable::Refuse(std::initializer_list<std::string_view> names,
                     std::string_view reason) {
  for (const std::string_view name : names) refusals_.emplace(name, reason);
}

absl::StatusOr<const OpDefinition*> OpTable::Find(std::string_view name) const {
  if (const auto row = rows_.find(name); row != rows_.end()) {
    return &row->second;
  }
  // Of two prefixes that fit, the longer comes later in the map.
  std::string_view reason = "see 'mxref ops'";
  for (const auto& [pattern, why] : refusals_) {
    const std::string_view prefix(pattern.data(), pattern.size() - 1);
    if (pattern.ends_with('*') ? name.starts_with(prefix) : name == pattern) {
      reason = why;
    }
  }
  return Unsupported("unsupported op (%s)", reason);
}

absl::StatusOr<Kernel> PrepareElementwise(Op& op, Elementwise kind) {
  // These permit a compiler to depart from the golden value, or say how far.
  op.Ignore({"overflowFlags", "result_accuracy"});
  std::vector<ElementType> types;
  types.reserve(op.operand_count());
  for (int i = 0; i < op.operand_count(); ++i) {
    types.push_back(op.operand_type(i).element);
  }
  MXREF_RETURN_IF_ERROR(ElementwiseResultType(kind, types).status());
  op.DeclareElementwise(kind);
  if (MayApproximate(op) && IsMathFunction(kind)) {
    return ApproximateKernel(kind);
  }
  return [kind](Call& call) {
    return call.Return(call.Map(kind, call.TakeTensors()));
  };
}

absl::StatusOr<Kernel> PrepareIdentity(Op& op) {
  op.DeclareBatchable();
  return [](Call& call) { return call.ReturnValues(call.TakeValues()); };
}

absl::StatusOr<Tensor> Materialize(Call& call, const ir::Elements& constant) {
  // A backend may attach to the result, and the program may be shared.
  MXREF_ASSIGN_OR_RETURN(Tensor values, constant.values.Reinterpret(
                                            constant.values.element_type()));
  if (call.state().is_batched) return values;
  return call.BroadcastTo(std::move(values), constant.shape);
}

absl::StatusOr<Kernel> PrepareConstant(Op& op) {
  ir::Elements constant;
  const ir::Attribute* value = op.Find("value");
  if (value != nullptr && std::holds_alternative<std::int64_t>(value->value)) {
    MXREF_ASSIGN_OR_RETURN(
        constant.values, IntScalar(op.result_type().element, op.Int("value")));
  } else {
    constant = op.Get<ir::Elements>("value");
  }
  if (constant.values.rank() == 0) op.DeclareBatchable();
  return [constant](Call& call) {
    return call.Return(Materialize(call, constant));
  };
}

absl::StatusOr<Kernel> PrepareCall(Op& op, std::string_view attribute) {
  MXREF_ASSIGN_OR_RETURN(const FunctionPlan* callee,
                         op.Callee(op.String(attribute)));
  if (callee->body.is_scalar_batchable) op.DeclareBatchable();
  if (callee->body.combiner) op.DeclareElementwise(*callee->body.combiner);
  return [callee](Call& call) {
    MXREF_RETURN_IF_ERROR(call.CountIteration());
    return call.ReturnValues(
        RunFunction(call.state(), *callee, call.TakeValues()));
  };
}

}  // namespace mxref::interpreter

namespace mxref {

std::vector<OpInfo> SupportedOps() {
  std::vector<OpInfo> ops;
  for (const auto& [name, definition] : interpreter::OpTable::Get().rows()) {
    ops.push_back({name, definition.family});
  }
  return ops;
}

}  // namespace mxref
