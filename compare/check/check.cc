// Chooses how an output is judged, and what a correct kernel is allowed.

#include "mxref/compare/check.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <utility>

#include "compare/check/diagnosis.h"
#include "compare/check/evidence.h"
#include "compare/check/in_parts.h"
#include "compare/check/kernel.h"
#include "compare/check/one_op.h"
#include "mxref/numerics/internal/inexact.h"

namespace mxref {
namespace check {
namespace {

using verdict::Ruling;

// The subject as one whose sums must be in f32, on operands that are not cut.
Subject InF32(Subject subject) {
  subject.options.target = {};
  subject.options.precision = Precision::kF32;
  subject.contraction->allow_tf32 = false;
  return subject;
}

Subject On(Subject subject, const Target& chip) {
  subject.options.target = chip;
  return subject;
}

// Whether the grade `dots` lets the operands be rounded as the cause says.
bool RoundsToWorkingType(const Subject& subject, const Verdict& verdict) {
  const Contraction& dot = *subject.contraction;
  return verdict.cause == "narrow-intermediate" &&
         std::ranges::any_of(
             std::array{dot.result_type, dot.lhs.values.element_type(),
                        dot.rhs.values.element_type()},
             [](const ElementType& type) {
               return type.is_float() && type.bits() == 16;
             });
}

absl::StatusOr<Ruling> JudgeDot(const Subject& subject) {
  if (subject.options.precision == Precision::kF32) {
    const Subject strict = InF32(subject);
    MXREF_ASSIGN_OR_RETURN(Ruling ruling, JudgeOneOp(strict, true));
    ruling.verdict.precision = Precision::kF32;
    if (!ruling.is_wrong())
      MXREF_RETURN_IF_ERROR(MeasurePower(strict, strict, ruling));
    return ruling;
  }
  std::vector<Target> chips;
  if (!subject.options.target.chip) {
    MXREF_ASSIGN_OR_RETURN(chips, CoarseChips(subject));
  }
  std::vector<Target> fitting;
  for (const Target& chip : chips) {
    MXREF_ASSIGN_OR_RETURN(const bool fits, SampleIsRight(On(subject, chip)));
    if (fits) fitting.push_back(chip);
  }
  MXREF_ASSIGN_OR_RETURN(Ruling ruling, JudgeOneOp(subject, fitting.empty()));
  Subject allowed = subject;
  for (std::size_t i = 0; i < fitting.size() && ruling.is_wrong(); ++i) {
    allowed.options.target = fitting[i];
    MXREF_ASSIGN_OR_RETURN(Ruling on_chip, JudgeOneOp(allowed, false));
    if (on_chip.is_wrong()) continue;
    ruling = std::move(on_chip);
    absl::StrAppendFormat(&ruling.verdict.reason, ", as on the %s",
                          fitting[i].name());
  }
  if (ruling.is_wrong() && !fitting.empty()) {
    MXREF_ASSIGN_OR_RETURN(ruling, JudgeOneOp(subject, true));
  }
  if (ruling.is_wrong()) {
    return RoundsToWorkingType(subject, ruling.verdict) ? JudgeKernel(subject)
                                                        : std::move(ruling);
  }
  MXREF_ASSIGN_OR_RETURN(const bool is_f32, SampleIsRight(InF32(subject)));
  ruling.verdict.precision = is_f32 ? Precision::kF32 : Precision::kDots;
  MXREF_RETURN_IF_ERROR(MeasurePower(
      allowed, chips.empty() ? subject : On(subject, chips[0]), ruling));
  return ruling;
}

absl::StatusOr<Ruling> Judge(Subject& subject) {
  MXREF_ASSIGN_OR_RETURN(std::optional<Ruling> in_parts, JudgeInParts(subject));
  if (in_parts) return *std::move(in_parts);
  MXREF_RETURN_IF_ERROR(subject.Compute());
  if (subject.form == Subject::Form::kDot) return JudgeDot(subject);
  if (subject.form == Subject::Form::kKernel) return JudgeKernel(subject);
  MXREF_ASSIGN_OR_RETURN(Ruling ruling, JudgeOneOp(subject, true));
  ruling.verdict.precision = Precision::kF32;
  return ruling;
}

bool IsBlank(const Tensor& x) {
  for (std::int64_t i = 0; i < x.part_count(); ++i) {
    const double value = x.GetDouble(i);
    if (value != 0 && std::isfinite(value)) return false;
  }
  return IsInexact(x.element_type());
}

// Zeros and infinities are the right answer of many a mask or gradient, but NaN
// throughout only shows that the inputs lie outside an op's domain.
bool IsAllNan(const Tensor& x) {
  for (std::int64_t i = 0; i < x.part_count(); ++i) {
    if (!std::isnan(x.GetDouble(i))) return false;
  }
  return x.size() > 0;
}

// Why outputs that passed show nothing of the kernel, if that is so.
std::optional<std::string> Blankness(std::span<const Tensor> actual) {
  if (std::ranges::all_of(actual, IsBlank) &&
      std::ranges::any_of(actual,
                          [](const Tensor& x) { return x.size() > 1; })) {
    return "every element is zero, NaN or infinite";
  }
  const auto spoiled = std::ranges::find_if(actual, IsAllNan);
  if (spoiled == actual.end()) return std::nullopt;
  return absl::StrFormat("every element of result %d is NaN",
                         spoiled - actual.begin());
}

}  // namespace
}  // namespace check

absl::StatusOr<Verdict> Check(const Repeatable& computation,
                              std::span<const Tensor> actual,
                              const CheckOptions& options) {
  const DefaultFloatEnvironment environment;
  MXREF_ASSIGN_OR_RETURN(check::Subject subject,
                         check::Subject::Sketch(computation, actual, options));
  MXREF_ASSIGN_OR_RETURN(verdict::Ruling ruling, check::Judge(subject));
  if (ruling.is_wrong()) {
    ruling.NameUnknown();
  } else if (const auto blankness = subject.computes
                                        ? check::Blankness(subject.actual)
                                        : std::nullopt) {
    ruling.Undecided(*blankness +
                     ", so a kernel that is wrong by any factor would have "
                     "passed too. Use inputs that give other values");
  }
  return std::move(ruling).Finish(subject.actual, subject.golden(), options);
}

absl::StatusOr<Verdict> CheckContraction(const Contraction& contraction,
                                         const Tensor& actual,
                                         const CheckOptions& options) {
  return Check(
      [&](Backend& backend,
          const Semantics&) -> absl::StatusOr<std::vector<Tensor>> {
        MXREF_ASSIGN_OR_RETURN(Tensor result, backend.Contract(contraction));
        MXREF_RETURN_IF_ERROR(backend.Fetch(result));
        return std::vector{result};
      },
      {&actual, 1}, options);
}

}  // namespace mxref
