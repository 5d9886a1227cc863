#include "mxref/workflows/diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <numeric>
#include <utility>

#include "mxref/compare/check.h"
#include "mxref/interpreter/carriers.h"
#include "mxref/numerics/cpu_backend.h"
#include "workflows/diff/codes.h"
#include "workflows/diff/difference.h"
#include "workflows/diff/formulas.h"
#include "workflows/diff/samples.h"
#include "workflows/diff/sweep.h"
#include "workflows/diff/witness.h"

namespace mxref {
namespace diff {
namespace {

using Tensors = std::vector<Tensor>;

// All formulas together may take this many sweeps of the most bits allowed.
constexpr std::int64_t kMaxFullSweeps = 4;
// Enough for every boundary of f32 with every 8-bit scale.
constexpr std::int64_t kMaxFormulaSamples = 1 << 26;
// Trying pairs of settings runs a program some hundred times.
constexpr std::int64_t kMaxElementsForPairs = 4096;

absl::Status CheckPorts(std::string_view noun, const Program& before,
                        const std::vector<Port>& ours, const Program& after,
                        const std::vector<Port>& theirs) {
  if (ours.size() != theirs.size()) {
    return Invalid("the signatures differ: %s has %d %ss, and %s has %d",
                   before.file_name(), ours.size(), noun, after.file_name(),
                   theirs.size());
  }
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i].ToString() == theirs[i].ToString()) continue;
    return Invalid("the signatures differ: %s %d is %s in %s, and %s in %s",
                   noun, i, ours[i].ToString(), before.file_name(),
                   theirs[i].ToString(), after.file_name());
  }
  return absl::OkStatus();
}

bool SameElement(const Tensor& a, const Tensor& b, std::int64_t position) {
  const int parts = a.element_type().is_complex() ? 2 : 1;
  for (std::int64_t i = position * parts; i < (position + 1) * parts; ++i) {
    if (!SameCode(a.element_type(), a.GetCode(i), b.GetCode(i))) return false;
  }
  return true;
}

bool SameTensor(const Tensor& a, const Tensor& b) {
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (!SameElement(a, b, i)) return false;
  }
  return true;
}

// Whether a product of two such elements could overflow or underflow.
bool HasExtremes(const Tensor& x) {
  const ElementType& type = x.element_type();
  if (!type.is_float() && !type.is_complex()) return false;
  const FloatFormat format = type.bits() < 16 ? kF32 : type.format();
  const double large = std::ldexp(1, format.max_exponent() / 2 - 1);
  const double small =
      std::ldexp(1, std::min(format.min_exponent(), kF32.min_exponent()) / 2);
  for (std::int64_t i = 0; i < x.part_count(); ++i) {
    const double size = std::abs(x.GetDouble(i));
    if (size != 0 && !(size > small && size < large)) return true;
  }
  return false;
}

// Of elements that differ.
Difference DifferenceAt(const Tensor& want, const Tensor& got,
                        std::int64_t position) {
  const ElementType type = want.element_type();
  if (type.is_complex()) position *= 2;
  if (SameCode(type, want.GetCode(position), got.GetCode(position))) ++position;
  return DifferenceOf(type, want.GetCode(position), got.GetCode(position));
}

absl::Status SetElements(Witness& witness, const Tensor& want,
                         const Tensor& got, std::int64_t position) {
  witness.index = Unravel(position, want.shape());
  MXREF_ASSIGN_OR_RETURN(witness.want, Read(want, {{}, {}, position}));
  MXREF_ASSIGN_OR_RETURN(witness.got, Read(got, {{}, {}, position}));
  return absl::OkStatus();
}

std::string Place(const Witness& witness) {
  return absl::StrFormat(
      "result %d%s", witness.result,
      witness.index.empty() ? "" : " at " + IndexToString(witness.index));
}

// Single policies, the most specific first; then pairs of them; then presets.
std::vector<std::vector<std::string>> Suspects(bool with_pairs) {
  const auto key = [](const std::string& setting) {
    return setting.substr(0, setting.find('='));
  };
  std::vector<std::vector<std::string>> suspects;
  std::vector<std::vector<std::string>> broad;
  std::vector<std::vector<std::string>> presets;
  for (const std::string& setting : AlternativeSettings()) {
    const std::string name = key(setting);
    const bool is_broad = name == "rounding" || name == "subnormals";
    (name == "like" ? presets : (is_broad ? broad : suspects))
        .push_back({setting});
  }
  suspects.insert(suspects.end(), broad.begin(), broad.end());
  const std::size_t singles = with_pairs ? suspects.size() : 0;
  for (std::size_t i = 0; i < singles; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (key(suspects[i][0]) == key(suspects[j][0])) continue;
      suspects.push_back({suspects[j][0], suspects[i][0]});
    }
  }
  suspects.insert(suspects.end(), presets.begin(), presets.end());
  return suspects;
}

// A program without results, such as a lit test, gives what it prints and
// verifies.
absl::StatusOr<Tensors> Observe(const Program& program, const Tensors& inputs,
                                RunOptions options) {
  if (!program.results().empty()) return program.Run(inputs, options);
  Tensors shown;
  options.on_shown = [&](const Tensor& tensor) { shown.push_back(tensor); };
  MXREF_RETURN_IF_ERROR(program.Run(inputs, options).status());
  if (shown.empty()) {
    return Invalid("%s has no result to compare, and prints no value",
                   program.file_name());
  }
  return shown;
}

// The two programs, each under its own semantics.
class Comparison {
 public:
  Comparison(const Program& before, const Program& after,
             const DiffOptions& options, const InputSamples& samples)
      : programs_{&before, &after},
        runs_{options.run, options.run},
        options_(options),
        samples_(samples) {}

  absl::StatusOr<DiffReport> Find() const {
    const absl::StatusOr<Traced> traced = ListFormulas();
    if (!traced.ok()) return RunSamples(samples_.count());
    MXREF_ASSIGN_OR_RETURN(DiffReport swept, SweepFormulas(traced->formulas));
    swept.exhaustive &= traced->is_elementwise || !samples_.has_open_sizes();
    if (!swept.same()) {
      if (!options_.bounds) return swept;
      return RunSamples(samples_.count(), swept.witnesses);
    }
    // The programs themselves have the last word.
    MXREF_ASSIGN_OR_RETURN(
        const DiffReport sampled,
        RunSamples(swept.exhaustive
                       ? std::min<std::int64_t>(3, samples_.count())
                       : samples_.count()));
    return sampled.same() && !sampled.exhaustive ? swept : sampled;
  }

  // Settings that make the difference go when the first program has them.
  std::vector<std::string> Explain(std::vector<Witness> witnesses) const {
    std::int64_t elements = 0;
    for (const Tensor& input : samples_.model()) elements += input.size();
    for (const auto& settings : Suspects(elements <= kMaxElementsForPairs)) {
      Comparison other = *this;
      other.stop_at_mismatch_ = true;
      absl::Status status;
      for (const std::string& setting : settings) {
        status.Update(other.runs_[0].semantics.Set(setting));
      }
      const auto fits = [&](const Witness& one) { return other.Fits(one); };
      if (!status.ok() || !std::ranges::all_of(witnesses, fits)) continue;
      const absl::StatusOr<DiffReport> rest = other.Find();
      if (!rest.ok()) continue;
      if (rest->same()) return settings;
      // What refutes this suspect spares the sweeps of many others.
      witnesses.insert(witnesses.end(), rest->witnesses.begin(),
                       rest->witnesses.end());
    }
    return {};
  }

 private:
  struct Traced {
    std::vector<Formula> formulas;
    // Whether no element moves, so that other sizes have the same formulas.
    bool is_elementwise = true;
  };

  // By the kind of difference and the result.
  using WitnessesByKind = std::map<std::pair<Difference, int>, Witness>;

  // Whether the first program gives what the second gave.
  bool Fits(const Witness& witness) const {
    const absl::StatusOr<std::vector<Tensor>> results = Run(0, witness.inputs);
    if (!results.ok() || witness.result >= std::ssize(*results)) return false;
    const Tensor& result = (*results)[witness.result];
    const absl::StatusOr<View> element =
        View::Whole(result.shape())
            .Slice(witness.index, Shape(witness.index.size(), 1));
    if (!element.ok()) return false;
    const absl::StatusOr<Tensor> value = Read(result, *element);
    return value.ok() && SameElement(*value, witness.got, 0);
  }

  absl::StatusOr<std::vector<Tensor>> Run(
      int side, const std::vector<Tensor>& inputs) const {
    return Observe(*programs_[side], inputs, runs_[side]);
  }

  absl::StatusOr<Traced> ListFormulas() const {
    if (options_.inputs || options_.recipe || !options_.values.empty()) {
      return Invalid("only the given inputs count");
    }
    if (programs_[0]->results().empty()) return Invalid("it only prints");
    Graph graph;
    CpuBackend backend(options_.execution);
    std::array<std::vector<Labels>, 2> labels;
    for (const int side : {0, 1}) {
      MXREF_ASSIGN_OR_RETURN(labels[side],
                             Trace(graph, *programs_[side], samples_.model(),
                                   runs_[side], backend));
    }
    Traced traced;
    for (const std::vector<Labels>& results : labels) {
      traced.is_elementwise &=
          std::ranges::count(results, kNoNode, &Labels::all) == 0;
    }
    MXREF_ASSIGN_OR_RETURN(
        traced.formulas,
        FindFormulas(graph, programs_[0]->arguments(), labels[0], labels[1]));
    return traced;
  }

  absl::StatusOr<Sweep> SweepFormula(const Formula& formula, bool every_input,
                                     std::int64_t sample_count) const {
    const SweepOptions how = {options_.execution, stop_at_mismatch_,
                              options_.on_progress};
    // Boundary values refute a wrong explanation sooner.
    if (!every_input || (stop_at_mismatch_ &&
                         std::int64_t{1} << formula.bits() > sample_count)) {
      MXREF_ASSIGN_OR_RETURN(
          Sweep sweep, SweepSamples(formula, sample_count, options_.seed, how));
      if (!every_input || sweep.mismatches > 0) return sweep;
    }
    return SweepEveryInput(formula, how);
  }

  absl::StatusOr<DiffReport> SweepFormulas(
      const std::vector<Formula>& formulas) const {
    DiffReport difference = {.exhaustive = true};
    std::vector<FormulaFinding> findings;
    std::int64_t budget = kMaxFullSweeps << options_.max_bits;
    for (const Formula& formula : formulas) {
      const bool every_input = formula.bits() <= options_.max_bits &&
                               std::int64_t{1} << formula.bits() <= budget;
      if (every_input) budget -= std::int64_t{1} << formula.bits();
      difference.exhaustive &= every_input;
      MXREF_ASSIGN_OR_RETURN(
          Sweep sweep, SweepFormula(formula, every_input,
                                    kMaxFormulaSamples / std::ssize(formulas)));
      difference.tried += sweep.tried;
      difference.mismatches += sweep.mismatches;
      for (Finding& finding : sweep.findings) {
        findings.emplace_back(&formula, std::move(finding));
      }
      KeepMostTelling(findings, options_.max_witnesses);
      if (stop_at_mismatch_ && !difference.same()) break;
    }
    for (const auto& [formula, finding] : findings) {
      MXREF_ASSIGN_OR_RETURN(Witness witness, Confirm(*formula, finding));
      if (formulas.size() > 1 || programs_[0]->results().size() > 1) {
        witness.where = Place(witness) + ", " + witness.where;
      }
      difference.witnesses.push_back(std::move(witness));
    }
    return difference;
  }

  // Runs the programs themselves on the finding's example.
  absl::StatusOr<Witness> Confirm(const Formula& formula,
                                  const Finding& finding) const {
    MXREF_ASSIGN_OR_RETURN(Witness witness,
                           Describe(programs_[0]->arguments(), samples_.model(),
                                    formula, finding));
    MXREF_ASSIGN_OR_RETURN(const auto want, Run(0, witness.inputs));
    MXREF_ASSIGN_OR_RETURN(const auto got, Run(1, witness.inputs));
    MXREF_RETURN_IF_ERROR(SetElements(witness, want[formula.result()],
                                      got[formula.result()],
                                      formula.position()));
    if (SameElement(witness.want, witness.got, 0)) {
      return absl::InternalError("a run does not confirm the difference at " +
                                 witness.where);
    }
    return witness;
  }

  // Whether `got` is a correct result of the first program.
  absl::StatusOr<Verdict> Judge(const std::vector<Tensor>& inputs,
                                const std::vector<Tensor>& got) const {
    MXREF_ASSIGN_OR_RETURN(const Program narrow, NarrowCarriers(*programs_[0]));
    const auto run = [&](Backend& backend, const Semantics& semantics) {
      RunOptions options = runs_[0];
      options.watch_memory = false;
      options.backend = &backend;
      options.semantics = semantics;
      return Observe(narrow, inputs, options);
    };
    MXREF_ASSIGN_OR_RETURN(Verdict verdict,
                           Check(run, got,
                                 {.target = options_.bounds->target,
                                  .semantics = runs_[0].semantics,
                                  .execution = options_.bounds->execution,
                                  .precision = options_.precision}));
    if (verdict.ok || verdict.inconclusive ||
        std::ranges::none_of(inputs, HasExtremes)) {
      return verdict;
    }
    // Which partial results overflow or underflow depends on the order, in ways
    // that statistics do not cover. There only a proof counts.
    MXREF_ASSIGN_OR_RETURN(
        const std::vector<BoundedTensor> allowed,
        RunWithBounds(
            [&](Backend& backend) { return run(backend, runs_[0].semantics); },
            *options_.bounds));
    for (std::size_t r = 0; r < got.size(); ++r) {
      if (allowed[r].CountViolations(got[r]) > 0) return verdict;
    }
    verdict.inconclusive = true;
    verdict.reason =
        "overflow or underflow may explain the difference. Use inputs that are "
        "farther from the ends of their range";
    return verdict;
  }

  // The first `count` samples, and then the inputs of `suspects`.
  absl::StatusOr<DiffReport> RunSamples(
      std::int64_t count, const std::vector<Witness>& suspects = {}) const {
    DiffReport difference = {.exhaustive = samples_.are_all() &&
                                           count == samples_.count()};
    WitnessesByKind witnesses;
    bool had_power = false;
    const std::int64_t total = count + std::ssize(suspects);
    for (std::int64_t i = 0; i < total; ++i) {
      Witness base;
      if (i < count) {
        MXREF_ASSIGN_OR_RETURN(std::optional<InputSet> sample, samples_.Get(i));
        if (!sample) continue;
        base.where = std::move(sample->name);
        base.inputs = std::move(sample->inputs);
      } else {
        const Witness& suspect = suspects[i - count];
        base.where = "an input with " + suspect.where;
        base.inputs = suspect.inputs;
      }
      const auto want = Run(0, base.inputs);
      // Made-up inputs may break what the program assumes, as of an index.
      if (i > 0 && absl::IsInvalidArgument(want.status())) {
        difference.exhaustive = false;
        continue;
      }
      MXREF_RETURN_IF_ERROR(WithContext(want.status(), "on " + base.where));
      const absl::StatusOr<std::vector<Tensor>> got = Run(1, base.inputs);
      MXREF_RETURN_IF_ERROR(WithContext(got.status(), "on " + base.where));
      MXREF_RETURN_IF_ERROR(CountElements(*want, *got, difference));
      if (!options_.bounds) {
        MXREF_RETURN_IF_ERROR(
            Compare(*want, *got, base, difference, witnesses));
      } else if (!std::ranges::equal(*want, *got, SameTensor)) {
        MXREF_ASSIGN_OR_RETURN(const Verdict verdict, Judge(base.inputs, *got));
        had_power |= !verdict.inconclusive;
        if (verdict.inconclusive && !difference.doubt) {
          difference.doubt = "on " + base.where + ", " + verdict.reason;
        } else if (!verdict.ok && !verdict.inconclusive) {
          MXREF_RETURN_IF_ERROR(
              Blame(verdict, *want, *got, base, difference, witnesses));
        }
      }
      // A wrong output is also diagnosed, which is too slow to repeat.
      if ((stop_at_mismatch_ || options_.bounds) && difference.differs()) {
        difference.exhaustive &= i + 1 == total;
        break;
      }
      if (options_.on_progress) options_.on_progress(i + 1, total);
    }
    if (had_power) difference.doubt.reset();
    for (auto& [kind, witness] : witnesses) {
      if (std::ssize(difference.witnesses) == options_.max_witnesses) break;
      difference.witnesses.push_back(std::move(witness));
    }
    return difference;
  }

  absl::Status CountElements(const Tensors& want, const Tensors& got,
                             DiffReport& difference) const {
    if (want.size() != got.size()) {
      return Invalid("%s prints or verifies %d values, and %s %d",
                     programs_[0]->file_name(), want.size(),
                     programs_[1]->file_name(), got.size());
    }
    for (std::size_t r = 0; r < want.size(); ++r) {
      if (want[r].type() != got[r].type()) {
        return Invalid("result %d is %s in %s, and %s in %s", r,
                       want[r].type().ToString(), programs_[0]->file_name(),
                       got[r].type().ToString(), programs_[1]->file_name());
      }
      difference.tried += want[r].size();
    }
    return absl::OkStatus();
  }

  absl::Status Compare(const Tensors& want, const Tensors& got, Witness base,
                       DiffReport& difference,
                       WitnessesByKind& witnesses) const {
    for (base.result = 0; base.result < std::ssize(want); ++base.result) {
      for (std::int64_t i = 0; i < want[base.result].size(); ++i) {
        MXREF_RETURN_IF_ERROR(Note(want, got, i, base, difference, witnesses));
      }
    }
    return absl::OkStatus();
  }

  // The witnesses of a wrong output are its worst elements, if it names any.
  absl::Status Blame(const Verdict& verdict, const Tensors& want,
                     const Tensors& got, Witness base, DiffReport& difference,
                     WitnessesByKind& witnesses) const {
    for (const WrongElement& element : verdict.worst) {
      base.result = element.result;
      const Strides strides = RowMajorStrides(want[base.result].shape());
      const std::int64_t i =
          std::inner_product(strides.begin(), strides.end(),
                             element.index.begin(), std::int64_t{0});
      MXREF_RETURN_IF_ERROR(Note(want, got, i, base, difference, witnesses));
    }
    if (!difference.differs())
      return Compare(want, got, base, difference, witnesses);
    difference.mismatches =
        std::max(difference.mismatches, verdict.bound_violations);
    return absl::OkStatus();
  }

  // Counts element `i` of the result that `base` names, if it differs. The
  // first of each kind completes a copy of `base`.
  absl::Status Note(const Tensors& wanted, const Tensors& results,
                    std::int64_t i, const Witness& base, DiffReport& difference,
                    WitnessesByKind& witnesses) const {
    const Tensor& want = wanted[base.result];
    const Tensor& got = results[base.result];
    if (SameElement(want, got, i)) return absl::OkStatus();
    ++difference.mismatches;
    const auto [entry, is_new] =
        witnesses.try_emplace({DifferenceAt(want, got, i), base.result}, base);
    if (!is_new) return absl::OkStatus();
    Witness& witness = entry->second;
    MXREF_RETURN_IF_ERROR(SetElements(witness, want, got, i));
    const std::string values =
        DescribeScalars(programs_[0]->arguments(), witness.inputs);
    witness.where = Place(witness) + ", " +
                    (values.empty() ? "on " + witness.where : values);
    return absl::OkStatus();
  }

  std::array<const Program*, 2> programs_;
  std::array<RunOptions, 2> runs_;
  const DiffOptions& options_;
  const InputSamples& samples_;
  bool stop_at_mismatch_ = false;
};

}  // namespace
}  // namespace diff

absl::StatusOr<DiffReport> Diff(const Program& before, const Program& after,
                                const DiffOptions& options) {
  if (options.max_bits < 0 || options.max_bits > DiffOptions::kMaxBitsLimit) {
    return Invalid("--max-bits takes 0 to %d", DiffOptions::kMaxBitsLimit);
  }
  if (options.max_witnesses < 1) return Invalid("--witnesses takes 1 or more");
  MXREF_RETURN_IF_ERROR(diff::CheckPorts("argument", before, before.arguments(),
                                         after, after.arguments()));
  MXREF_RETURN_IF_ERROR(diff::CheckPorts("result", before, before.results(),
                                         after, after.results()));
  CpuBackend golden(options.execution);
  DiffOptions quiet = options;
  quiet.run.on_warning = {};
  quiet.run.on_print = {};
  quiet.run.on_op = {};
  if (quiet.run.backend == nullptr) quiet.run.backend = &golden;
  MXREF_ASSIGN_OR_RETURN(const diff::InputSamples samples,
                         diff::InputSamples::Make(before, quiet));
  const diff::Comparison comparison(before, after, quiet, samples);
  MXREF_ASSIGN_OR_RETURN(DiffReport difference, comparison.Find());
  if (difference.same() || options.bounds) return difference;
  difference.explanation = comparison.Explain(difference.witnesses);
  return difference;
}

}  // namespace mxref
