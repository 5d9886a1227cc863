// Many plain sums, one to each lane of a vector. Each collects the errors of
// its own additions, which bound it.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "numerics/contraction/exact_dot.h"
#include "numerics/contraction/finish.h"
#include "numerics/contraction/paths.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {
namespace {

// A tile stays in the first cache. Short sums fill it with more lanes.
constexpr std::int64_t kLeastWidth = 48;
constexpr std::int64_t kMostWidth = 512;
constexpr std::int64_t kTileArea = kLeastWidth * kTileSide;

void AddUp(const Problem& problem, Run batches) {
  thread_local Scratch<TrackedSum> lane_scratch;
  thread_local Scratch<double> scratch;
  const std::int64_t width = RoundUp(batches.count, kLanes);
  const std::int64_t piece = std::min(kTileSide, problem.depth());
  const std::int64_t run = problem.exact_run();
  TrackedSum* totals = lane_scratch.Get(width / kLanes);
  std::fill_n(totals, width / kLanes, TrackedSum{});
  double* sums = scratch.Get((2 + piece) * width);
  double* bounds = sums + width;
  double* tile = bounds + width;
  for (std::int64_t k = 0; k < problem.depth(); k += piece) {
    const Run depths = Depths(k, std::min(piece, problem.depth() - k));
    ReadTile(problem, problem.lhs, Rows(0, 1), depths, batches, width, tile);
    Dispatch(problem.execution.isa, [=]() MXREF_KERNEL {
      for (std::int64_t lane = 0; lane < width; lane += kLanes) {
        TrackedSum total = totals[lane / kLanes];
        total.AddRuns(depths.count, run, [=](std::int64_t i) MXREF_KERNEL {
          return Load(tile + i * width + lane);
        });
        totals[lane / kLanes] = total;
        Store(total.value, sums + lane);
        Store(total.Bound(), bounds + lane);
      }
    });
  }
  std::vector<Element> undecided;
  FinishBlock(problem, {batches.begin, 0, 0, 1, 1, batches.count}, sums, bounds,
              undecided);
  ComputeExactly(problem, undecided);
}

}  // namespace

void SolveSums(const Problem& problem) {
  if (problem.batches() < kLeastWidth || problem.depth() == 0 ||
      !problem.has_exact_products()) {
    return Solve(problem);
  }
  ShareOutBatches(problem,
                  std::clamp(kTileArea / problem.depth() / 16 * 16, kLeastWidth,
                             kMostWidth),
                  AddUp);
}

}  // namespace mxref::contraction
