#include "workflows/run/saturation_watch.h"

#include <cmath>
#include <variant>

#include "mxref/numerics/convert.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/rounding.h"

namespace mxref {
namespace {

// Null for a primitive that does not round.
Policy* PolicyOf(Primitive& primitive) {
  return std::visit(
      [](auto& kind) -> Policy* {
        if constexpr (requires { kind.policy; }) return &kind.policy;
        return nullptr;
      },
      primitive);
}

// Whether `exact` rounds beyond the range of `type`.
bool IsBeyond(double exact, ElementType type) {
  if (type.is_integer()) {
    const double end = std::ldexp(1, type.bits() - (type.is_signed() ? 1 : 0));
    return exact >= end || std::trunc(exact) < (type.is_signed() ? -end : 0);
  }
  return Round(type.format(), Decode(kF64, FromDouble(kF64, exact)),
               {.overflow = Overflow::kSaturate})
      .flags.overflow;
}

}  // namespace

bool SaturationWatch::IsSuspect(const Tensor& result,
                                const Policy& policy) const {
  const ElementType type = result.element_type();
  return !found_ && type.is_float() &&
         (!type.format().has_nan() || policy.overflow == Overflow::kSaturate ||
          policy.rounding != Rounding::kNearestEven);
}

absl::Status SaturationWatch::Inspect(const Tensor& result,
                                      const Tensor& wide) {
  MXREF_RETURN_IF_ERROR(Fetch(result));
  const std::span<const double> exact = wide.span<double>();
  for (std::int64_t i = 0; i < result.size() && !found_; ++i) {
    found_ = IsBeyond(exact[i], result.element_type()) &&
             std::isfinite(result.GetDouble(i));
    if (found_) finding_ = Unravel(i, result.shape());
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> SaturationWatch::Apply(const Primitive& primitive,
                                              std::vector<Tensor> operands) {
  Primitive widened = primitive;
  Policy* policy = PolicyOf(widened);
  if (policy == nullptr) return inner().Apply(primitive, std::move(operands));
  MXREF_ASSIGN_OR_RETURN(Tensor result, inner().Apply(primitive, operands));
  auto* convert = std::get_if<primitive::Convert>(&widened);
  const bool to_integer = !found_ && convert != nullptr &&
                          convert->to.is_integer() &&
                          operands[0].element_type().is_float();
  if (!to_integer && !IsSuspect(result, *policy)) return result;

  *policy = {.scale_cast = policy->scale_cast};
  auto* scale = std::get_if<primitive::Scale>(&widened);
  if (convert != nullptr) convert->to = kF64;
  if (scale != nullptr) scale->to = kF64;
  for (Tensor& operand : operands) {
    MXREF_RETURN_IF_ERROR(Fetch(operand));
    if (scale != nullptr || !operand.element_type().is_float()) continue;
    MXREF_ASSIGN_OR_RETURN(operand, Convert(operand, kF64));
  }
  MXREF_ASSIGN_OR_RETURN(Tensor wide,
                         CpuBackend().Apply(widened, std::move(operands)));
  MXREF_ASSIGN_OR_RETURN(wide, Convert(wide, kF64));
  MXREF_RETURN_IF_ERROR(Inspect(result, wide));
  return result;
}

absl::StatusOr<Tensor> SaturationWatch::Contract(
    const Contraction& contraction) {
  MXREF_ASSIGN_OR_RETURN(Tensor result, inner().Contract(contraction));
  if (!IsSuspect(result, contraction.policy)) return result;
  // The tracer has fetched every operand, as the result of an earlier op.
  Contraction widened = contraction;
  widened.result_type = kF64;
  MXREF_ASSIGN_OR_RETURN(const Tensor wide, mxref::Contract(widened));
  MXREF_RETURN_IF_ERROR(Inspect(result, wide));
  return result;
}

}  // namespace mxref
