// `mxref diff`: do two programs compute the same bits?

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/program_commands/input_flags.h"
#include "cli/program_commands/run_flags.h"
#include "cli/progress.h"
#include "mxref/interpreter/reproducer.h"
#include "mxref/numerics/element_text.h"
#include "mxref/workflows/diff.h"
#include "mxref/workflows/pass.h"
#include "mxref/workflows/program_files.h"

namespace mxref::cli {
namespace {

struct Source {
  std::string text;
  Program program;
};

int Narrow(std::int64_t value) {
  return std::clamp<std::int64_t>(value, -1, std::numeric_limits<int>::max());
}

Json ToJson(const DiffReport& difference) {
  Json witnesses = Json::array();
  for (const Witness& witness : difference.witnesses) {
    witnesses.push_back({{"text", witness.ToString()},
                         {"where", witness.where},
                         {"count", witness.count},
                         {"result", witness.result},
                         {"index", witness.index},
                         {"want", ElementToString(witness.want, 0)},
                         {"got", ElementToString(witness.got, 0)},
                         {"want_bits", ElementBitsToString(witness.want, 0)},
                         {"got_bits", ElementBitsToString(witness.got, 0)}});
  }
  Json json = {{"verdict", difference.doubt    ? "inconclusive"
                           : difference.same() ? "same"
                                               : "differs"},
               {"exhaustive", difference.exhaustive},
               {"tried", difference.tried},
               {"mismatches", difference.mismatches},
               {"witnesses", witnesses},
               {"explanation", difference.explanation}};
  if (difference.doubt) json["reason"] = *difference.doubt;
  return json;
}

void Print(const DiffReport& difference, bool bounds) {
  const char* coverage =
      difference.exhaustive ? "every input was tried" : "not exhaustive";
  if (difference.doubt) {
    absl::PrintF("INCONCLUSIVE: %s\n", *difference.doubt);
    return;
  }
  if (difference.same()) {
    absl::PrintF("%s in all %d cases (%s)\n", bounds ? "within bounds" : "same",
                 difference.tried, coverage);
    return;
  }
  absl::PrintF("differs in %d of %d cases (%s)\n", difference.mismatches,
               difference.tried, coverage);
  std::int64_t others = difference.mismatches;
  for (const Witness& witness : difference.witnesses) {
    absl::PrintF("  %s\n", witness.ToString());
    others -= witness.count;
  }
  if (others > 0) absl::PrintF("  and %d more\n", others);
  if (!difference.explanation.empty()) {
    absl::PrintF("--policy %s explains the whole difference\n",
                 absl::StrJoin(difference.explanation, " --policy "));
  }
}

class DiffCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Positional("BEFORE", &before_, "The program that is trusted");
    flags.Positional("AFTER", &after_,
                     "The one to test, unless --pass makes it");
    flags.Option("--pass", "FLAGS", &pass_,
                 "Run mlir-opt with these on BEFORE");
    flags.Option("--opt", "PATH", &opt_,
                 "That tool (default: mlir-opt, else mlir-opt-22)");
    flags.Option("--timeout", "SECONDS", &timeout_,
                 "How long it may run (default: 60)");
    flags.Option("--save-after", "FILE", &saved_after_, "Keep what it prints");
    flags.Option("--reproducer", "FILE", &reproducer_,
                 "If they differ, write a program that fails 'mxref test'");
    flags.Switch("--bounds", &bounds_,
                 "Allow the errors that 'mxref check' does, as for a pass that "
                 "reorders sums");
    flags.Option("--precision", "GRADE", &precision_,
                 "With --bounds, the least that AFTER keeps: f32, dots or "
                 "working (the default)");
    flags.Option("--witnesses", "N", &witnesses_,
                 "How many to list (default: 12)");
    flags.Option("--max-bits", "N", &max_bits_,
                 "Try every input of up to this many bits (default: 32)");
    seed_.Declare(
        flags,
        {.seed = "For the other inputs (default: 0)",
         .recipe =
             "Try only inputs of this kind (default: all kinds, and more)",
         .dynamic_size =
             "For each size that the signature leaves open (default: 64)"});
    flags.Option("-i,--input", "FILE", &inputs_,
                 "Try only these inputs, named as for 'mxref run'");
    run_.Declare(flags);
    flags.Switch("--json", &json_, "Print one JSON object");
    flags.Examples(
        "  mxref diff before.mlir after.mlir\n"
        "  mxref diff truncf.mlir --pass --arith-expand=include-f4e2m1 "
        "--reproducer bug.mlir");
  }

  absl::StatusOr<Outcome> Run() override {
    MXREF_RETURN_IF_ERROR(CheckUsage());
    MXREF_ASSIGN_OR_RETURN(const RunSetup setup, run_.Apply());
    Outputs files;
    MXREF_ASSIGN_OR_RETURN(const Source before, Load(before_));
    MXREF_ASSIGN_OR_RETURN(const Source after,
                           after_ ? Load(*after_) : Lower(before));
    if (saved_after_) {
      MXREF_RETURN_IF_ERROR(files.AddText(*saved_after_, after.text));
    }
    if (reproducer_) {  // Fail before the sweep, and not after it.
      MXREF_RETURN_IF_ERROR(Outputs().Add(*reproducer_).status());
    }
    MXREF_ASSIGN_OR_RETURN(const DiffReport difference,
                           Compare(before.program, after.program, setup));
    if (reproducer_ && difference.differs()) {
      const Witness& worst = difference.worst();
      MXREF_ASSIGN_OR_RETURN(
          const std::string text,
          MakeReproducer(after.program, after.text, worst.inputs, worst.result,
                         worst.index, worst.want));
      MXREF_RETURN_IF_ERROR(
          files.AddText(*reproducer_, "// " + worst.ToString() + "\n" + text));
    }
    MXREF_RETURN_IF_ERROR(files.Commit());
    if (json_) {
      PrintJson(ToJson(difference));
    } else {
      Print(difference, bounds_);
    }
    if (difference.doubt) return Outcome::kInconclusive;
    return difference.same() ? Outcome::kAgrees : Outcome::kDisagrees;
  }

 private:
  absl::Status CheckUsage() const {
    if (after_.has_value() == pass_.has_value()) {
      return Invalid("give either a second program or --pass");
    }
    if (!pass_ && (!opt_.empty() || timeout_ || saved_after_)) {
      return Invalid("--opt, --timeout and --save-after need --pass");
    }
    if (precision_ && !bounds_) return Invalid("--precision needs --bounds");
    if (timeout_ && !(*timeout_ > 0)) {
      return Invalid("--timeout must be positive");
    }
    if (!inputs_.empty() && seed_.has_recipe()) {
      return Invalid("give either -i or --recipe, not both");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Source> Parse(std::string text,
                               const std::string& name) const {
    MXREF_ASSIGN_OR_RETURN(Program program,
                           Program::Parse(text, {name, run_.entry()}));
    return Source{std::move(text), std::move(program)};
  }

  absl::StatusOr<Source> Load(const std::string& path) const {
    MXREF_ASSIGN_OR_RETURN(std::string text, ReadProgramText(path));
    return Parse(std::move(text), path == "-" ? "<stdin>" : path);
  }

  absl::StatusOr<Source> Lower(const Source& before) const {
    PassOptions options = {opt_};
    if (timeout_) options.timeout_seconds = *timeout_;
    const absl::StatusOr<std::string> text =
        RunPass(before.text, *pass_, options);
    const std::string& name = before.program.file_name();
    MXREF_RETURN_IF_ERROR(WithContext(text.status(), name));
    absl::StatusOr<Source> after = Parse(*text, "<after the pass>");
    if (!after.ok() && absl::StrContains(*text, "llvm.func")) {
      return Unsupported(
          "%s: cannot run the llvm.func that the pass made; leave out the "
          "passes that convert to the llvm dialect",
          name);
    }
    MXREF_RETURN_IF_ERROR(WithContext(
        after.status(), name + (absl::IsUnimplemented(after.status())
                                    ? ": cannot run what the pass made"
                                    : ": the pass made invalid IR")));
    return after;
  }

  absl::StatusOr<DiffReport> Compare(const Program& before,
                                     const Program& after,
                                     const RunSetup& setup) const {
    if (setup.gpu != nullptr) {
      return Invalid("diff runs on the CPU; for a GPU, use check --device");
    }
    MXREF_ASSIGN_OR_RETURN(const InputOptions made, seed_.Options(setup));
    if (made.dynamic_size.value_or(1) < 1) {
      return Invalid("--dynamic-size must be positive");
    }
    ProgressBar bar("comparing");
    DiffOptions options = {
        .run = setup.options,
        .execution = setup.execution,
        .max_bits = Narrow(max_bits_),
        .max_witnesses = Narrow(witnesses_),
        .seed = made.seed,
        .dynamic_size = made.dynamic_size.value_or(DiffOptions().dynamic_size),
        .on_progress = [&](std::int64_t done,
                           std::int64_t total) { bar.Update(done, total); },
        .shapes = made.shapes,
        .values = made.values};
    if (seed_.has_recipe()) options.recipe = made.recipe;
    if (bounds_) options.bounds = {setup.target, setup.execution};
    if (precision_) {
      MXREF_ASSIGN_OR_RETURN(options.precision, ParsePrecision(*precision_));
    }
    if (!inputs_.empty()) {
      MXREF_ASSIGN_OR_RETURN(options.inputs,
                             ReadPorts(before.arguments(), inputs_));
    }
    return Diff(before, after, options);
  }

  std::string before_;
  std::optional<std::string> after_;
  std::optional<std::string> pass_;
  std::string opt_;
  std::optional<double> timeout_;
  std::optional<std::string> saved_after_;
  std::optional<std::string> reproducer_;
  std::int64_t witnesses_ = DiffOptions().max_witnesses;
  std::int64_t max_bits_ = DiffOptions().max_bits;
  SeedFlags seed_;
  std::vector<std::string> inputs_;
  bool bounds_ = false;
  std::optional<std::string> precision_;
  bool json_ = false;
  RunFlags run_;
};

const bool kRegistered = RegisterCommand<DiffCommand>(
    "diff", "Find the inputs on which two programs give different bits");

}  // namespace
}  // namespace mxref::cli
