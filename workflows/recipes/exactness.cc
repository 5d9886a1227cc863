#include "workflows/recipes/exactness.h"

namespace mxref::recipes {

absl::StatusOr<std::optional<Doubt>> ProveExact(const Program&,
                                                const std::vector<Tensor>&,
                                                RunOptions, const Execution&) {
  return Unsupported("exact-sums is not available so far");
}

}  // namespace mxref::recipes
