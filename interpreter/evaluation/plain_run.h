// Tells a run that only computes from one that follows its values.

#ifndef MXREF_INTERPRETER_EVALUATION_PLAIN_RUN_H_
#define MXREF_INTERPRETER_EVALUATION_PLAIN_RUN_H_

#include <optional>

#include "mxref/interpreter/program.h"
#include "mxref/numerics/internal/recurrence.h"

namespace mxref::interpreter {

// How the run uses the CPU, if its backend is the CPU's and nothing more. Then
// no tape, bound or device needs to see each step: an op may read the values
// that are defined, and take any way to the same bits.
inline std::optional<Execution> PlainExecution(const RunOptions& options) {
  if (options.backend == nullptr) return Execution{};
  return ExecutionInPlaceOf(*options.backend);
}

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_EVALUATION_PLAIN_RUN_H_
