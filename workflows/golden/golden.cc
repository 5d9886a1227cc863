// Computes a bundle's results and bounds: to make it, and to verify it.

#include "mxref/workflows/golden.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_join.h"
#include "mxref/compare/bounds.h"
#include "mxref/interpreter/carriers.h"
#include "mxref/numerics/cpu_backend.h"
#include "workflows/golden/bundle.h"
#include "workflows/golden/corrections.h"
#include "workflows/golden/forms.h"
#include "workflows/golden/sha256.h"
#include "workflows/recipes/exactness.h"

namespace mxref {
namespace {

using Finding = Verification::Finding;

// Sets the results and the bounds of `golden`, from its inputs.
absl::Status Evaluate(const Program& program, Golden& golden) {
  const GoldenOptions& options = golden.options;
  const Execution& execution = options.inputs.execution;
  RunOptions run = options.inputs.run;
  MXREF_ASSIGN_OR_RETURN(run.semantics, Semantics::Parse(options.policies));
  CpuBackend target(execution, options.target);
  run.backend = &target;
  MXREF_ASSIGN_OR_RETURN(const Program narrow, NarrowCarriers(program));
  MXREF_ASSIGN_OR_RETURN(
      golden.expected,
      (options.target.chip ? narrow : program).Run(golden.inputs, run));
  run.on_warning = nullptr;
  run.watch_memory = false;

  std::vector<BoundedTensor> ranges(golden.expected.size());
  bool is_exact = false;
  if (options.inputs.recipe == Recipe::kExactSums) {
    MXREF_ASSIGN_OR_RETURN(
        const std::optional<recipes::Doubt> doubt,
        recipes::ProveExact(narrow, golden.inputs, run, execution));
    is_exact = !doubt;
  }
  if (!is_exact) {
    const auto compute = [&](Backend& backend) {
      run.backend = &backend;
      return narrow.Run(golden.inputs, run);
    };
    MXREF_ASSIGN_OR_RETURN(ranges,
                           RunWithBounds(compute, {options.target, execution}));
  }
  golden.bounds.clear();
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (!is_exact && ranges[i].value.type() != golden.expected[i].type()) {
      return Unsupported("%s: the shape of result %d depends on the target",
                         program.file_name(), i);
    }
    ranges[i].value = golden.expected[i];
    MXREF_ASSIGN_OR_RETURN(golden.bounds.emplace_back(), ranges[i].Radii());
  }
  return absl::OkStatus();
}

void WarnOfWideBounds(const Golden& golden) {
  const auto& warn = golden.options.inputs.run.on_warning;
  for (std::size_t i = 0; warn && i < golden.bounds.size(); ++i) {
    if (!BoundsAreVacuous(golden.expected[i], golden.bounds[i])) continue;
    warn(absl::StrFormat(
        "most bounds of result %d exceed their elements, so an output within "
        "them is inconclusive unless it is equal; try --recipe exact-sums, or "
        "'mxref check'",
        i));
  }
}

// What has become of `stored` under `text`. Empty if it holds.
absl::StatusOr<std::string> Departure(const Golden& stored,
                                      const std::string& text,
                                      const std::string& file_name,
                                      Report& report) {
  report = {.actual = file_name, .expected = "the bundle"};
  MXREF_ASSIGN_OR_RETURN(
      const Program program,
      Program::Parse(text, {file_name, stored.options.parse.entry}));
  if (!std::ranges::equal(program.arguments(), stored.inputs,
                          [](const Port& port, const Tensor& x) {
                            return port.Accepts(x.type());
                          })) {
    return "takes other arguments";
  }
  Golden today = stored;
  MXREF_RETURN_IF_ERROR(Evaluate(program, today));
  if (!std::ranges::equal(today.expected, stored.expected, {}, &Tensor::type,
                          &Tensor::type)) {
    return "gives results of other types";
  }
  std::int64_t wider = 0;
  for (std::size_t i = 0; i < stored.expected.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(
        Comparison comparison,
        Compare(
            today.expected[i], stored.expected[i],
            {.worst_count = 5, .execution = stored.options.inputs.execution}));
    report.tensors.push_back(
        {absl::StrFormat("result %d", i), std::move(comparison)});
    for (std::int64_t k = 0; k < stored.bounds[i].size(); ++k) {
      wider += today.bounds[i].span<double>()[k] >
               stored.bounds[i].span<double>()[k];
    }
  }
  if (!report.agrees()) return "gives other results";
  if (wider == 0) return "";
  return absl::StrFormat("has wider bounds on %d elements", wider);
}

// Sets the reason why today's mxref departs from an intact bundle.
absl::Status ExplainSemantics(const golden::Bundle& bundle,
                              const std::string& text,
                              const std::string& departure,
                              Verification& found) {
  MXREF_ASSIGN_OR_RETURN(const Program program,
                         Program::Parse(text, bundle.golden.options.parse));
  found.finding = Finding::kSemanticsChanged;
  // Results of other types are not compared at all.
  const bool same_results =
      !found.report.tensors.empty() && found.report.agrees();
  found.corrections = golden::CorrectionsSince(
      bundle.manifest, program,
      same_results ? golden::Changed::kBounds : golden::Changed::kResults);
  const int version = bundle.manifest.semantics_version;
  std::string cause = absl::StrFormat(
      "nothing that bears on it has been corrected since semantics version %d, "
      "so one of the two builds is at fault",
      version);
  if (version > kSemanticsVersion) {
    cause = absl::StrFormat(
        "the bundle has semantics version %d, so use a newer mxref", version);
  } else if (!found.corrections.empty()) {
    cause = absl::StrFormat(
        "make the bundle again, as this has been corrected since its semantics "
        "version %d: %s",
        version, absl::StrJoin(found.corrections, "; "));
  }
  found.reason = absl::StrFormat(
      "the files are intact, but with this mxref their program %s; %s",
      departure, cause);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Golden> MakeGolden(std::string_view program,
                                  const GoldenOptions& options) {
  const DefaultFloatEnvironment environment;
  Golden golden{golden::CanonicalText(program), options};
  MXREF_RETURN_IF_ERROR(options.target.Check());
  MXREF_ASSIGN_OR_RETURN(golden.options.policies,
                         golden::CanonicalPolicies(options.policies));
  MXREF_ASSIGN_OR_RETURN(golden.options.inputs.run.semantics,
                         Semantics::Parse(options.policies));
  golden.options.inputs.run.backend = nullptr;
  MXREF_ASSIGN_OR_RETURN(const Program parsed,
                         Program::Parse(golden.program, options.parse));
  if (parsed.results().empty()) {
    return Invalid("%s: the program has no results", parsed.file_name());
  }
  MXREF_ASSIGN_OR_RETURN(golden.inputs,
                         MakeInputs(parsed, golden.options.inputs));
  MXREF_RETURN_IF_ERROR(Evaluate(parsed, golden));
  WarnOfWideBounds(golden);
  return golden;
}

absl::StatusOr<Verification> VerifyGolden(const std::string& folder,
                                          const VerifyGoldenOptions& options) {
  const DefaultFloatEnvironment environment;
  MXREF_ASSIGN_OR_RETURN(golden::Bundle bundle, golden::ReadBundle(folder));
  Golden& stored = bundle.golden;
  stored.options.inputs.execution = options.execution;
  const std::string text = options.program
                               ? golden::CanonicalText(*options.program)
                               : stored.program;
  const std::string& copy = stored.options.parse.file_name;
  const std::string& file_name = options.program ? options.file_name : copy;
  Verification found{
      .damaged_files = bundle.damaged_files,
      .program_changed = Sha256(text) != bundle.manifest.program_checksum};
  if (!found.damaged_files.empty()) {
    found.finding = Finding::kDamaged;
    found.reason = absl::StrFormat("changed since the bundle was written: %s",
                                   absl::StrJoin(found.damaged_files, ", "));
    return found;
  }
  MXREF_ASSIGN_OR_RETURN(const std::string departure,
                         Departure(stored, text, file_name, found.report));
  if (departure.empty()) {
    found.reason = found.program_changed
                       ? "the program's text has changed, but not its results"
                       : "the program gives the stored results";
    return found;
  }
  if (found.program_changed && !bundle.program_edited) {
    // A new program is not to blame if the old one fails too.
    Report report;
    MXREF_ASSIGN_OR_RETURN(const std::string old,
                           Departure(stored, stored.program, copy, report));
    if (!old.empty()) {
      found.report = std::move(report);
      MXREF_RETURN_IF_ERROR(
          ExplainSemantics(bundle, stored.program, old, found));
      return found;
    }
  }
  if (found.program_changed) {
    found.finding = Finding::kProgramChanged;
    found.reason = absl::StrFormat(
        "%s is not the program that the bundle was made from, and it %s",
        file_name, departure);
  } else {
    MXREF_RETURN_IF_ERROR(ExplainSemantics(bundle, text, departure, found));
  }
  return found;
}

std::string_view FindingName(Finding finding) {
  constexpr std::string_view kNames[] = {"holds", "damaged", "program-changed",
                                         "semantics-changed"};
  return kNames[static_cast<int>(finding)];
}

std::string VerificationToText(const Verification& verification) {
  constexpr std::string_view kWords[] = {"OK", "DAMAGED", "PROGRAM CHANGED",
                                         "SEMANTICS CHANGED"};
  Report report = verification.report;
  report.headline =
      absl::StrFormat("%s: %s", kWords[static_cast<int>(verification.finding)],
                      verification.reason);
  return report.agrees() ? report.headline + "\n" : ReportToText(report);
}

}  // namespace mxref
