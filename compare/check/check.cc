// From the evidence to a verdict.

#include "mxref/compare/check.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>

#include "compare/check/diagnosis.h"
#include "compare/check/evidence.h"
#include "compare/check/pattern.h"
#include "compare/report/wording.h"
#include "mxref/numerics/convert.h"

namespace mxref {
namespace check {
namespace {

using compare::Count;

constexpr std::int64_t kProbeSide = 16;
constexpr std::int64_t kWitnessSide = 40;
// Up to this much work, a chip's model runs on all outputs without being asked.
constexpr double kCheapWork = 1e9;
// An output within every limit needs this many elements to convict it.
constexpr std::int64_t kLeastWitnesses = 8;

// The first and last of the marked positions, then some between them.
Positions FocusOn(const Tensor& marks) {
  constexpr std::int64_t kStretches = 64;
  const std::span<const std::uint8_t> all = marks.span<std::uint8_t>();
  Positions focus;
  for (std::int64_t s = 0; s < kStretches; ++s) {
    const auto end = all.begin() + (s + 1) * marks.size() / kStretches;
    const auto found =
        std::find(all.begin() + s * marks.size() / kStretches, end, 1);
    if (found != end) focus.push_back(found - all.begin());
  }
  if (focus.size() > 2) {
    std::swap(focus[1], focus.back());
    std::swap(focus[2], focus[focus.size() / 2 + 1]);
  }
  return focus;
}

class Judge {
 public:
  explicit Judge(const Subject& subject)
      : subject_(subject), options_(subject.options) {}

  absl::StatusOr<Verdict> Run() {
    MXREF_RETURN_IF_ERROR(CompareWithGolden({}));
    if (verdict_.report.agrees()) {
      Decide(true, Basis::kEquality, "every element equals the golden value");
      return verdict_;
    }
    MXREF_RETURN_IF_ERROR(OpenLabs(DifferingPositions()));
    closest_ = ClosestOrder(subject_, *probe_);
    MXREF_ASSIGN_OR_RETURN(const bool equals_chip, EqualsClosestChip());
    if (equals_chip) verdict_.reproduced_by = FlagsOf(closest_.order);
    if (!equals_chip || !options_.target.chip) {
      MXREF_ASSIGN_OR_RETURN(evidence_, Weigh(subject_, witness()));
      verdict_.bound_violations = evidence_.violations;
      verdict_.error = evidence_.error;
      verdict_.correct_error = evidence_.correct_error;
    }
    const bool unexplained = predicted_.empty() && evidence_.suspect_count > 0;
    if (equals_chip && evidence_.violations == 0 && !evidence_.too_large &&
        !unexplained) {
      Decide(true, Basis::kEquality,
             absl::StrFormat("%s equals the model of %s", ElementsCompared(),
                             *verdict_.reproduced_by));
    } else {
      WeighEvidence();
      if (equals_chip) {
        NameChip();
      } else {
        MXREF_RETURN_IF_ERROR(Diagnose());
      }
    }
    MXREF_RETURN_IF_ERROR(MarkMismatches());
    return verdict_;
  }

 private:
  Lab& witness() { return witness_ ? *witness_ : *probe_; }

  void Decide(bool ok, Basis basis, std::string reason) {
    verdict_.ok = ok;
    verdict_.basis = basis;
    verdict_.reason = std::move(reason);
    verdict_.report.headline = (ok ? "OK: " : "WRONG: ") + verdict_.reason;
  }

  // `suspects` is empty, or has for each result the elements to fail.
  absl::Status CompareWithGolden(std::span<const Tensor> suspects) {
    verdict_.report.tensors.clear();
    for (std::size_t i = 0; i < subject_.golden.size(); ++i) {
      CompareOptions compare{.worst_count = 5,
                             .error_map = options_.error_map,
                             .execution = options_.execution};
      if (!suspects.empty()) {
        MXREF_ASSIGN_OR_RETURN(
            Tensor bounds, Tensor::Uninitialized(kF64, suspects[i].shape()));
        std::ranges::transform(
            suspects[i].span<std::uint8_t>(),
            bounds.mutable_span<double>().begin(), [](std::uint8_t suspect) {
              return suspect != 0 ? 0 : std::numeric_limits<double>::max();
            });
        compare.tolerance.bounds = bounds;
      }
      MXREF_ASSIGN_OR_RETURN(
          Comparison comparison,
          Compare(subject_.actual[i], subject_.golden[i], compare));
      verdict_.report.tensors.push_back(
          {absl::StrFormat("result %d", i), std::move(comparison)});
    }
    return absl::OkStatus();
  }

  // Makes the report's mismatches those elements that the verdict blames.
  absl::Status MarkMismatches() {
    ComparisonCounts all;
    for (const NamedComparison& tensor : verdict_.report.tensors)
      all += tensor.comparison;
    if (verdict_.ok) {
      for (NamedComparison& tensor : verdict_.report.tensors) {
        Comparison& comparison = tensor.comparison;
        comparison.mismatches = 0;
        comparison.tolerance.ulp = comparison.max_ulp;
        comparison.first_mismatch = comparison.last_mismatch = std::nullopt;
        comparison.hints.clear();
        for (Difference& worst : comparison.worst) worst.mismatch = false;
        if (!comparison.error_map) continue;
        for (auto& cell : comparison.error_map->cells) cell.mismatches = 0;
      }
    } else if (evidence_.suspect_count > 0 &&
               evidence_.suspect_count < all.differing) {
      return CompareWithGolden(evidence_.suspects);
    }
    return absl::OkStatus();
  }

  std::vector<Positions> DifferingPositions() const {
    std::vector<Positions> focus;
    for (const NamedComparison& tensor : verdict_.report.tensors) {
      const Strides strides = RowMajorStrides(tensor.comparison.type.shape);
      Positions& positions = focus.emplace_back();
      for (const Difference& worst : tensor.comparison.worst) {
        positions.push_back(std::inner_product(strides.begin(), strides.end(),
                                               worst.index.begin(),
                                               std::int64_t{0}));
      }
    }
    return focus;
  }

  absl::Status OpenLabs(const std::vector<Positions>& focus) {
    MXREF_ASSIGN_OR_RETURN(
        probe_,
        Lab::Create(subject_, subject_.direct ? kProbeSide : kWitnessSide,
                    focus, evidence_.suspects));
    if (subject_.direct) {
      MXREF_ASSIGN_OR_RETURN(witness_,
                             Lab::Create(subject_, kWitnessSide, focus));
    }
    return absl::OkStatus();
  }

  std::string ElementsCompared() {
    if (!predicted_.empty()) return "every element";
    return absl::StrFormat(
        "every element is within its bound, and a sample of %s",
        Count(witness().observed().size()));
  }

  absl::StatusOr<bool> EqualsClosestChip() {
    if (witness_ && closest_.fit.unequal == 0 &&
        witness_->Try({}, closest_.order).unequal > 0) {
      closest_ = ClosestOrder(subject_, *witness_);
    }
    const Fit& fit = closest_.fit;
    if (!closest_.order.chip || 5 * fit.unequal > 4 * fit.count) return false;
    if (!options_.target.chip && subject_.direct &&
        subject_.work > kCheapWork) {
      return fit.unequal == 0;
    }
    MXREF_ASSIGN_OR_RETURN(predicted_, subject_.Run(closest_.order));
    for (std::size_t i = 0; i < predicted_.size(); ++i) {
      MXREF_ASSIGN_OR_RETURN(
          const Comparison comparison,
          Compare(subject_.actual[i], predicted_[i],
                  {.worst_count = 0, .execution = options_.execution}));
      if (!comparison.agrees()) return false;
    }
    return true;
  }

  void WeighEvidence() {
    constexpr double kManyWide = 0.25;
    std::int64_t elements = 0;
    for (const Tensor& result : subject_.golden) elements += result.size();
    const auto some = [&](std::int64_t count) {
      return absl::StrFormat("%s of %s element%s %s", Count(count),
                             Count(elements), elements == 1 ? "" : "s",
                             count == 1 ? "is" : "are");
    };
    if (evidence_.violations > 0) {
      const std::int64_t more = evidence_.suspect_count - evidence_.violations;
      Decide(false, Basis::kBound,
             some(evidence_.violations) + " outside the error bound" +
                 (more > 0 ? ", and " + Count(more) +
                                 " more beyond what correct orders give"
                           : ""));
    } else if (evidence_.too_large || evidence_.biased) {
      Decide(false, Basis::kStatistics,
             evidence_.too_large
                 ? "the error is larger than any correct order's"
                 : "the error is more biased than any correct order's");
    } else if (evidence_.suspect_count > 0) {
      Decide(false, Basis::kStatistics,
             some(evidence_.suspect_count) +
                 " much farther off than correct orders put any");
    } else if (subject_.direct || evidence_.drift ||
               evidence_.wide_bounds > evidence_.wide_limits) {
      Decide(true, Basis::kStatistics,
             "every element is within its bound, and the error is no larger "
             "than that of correct orders");
    } else {
      Decide(true, Basis::kBound, "every element is within its error bound");
    }
    const std::optional<Drift>& drift = evidence_.drift;
    if (drift) {
      Decide(verdict_.ok, verdict_.basis,
             absl::StrFormat(
                 "%s (median relative error %.1e; up to %.1e is accepted)",
                 verdict_.reason, drift->actual, drift->allowed));
    }
    if (!verdict_.ok) return;
    if (evidence_.wide_limits > kManyWide && drift &&
        drift->allowed < kManyWide) {
      verdict_.warnings.emplace_back(
          "the bounds are so wide that they could hardly fail, so the verdict "
          "rests on the median error, and a few wrong elements would pass");
    } else if (evidence_.wide_limits > kManyWide) {
      verdict_.warnings.push_back(absl::StrFormat(
          "this check could hardly fail: %.0f%% of a result's elements may be "
          "off by about their own size. Try shorter sums, less cancellation or "
          "a smaller part of the program",
          100 * evidence_.wide_limits));
    } else if (evidence_.wide_bounds > kManyWide) {
      verdict_.warnings.emplace_back(
          "the rigorous bound is so wide that it could hardly fail, so the "
          "verdict rests on the errors of correct orders");
    }
  }

  void NameChip() {
    verdict_.cause = "unknown";
    verdict_.diagnosis = absl::StrFormat(
        "this is more error than f32 sums make, but it fits a known chip: %s "
        "is right for %s",
        predicted_.empty() ? "a sample of it" : "it", FlagsOf(closest_.order));
  }

  absl::Status Diagnose() {
    if (verdict_.ok && (evidence_.negligible || !subject_.contraction)) {
      return absl::OkStatus();
    }
    if (evidence_.suspect_count > 0) {
      std::vector<Positions> focus = DifferingPositions();
      for (std::size_t i = 0; i < focus.size(); ++i) {
        const Positions suspects = FocusOn(evidence_.suspects[i]);
        // The worst element stays first: it is a NaN, if there is a wrong one.
        focus[i].resize(std::min<std::size_t>(focus[i].size(), 1));
        focus[i].insert(focus[i].end(), suspects.begin(), suspects.end());
      }
      MXREF_RETURN_IF_ERROR(OpenLabs(focus));
    }
    const std::optional<Explanation> found =
        Explain(subject_, {*probe_, witness()}, closest_.order,
                verdict_.ok && !subject_.direct);
    if (found && (!verdict_.ok || found->correct.unequal >= kLeastWitnesses)) {
      Name(*found);
      return absl::OkStatus();
    }
    MXREF_RETURN_IF_ERROR(LookForTiles());
    if (!verdict_.ok && !verdict_.cause)
      MXREF_RETURN_IF_ERROR(LookForNarrowValues());
    if (verdict_.ok || verdict_.cause) return absl::OkStatus();
    verdict_.cause = "unknown";
    verdict_.diagnosis = "no known fault gives this output";
    for (std::size_t i = 0; i < evidence_.suspects.size(); ++i) {
      if (FocusOn(evidence_.suspects[i]).empty()) continue;
      absl::StrAppendFormat(&verdict_.diagnosis, "; result %d is wrong in %s",
                            i, DescribePlaces(evidence_.suspects[i]));
    }
    if (probe_->exhausted()) {
      verdict_.warnings.emplace_back(
          "the program is too large to try every fault; try smaller inputs");
    }
    return absl::OkStatus();
  }

  absl::Status LookForNarrowValues() {
    constexpr double kClose = 0.05;
    if (!subject_.direct) return absl::OkStatus();
    MXREF_ASSIGN_OR_RETURN(const auto golden, witness().Predict({}, {}));
    const Fit fit = Fit::Between(golden, witness().observed());
    const std::optional<FloatFormat> format =
        TelltaleFormat(witness().observed(), golden);
    if (format && fit.unequal >= kLeastWitnesses && fit.distance < kClose) {
      verdict_.cause = "narrow-accumulator";
      verdict_.diagnosis = absl::StrFormat(
          "all %s sampled elements are %s values near the right ones, though "
          "no usual step along K gives them",
          Count(fit.count), ElementType(*format).name());
    }
    return absl::OkStatus();
  }

  void Name(const Explanation& found) {
    constexpr std::int64_t kFewElements = 8;
    const Fit& fit = found.outcome.fit;
    if (verdict_.ok) {
      verdict_.warnings.clear();
      Decide(false, Basis::kExperiment,
             "the error is small, but a fault gives this output and no correct "
             "order comes close");
    }
    verdict_.cause = found.trial.cause;
    verdict_.also_fits = found.rivals;
    verdict_.diagnosis = absl::StrFormat(
        "%s. That gives %s of %s sampled elements bit for bit%s",
        found.trial.detail, Count(fit.count - fit.unequal), Count(fit.count),
        fit.unequal == 0
            ? ""
            : absl::StrFormat(", and leaves %.1g of the error",
                              fit.distance / found.correct.distance));
    if (fit.count < kFewElements) {
      verdict_.warnings.emplace_back(
          "so few elements can fit a cause by chance; check a larger output");
    }
    if (found.trial.setting.empty() || fit.unequal > 0) return;
    const std::string chip = FlagsOf(found.outcome.order);
    verdict_.reproduced_by = absl::StrFormat(
        "%s%s--policy %s", chip, chip.empty() ? "" : " ", found.trial.setting);
  }

  // Where a chip's model gives most elements, it shows a stale tile that lies
  // within the spread of correct orders.
  absl::StatusOr<Tensor> UnlikePrediction() const {
    const Execution& execution = options_.execution;
    MXREF_ASSIGN_OR_RETURN(const Tensor actual,
                           Convert(subject_.actual[0], kF32, {}, execution));
    MXREF_ASSIGN_OR_RETURN(const Tensor predicted,
                           Convert(predicted_[0], kF32, {}, execution));
    MXREF_ASSIGN_OR_RETURN(Tensor unlike, Tensor::Zeros(kBool, actual.shape()));
    for (std::int64_t i = 0; i < unlike.size(); ++i) {
      const float a = actual.span<float>()[i];
      const float p = predicted.span<float>()[i];
      unlike.mutable_span<std::uint8_t>()[i] =
          a != p && !(std::isnan(a) && std::isnan(p));
    }
    return unlike;
  }

  absl::Status LookForTiles() {
    std::optional<std::string> tiles;
    for (std::size_t i = 0; !tiles && i < evidence_.suspects.size(); ++i) {
      tiles = FindUnwrittenTiles(evidence_.suspects[i], subject_.actual[i],
                                 subject_.golden[i]);
    }
    if (!tiles && subject_.direct && !predicted_.empty()) {
      MXREF_ASSIGN_OR_RETURN(const Tensor unlike, UnlikePrediction());
      tiles = FindUnwrittenTiles(unlike, subject_.actual[0], predicted_[0]);
      const auto count = std::ranges::count(unlike.span<std::uint8_t>(), 1);
      if (verdict_.ok && count < 4 * kLeastWitnesses) tiles.reset();
    }
    if (!tiles) return absl::OkStatus();
    if (verdict_.ok) {
      verdict_.warnings.clear();
      Decide(false, Basis::kEquality,
             absl::StrFormat("all but some tiles equal the model of %s",
                             FlagsOf(closest_.order)));
    }
    verdict_.cause = "tile-unwritten";
    verdict_.diagnosis = *tiles;
    return absl::OkStatus();
  }

  const Subject& subject_;
  const CheckOptions& options_;
  std::unique_ptr<Lab> probe_;
  std::unique_ptr<Lab> witness_;
  OrderFit closest_;
  std::vector<Tensor> predicted_;  // By the closest order, if it was run.
  Findings evidence_;
  Verdict verdict_;
};

}  // namespace
}  // namespace check

std::string_view BasisName(Basis basis) {
  constexpr std::string_view kNames[] = {"equality", "bound", "statistics",
                                         "experiment"};
  return kNames[static_cast<int>(basis)];
}

std::uint64_t Verdict::max_ulp() const {
  std::uint64_t most = 0;
  for (const NamedComparison& tensor : report.tensors) {
    most = std::max(most, tensor.comparison.max_ulp);
  }
  return most;
}

absl::StatusOr<Verdict> Check(const Repeatable& computation,
                              std::span<const Tensor> actual,
                              const CheckOptions& options) {
  const DefaultFloatEnvironment environment;
  MXREF_ASSIGN_OR_RETURN(const check::Subject subject,
                         check::Subject::Of(computation, actual, options));
  return check::Judge(subject).Run();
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
