// Made-up inputs for a program. A seed gives the same bytes on every CPU, with
// every compiler and on any number of threads.

#ifndef MXREF_WORKFLOWS_INPUTS_H_
#define MXREF_WORKFLOWS_INPUTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "mxref/interpreter/program.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

struct InputOptions {
  std::uint64_t seed = 0;
  // For each size that the signature leaves open. Without it, one is an error.
  std::optional<std::int64_t> dynamic_size = std::nullopt;
  Execution execution = {};
};

// Floats are Gaussian, with deviation 1, or a third of the largest value in f4
// and f6. Scales lie between 1/16 and 4. Indices are below 4, and other
// integers within 127.
absl::StatusOr<std::vector<Tensor>> MakeInputs(const Program& program,
                                               const InputOptions& options);

}  // namespace mxref

#endif  // MXREF_WORKFLOWS_INPUTS_H_
