#include "mxref/numerics/reduce.h"

#include <algorithm>
#include <cstdint>

#include "mxref/numerics/rounding.h"
#include "numerics/contraction/layout.h"
#include "numerics/contraction/long_accumulator.h"

namespace mxref {
namespace {

bool IsMaximum(Elementwise op) {
  return op == Elementwise::kMaximum || op == Elementwise::kMaximumNumber;
}

std::uint64_t Combine(Elementwise op, const ElementType& type, std::uint64_t a,
                      std::uint64_t b) {
  switch (op) {
    case Elementwise::kAdd:
      return type.is_bool() ? a | b : a + b;
    case Elementwise::kMultiply:
      return a * b;
    case Elementwise::kAnd:
      return a & b;
    case Elementwise::kOr:
      return a | b;
    case Elementwise::kXor:
      return a ^ b;
    default:
      break;
  }
  const FloatFormat format = type.format();
  if (type.is_float() && (format.IsNan(a) || format.IsNan(b))) {
    const bool nan_wins =
        op == Elementwise::kMaximum || op == Elementwise::kMinimum;
    if (nan_wins || format.IsNan(a) == format.IsNan(b)) {
      return format.nan_code();
    }
    return format.IsNan(a) ? b : a;
  }
  const auto key = [&](std::uint64_t code) {
    if (type.is_signed()) return code ^ (std::uint64_t{1} << (type.bits() - 1));
    if (!type.is_float()) return code;
    return (code & format.sign_mask()) != 0 ? ~code & LowBits(type.bits())
                                            : code | format.sign_mask();
  };
  return (key(a) < key(b)) == IsMaximum(op) ? b : a;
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
                              const Execution& /*execution*/) {
  const ElementType type = x.element_type();
  if (!IsOrderFreeReduction(op, type)) {
    return Invalid("this reduction of %s depends on the order of evaluation",
                   type.name());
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
  const MatrixLayout layout = LayoutOf({x}, {}, axes).values;
  const int parts = type.is_complex() ? 2 : 1;
  const bool exact =
      op == Elementwise::kAdd && (type.is_float() || type.is_complex());
  LongAccumulator sum(policy.rounding);
  const auto add = [&](std::uint64_t code) {
    sum.AddProduct(WideNumber::Product(Decode(type.format(), code, policy),
                                       {.significand = 1}),
                   {.significand = 1});
  };
  for (std::int64_t i = 0; i < result.part_count(); ++i) {
    std::uint64_t code = initial.GetCode(initial.rank() == 0 ? i % parts : i);
    sum.Clear();
    if (exact) add(code);
    for (std::int64_t k = 0; k < layout.depth.size(); ++k) {
      const std::uint64_t next =
          x.GetCode(layout.At(0, i / parts, k) * parts + i % parts);
      if (exact) {
        add(next);
      } else {
        code = Combine(op, type, code, next);
      }
    }
    result.SetCode(
        i, exact ? Round(type.format(), sum.Value(), policy).code : code);
  }
  return result;
}

}  // namespace mxref
