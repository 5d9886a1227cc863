// A bundle as MLIR that checks itself: the program, and a @main that calls it.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "mxref/compare/comparison.h"
#include "mxref/interpreter/internal/program_text.h"
#include "mxref/interpreter/self_check.h"
#include "mxref/numerics/cpu_backend.h"
#include "workflows/golden/forms.h"

namespace mxref::golden {
namespace {

absl::Status Refuse(const Program& program, std::string_view what) {
  return Unsupported(
      "%s: --emit mlir cannot wrap %s; use npy, safetensors or header",
      program.file_name(), what);
}

absl::Status CheckPasses(const std::string& text, const Golden& golden,
                         const Program& program) {
  const GoldenOptions& options = golden.options;
  CpuBackend backend(options.inputs.execution, options.target);
  RunOptions run = options.inputs.run;
  run.backend = &backend;
  run.on_warning = nullptr;
  run.watch_memory = false;
  run.max_depth = std::min(run.max_depth + 1, RunOptions::kMaxDepthLimit);
  MXREF_ASSIGN_OR_RETURN(run.semantics, Semantics::Parse(options.policies));
  for (const SelfCheck& test : RunSelfChecks(text, {"the test"}, run)) {
    if (test.verdict == SelfCheck::Verdict::kPassed) continue;
    return Refuse(program, absl::StrFormat("this program (%s)", test.message));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> WriteMlirTest(const Golden& golden,
                                          const Program& program) {
  std::vector<Expectation> results;
  for (std::size_t i = 0; i < golden.expected.size(); ++i) {
    const Tensor& expected = golden.expected[i];
    const Tensor& bounds = golden.bounds[i];
    results.push_back({expected, bounds, AreZero(bounds),
                       BoundsAreVacuous(expected, bounds)});
  }
  const absl::StatusOr<std::string> test = WrapInTest(
      program, CanonicalText(golden.program), golden.inputs, results);
  if (!test.ok()) return Refuse(program, std::string(test.status().message()));
  const InputOptions& inputs = golden.options.inputs;
  std::string text = absl::StrFormat(
      "// Written by mxref golden --seed %d --recipe %s. Do not edit.\n"
      "// Run with: mxref test FILE%s\n\n%s",
      inputs.seed, RecipeName(inputs.recipe), SemanticFlags(golden.options),
      *test);
  MXREF_RETURN_IF_ERROR(CheckPasses(text, golden, program));
  return text;
}

}  // namespace mxref::golden
