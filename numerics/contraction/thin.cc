// A matrix times a few vectors. Decoding is most of the work, so the matrix is
// read once, in the order in which it lies. Each sum collects the errors of its
// own additions, which needs exact products but no summaries of the rows.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "numerics/contraction/exact_dot.h"
#include "numerics/contraction/finish.h"
#include "numerics/contraction/paths.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {
namespace {

constexpr std::int64_t kTileArea = 2048;
// The length of a tile along the axis that is contiguous in memory.
constexpr std::int64_t kLongestDepths = 512;
constexpr std::int64_t kLongestRows = 128;

// Some rows of the matrix, in one batch, times all the vectors.
class ThinBlock {
 public:
  ThinBlock(const Problem& problem, std::int64_t batch, Run rows)
      : problem_(problem),
        tall_(IsTall(problem)),
        matrix_(tall_ ? problem.lhs : problem.rhs),
        vectors_(tall_ ? problem.rhs : problem.lhs),
        batch_(batch),
        rows_(rows),
        count_(std::min(problem.rows(), problem.columns())),
        run_(problem.exact_run()),
        stride_(RoundUp(rows.count, kLanes)) {
    thread_local Scratch<double> scratch;
    tile_ = scratch.Get(kTileArea + count_ * (kLongestDepths + 2 * stride_));
    factors_ = tile_ + kTileArea;
    sums_ = factors_ + count_ * kLongestDepths;
    bounds_ = sums_ + count_ * stride_;
  }

  static bool IsTall(const Problem& problem) {
    return problem.rows() >= problem.columns();
  }

  // Whether the lanes of a sum are places along the depth, or else rows.
  static bool RunsAlongDepth(const Problem& problem) {
    const Operand& matrix = IsTall(problem) ? problem.lhs : problem.rhs;
    return problem.depth() >= kTileSide && matrix.values.layout.row[1] != 1;
  }

  void Solve() {
    if (RunsAlongDepth(problem_)) {
      SumAlongDepth();
    } else {
      SumAcrossRows();
    }
    Finish();
  }

 private:
  static TrackedSum* ZeroSums(std::int64_t count) {
    thread_local Scratch<TrackedSum> scratch;
    TrackedSum* sums = scratch.Get(count);
    std::fill_n(sums, count, TrackedSum{});
    return sums;
  }

  void SumAlongDepth() {
    TrackedSum* sums = ZeroSums(count_ * rows_.count);
    const std::int64_t piece =
        std::min(kLongestDepths, RoundUp(problem_.depth(), kLanes));
    const std::int64_t step = kTileArea / piece;
    for (std::int64_t k = 0; k < problem_.depth(); k += piece) {
      const Run depths = Depths(k, std::min(piece, problem_.depth() - k));
      ReadTile(problem_, vectors_, Batches(batch_, 1), Rows(0, count_), depths,
               piece, factors_);
      for (std::int64_t first = 0; first < rows_.count; first += step) {
        const std::int64_t rows = std::min(step, rows_.count - first);
        ReadTile(problem_, matrix_, Batches(batch_, 1),
                 Rows(rows_.begin + first, rows), depths, piece, tile_);
        Dispatch(problem_.execution.isa, [=, copy = *this]() MXREF_KERNEL {
          for (std::int64_t row = 0; row < rows; ++row) {
            for (std::int64_t v = 0; v < copy.count_; ++v) {
              TrackedSum sum = sums[(first + row) * copy.count_ + v];
              const double* a = copy.tile_ + row * piece;
              const double* b = copy.factors_ + v * piece;
              sum.AddRuns(CeilDivide(depths.count, kLanes), copy.run_ / kLanes,
                          [=](std::int64_t i) MXREF_KERNEL {
                            return Load(a + i * kLanes) * Load(b + i * kLanes);
                          });
              sums[(first + row) * copy.count_ + v] = sum;
            }
          }
        });
      }
    }
    Dispatch(problem_.execution.isa, [&]() MXREF_KERNEL {
      for (std::int64_t i = 0; i < count_ * rows_.count; ++i) {
        TrackedSum sum = {};
        for (int lane = 0; lane < kLanes; ++lane) {
          sum.Add(Splat(sums[i].value[lane]));
          sum.lost += sums[i].lost[lane];
        }
        Put(i / count_, i % count_, sum, 0);
      }
    });
  }

  void SumAcrossRows() {
    const std::int64_t groups = stride_ / kLanes;
    TrackedSum* sums = ZeroSums(count_ * groups);
    constexpr std::int64_t kPiece = kTileArea / kLongestRows;
    for (std::int64_t k = 0; k < problem_.depth(); k += kPiece) {
      const Run depths = Depths(k, std::min(kPiece, problem_.depth() - k));
      ReadTile(problem_, vectors_, Batches(batch_, 1), Rows(0, count_), depths,
               kPiece, factors_);
      for (std::int64_t first = 0; first < rows_.count; first += kLongestRows) {
        const std::int64_t rows = std::min(kLongestRows, rows_.count - first);
        const std::int64_t width = RoundUp(rows, kLanes);
        ReadTile(problem_, matrix_, Batches(batch_, 1), depths,
                 Rows(rows_.begin + first, rows), width, tile_);
        Dispatch(problem_.execution.isa, [=, copy = *this]() MXREF_KERNEL {
          for (std::int64_t i = 0; i < width; i += kLanes) {
            for (std::int64_t v = 0; v < copy.count_; ++v) {
              TrackedSum& place = sums[v * groups + (first + i) / kLanes];
              TrackedSum sum = place;
              sum.AddRuns(depths.count, copy.run_,
                          [&](std::int64_t j) MXREF_KERNEL {
                            return Load(copy.tile_ + j * width + i) *
                                   copy.factors_[v * kPiece + j];
                          });
              place = sum;
            }
          }
        });
      }
    }
    for (std::int64_t v = 0; v < count_; ++v) {
      for (std::int64_t row = 0; row < rows_.count; ++row) {
        Put(row, v, sums[v * groups + row / kLanes], row % kLanes);
      }
    }
  }

  MXREF_INLINE void Put(std::int64_t row, std::int64_t vector,
                        const TrackedSum& sum, std::int64_t lane) const {
    const std::int64_t at =
        tall_ ? row * count_ + vector : vector * rows_.count + row;
    sums_[at] = sum.value[lane];
    bounds_[at] = sum.Bound()[lane];
  }

  void Finish() const {
    std::vector<Element> undecided;
    FinishBlock(problem_,
                tall_ ? Block{batch_, rows_.begin, 0, rows_.count, count_}
                      : Block{batch_, 0, rows_.begin, count_, rows_.count},
                sums_, bounds_, undecided);
    ComputeExactly(problem_, undecided);
  }

  const Problem& problem_;
  bool tall_;
  const Operand& matrix_;
  const Operand& vectors_;
  std::int64_t batch_;
  Run rows_;
  std::int64_t count_;  // Of the vectors.
  std::int64_t run_;
  std::int64_t stride_;
  double* tile_;
  double* factors_;
  double* sums_;
  double* bounds_;
};

}  // namespace

void SolveThin(const Problem& problem) {
  problem.Count(Path::kThin);
  const std::int64_t rows = std::max(problem.rows(), problem.columns());
  const std::int64_t share = CeilDivide(rows * problem.batches(),
                                        2 * problem.execution.thread_count());
  // Few enough rows for the CPU to follow each, or enough to read whole pages.
  const std::int64_t side =
      ThinBlock::RunsAlongDepth(problem)
          ? 32
          : std::min<std::int64_t>(2048, RoundUp(share, kTileSide));
  const std::int64_t blocks = CeilDivide(rows, side);
  // Decoding a value costs as much as some dozens of products in a GEMM.
  const std::int64_t cost = 32 * side * (problem.depth() + 1);
  ParallelFor(problem.execution, problem.batches() * blocks, GrainFor(cost),
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t i = begin; i < end; ++i) {
                  const std::int64_t row = i % blocks * side;
                  ThinBlock(problem, i / blocks,
                            Rows(row, std::min(side, rows - row)))
                      .Solve();
                }
              });
}

}  // namespace mxref::contraction
