#include "interpreter/ops/upstream/affine_map.h"

#include <algorithm>
#include <cstddef>

namespace mxref::interpreter {
namespace {

using Kind = ir::AffineExpr::Kind;

std::int64_t Plus(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + b);
}

std::int64_t Times(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * b);
}

}  // namespace

absl::StatusOr<std::int64_t> EvaluateAffine(const ir::AffineExpr& expression,
                                            const Index& variables,
                                            std::int64_t dimension_count) {
  const Kind kind = expression.kind;
  if (kind == Kind::kConstant) return expression.value;
  if (kind == Kind::kDimension || kind == Kind::kSymbol) {
    const std::int64_t position =
        expression.value + (kind == Kind::kSymbol ? dimension_count : 0);
    if (position < std::ssize(variables)) return variables[position];
    return Invalid("an affine map has more variables than there are values");
  }
  MXREF_ASSIGN_OR_RETURN(
      const std::int64_t a,
      EvaluateAffine(expression.operands[0], variables, dimension_count));
  MXREF_ASSIGN_OR_RETURN(
      const std::int64_t b,
      EvaluateAffine(expression.operands[1], variables, dimension_count));
  if (kind == Kind::kAdd) return Plus(a, b);
  if (kind == Kind::kMultiply) return Times(a, b);
  if (b <= 0) return Invalid("an affine map divides by %d", b);
  const std::int64_t rest = a % b;
  if (kind == Kind::kMod) return rest < 0 ? rest + b : rest;
  if (kind == Kind::kFloorDiv) return a / b - (rest < 0 ? 1 : 0);
  return a / b + (rest > 0 ? 1 : 0);
}

absl::StatusOr<Index> EvaluateAffine(const ir::AffineMap& map,
                                     const Index& variables) {
  Index results;
  for (const ir::AffineExpr& expression : map.results) {
    MXREF_ASSIGN_OR_RETURN(
        results.emplace_back(),
        EvaluateAffine(expression, variables, map.dimension_count));
  }
  return results;
}

std::optional<LinearForm> AsLinear(const ir::AffineExpr& expression,
                                   std::int64_t dimension_count) {
  LinearForm form{Index(dimension_count)};
  const Kind kind = expression.kind;
  if (kind == Kind::kConstant) {
    form.constant = expression.value;
    return form;
  }
  if (kind == Kind::kDimension) {
    form.coefficients[expression.value] = 1;
    return form;
  }
  if (kind != Kind::kAdd && kind != Kind::kMultiply) return std::nullopt;
  const auto a = AsLinear(expression.operands[0], dimension_count);
  const auto b = AsLinear(expression.operands[1], dimension_count);
  if (!a || !b) return std::nullopt;
  // In an affine product, one factor is a constant.
  const bool add = kind == Kind::kAdd;
  for (std::int64_t d = 0; d < dimension_count; ++d) {
    form.coefficients[d] =
        Plus(Times(a->coefficients[d], add ? 1 : b->constant),
             Times(b->coefficients[d], add ? 1 : a->constant));
  }
  form.constant = (add ? Plus : Times)(a->constant, b->constant);
  return form;
}

void AppendDimensions(const ir::AffineExpr& expression, Axes& dimensions) {
  if (expression.kind == Kind::kDimension &&
      std::ranges::count(dimensions, expression.value) == 0) {
    dimensions.push_back(expression.value);
  }
  for (const ir::AffineExpr& operand : expression.operands) {
    AppendDimensions(operand, dimensions);
  }
}

std::optional<Axes> AsDimensions(const ir::AffineMap& map) {
  Axes dimensions;
  for (const ir::AffineExpr& result : map.results) {
    if (result.kind != Kind::kDimension) return std::nullopt;
    dimensions.push_back(result.value);
  }
  return dimensions;
}

}  // namespace mxref::interpreter
