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
constexpr std::int64_t kMostLanes = 32;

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
            Run depths) {
    for (std::int64_t row = 0; row < rows_; ++row) {
      ReadTile(problem, operand, Rows(row, 1), depths, batches, width_,
               tile(row));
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

MXREF_INLINE void AddProducts(const double* lhs, const double* rhs,
                              std::int64_t depth, std::int64_t width,
                              double* sums) {
  // Two vectors at a time, whose additions do not wait for each other.
  for (std::int64_t i = 0; i < width; i += 2 * kLanes) {
    Doubles first = {};
    Doubles second = {};
    for (std::int64_t at = i; at < depth * width; at += width) {
      first += Load(lhs + at) * Load(rhs + at);
      second += Load(lhs + at + kLanes) * Load(rhs + at + kLanes);
    }
    Store(Load(sums + i) + first, sums + i);
    Store(Load(sums + i + kLanes) + second, sums + i + kLanes);
  }
}

void SolveBatches(const Problem& problem, Run batches) {
  thread_local Lanes thread_lanes[2];
  thread_local Scratch<double> scratch;
  Lanes& lhs = thread_lanes[0];
  Lanes& rhs = thread_lanes[1];
  const Isa isa = problem.execution.isa;
  const Block block = {batches.begin, 0, 0, problem.rows(), problem.columns(),
                       batches.count};
  const std::int64_t width = RoundUp(batches.count, 2 * kLanes);
  const std::int64_t area = block.rows * block.columns;
  double* by_lane = scratch.Get(3 * area * width);
  double* sums = by_lane + area * width;
  double* bounds = sums + area * width;
  std::fill_n(by_lane, area * width, 0);
  lhs.Reset(block.rows, width);
  rhs.Reset(block.columns, width);

  for (std::int64_t k = 0; k < problem.depth(); k += kPiece) {
    const Run depths = Depths(k, std::min(kPiece, problem.depth() - k));
    lhs.Read(problem, problem.lhs, batches, depths);
    rhs.Read(problem, problem.rhs, batches, depths);
    Dispatch(isa, [&]() MXREF_KERNEL {
      for (std::int64_t i = 0; i < area; ++i) {
        AddProducts(lhs.tile(i / block.columns), rhs.tile(i % block.columns),
                    depths.count, width, by_lane + i * width);
      }
    });
  }

  RowSummaries& a = lhs.summaries();
  RowSummaries& b = rhs.summaries();
  a.Finish();
  b.Finish();
  const std::int64_t roundings =
      kPiece + CeilDivide(problem.depth(), kPiece) + 1;
  Dispatch(isa, [&]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < area; ++i) {
      for (std::int64_t lane = 0; lane < width; lane += kLanes) {
        const std::int64_t row = i / block.columns * width + lane;
        const std::int64_t column = i % block.columns * width + lane;
        const Doubles bound = ErrorBound(
            Load(a.norms() + row) * Load(b.norms() + column),
            Load(a.quanta() + row) * Load(b.quanta() + column), roundings);
        for (int j = 0; j < kLanes; ++j) {
          sums[(lane + j) * area + i] = by_lane[i * width + lane + j];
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

void SolveSmallBatches(const Problem& problem) {
  problem.Count(Path::kSmallBatches);
  const std::int64_t batches = problem.batches();
  const std::int64_t width = std::min(
      kMostLanes,
      RoundUp(CeilDivide(batches, problem.execution.thread_count()), 16));
  // Decoding a value costs as much as some dozens of products in a GEMM.
  const std::int64_t cost =
      32 * width * (problem.rows() + problem.columns()) * (problem.depth() + 1);
  ParallelFor(problem.execution, batches, width * GrainFor(cost),
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t b = begin; b < end; b += width) {
                  SolveBatches(problem, Batches(b, std::min(width, end - b)));
                }
              });
}

}  // namespace mxref::contraction
