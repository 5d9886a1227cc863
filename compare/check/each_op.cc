// Judges a device one primitive at a time.

#include <algorithm>
#include <utility>
#include <variant>

#include "mxref/compare/check.h"
#include "mxref/numerics/internal/forwarding_backend.h"

namespace mxref {
namespace {

// `primitive` as a program would ask for it under other policies.
Primitive Under(const Semantics& semantics, Primitive primitive,
                std::span<const Tensor> operands) {
  if (operands.empty()) return primitive;
  const ElementType& from = operands[0].element_type();
  if (auto* convert = std::get_if<primitive::Convert>(&primitive)) {
    convert->policy = semantics.ForConversion(from, convert->to);
  } else if (auto* scale = std::get_if<primitive::Scale>(&primitive)) {
    scale->policy = semantics.ForScaling(from, scale->to);
  } else if (auto* map = std::get_if<primitive::Map>(&primitive)) {
    map->policy = semantics.ForArithmetic(from);
  }
  return primitive;
}

class Lockstep : public ForwardingBackend {
 public:
  Lockstep(Backend& device, const CheckOptions& options)
      : ForwardingBackend(device), options_(options) {}

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result, inner().Apply(primitive, operands));
    if (std::holds_alternative<primitive::Undefined>(primitive)) return result;
    MXREF_RETURN_IF_ERROR(inner().Fetch(result));
    const Repeatable alone =
        [&](Backend& backend,
            const Semantics& semantics) -> absl::StatusOr<std::vector<Tensor>> {
      MXREF_ASSIGN_OR_RETURN(
          Tensor again,
          backend.Apply(semantics == options_.semantics
                            ? primitive
                            : Under(semantics, primitive, operands),
                        operands));
      MXREF_RETURN_IF_ERROR(backend.Fetch(again));
      return std::vector{again};
    };
    MXREF_RETURN_IF_ERROR(Note(Check(alone, {&result, 1}, options_)));
    return result;
  }

  absl::StatusOr<Tensor> Contract(const Contraction& contraction) override {
    MXREF_ASSIGN_OR_RETURN(Tensor result, inner().Contract(contraction));
    MXREF_RETURN_IF_ERROR(inner().Fetch(result));
    MXREF_RETURN_IF_ERROR(
        Note(CheckContraction(contraction, result, options_)));
    return result;
  }

  void BeginOp(const OpSite& site) override {
    outcome_.op = site.name;
    outcome_.location = site.location;
    inner().BeginOp(site);
  }

  bool failed() const { return outcome_.verdict.cause.has_value(); }

  DeviceVerdict Finish() {
    Verdict& verdict = outcome_.verdict;
    if (failed()) {
      verdict.reason = absl::StrFormat("%s: %s: %s", outcome_.location,
                                       outcome_.op, verdict.reason);
    } else {
      outcome_.op = outcome_.location = "";
      if (verdict.ok)
        verdict.reason = absl::StrFormat(
            "the device is right in all %d steps, and in %d of them equals "
            "golden or its chip's model",
            outcome_.primitives, equal_);
    }
    verdict.report.headline = verdict.Headline();
    return outcome_;
  }

 private:
  // Stops the run at the first wrong result.
  absl::Status Note(absl::StatusOr<Verdict> step) {
    MXREF_RETURN_IF_ERROR(step.status());
    ++outcome_.primitives;
    Verdict& all = outcome_.verdict;
    if (step->cause) {
      all = *std::move(step);
      return absl::AbortedError("the device is wrong");
    }
    // A step of zeros says nothing alone, but is no gap in the whole.
    if (all.ok && step->inconclusive && step->basis != Basis::kEquality) {
      all.ok = false;
      all.inconclusive = true;
      all.reason = absl::StrFormat("%s: %s: %s", outcome_.location, outcome_.op,
                                   step->reason);
    }
    all.precision = std::max(all.precision, step->precision);
    equal_ += step->basis == Basis::kEquality;
    all.basis = std::max(all.basis, step->basis);
    if (step->max_ulp() > all.max_ulp()) all.report = step->report;
    for (const std::string& warning : step->warnings) {
      const std::string placed = outcome_.location + ": " + warning;
      if (all.warnings.size() < kMostWarnings &&
          std::ranges::count(all.warnings, placed) == 0) {
        all.warnings.push_back(placed);
      }
    }
    return absl::OkStatus();
  }

  static constexpr std::size_t kMostWarnings = 10;

  const CheckOptions& options_;
  DeviceVerdict outcome_;
  std::int64_t equal_ = 0;
};

}  // namespace

absl::StatusOr<DeviceVerdict> CheckEachOp(const Repeatable& computation,
                                          Backend& device,
                                          const CheckOptions& options) {
  Lockstep lockstep(device, options);
  absl::Status status = computation(lockstep, options.semantics).status();
  if (!status.ok() && !lockstep.failed()) return status;
  return lockstep.Finish();
}

}  // namespace mxref
