// The custom calls whose meaning is known.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "interpreter/ops/stablehlo/check.h"
#include "interpreter/ops/stablehlo/stablehlo.h"

namespace mxref::interpreter::stablehlo {
namespace {

absl::StatusOr<Kernel> PrepareAnnotation(Op& op) {
  op.Ignore({"backend_config", "mhlo.backend_config"});
  return PrepareIdentity(op);
}

template <Elementwise kOp>
absl::StatusOr<Kernel> PrepareUnary(Op& op) {
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 1, 1));
  op.Nested("mhlo.attributes");
  return PrepareElementwise(op, kOp);
}

absl::StatusOr<Kernel> PrepareTopK(Op& op) {
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 1, 2));
  Attributes& fields = op.Nested("mhlo.attributes");
  fields.Ignore({"is_stable"});
  const Shape& shape = op.result_type().shape;
  return [k = fields.Int("k", shape.empty() ? 0 : shape.back()),
          largest = fields.Int("largest", 1) != 0](Call& call) {
    return TopK(call, k, largest);
  };
}

absl::StatusOr<Kernel> PrepareDynamicTopK(Op& op) {
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 2, 2));
  return [](Call& call) -> absl::Status {
    MXREF_ASSIGN_OR_RETURN(const std::int64_t k, call.FetchInt(call.tensor(1)));
    return TopK(call, k, true);
  };
}

// What jax.export puts before a program whose shapes are symbolic.
absl::StatusOr<Kernel> PrepareShapeAssertion(Op& op) {
  MXREF_RETURN_IF_ERROR(
      CheckTensorCounts(op, std::max(op.operand_count(), 1), 0));
  return [message = op.String("error_message", "")](Call& call) {
    const absl::StatusOr<Index> values =
        call.FetchIndices(0, call.operand_count());
    if (!values.ok() || values->front() != 0) return values.status();
    return Invalid("%s (with %s)", message,
                   IndexToString({values->begin() + 1, values->end()}));
  };
}

// jax.nn.scaled_matmul: [batch, M, K] by [batch, N, K], the batch optional.
absl::StatusOr<Kernel> PrepareBlockScaledDot(Op& op) {
  MXREF_RETURN_IF_ERROR(CheckTensorCounts(op, 4, 1));
  const std::int64_t rank = std::ssize(op.operand_type(0).shape);
  const Axes batch = AxisRange(0, rank - 2);
  return PrepareScaledDot(op, {batch, batch, {rank - 1}, {rank - 1}});
}

constexpr std::pair<std::string_view, absl::StatusOr<Kernel> (*)(Op&)>
    kTargets[] = {
        {"LayoutConstraint", PrepareAnnotation},
        {"MoveToDevice", PrepareAnnotation},
        {"MoveToHost", PrepareAnnotation},
        {"Sharding", PrepareAnnotation},
        {"TopK", PrepareTopK},
        {"__op$block_scaled_dot", PrepareBlockScaledDot},
        {"annotate_device_placement", PrepareAnnotation},
        {"mhlo.acos", PrepareUnary<Elementwise::kAcos>},
        {"mhlo.acosh", PrepareUnary<Elementwise::kAcosh>},
        {"mhlo.asin", PrepareUnary<Elementwise::kAsin>},
        {"mhlo.asinh", PrepareUnary<Elementwise::kAsinh>},
        {"mhlo.atanh", PrepareUnary<Elementwise::kAtanh>},
        {"mhlo.cosh", PrepareUnary<Elementwise::kCosh>},
        {"mhlo.erf", PrepareUnary<Elementwise::kErf>},
        {"mhlo.sinh", PrepareUnary<Elementwise::kSinh>},
        {"mhlo.tan", PrepareUnary<Elementwise::kTan>},
        {"mhlo.topk", PrepareTopK},
        {"shape_assertion", PrepareShapeAssertion},
        {"stablehlo.dynamic_top_k", PrepareDynamicTopK},
        {"xla.sdy.FuncResultSharding", PrepareAnnotation},
};

absl::StatusOr<Kernel> PrepareCustomCall(Op& op) {
  const std::string target = op.String("call_target_name");
  op.Ignore({"api_version", "called_computations", "has_side_effect",
             "mhlo.version", "operand_layouts", "output_operand_aliases",
             "result_layouts"});
  if (target.starts_with("check.")) return PrepareCheckCall(op, target);
  for (const auto& [name, prepare] : kTargets) {
    if (name != target) continue;
    MXREF_ASSIGN_OR_RETURN(Kernel kernel, prepare(op));
    if (prepare != PrepareAnnotation &&
        !op.String("backend_config", "").empty()) {
      return Unsupported("the backend_config of @%s is not understood", target);
    }
    return kernel;
  }
  return Unsupported("unsupported target @%s", target);
}

}  // namespace

void AddCustomCallOps(OpTable& table) {
  table.Family("control flow");
  table.Add("stablehlo.custom_call",
            {.results = Signature::kAny, .any_types = true}, PrepareCustomCall);
}

}  // namespace mxref::interpreter::stablehlo
