#include "mxref/workflows/check_program.h"

namespace mxref {
namespace {

// Only the first run warns: the later ones repeat it, or are experiments.
Repeatable Repeat(const Program& program, const std::vector<Tensor>& inputs,
                  RunOptions& run) {
  return [&](Backend& backend, const Semantics& semantics) {
    run.backend = &backend;
    run.semantics = semantics;
    absl::StatusOr<std::vector<Tensor>> results = program.Run(inputs, run);
    run.on_warning = nullptr;
    return results;
  };
}

}  // namespace

absl::StatusOr<Verdict> CheckProgram(const Program& program,
                                     const std::vector<Tensor>& inputs,
                                     const std::vector<Tensor>& actual,
                                     const CheckOptions& options,
                                     const RunOptions& run) {
  RunOptions own = run;
  return Check(Repeat(program, inputs, own), actual, options);
}

absl::StatusOr<DeviceVerdict> CheckProgramOn(Backend& device,
                                             const Program& program,
                                             const std::vector<Tensor>& inputs,
                                             const CheckOptions& options,
                                             const RunOptions& run) {
  RunOptions own = run;
  return CheckEachOp(Repeat(program, inputs, own), device, options);
}

}  // namespace mxref
