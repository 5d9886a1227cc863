#include "compare/judge/judge.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ranges>
#include <utility>

#include "compare/bounds/interval.h"
#include "compare/judge/coverage.h"
#include "compare/verdict/pattern.h"
#include "compare/verdict/power.h"
#include "compare/verdict/wording.h"

namespace mxref::judge {
namespace {

using verdict::Ruling;

// For the probes: about half a second on one core, or so many runs.
constexpr double kProbeBudget = 5e8;
constexpr double kLeastProbeRuns = 40;
// So many elements must fail a grade before a mutant can be said to mend them.
constexpr std::int64_t kLeastWitnesses = 8;

}  // namespace

Judge::Judge(Reference reference, std::span<const Tensor> actual,
             std::span<const Tensor> golden, CheckOptions options)
    : reference_(std::move(reference)),
      groups_(reference_),
      tensors_(actual),
      golden_(golden),
      options_(std::move(options)) {}

absl::StatusOr<std::unique_ptr<Judge>> Judge::Create(
    Computation computation, const tape::Recording& recording,
    std::span<const Tensor> actual, const CheckOptions& options,
    const Scope& scope) {
  MXREF_ASSIGN_OR_RETURN(
      Reference made,
      Reference::Of(std::move(computation), recording, options, scope));
  std::unique_ptr<Judge> judge(
      new Judge(std::move(made), actual, recording.results, options));
  const Reference& reference = judge->reference_;
  MXREF_ASSIGN_OR_RETURN(judge->actual_, reference.RowOf(actual));
  judge->sampled_ = Pick(judge->actual_, reference.sample);
  MXREF_RETURN_IF_ERROR(judge->BuildLadder());
  if (scope.elements_only) return judge;
  const double budget =
      std::max(kProbeBudget, kLeastProbeRuns * reference.work());
  MXREF_ASSIGN_OR_RETURN(
      judge->probes_,
      MakeProbes(
          reference,
          Afford(reference, SubtleMutants(reference, judge->groups_), budget),
          reference.sample));
  return judge;
}

absl::Status Judge::BuildLadder() {
  bool has_narrow_sums = false;
  for (ValueId id = 0; id < reference_.tape().size(); ++id) {
    const std::optional<Spelling>& spelling = reference_.wide.spellings[id];
    has_narrow_sums |= spelling && IsSum(reference_.tape()[id]) &&
                       spelling->format.precision() < kF32.precision();
  }
  for (const NarrowSums narrow_sums :
       {NarrowSums::kInF32, NarrowSums::kAsTree, NarrowSums::kAsChain}) {
    for (const Precision precision :
         {Precision::kF32, Precision::kDots, Precision::kWorking}) {
      if (precision < reference_.scope.tightest ||
          precision > options_.precision.value_or(Precision::kWorking) ||
          (narrow_sums != NarrowSums::kInF32 && !has_narrow_sums))
        continue;
      const Allowance allowance{precision, narrow_sums};
      MXREF_ASSIGN_OR_RETURN(
          NoisePlan plan,
          NoisePlan::Of(reference_, allowance, options_.target));
      if (ladder_.empty() || !plan.SameAs(ladder_.back().plan))
        ladder_.push_back({allowance, std::move(plan)});
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<const Exam*> Judge::ExamOf(Rung& rung) {
  if (rung.exam == nullptr) {
    MXREF_ASSIGN_OR_RETURN(Spread spread, Spread::Of(reference_, rung.plan));
    rung.exam = std::make_unique<Exam>(reference_, std::move(spread), probes_);
  }
  return rung.exam.get();
}

bool Judge::IsGolden() const {
  return std::ranges::equal(actual_, reference_.golden, AreSame);
}

Positions Judge::FindOutliers(const Exam& exam) const {
  Positions outliers = exam.FindOutliers(actual_);
  // f64 does not tell all integers of 64 bits apart.
  for (std::size_t r = 0; r < tensors_.size(); ++r) {
    const Output& output = reference_.outputs[r];
    for (std::int64_t i = output.begin; !output.rounds() && i < output.end;
         ++i) {
      if (actual_[i] == reference_.golden[i] &&
          tensors_[r].GetCode(i - output.begin) !=
              golden_[r].GetCode(i - output.begin)) {
        outliers.push_back(i);
      }
    }
  }
  if (outliers.empty())
    outliers = exam.spread().FindInconsistent(actual_, exam.limit());
  std::ranges::sort(outliers);
  return outliers;
}

absl::StatusOr<Ruling> Judge::Decide() {
  Ruling ruling;
  std::vector<Attempt> failed;
  for (std::size_t rung = 0; rung < ladder_.size(); ++rung) {
    MXREF_ASSIGN_OR_RETURN(const Exam* exam, ExamOf(ladder_[rung]));
    Attempt attempt{exam, exam->Assess(sampled_), FindOutliers(*exam)};
    // No test may fail the golden values themselves.
    const bool is_golden = attempt.outliers.empty() && IsGolden();
    if (!is_golden &&
        !(attempt.outliers.empty() && attempt.findings.passes())) {
      failed.push_back(std::move(attempt));
      continue;
    }
    for (const Attempt& tight : failed) {
      if (HasStrays(tight, *exam)) {
        ruling.Wrong(Basis::kStatistics,
                     absl::StrFormat("%s far off, though all others are as a "
                                     "more precise kernel gives them",
                                     verdict::SomeAre(std::ssize(outliers_),
                                                      std::ssize(actual_))));
      } else if (FitsAsMutant(tight, *exam)) {
        outliers_ = tight.outliers;
        ruling.Wrong(Basis::kExperiment,
                     "the error is small, but it is that of a fault in a more "
                     "precise kernel, and no noise");
      } else {
        continue;
      }
      MXREF_RETURN_IF_ERROR(Blame(*tight.exam, ruling));
      return ruling;
    }
    MXREF_RETURN_IF_ERROR(Accept(rung, ruling));
    return ruling;
  }
  MXREF_RETURN_IF_ERROR(Reject(failed.back(), ruling));
  return ruling;
}

// A kernel that rounds more does so everywhere. If all but some elements fit
// the tighter grade, those must pass for chance at the looser one, each and
// together. Nor does a grade that the kernel does not use excuse errors as
// large as the values.
bool Judge::HasStrays(const Attempt& tight, const Exam& loose) {
  constexpr double kGross = 0.5;
  // So many together must have no more than this times the squared error.
  constexpr std::int64_t kMany = 256;
  constexpr double kNoisier = 3;
  const auto count = std::ssize(tight.outliers);
  if (count == 0 || 4 * count > std::ssize(actual_)) return false;
  const auto rest_of = [&](Row values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (std::ranges::binary_search(tight.outliers, reference_.sample[k])) {
        values[k] = tight.exam->spread().runs().back()[k];
      }
    }
    return tight.exam->Assess(values);
  };
  const Findings usual = rest_of(loose.spread().runs().back());
  if (usual.passes() || !rest_of(sampled_).passes()) return false;
  // A kernel that rounds in one place only spoils some share of the elements.
  const double rarity =
      static_cast<double>(usual.outliers * std::ssize(actual_)) /
      static_cast<double>(count * std::ssize(sampled_));
  outliers_.clear();
  Positions untied;
  double errors = 0;
  Positions smooth;
  double squares = 0;
  for (const std::int64_t i : tight.outliers) {
    const Output& output = reference_.OutputAt(i);
    if (rarity >= 20 &&
        loose.spread().Distance(output, i, actual_[i]) > LimitFor(count))
      outliers_.push_back(i);
    if (loose.spread().IsSmooth(i)) {
      smooth.push_back(i);
      squares += std::pow(
          (actual_[i] - reference_.truth[i]) / loose.ExpectedError(output, i),
          2);
    }
    if (loose.spread().IsTied(i)) continue;
    untied.push_back(i);
    errors += std::abs(actual_[i] - reference_.truth[i]) /
              std::max(loose.spread().UsualSize(output),
                       std::abs(reference_.truth[i]));
  }
  if (errors > kGross * static_cast<double>(count)) {
    outliers_ = std::move(untied);
  } else if (rarity >= 4 && std::ssize(smooth) >= kMany &&
             squares > kNoisier * static_cast<double>(smooth.size())) {
    outliers_ = std::move(smooth);
  }
  return !outliers_.empty();
}

// Noise does not line up with a mutant so well that a tighter grade explains
// the rest. But a looser one may round a constant, or lose a small term.
bool Judge::FitsAsMutant(const Attempt& tight, const Exam& loose) const {
  constexpr std::size_t kTried = 12;
  constexpr double kLargestBias = 0.02;
  if (!tight.findings.aligned && tight.findings.outliers < kLeastWitnesses)
    return false;
  const std::vector<Projection> projections = tight.exam->ProjectAll(sampled_);
  // By how much of the sum of squares each mutant removes.
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t i = 0; i < probes_.size(); ++i) {
    const auto [best, doubt] =
        std::pair(projections[i].size, projections[i].doubt);
    const double size = probes_[i].mutant.is_fitted() ? best : 1;
    if (doubt > 0 && size * (2 * best - size) > 0)
      ranked.emplace_back(-size * (2 * best - size) / doubt / doubt, i);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kTried));
  const Row& plain = loose.spread().runs()[NoisePlan::kPlainRun];
  bool is_fault = false;
  for (const auto& [score, i] : ranked) {
    const Mutant& mutant = probes_[i].mutant;
    // Along some mutants a single rounding decides, and the kernel may place
    // that one a little differently.
    const bool is_one_draw = projections[i].shared > 2 * projections[i].doubt;
    if (tight.findings.outliers < kLeastWitnesses &&
        projections[i].score <
            (is_one_draw ? 2 : 1) * tight.exam->probe_limit())
      continue;
    const double size = mutant.is_fitted() ? projections[i].size : 1;
    const double doubt = mutant.is_fitted()
                             ? projections[i].doubt / 2 + 0.002 * std::abs(size)
                             : 0;
    Correction correction;
    Row mixed = sampled_;  // With the plain run's values where the mutant acts.
    for (std::size_t k = 0; k < sampled_.size(); ++k) {
      const double change = probes_[i].direction[k];
      correction.shift.push_back(size * change);
      correction.slack.push_back(doubt * std::abs(change));
      if (change != 0) mixed[k] = plain[k];
    }
    const Findings rest = tight.exam->Assess(sampled_, &correction);
    if (rest.outliers > tight.findings.outliers / 50 || rest.noisy_result ||
        rest.aligned)
      continue;
    const double rounding = std::max(
        bounds::PowerOfTwo(-reference_.working.precision()),
        std::min(3 * loose.ProjectAll(sampled_)[i].shared, kLargestBias));
    if (mutant.size == Mutant::Size::kGain && std::abs(size) <= rounding)
      return false;
    const Findings as_plain = tight.exam->Assess(mixed, &correction);
    if (as_plain.outliers <= tight.findings.outliers / 10 &&
        !as_plain.noisy_result && !as_plain.aligned)
      return false;
    is_fault = true;
  }
  return is_fault;
}

std::optional<std::string> Judge::Weakness(
    const Exam& exam, std::vector<std::optional<double>>& sensitivity) const {
  // A result that is zero but for the rounding of f64 has nothing to scale.
  constexpr double kNothing = 1e-6;
  sensitivity.clear();
  std::optional<std::string> weakness;
  const Row truth = Pick(reference_.truth, reference_.sample);
  for (const Output& output : reference_.outputs) {
    const std::span<const double> values = output.PartOf(sampled_);
    const std::optional<double> least = verdict::Sensitivity(
        output.type.element, values, [&](std::span<const double> scaled) {
          return exam.FailsWith(sampled_, output, scaled);
        });
    sensitivity.push_back(output.rounds() ? least : std::nullopt);
    Row reaches;
    bool is_nothing = true;
    for (std::int64_t k = output.sample_begin; k < output.sample_end; ++k) {
      const double deviation = exam.spread().deviation(reference_.sample[k]);
      reaches.push_back(exam.limit() * deviation);
      is_nothing &=
          !(std::abs(truth[k]) > kNothing * deviation) || std::isinf(truth[k]);
    }
    if (!weakness && !is_nothing && !verdict::IsBlank(values)) {
      weakness =
          verdict::Weakness(sensitivity.size() - 1, least,
                            verdict::WideShare(output.PartOf(truth), reaches));
    }
  }
  return weakness;
}

absl::Status Judge::Accept(std::size_t rung, Ruling& ruling) {
  Verdict& verdict = ruling.verdict;
  const Exam& exam = *ladder_[rung].exam;
  ruling.Right(Basis::kStatistics, kWithinNoise);
  verdict.precision = ladder_[rung].allowance.precision;
  accepted_ = rung;
  if (reference_.scope.elements_only) return absl::OkStatus();
  // An error is caught unless some grade would call the output right.
  std::optional<std::string> weakness;
  for (std::size_t loosest = ladder_.size(); loosest-- > rung;) {
    MXREF_ASSIGN_OR_RETURN(const Exam* loose, ExamOf(ladder_[loosest]));
    weakness = Weakness(*loose, verdict.sensitivity);
    if (weakness) continue;
    verdict.unexercised = FindUnexercised(reference_, groups_, probes_, *loose);
    break;
  }
  MXREF_ASSIGN_OR_RETURN(const std::optional<int> saturated,
                         FindSaturation(reference_, groups_, exam));
  if (saturated) {
    const Suspect place =
        verdict::SuspectAt((*reference_.tape().sites)[*saturated], "");
    ruling.Undecided(absl::StrFormat(
        "%s is saturated, so a kernel that halves its argument would have "
        "passed too. Use inputs that keep the argument small",
        verdict::PlaceOf(place)));
  } else if (weakness && !IsGolden()) {
    ruling.Undecided(*weakness);
  }
  return absl::OkStatus();
}

absl::Status Judge::Reject(const Attempt& attempt, Ruling& ruling) {
  const Findings& findings = attempt.findings;
  outliers_ = attempt.outliers;
  const auto non_finite = std::ranges::count_if(
      outliers_, [&](std::int64_t i) { return !std::isfinite(actual_[i]); });
  std::string reason;
  if (non_finite > 0 && non_finite == std::ssize(outliers_)) {
    reason = verdict::SomeAre(non_finite, std::ssize(actual_)) +
             " NaN or Inf where no correct kernel gives that";
  } else if (!outliers_.empty()) {
    reason = verdict::SomeAre(std::ssize(outliers_), std::ssize(actual_)) +
             " farther off than any correct kernel puts them";
  } else if (findings.noisy_result) {
    reason = absl::StrFormat(
        "the errors of result %d are %s times those of correct kernels",
        *findings.noisy_result, verdict::Number(findings.noise_ratio, 2));
  } else {
    reason = absl::StrFormat(
        "each error is small, but together they point to a fault, by %.0f "
        "standard deviations",
        attempt.exam->ProjectAll(sampled_)[*findings.aligned].score);
  }
  if (options_.precision)
    absl::StrAppendFormat(&reason, " at precision %s",
                          PrecisionName(*options_.precision));
  if (attempt.exam->spread().is_partial() && non_finite == 0) {
    ruling.Undecided(reason +
                     ", but so many of the program's branches are near a tie "
                     "that not all were followed. Use inputs with wider "
                     "margins, or check the part after the branches alone");
    return absl::OkStatus();
  }
  ruling.Wrong(Basis::kStatistics, reason);
  return Blame(*attempt.exam, ruling);
}

absl::Status Judge::Blame(const Exam& exam, Ruling& ruling) const {
  ruling.verdict.bound_violations = std::ssize(outliers_);
  verdict::WorstElements worst;
  for (std::size_t r = 0; r < tensors_.size(); ++r) {
    const Output& output = reference_.outputs[r];
    const std::int64_t parts = output.type.element.is_complex() ? 2 : 1;
    Tensor& wrong = ruling.wrong.emplace_back();
    MXREF_ASSIGN_OR_RETURN(wrong, Tensor::Zeros(kBool, output.type.shape));
    for (std::int64_t i = output.begin; i < output.end; ++i) {
      const bool is_outlier = std::ranges::binary_search(outliers_, i);
      if (is_outlier) wrong.SetCode((i - output.begin) / parts, 1);
      if (is_outlier || (outliers_.empty() && exam.spread().IsSmooth(i) &&
                         std::isfinite(actual_[i]))) {
        worst.Add(r, (i - output.begin) / parts,
                  std::abs(actual_[i] - reference_.truth[i]) /
                      exam.ExpectedError(output, i));
      }
    }
  }
  ruling.verdict.worst = worst.List(tensors_, golden_);
  return absl::OkStatus();
}

absl::StatusOr<Reach> Judge::ReachOf(std::size_t result, bool loosest) {
  std::size_t rung = accepted_.value_or(ladder_.size() - 1);
  while (loosest && rung + 1 < ladder_.size() &&
         ladder_[rung + 1].allowance.narrow_sums ==
             ladder_[rung].allowance.narrow_sums) {
    ++rung;
  }
  MXREF_ASSIGN_OR_RETURN(const Exam* exam, ExamOf(ladder_[rung]));
  return Reach::Of(reference_, *exam, result);
}

Suspect Judge::MakerOf(std::size_t result, std::string fault) const {
  const Tape& tape = reference_.tape();
  return verdict::SuspectAt(
      (*tape.sites)[tape[reference_.outputs[result].maker].site],
      std::move(fault));
}

bool Judge::BlameUnwrittenTiles(std::span<const Tensor> actual,
                                std::span<const Tensor> golden, Rival rival,
                                Ruling& ruling) const {
  Verdict& verdict = ruling.verdict;
  for (std::size_t r = 0; r < ruling.wrong.size(); ++r) {
    const auto tiles = verdict::FindUnwrittenTiles(
        ruling.wrong[r], actual[r], golden[r], rival == Rival::kNone);
    // A gain of zero would fit elements that were never written, too.
    if (!tiles || (rival == Rival::kFull &&
                   !verdict::IsAllZero(ruling.wrong[r], actual[r]))) {
      continue;
    }
    verdict.cause = "tile-unwritten";
    verdict.diagnosis = absl::StrFormat("in result %d, %s", r, *tiles);
    verdict.suspects = {MakerOf(r, verdict.diagnosis)};
    verdict.also_fits.clear();
    return true;
  }
  return false;
}

absl::Status Judge::Diagnose(const std::vector<Rerun>& reruns, Ruling& ruling) {
  Verdict& verdict = ruling.verdict;
  // The exam that the output's noise is most likely to fit, short of sums so
  // narrow that they would hide the fault.
  Rung& rung =
      *std::ranges::find_if(ladder_ | std::views::reverse, [](const Rung& r) {
        return r.allowance.narrow_sums == NarrowSums::kInF32;
      });
  MXREF_ASSIGN_OR_RETURN(const Exam* exam, ExamOf(rung));
  MXREF_ASSIGN_OR_RETURN(
      const std::vector<Lead> leads,
      Locate({reference_, groups_, *exam,
              options_.precision.value_or(Precision::kWorking), actual_,
              outliers_, reruns}));
  const std::vector<tape::Site>& sites = *reference_.tape().sites;
  const auto add = [&](int site, std::string fault, bool joins) {
    verdict::AddSuspect(verdict::SuspectAt(sites[site], std::move(fault)),
                        joins, verdict.suspects);
  };
  const bool is_explained = !leads.empty() && leads[0].explains;
  if (BlameUnwrittenTiles(tensors_, golden_,
                          is_explained    ? Rival::kFull
                          : leads.empty() ? Rival::kNone
                                          : Rival::kPartial,
                          ruling)) {
    return absl::OkStatus();
  }
  for (const Lead& lead : leads) {
    if (!lead.flags.empty() && !verdict.reproduced_by)
      verdict.reproduced_by = lead.flags;
    const std::string fault =
        lead.explains ? lead.fault : "part of the error is as if " + lead.fault;
    for (const int site : lead.sites) {
      const bool is_maker = site != lead.sites[0];
      add(site, is_maker ? "it gives that value" : fault,
          lead.explains && !is_maker);
    }
    if (!lead.explains) continue;
    if (!verdict.cause) {
      verdict.cause = lead.cause;
      verdict.diagnosis =
          lead.sites.empty()
              ? lead.fault
              : verdict::PlaceOf(verdict::SuspectAt(sites[lead.sites[0]], "")) +
                    ": " + lead.fault;
    } else if (lead.cause != verdict.cause &&
               std::ranges::none_of(verdict.also_fits,
                                    [&](const std::string& rival) {
                                      return rival.starts_with(lead.cause);
                                    })) {
      verdict.also_fits.push_back(lead.cause + ": " + lead.fault);
    }
  }
  for (std::size_t r = 0; r < ruling.wrong.size() && !is_explained; ++r) {
    if (std::ranges::count(ruling.wrong[r].span<std::uint8_t>(), 1) == 0)
      continue;
    verdict::AddSuspect(
        MakerOf(r, absl::StrFormat("it gives result %d, which is wrong", r)),
        false, verdict.suspects);
  }
  return absl::OkStatus();
}

}  // namespace mxref::judge
