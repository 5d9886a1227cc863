#include "interpreter/ops/upstream/upstream.h"

#include <cstdint>
#include <utility>

#include "interpreter/ops/dialects.h"

namespace mxref::interpreter {

absl::StatusOr<Tensor> WithSign(const Compute& compute, Tensor x, Sign sign) {
  const int bits = x.element_type().bits();
  return compute.BitcastElements(
      std::move(x), sign == Sign::kSigned ? ElementType::Signed(bits)
                                          : ElementType::Unsigned(bits));
}

absl::StatusOr<Tensor> MapIntegers(const Compute& compute, Elementwise op,
                                   Sign sign, std::vector<Tensor> operands) {
  const ElementType type = operands[0].element_type();
  for (Tensor& operand : operands) {
    MXREF_ASSIGN_OR_RETURN(operand,
                           WithSign(compute, std::move(operand), sign));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result, compute.Map(op, std::move(operands)));
  if (result.element_type().is_bool()) return result;
  return compute.BitcastElements(std::move(result), type);
}

void AddIntegerOp(OpTable& table, std::string_view name, Elementwise op,
                  Sign sign) {
  table.Add(name, {}, [op, sign](Op& site) -> absl::StatusOr<Kernel> {
    site.Ignore({"overflowFlags", "isExact"});
    if (sign == Sign::kSigned && site.operand_type(0).element.is_signed()) {
      return PrepareElementwise(site, op);
    }
    site.DeclareLanewise();
    return [op, sign](Call& call) {
      return call.Return(MapIntegers(call, op, sign, call.TakeTensors()));
    };
  });
}

void AddUpstreamOps(OpTable& table) {
  AddArithOps(table);
  AddArithCastOps(table);
  AddMathOps(table);
  AddControlFlowOps(table);
}

}  // namespace mxref::interpreter
