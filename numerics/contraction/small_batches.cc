// Matrices too small to fill a vector are multiplied a batch to a lane.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "numerics/contraction/exact_dot.h"
#include "numerics/contraction/finish.h"
#include "numerics/contraction/paths.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {
namespace {

// The depth that is decoded at a time.
constexpr std::int64_t kPiece = 64;
// Few enough batches for the tiles of all their rows to stay in the cache.
constexpr std::int64_t kMostLanes = 48;

// The rows of one operand in some batches. Row r of lane i counts as row
// r * width + i of the summaries.
class Lanes {
 public:
  void Reset(std::int64_t rows, std::int64_t width) {
    rows_ = rows;
    width_ = width;
    tiles_ = scratch_.Get(rows * kPiece * width);
    summaries_.Reset(rows * width);
  }

  void Read(const Problem& problem, const Operand& operand, Run batches,
            Run depths, bool summarises) {
    for (std::int64_t row = 0; row < rows_; ++row) {
      ReadTile(problem, operand, Rows(row, 1), depths, batches, width_,
               tile(row));
      if (!summarises) continue;
      summaries_.AddTile(problem.execution.isa, tile(row), depths.count,
                         row * width_, width_);
    }
  }

  double* tile(std::int64_t row) const {
    return tiles_ + row * kPiece * width_;
  }
  RowSummaries& summaries() { return summaries_; }

 private:
  std::int64_t rows_ = 0;
  std::int64_t width_ = 0;
  Scratch<double> scratch_;
  double* tiles_ = nullptr;
  RowSummaries summaries_;
};

// One vector of lanes.
MXREF_INLINE void AddProducts(const double* lhs, const double* rhs,
                              std::int64_t depth, std::int64_t width,
                              std::int64_t run, TrackedSum& total) {
  TrackedSum sum = total;
  sum.AddRuns(depth, run, [=](std::int64_t k) MXREF_KERNEL {
    return Load(lhs + k * width) * Load(rhs + k * width);
  });
  total = sum;
}

void SolveBatches(const Problem& problem, Run batches) {
  thread_local Lanes thread_lanes[2];
  thread_local Scratch<TrackedSum> lane_scratch;
  thread_local Scratch<double> scratch;
  Lanes& lhs = thread_lanes[0];
  Lanes& rhs = thread_lanes[1];
  const Isa isa = problem.execution.isa;
  const Block block = {batches.begin, 0, 0, problem.rows(), problem.columns(),
                       batches.count};
  const std::int64_t width = RoundUp(batches.count, kLanes);
  const std::int64_t area = block.rows * block.columns;
  TrackedSum* by_lane = lane_scratch.Get(area * width / kLanes);
  std::fill_n(by_lane, area * width / kLanes, TrackedSum{});
  lhs.Reset(block.rows, width);
  rhs.Reset(block.columns, width);

  // Without exact runs, a piece is summed as one, and summaries bound the
  // error.
  const bool summarises = problem.exact_run() == 1;
  const std::int64_t run = summarises ? kPiece : problem.exact_run();
  for (std::int64_t k = 0; k < problem.depth(); k += kPiece) {
    const Run depths = Depths(k, std::min(kPiece, problem.depth() - k));
    lhs.Read(problem, problem.lhs, batches, depths, summarises);
    rhs.Read(problem, problem.rhs, batches, depths, summarises);
    Dispatch(isa, [&]() MXREF_KERNEL {
      for (std::int64_t lane = 0; lane < width; lane += kLanes) {
        TrackedSum* sum = by_lane + lane / kLanes;
        for (std::int64_t row = 0; row < block.rows; ++row) {
          for (std::int64_t i = 0; i < block.columns;
               ++i, sum += width / kLanes) {
            AddProducts(lhs.tile(row) + lane, rhs.tile(i) + lane, depths.count,
                        width, run, *sum);
          }
        }
      }
    });
  }

  RowSummaries& a = lhs.summaries();
  RowSummaries& b = rhs.summaries();
  if (summarises) {
    a.Finish();
    b.Finish();
  }
  double* sums = scratch.Get(2 * area * width);
  double* bounds = sums + area * width;
  const std::int64_t roundings =
      kPiece + CeilDivide(problem.depth(), kPiece) + 1;
  Dispatch(isa, [&]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < area; ++i) {
      for (std::int64_t lane = 0; lane < width; lane += kLanes) {
        const TrackedSum& sum = by_lane[(i * width + lane) / kLanes];
        const std::int64_t row = i / block.columns * width + lane;
        const std::int64_t column = i % block.columns * width + lane;
        const Doubles bound =
            summarises
                ? ErrorBound(Load(a.norms() + row) * Load(b.norms() + column),
                             Load(a.quanta() + row) * Load(b.quanta() + column),
                             roundings)
                : sum.Bound();
        for (int j = 0; j < kLanes; ++j) {
          sums[(lane + j) * area + i] = sum.value[j];
          bounds[(lane + j) * area + i] = bound[j];
        }
      }
    }
  });
  std::vector<Element> undecided;
  FinishBlock(problem, block, sums, bounds, undecided);
  ComputeExactly(problem, undecided);
}

}  // namespace

void ShareOutBatches(const Problem& problem, std::int64_t most_lanes,
                     void (*solve)(const Problem& problem, Run batches)) {
  problem.Count(Path::kSmallBatches);
  const std::int64_t batches = problem.batches();
  const std::int64_t width = std::min(
      most_lanes,
      RoundUp(CeilDivide(batches, problem.execution.thread_count()), 16));
  // Decoding a value costs as much as some dozens of products in a GEMM.
  const std::int64_t cost =
      32 * width * (problem.rows() + problem.columns()) * (problem.depth() + 1);
  ParallelFor(problem.execution, batches, width * GrainFor(cost),
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t b = begin; b < end; b += width) {
                  solve(problem, Batches(b, std::min(width, end - b)));
                }
              });
}

void SolveSmallBatches(const Problem& problem) {
  ShareOutBatches(problem, kMostLanes, SolveBatches);
}

}  // namespace mxref::contraction
