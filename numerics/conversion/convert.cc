#include "mxref/numerics/convert.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "numerics/conversion/plain.h"

namespace mxref {
namespace {

constexpr std::int64_t kGrain = 1 << 14;

absl::StatusOr<Tensor> Scale(bool divides, const Tensor& x, const Tensor& scale,
                             ElementType to, const Policy& policy,
                             const Execution& execution) {
  if (!x.element_type().is_float() || !scale.element_type().is_float() ||
      !to.is_float()) {
    return Invalid("a scaling conversion takes floats, not %s, %s to %s",
                   x.element_type().name(), scale.element_type().name(),
                   to.name());
  }
  if (x.rank() != 0 && scale.rank() != 0 && x.shape() != scale.shape()) {
    return Invalid("the scale's shape %s is not the operand's, %s",
                   ShapeToString(scale.shape()), ShapeToString(x.shape()));
  }
  const conversion::ScalingOperation operation{
      divides, x.element_type().format(), scale.element_type().format(),
      to.format(), policy};
  MXREF_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Uninitialized(to, x.rank() == 0 ? scale.shape() : x.shape()));
  ParallelFor(
      execution, result.size(), kGrain,
      [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) {
          result.SetCode(
              i, operation.Apply(x.GetCode(x.rank() == 0 ? 0 : i),
                                 scale.GetCode(scale.rank() == 0 ? 0 : i)));
        }
      });
  return result;
}

}  // namespace

void ConvertElements(const std::byte* source, ElementType from,
                     std::byte* destination, ElementType to, std::int64_t count,
                     const Policy& policy, Isa /*isa*/) {
  conversion::ConvertPlainly(source, from, destination, to, count, policy);
}

absl::StatusOr<Tensor> Convert(const Tensor& x, ElementType to,
                               const Policy& policy,
                               const Execution& execution) {
  const ElementType from = x.element_type();
  if (policy.rounding == Rounding::kStochastic) {
    return Invalid("stochastic rounding needs random bits");
  }
  if (from == to) return x;
  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(to, x.shape()));
  ParallelFor(execution, x.size(), kGrain,
              [&](std::int64_t begin, std::int64_t end) {
                ConvertElements(x.data() + begin * from.bytes(), from,
                                result.mutable_data() + begin * to.bytes(), to,
                                end - begin, policy, execution.isa);
              });
  return result;
}

absl::StatusOr<Tensor> ScalingExtend(const Tensor& x, const Tensor& scale,
                                     ElementType to, const Policy& policy,
                                     const Execution& execution) {
  return Scale(false, x, scale, to, policy, execution);
}

absl::StatusOr<Tensor> ScalingTruncate(const Tensor& x, const Tensor& scale,
                                       ElementType to, const Policy& policy,
                                       const Execution& execution) {
  return Scale(true, x, scale, to, policy, execution);
}

bool LosesNan(const Tensor& x, ElementType to, const Execution& /*execution*/) {
  const FloatFormat& from = x.element_type().format();
  if (!to.is_float() || to.format().has_nan() || !x.element_type().is_float() ||
      !from.has_nan()) {
    return false;
  }
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (from.IsNan(x.GetCode(i))) return true;
  }
  return false;
}

}  // namespace mxref
