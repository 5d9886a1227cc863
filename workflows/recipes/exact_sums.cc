// Small integers and powers of two: the most varied for which a proof is found.

#include <algorithm>
#include <cmath>
#include <optional>

#include "workflows/recipes/draft.h"
#include "workflows/recipes/exactness.h"

namespace mxref::recipes {
namespace {

struct Variety {
  int largest;   // Of the integers.
  int scales;    // How many powers of two.
  int sparsity;  // One in so many elements is drawn, and the rest are zero.
};

constexpr Variety kVarieties[] = {{7, 4, 1}, {3, 3, 1},  {2, 2, 1},
                                  {1, 2, 1}, {1, 2, 2},  {1, 2, 4},
                                  {1, 2, 8}, {1, 1, 16}, {1, 1, 64}};

constexpr std::int64_t kLeastTerms = 16;

void Fill(Draft& draft, const Variety& variety, bool has_zeros) {
  const RandomStream random = draft.Random(7);
  for (const Argument& argument : draft.arguments()) {
    if (!argument.is_free) continue;
    if (argument.is_scale && !argument.element.is_float()) continue;
    const auto fill = [&](std::int64_t begin, std::int64_t end) {
      for (Id id = argument.first + begin; id < argument.first + end; ++id) {
        // No scale is 1, so none can be left out unnoticed.
        if (argument.is_scale || argument.count == 1) {
          const auto shift =
              static_cast<int>(random.Uniform(id, 1, variety.scales));
          draft.Set(id,
                    std::ldexp(1, argument.element.is_float() ? -shift : 1));
          continue;
        }
        const bool is_drawn = random.Uniform(-id, 1, variety.sparsity) == 1;
        std::int64_t value =
            random.Uniform(id, -variety.largest, variety.largest);
        if (value == 0 && !has_zeros) value = 1;
        draft.Set(id, is_drawn ? static_cast<double>(value) : 0);
      }
    };
    ParallelFor(draft.options().execution, argument.count, 1 << 14, fill);
  }
}

}  // namespace

absl::Status MakeExactSums(Draft& draft) {
  const InputOptions& options = draft.options();
  std::optional<Doubt> doubt;
  std::int64_t longest = 0;
  for (const Sum& sum : draft.survey().sums) {
    longest = std::max<std::int64_t>(longest, sum.length);
  }
  for (const Variety& variety : kVarieties) {
    // Sums of hardly any terms but zeros would be exact, and test nothing.
    const std::int64_t thinning = variety.sparsity * variety.sparsity;
    if (thinning > 1 && longest < kLeastTerms * thinning) break;
    // In a short sum every product could be -0. Its sign would then depend on
    // whether a kernel starts from 0 or from the first product.
    Fill(draft, variety, longest >= kLeastTerms);
    MXREF_ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, draft.Inputs());
    MXREF_ASSIGN_OR_RETURN(doubt, ProveExact(draft.program(), inputs,
                                             options.run, options.execution));
    if (!doubt) return absl::OkStatus();
    if (!doubt->is_curable) break;
  }
  return Unsupported("correct kernels could differ%s: %s",
                     doubt->is_curable ? " even on the smallest inputs" : "",
                     doubt->reason);
}

}  // namespace mxref::recipes
