// Proves that every correct implementation gives a program's golden bits.

#ifndef MXREF_WORKFLOWS_RECIPES_EXACTNESS_H_
#define MXREF_WORKFLOWS_RECIPES_EXACTNESS_H_

#include <optional>
#include <string>
#include <vector>

#include "mxref/interpreter/program.h"
#include "mxref/numerics/execution.h"

namespace mxref::recipes {

// Why implementations might differ.
struct Doubt {
  std::string reason;      // It starts with the op and its place.
  bool is_curable = true;  // By smaller inputs, perhaps.
};

// Nothing if, on these inputs, every partial sum is exact in any order and on
// every built-in chip, and no rounded value is used again.
absl::StatusOr<std::optional<Doubt>> ProveExact(
    const Program& program, const std::vector<Tensor>& inputs, RunOptions run,
    const Execution& execution);

}  // namespace mxref::recipes

#endif  // MXREF_WORKFLOWS_RECIPES_EXACTNESS_H_
