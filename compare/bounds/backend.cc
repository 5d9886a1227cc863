// The Backend that carries an interval with every element.

#include <memory>
#include <utility>
#include <variant>

#include "compare/bounds/movement.h"
#include "compare/bounds/rules.h"
#include "compare/bounds/sums.h"
#include "compare/modulus.h"
#include "mxref/compare/bounds.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/follow.h"

namespace mxref {
namespace bounds {
namespace {

bool HasIntervals(const Tensor& x) {
  return x.FindAttachment<Intervals>() != nullptr;
}

bool IsInexactType(const Tensor& x) { return IsInexact(x.element_type()); }

// Whether correct implementations may differ, even on the same operands.
bool MayVary(const Primitive& primitive, std::span<const Tensor> operands) {
  if (const auto* convert = std::get_if<primitive::Convert>(&primitive)) {
    const ElementType& from = operands[0].element_type();
    return IsInexact(from) && IsInexact(convert->to) &&
           convert->to.format().bits() >= 16 &&
           convert->to.format().precision() < from.format().precision();
  }
  if (OnlyMoves(primitive)) return false;
  return IsA<primitive::Map, primitive::Reduce, primitive::Scan>(primitive) &&
         std::ranges::any_of(operands, IsInexactType);
}

class BoundsBackend : public Backend {
 public:
  explicit BoundsBackend(const BoundsOptions& options)
      : options_(options), golden_(options.execution) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    if (operands.empty() || (!MayVary(primitive, operands) &&
                             std::ranges::none_of(operands, HasIntervals))) {
      return golden_.Apply(primitive, std::move(operands));
    }
    if (OnlyMoves(primitive)) {
      MXREF_ASSIGN_OR_RETURN(Moved moved, Move(primitive, std::move(operands),
                                               options_.execution));
      // Looking at all of a destination for each store would be quadratic.
      return Attached(std::move(moved.value), std::move(moved.intervals),
                      /*always=*/IsStore(primitive));
    }
    MXREF_ASSIGN_OR_RETURN(Tensor result, golden_.Apply(primitive, operands));
    std::vector<Intervals> inputs(operands.size());
    bool computed =
        IsA<primitive::Map, primitive::Reduce, primitive::Scan>(primitive);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      MXREF_ASSIGN_OR_RETURN(inputs[i], IntervalsOf(operands[i]));
      computed |= inputs[i].computed;
    }
    const Step step{operands, inputs, result, options_.execution};
    MXREF_ASSIGN_OR_RETURN(
        Intervals intervals,
        std::visit(
            [&](const auto& kind) -> absl::StatusOr<Intervals> {
              if constexpr (requires { Bound(kind, step); }) {
                return Bound(kind, step);
              }
              return Unbounded(result, options_.execution);
            },
            primitive));
    intervals.computed = computed;
    std::visit(
        [&](const auto& kind) {
          if constexpr (requires { kind.policy; }) policy_ = kind.policy;
        },
        primitive);
    return Attached(std::move(result), std::move(intervals));
  }

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result, golden_.Contract(contraction));
    if (result.size() == 0) return result;
    if (result.element_type().is_complex()) {
      policy_ = contraction.policy;
      MXREF_ASSIGN_OR_RETURN(Intervals parts,
                             BoundComplexSums(contraction, result, options_));
      return Attached(std::move(result), std::move(parts));
    }
    if (!IsFloatSum(contraction)) {
      Contraction copy = contraction;
      const bool exact = std::ranges::none_of(
          TensorsOf(copy), [](Tensor* x) { return IsUncertain(*x); });
      if (exact) return result;
      MXREF_ASSIGN_OR_RETURN(Intervals all,
                             Unbounded(result, options_.execution));
      return Attached(std::move(result), std::move(all));
    }
    MXREF_ASSIGN_OR_RETURN(const double error,
                           WorstCaseError(contraction, options_.target));
    MXREF_ASSIGN_OR_RETURN(const Sums sums,
                           Sums::Of(contraction, result, options_));
    policy_ = contraction.policy;
    MXREF_ASSIGN_OR_RETURN(
        Intervals intervals,
        Intervals::Around(
            result, options_.execution, [&](std::int64_t i, Interval) {
              return Carried(sums.Within(error, i),
                             contraction.result_type.format(), policy_);
            }));
    return Attached(std::move(result), std::move(intervals));
  }

  absl::Status Fetch(const Tensor& tensor) override {
    if (!first_uncertain_fetch_ && IsUncertain(tensor)) {
      first_uncertain_fetch_ = fetches_;
    }
    ++fetches_;
    return absl::OkStatus();
  }

  // `x` is one of `count` results. Being stored, it has been rounded.
  absl::StatusOr<BoundedTensor> Finish(const Tensor& x, std::int64_t count) {
    const bool diverges =
        first_uncertain_fetch_ && *first_uncertain_fetch_ < fetches_ - count;
    const auto attached = x.FindAttachment<Intervals>();
    BoundedTensor result;
    MXREF_ASSIGN_OR_RETURN(result.value, attached ? x.Clone() : x);
    if (!diverges && !(attached && attached->computed)) return result;
    MXREF_ASSIGN_OR_RETURN(const Intervals carried, IntervalsOf(x));
    const ElementType& type = x.element_type();
    MXREF_ASSIGN_OR_RETURN(
        const Intervals stored,
        Intervals::Around(x, options_.execution, [&](std::int64_t i, Interval) {
          if (diverges) return Interval();
          if (!IsInexact(type) || carried[i].is_point()) return carried[i];
          return Rounded(carried[i], type.format(), policy_);
        }));
    result.lower = stored.lo;
    result.upper = stored.hi;
    return result;
  }

 private:
  absl::StatusOr<Intervals> IntervalsOf(const Tensor& x) const {
    return Intervals::Of(x, options_.execution);
  }

  static absl::StatusOr<Tensor> Attached(Tensor x, Intervals intervals,
                                         bool always = false) {
    // Index arithmetic stays as fast as it is without bounds.
    if (!always && !IsInexactType(x) && !HasIntervals(x) &&
        intervals.AllPoints()) {
      return x;
    }
    if (!x.is_unique()) {
      MXREF_ASSIGN_OR_RETURN(x, x.Clone());
    }
    x.Attach(std::make_shared<Intervals>(std::move(intervals)));
    return x;
  }

  const BoundsOptions& options_;
  CpuBackend golden_;
  Policy policy_;  // Of the last rounding.
  std::int64_t fetches_ = 0;
  std::optional<std::int64_t> first_uncertain_fetch_;
};

}  // namespace
}  // namespace bounds

absl::StatusOr<std::vector<BoundedTensor>> RunWithBounds(
    const Computation& computation, const BoundsOptions& options) {
  const DefaultFloatEnvironment environment;
  bounds::BoundsBackend backend(options);
  MXREF_ASSIGN_OR_RETURN(const std::vector<Tensor> values,
                         computation(backend));
  std::vector<BoundedTensor> results(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(results[i],
                           backend.Finish(values[i], std::ssize(values)));
  }
  return results;
}

bool BoundedTensor::Admits(const Tensor& actual, std::int64_t position) const {
  const int parts = bounds::PartCount(value.element_type());
  for (std::int64_t i = parts * position; i < parts * (position + 1); ++i) {
    if (actual.GetCode(i) == value.GetCode(i)) continue;
    const double part = actual.GetDouble(i);
    if (std::isnan(part) && std::isnan(value.GetDouble(i))) continue;
    if (!lower) return false;
    const bounds::Interval range{lower->span<double>()[i],
                                 upper->span<double>()[i]};
    // Two integers may be one f64.
    if (range.is_point() && !IsInexact(value.element_type())) {
      return false;
    }
    if (!range.Contains(part)) return false;
  }
  return true;
}

std::int64_t BoundedTensor::CountViolations(const Tensor& actual) const {
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < value.size(); ++i) count += !Admits(actual, i);
  return count;
}

absl::StatusOr<Tensor> BoundedTensor::Radii() const {
  MXREF_ASSIGN_OR_RETURN(Tensor radii, Tensor::Zeros(kF64, value.shape()));
  for (std::int64_t i = 0; lower && i < value.part_count(); ++i) {
    const bounds::Interval range{lower->span<double>()[i],
                                 upper->span<double>()[i]};
    // A chip's value may lie outside the range, where a scaled operand
    // overflows.
    const double center = value.GetDouble(i);
    if (range.is_point() && range.Contains(center)) continue;
    const bool is_finite = std::isfinite(center) && std::isfinite(range.lo) &&
                           std::isfinite(range.hi);
    double& radius =
        radii.mutable_span<double>()[i /
                                     bounds::PartCount(value.element_type())];
    radius = compare::Modulus(
        radius, is_finite ? std::max(center - range.lo, range.hi - center)
                          : bounds::kInfinity);
  }
  return radii;
}

}  // namespace mxref
