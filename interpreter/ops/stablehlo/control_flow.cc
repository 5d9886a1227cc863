// Control flow, composites, tuples and tokens.

#include <cstdint>
#include <memory>
#include <utility>
#include <variant>

#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

constexpr int kAny = Signature::kAny;

absl::StatusOr<bool> FetchCondition(const Call& call, const Values& values) {
  const Tensor* condition =
      values.size() == 1 ? std::get_if<Tensor>(values.data()) : nullptr;
  if (condition == nullptr || condition->type() != TensorType{kBool, {}}) {
    return Invalid("its condition must be one tensor<i1>");
  }
  MXREF_ASSIGN_OR_RETURN(const std::int64_t holds, call.FetchInt(*condition));
  return holds != 0;
}

absl::Status While(Call& call) {
  Values values = call.TakeValues();
  while (true) {
    MXREF_ASSIGN_OR_RETURN(const Values verdict, call.RunRegion(0, values));
    MXREF_ASSIGN_OR_RETURN(const bool holds, FetchCondition(call, verdict));
    if (!holds) return call.ReturnValues(std::move(values));
    MXREF_RETURN_IF_ERROR(call.CountIteration());
    MXREF_ASSIGN_OR_RETURN(values, call.RunRegion(1, std::move(values)));
  }
}

absl::Status If(Call& call) {
  MXREF_ASSIGN_OR_RETURN(const bool holds,
                         FetchCondition(call, call.operands()));
  return call.ReturnValues(call.RunRegion(holds ? 0 : 1, {}));
}

absl::StatusOr<Kernel> PrepareCase(Op& op) {
  const std::int64_t count = std::ssize(op.operation().regions);
  if (count == 0) return Invalid("needs at least one branch");
  if (!op.operand_type(0).is_tensor_like()) {
    return Invalid("its index must be an integer");
  }
  return [count](Call& call) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(std::int64_t index, call.FetchInt(call.tensor(0)));
    if (index < 0 || index >= count) index = count - 1;
    return call.ReturnValues(call.RunRegion(static_cast<int>(index), {}));
  };
}

absl::StatusOr<Kernel> PrepareComposite(Op& op) {
  op.Ignore({"version", "decomposition"});
  // Its decomposition multiplies in bf16, so it is not even planned.
  if (op.String("name") == "xla.scaled_dot") {
    return PrepareScaledDotComposite(op);
  }
  op.Ignore({"composite_attributes"});
  return PrepareCall(op, "decomposition");
}

absl::Status MakeTuple(Call& call) {
  return call.ReturnValue(std::make_shared<Tuple>(call.TakeValues()));
}

absl::StatusOr<Kernel> PrepareGetTupleElement(Op& op) {
  const std::int64_t index = op.Int("index");
  const ir::Type& type = op.operand_type(0);
  if (index < 0 || index >= std::ssize(type.members)) {
    return Invalid("%s has no element %d", type.ToString(), index);
  }
  return [index](Call& call) {
    return call.ReturnValue(
        AsObject<Tuple>(call.operands()[0])->members[index]);
  };
}

absl::Status MakeToken(Call& call) { return call.ReturnValue({}); }

}  // namespace

void AddControlFlowOps(OpTable& table) {
  table.Family("control flow");
  table.AddTerminator("stablehlo.return");
  table.Add("stablehlo.while",
            {.results = kAny, .regions = 2, .any_types = true},
            WithoutAttributes(While));
  table.Add("stablehlo.if",
            {.operands = 1, .results = kAny, .regions = 2, .any_types = true},
            WithoutAttributes(If));
  table.Add(
      "stablehlo.case",
      {.operands = 1, .results = kAny, .regions = kAny, .any_types = true},
      PrepareCase);
  table.Add("stablehlo.composite", {.results = kAny, .any_types = true},
            PrepareComposite);
  table.Add("stablehlo.optimization_barrier",
            {.results = kAny, .any_types = true}, PrepareIdentity);

  table.Family("tuples and tokens");
  table.Add("stablehlo.tuple", {.any_types = true},
            WithoutAttributes(MakeTuple));
  table.Add("stablehlo.get_tuple_element", {.operands = 1, .any_types = true},
            PrepareGetTupleElement);
  table.Add("stablehlo.after_all", {.any_types = true},
            WithoutAttributes(MakeToken));
  table.Add("stablehlo.create_token", {.operands = 0, .any_types = true},
            WithoutAttributes(MakeToken));
}

}  // namespace mxref::interpreter::stablehlo
