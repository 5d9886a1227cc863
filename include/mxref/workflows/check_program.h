// Judges a device's results against a program, as `mxref check` does.
//
//   MXREF_ASSIGN_OR_RETURN(const Target h100, Target::Named("h100"));
//   MXREF_ASSIGN_OR_RETURN(
//       const Verdict verdict,
//       CheckProgram(program, {a, b}, {from_the_gpu}, {.target = h100}));
//   if (!verdict.ok) std::cout << VerdictToText(verdict);

#ifndef MXREF_WORKFLOWS_CHECK_PROGRAM_H_
#define MXREF_WORKFLOWS_CHECK_PROGRAM_H_

#include <vector>

#include "mxref/compare/check.h"  // IWYU pragma: export
#include "mxref/interpreter/program.h"

namespace mxref {

// `run` supplies the grid, the limits and on_warning. Its backend is ignored,
// and the semantics are those of `options`.
absl::StatusOr<Verdict> CheckProgram(const Program& program,
                                     const std::vector<Tensor>& inputs,
                                     const std::vector<Tensor>& actual,
                                     const CheckOptions& options = {},
                                     const RunOptions& run = {});

// Runs the program on `device`, and finds the first op that is wrong.
absl::StatusOr<DeviceVerdict> CheckProgramOn(Backend& device,
                                             const Program& program,
                                             const std::vector<Tensor>& inputs,
                                             const CheckOptions& options = {},
                                             const RunOptions& run = {});

}  // namespace mxref

#endif  // MXREF_WORKFLOWS_CHECK_PROGRAM_H_
