// Gaussian data, quantised block by block with the scales that it calls for.

#include <algorithm>

#include "workflows/recipes/draft.h"

namespace mxref::recipes {
namespace {

// In smaller blocks, true scales would leave hardly any but the top codes.
constexpr std::int64_t kLeastBlock = 8;

bool HasBlocks(const Argument& argument) {
  const auto scaled = std::ranges::find_if(argument.scales,
                                           [](Id scale) { return scale != 0; });
  return scaled != argument.scales.end() &&
         std::ranges::count(argument.scales, *scaled) >= kLeastBlock;
}

}  // namespace

absl::Status MakeRealistic(Draft& draft) {
  const RandomStream values = draft.Random(0);
  const RandomStream deviations = draft.Random(1);
  Reals reals;
  for (const Argument& argument : draft.arguments()) {
    if (!HasBlocks(argument)) continue;
    if (reals.empty()) {
      MXREF_ASSIGN_OR_RETURN(reals, draft.NewReals());
    }
    const auto fill = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        // From 1/4 to 4. Were all blocks alike, so would their scales be, and
        // a kernel could mix them up unnoticed.
        const std::int64_t step =
            deviations.Uniform(argument.scales[i], 0, 4 * 16 - 1);
        const double deviation =
            static_cast<double>((16 + step % 16) << step / 16) / 64;
        reals[argument.first + i] =
            deviation * values.Gaussian(argument.first + i);
      }
    };
    ParallelFor(draft.options().execution, argument.count, 1 << 14, fill);
    draft.Quantize(argument, reals, Scales::kTrue);
  }
  SprinkleEdges(draft);
  return absl::OkStatus();
}

}  // namespace mxref::recipes
