#include "mxref/numerics/reduce.h"

#include <cstdint>

#include "mxref/numerics/internal/contraction_layout.h"
#include "numerics/contraction/fold.h"
#include "numerics/contraction/paths.h"

namespace mxref {
namespace {

// A float sum is a batch of dot products with a row of ones. A complex tensor
// comes as its parts.
void Sum(const Tensor& x, const Tensor& initial, const Axes& axes,
         const Policy& policy, const Execution& execution, Tensor& result) {
  static constexpr bool kTrue = true;
  const Tensor one = *Tensor::Borrow(kBool, {}, &kTrue, nullptr);
  const Axes kept = OtherAxes(axes, x.rank());
  contraction::Problem problem = {
      .lhs = {{&x, LayoutOf({x}, kept, axes).values}},
      .rhs = {{&one}},
      .accumulator = {contraction::IsAllZero(initial) ? nullptr : &initial},
      .result = &result,
      .policy = policy,
      .execution = execution};
  problem.rhs.values.layout.batch.AddAxis(problem.batches(), 0);
  problem.rhs.values.layout.depth.AddAxis(problem.depth(), 0);
  if (initial.size() > 0) {
    OffsetMap& starts = problem.accumulator.layout.batch;
    starts.AddAxis(problem.batches() / initial.size(), 0);
    starts.AddAxis(initial.size(), 1);
  }
  contraction::SolveSums(problem);
}

}  // namespace

bool IsOrderFreeReduction(Elementwise op, ElementType type) {
  switch (op) {
    case Elementwise::kAdd:
      return true;
    case Elementwise::kMaximum:
    case Elementwise::kMinimum:
    case Elementwise::kMaximumNumber:
    case Elementwise::kMinimumNumber:
      return !type.is_complex();
    case Elementwise::kMultiply:
    case Elementwise::kAnd:
    case Elementwise::kOr:
    case Elementwise::kXor:
      return type.is_integer() || type.is_bool();
    default:
      return false;
  }
}

absl::StatusOr<Tensor> Reduce(Elementwise op, const Tensor& x,
                              const Tensor& initial, const Axes& axes,
                              const Policy& policy,
                              const Execution& execution) {
  const ElementType type = x.element_type();
  if (!IsOrderFreeReduction(op, type)) {
    return Invalid("a reduction of %s by %s depends on the order of evaluation",
                   type.name(), ElementwiseName(op));
  }
  if (policy.rounding == Rounding::kStochastic) {
    return Unsupported("a reduction cannot round stochastically");
  }
  MXREF_RETURN_IF_ERROR(CheckAxes(axes, x.rank(), "the reduced dimensions"));
  const Shape shape = Select(x.shape(), OtherAxes(axes, x.rank()));
  if (initial.element_type() != type ||
      (initial.rank() != 0 && initial.shape() != shape)) {
    return Invalid("the initial value is %s, but must be %s or %s",
                   initial.type().ToString(), type.name(),
                   TensorType{type, shape}.ToString());
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(type, shape));
  // The order does not matter, so take the one that memory is in.
  const Axes sorted = OtherAxes(OtherAxes(axes, x.rank()), x.rank());
  if (type.is_complex()) {
    MXREF_ASSIGN_OR_RETURN(const Tensor parts, contraction::PartsOf(x));
    MXREF_ASSIGN_OR_RETURN(const Tensor start, contraction::PartsOf(initial));
    Sum(parts, start, sorted, policy, execution, result);
  } else if (type.is_float() && op == Elementwise::kAdd) {
    Sum(x, initial, sorted, policy, execution, result);
  } else {
    contraction::Fold(op, x, LayoutOf({x}, {}, sorted).values, initial, policy,
                      execution, result);
  }
  return result;
}

}  // namespace mxref
