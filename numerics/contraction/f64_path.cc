// The f64 GEMM, and its second pass in several levels. Each block decodes what
// it needs as it goes, so memory does not grow with the problem.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <vector>

#include "numerics/contraction/exact_dot.h"
#include "numerics/contraction/f4_runs.h"
#include "numerics/contraction/finish.h"
#include "numerics/contraction/kernels.h"
#include "numerics/contraction/paths.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {
namespace {

constexpr std::int64_t kLargestBlockSide = 256;
// The depth that is packed at a time.
constexpr std::int64_t kPiece = 128;
// Where blocks need levels, only one in this many tries without.
constexpr std::int64_t kProbePeriod = 16;
// An exact dot product costs about as much as this many elements of a second
// pass over a whole block.
constexpr std::int64_t kExactDotCost = 6;

struct Buffers {
  Scratch<double> tile;
  Scratch<double> lhs;
  Scratch<double> rhs;
  Scratch<double> levels;
  Scratch<double> sums;
  Scratch<double> bounds;
  F4Runs lhs_runs;
  F4Runs rhs_runs;
  RowSummaries lhs_summaries;
  RowSummaries rhs_summaries;
};

Buffers& ThreadBuffers() {
  thread_local Buffers buffers;
  return buffers;
}

// Zeros, padded to whole panels. The strides keep a tile's rows and levels out
// of each other's cache sets.
Sums ZeroSums(const Block& block, int levels) {
  const std::int64_t row_stride = RoundUp(block.columns, kPanel) + kPanel;
  const std::int64_t level_stride =
      RoundUp(block.rows, kPanel) * row_stride + 8 * kPanel;
  double* data = ThreadBuffers().levels.Get(levels * level_stride);
  std::fill_n(data, levels * level_stride, 0);
  return {levels, row_stride, level_stride, data};
}

// Decodes `rows` into panels, and adds them to `summaries` if there are any.
const double* Pack(const Problem& problem, const Operand& operand,
                   std::int64_t batch, Run rows, Run depths,
                   RowSummaries* summaries, Scratch<double>& scratch) {
  const Isa isa = problem.execution.isa;
  double* panels = scratch.Get(RoundUp(rows.count, kPanel) * depths.count);
  double* tile = ThreadBuffers().tile.Get(kTileSide * kTileSide);
  for (std::int64_t row = 0; row < rows.count; row += kTileSide) {
    const std::int64_t count = std::min(kTileSide, rows.count - row);
    const std::int64_t width = RoundUp(count, kPanel);
    for (std::int64_t k = 0; k < depths.count; k += kTileSide) {
      const std::int64_t depth = std::min(kTileSide, depths.count - k);
      ReadTile(problem, operand, Batches(batch, 1),
               Depths(depths.begin + k, depth), Rows(rows.begin + row, count),
               width, tile);
      if (summaries != nullptr)
        summaries->AddTile(isa, tile, depth, row, width);
      Dispatch(isa, [=]() MXREF_KERNEL {
        for (std::int64_t i = 0; i < width; i += kPanel) {
          double* panel = panels + (row + i) * depths.count + k * kPanel;
          for (std::int64_t j = 0; j < depth; ++j) {
            Store(Load(tile + j * width + i), panel + j * kPanel);
            Store(Load(tile + j * width + i + kLanes),
                  panel + j * kPanel + kLanes);
          }
        }
      });
    }
  }
  return panels;
}

void MultiplyF4(const Problem& problem, const Block& block, const Sums& sums,
                RowSummaries* lhs_summaries, RowSummaries* rhs_summaries) {
  problem.Count(Path::kF4Runs);
  F4Runs& lhs = ThreadBuffers().lhs_runs;
  F4Runs& rhs = ThreadBuffers().rhs_runs;
  for (std::int64_t k = 0; k < problem.depth(); k += kPiece) {
    const Run depths = Depths(k, std::min(kPiece, problem.depth() - k));
    lhs.Pack(problem, problem.lhs, block.batch, Rows(block.row, block.rows),
             depths, lhs_summaries);
    rhs.Pack(problem, problem.rhs, block.batch,
             Rows(block.column, block.columns), depths, rhs_summaries);
    if (sums.levels > 0) lhs.Multiply(problem.execution.isa, rhs, sums);
  }
}

// With no levels, it only summarises.
void Multiply(const Problem& problem, const Block& block, const Sums& sums,
              RowSummaries* lhs_summaries, RowSummaries* rhs_summaries) {
  if (F4Runs::Suit(problem)) {
    return MultiplyF4(problem, block, sums, lhs_summaries, rhs_summaries);
  }
  Buffers& buffers = ThreadBuffers();
  const std::int64_t exact_run = problem.exact_run();
  for (std::int64_t k = 0; k < problem.depth(); k += kPiece) {
    const Run depths = Depths(k, std::min(kPiece, problem.depth() - k));
    const double* lhs =
        Pack(problem, problem.lhs, block.batch, Rows(block.row, block.rows),
             depths, lhs_summaries, buffers.lhs);
    const double* rhs = Pack(problem, problem.rhs, block.batch,
                             Rows(block.column, block.columns), depths,
                             rhs_summaries, buffers.rhs);
    if (sums.levels == 0) continue;
    for (std::int64_t row = 0; row < block.rows; row += kPanel) {
      for (std::int64_t column = 0; column < block.columns; column += kPanel) {
        MultiplyFloats(problem.execution.isa, sums.levels,
                       {.lhs = lhs + row * depths.count,
                        .rhs = rhs + column * depths.count,
                        .rows = std::min(kPanel, block.rows - row),
                        .depth = depths.count,
                        .sums = sums.At(row, column),
                        .row_stride = sums.row_stride,
                        .level_stride = sums.level_stride,
                        .exact_run = exact_run});
      }
    }
  }
}

// How the levels of an element's sum lie. A level starts from an anchor in the
// middle of a binade that its terms cannot leave, so it rounds each of them to
// one unit and adds them exactly. It passes on at most half a unit a term.
struct Ladder {
  MXREF_INLINE Ladder(const RowSummaries& lhs, const RowSummaries& rhs,
                      std::int64_t row, std::int64_t column, std::int64_t terms)
      : mass(lhs.norms()[row] * Load(rhs.norms() + column)),
        quantum(lhs.quanta()[row] * Load(rhs.quanta() + column)),
        depth(terms) {}

  // Returns this level's anchor, and makes `mass` that of the next level.
  MXREF_INLINE Doubles Descend() {
    const Doubles binade =
        8 * FromBits(BitsOf(mass * kBoundMargin) & ~kMantissaBits);
    mass = binade * (0x1p-53 * static_cast<double>(depth));
    return 1.5 * binade;
  }

  // For a plain sum at this level. A product adds one more rounding.
  MXREF_INLINE Doubles Bound() const {
    return ErrorBound(mass, quantum, depth + 1);
  }

  Doubles mass;
  Doubles quantum;
  std::int64_t depth;
};

// How many terms reach the first level.
std::int64_t CountTerms(const Problem& problem) {
  return CeilDivide(problem.depth(), problem.exact_run());
}

// The fewest levels that leave few elements inexact, by a sample of them.
int CountLevels(const Problem& problem, const Block& block,
                const RowSummaries& lhs, const RowSummaries& rhs) {
  // What the first level leaves of a long product may itself be rounded.
  if (!problem.has_exact_products()) return 2;
  constexpr std::int64_t kSamples = 64;
  const int most = problem.exact_run() > 1 ? kMostLevelsOfRuns : kMostLevels;
  const std::int64_t terms = CountTerms(problem);
  std::int64_t inexact[kMostLevelsOfRuns + 1] = {};
  for (std::int64_t i = 0; i < kSamples; ++i) {
    Ladder ladder(lhs, rhs, i * block.rows / kSamples,
                  i * block.columns / kSamples, terms);
    for (int levels = 2; levels <= most; ++levels) {
      ladder.Descend();
      if (ladder.Bound()[0] != 0) ++inexact[levels];
    }
  }
  int levels = 2;
  while (levels < most && inexact[levels] > kSamples / 16) ++levels;
  return levels;
}

// Adds each level's anchor to it, or with a `sign` of -1 takes it away.
void AddAnchors(const Problem& problem, const Block& block,
                const RowSummaries& lhs, const RowSummaries& rhs,
                const Sums& sums, double sign) {
  const std::int64_t terms = CountTerms(problem);
  Dispatch(problem.execution.isa, [&]() MXREF_KERNEL {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      for (std::int64_t column = 0; column < block.columns; column += kLanes) {
        Ladder ladder(lhs, rhs, row, column, terms);
        for (int level = 0; level < sums.levels - 1; ++level) {
          double* sum = sums.At(row, column, level);
          Store(Load(sum) + sign * ladder.Descend(), sum);
        }
      }
    }
  });
}

// Joins the levels of some sums into one f64 each, and bounds its error. With
// `to_f64`, a sum that is sure to be the nearest f64 counts as exact.
MXREF_INLINE void JoinLevels(const Sums& sums, const double* first, bool to_f64,
                             Doubles& sum, Doubles& bound) {
  const Doubles leading = Load(first);
  Doubles error = {};
  sum = leading;
  for (int level = 1; level < sums.levels; ++level) {
    const Doubles term = Load(first + level * sums.level_stride);
    const Doubles total = sum + term;
    bound += Abs(error);
    error = AdditionError(sum, term, total);
    sum = total;
  }
  const Doubles reach = (bound + Abs(error) * 0x1p-50) * kBoundMargin;
  const Longs nearest =
      (sum + (error - reach) == sum) & (sum + (error + reach) == sum);
  bound += Abs(error);
  if (to_f64) bound = nearest ? Doubles{} : bound;
  // Only the first level tells an infinity from NaN.
  const Longs finite = Abs(leading) < kInfinity;
  bound = finite ? bound : Doubles{};
  sum = finite ? sum : leading;
}

MXREF_INLINE void BoundRow(const RowSummaries& lhs, std::int64_t row,
                           const RowSummaries& rhs, std::int64_t columns,
                           std::int64_t roundings, double* bounds) {
  const double norm = lhs.norms()[row];
  const double quantum = lhs.quanta()[row];
  const double* norms = rhs.norms();
  const double* quanta = rhs.quanta();
  for (std::int64_t i = 0; i < columns; i += kLanes) {
    Store(ErrorBound(norm * Load(norms + i), quantum * Load(quanta + i),
                     roundings),
          bounds + i);
  }
}

void Finish(const Problem& problem, const Block& block, const RowSummaries& lhs,
            const RowSummaries& rhs, const Sums& sums,
            std::vector<Element>& undecided) {
  const std::int64_t depth = problem.depth();
  const std::int64_t products_at_once =
      F4Runs::Suit(problem) ? problem.exact_run() : 1;
  const std::int64_t roundings =
      CeilDivide(std::min(kPiece, depth), products_at_once) +
      CeilDivide(depth, kPiece) + 1;
  const std::int64_t terms = CountTerms(problem);
  const bool to_f64 = problem.result_type() == kF64 && !problem.accumulator &&
                      !problem.accumulator_type && !problem.has_epilogue() &&
                      problem.policy.rounding == Rounding::kNearestEven;
  const std::int64_t strip = CeilDivide(1024, block.columns);
  double* values = ThreadBuffers().sums.Get(strip * block.columns);
  double* bounds = ThreadBuffers().bounds.Get(strip * block.columns);
  for (std::int64_t first = 0; first < block.rows; first += strip) {
    const std::int64_t rows = std::min(strip, block.rows - first);
    Dispatch(problem.execution.isa, [&]() MXREF_KERNEL {
      for (std::int64_t row = 0; row < rows; ++row) {
        if (sums.levels == 1) {
          const std::int64_t columns = block.columns;
          std::copy_n(sums.At(first + row, 0), columns, values + row * columns);
          BoundRow(lhs, first + row, rhs, columns, roundings,
                   bounds + row * columns);
          continue;
        }
        for (std::int64_t i = 0; i < block.columns; i += kLanes) {
          Ladder ladder(lhs, rhs, first + row, i, terms);
          const Longs trusted = ladder.mass < kInfinity;
          for (int level = 1; level < sums.levels; ++level) ladder.Descend();
          Doubles sum;
          Doubles bound = ladder.Bound();
          JoinLevels(sums, sums.At(first + row, i), to_f64, sum, bound);
          bound = trusted ? bound : Splat(kInfinity);
          Store(sum, values + row * block.columns + i);
          Store(bound, bounds + row * block.columns + i);
        }
      }
    });
    FinishBlock(
        problem,
        {block.batch, block.row + first, block.column, rows, block.columns},
        values, bounds, undecided);
  }
}

// Stores an element whose levels hold its exact sum, although one f64 does not.
bool FinishFromLevels(const Problem& problem, const Block& block,
                      const RowSummaries& lhs, const RowSummaries& rhs,
                      const Sums& sums, std::int64_t terms, const Element& at,
                      ExactNumber& sum) {
  const std::int64_t row = at.row - block.row;
  const std::int64_t column = at.column - block.column;
  Ladder ladder(lhs, rhs, row, column, terms);
  if (!std::isfinite(ladder.mass[0])) return false;
  sum.Set(ValueOf(*sums.At(row, column)));
  for (int level = 1; level < sums.levels; ++level) {
    ladder.Descend();
    sum.Add(ValueOf(*sums.At(row, column, level)));
  }
  // The sign of a zero needs the products.
  const Unrounded value = sum.Value();
  if (ladder.Bound()[0] != 0 || value.significand == 0) return false;
  FinishExactly(problem, at, sum);
  return true;
}

void SolveInLevels(const Problem& problem, const Block& block,
                   const RowSummaries& lhs, const RowSummaries& rhs,
                   std::vector<Element>& undecided) {
  problem.Count(problem.exact_run() > 1 ? Path::kLevelsOfRuns : Path::kLevels);
  const Sums sums = ZeroSums(block, CountLevels(problem, block, lhs, rhs));
  AddAnchors(problem, block, lhs, rhs, sums, 1);
  Multiply(problem, block, sums, nullptr, nullptr);
  AddAnchors(problem, block, lhs, rhs, sums, -1);
  undecided.clear();
  Finish(problem, block, lhs, rhs, sums, undecided);
  ExactNumber sum(problem.policy.rounding);
  const std::int64_t terms = CountTerms(problem);
  std::erase_if(undecided, [&](const Element& at) {
    return FinishFromLevels(problem, block, lhs, rhs, sums, terms, at, sum);
  });
}

bool NeedsLevels(const Problem& problem, const Block& block,
                 const std::vector<Element>& undecided) {
  const std::int64_t padded =
      RoundUp(block.rows, kPanel) * RoundUp(block.columns, kPanel);
  return std::ssize(undecided) * kExactDotCost > padded &&
         (problem.has_exact_products() || FusesProducts(problem.execution.isa));
}

void Summarise(const Problem& problem, const Operand& operand,
               std::int64_t batch, Run rows, RowSummaries& summaries) {
  Buffers& buffers = ThreadBuffers();
  summaries.Reset(RoundUp(rows.count, kPanel));
  const bool in_runs = F4Runs::Suit(problem);
  for (std::int64_t k = 0; k < problem.depth(); k += kPiece) {
    const Run depths = Depths(k, std::min(kPiece, problem.depth() - k));
    if (in_runs) {
      buffers.lhs_runs.Pack(problem, operand, batch, rows, depths, &summaries);
    } else {
      Pack(problem, operand, batch, rows, depths, &summaries, buffers.lhs);
    }
  }
  summaries.Finish();
}

// Summarises its rows and columns on the way, unless they are given. Returns
// whether it used levels.
bool SolveBlock(const Problem& problem, const Block& block, bool in_levels,
                const RowSummaries* lhs, const RowSummaries* rhs) {
  const Sums sums = ZeroSums(block, in_levels ? 0 : 1);
  if (lhs == nullptr) {
    RowSummaries& own_lhs = ThreadBuffers().lhs_summaries;
    RowSummaries& own_rhs = ThreadBuffers().rhs_summaries;
    own_lhs.Reset(RoundUp(block.rows, kPanel));
    own_rhs.Reset(RoundUp(block.columns, kPanel));
    Multiply(problem, block, sums, &own_lhs, &own_rhs);
    own_lhs.Finish();
    own_rhs.Finish();
    lhs = &own_lhs;
    rhs = &own_rhs;
  } else if (!in_levels) {
    Multiply(problem, block, sums, nullptr, nullptr);
  }
  std::vector<Element> undecided;
  if (!in_levels) {
    problem.Count(Path::kF64);
    Finish(problem, block, *lhs, *rhs, sums, undecided);
    in_levels = NeedsLevels(problem, block, undecided);
  }
  if (in_levels) SolveInLevels(problem, block, *lhs, *rhs, undecided);
  ComputeExactly(problem, undecided);
  return in_levels;
}

// For each batch, those of each `side` rows, and then of each `side` columns.
std::vector<RowSummaries> SummariseAll(const Problem& problem, Run batches,
                                       std::int64_t side) {
  const std::int64_t down = CeilDivide(problem.rows(), side);
  const std::int64_t bands = down + CeilDivide(problem.columns(), side);
  std::vector<RowSummaries> all(batches.count * bands);
  ParallelFor(problem.execution, std::ssize(all), 1,
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t i = begin; i < end; ++i) {
                  const bool is_lhs = i % bands < down;
                  const Operand& operand = is_lhs ? problem.lhs : problem.rhs;
                  const std::int64_t row =
                      (i % bands - (is_lhs ? 0 : down)) * side;
                  const std::int64_t rows = operand.values.layout.row.size();
                  Summarise(problem, operand, batches.begin + i / bands,
                            Rows(row, std::min(side, rows - row)), all[i]);
                }
              });
  return all;
}

}  // namespace

void Settle(const Problem& problem, const Block& block, const RowSummaries& lhs,
            const RowSummaries& rhs, std::vector<Element>& undecided) {
  if (NeedsLevels(problem, block, undecided)) {
    SolveInLevels(problem, block, lhs, rhs, undecided);
  }
  ComputeExactly(problem, undecided);
}

void SolveInF64(const Problem& problem, std::int64_t first_batch,
                std::int64_t batches) {
  const std::int64_t rows = problem.rows();
  const std::int64_t columns = problem.columns();
  const auto blocks_of = [&](std::int64_t side) {
    return batches * CeilDivide(rows, side) * CeilDivide(columns, side);
  };
  std::int64_t side = kLargestBlockSide;
  while (side > kTileSide &&
         blocks_of(side) < 2 * problem.execution.thread_count() - 1) {
    side /= 2;
  }
  const std::int64_t down = CeilDivide(rows, side);
  const std::int64_t across = CeilDivide(columns, side);
  const std::int64_t cost = std::clamp(rows, kPanel, side) *
                            std::clamp(columns, kPanel, side) *
                            (problem.depth() + kTileSide);
  // A pass of its own pays where several blocks use each summary.
  std::vector<RowSummaries> summaries;
  if (std::min(down, across) > 2) {
    summaries = SummariseAll(problem, Batches(first_batch, batches), side);
  }
  std::atomic<bool> in_levels = false;
  const auto solve = [&](std::int64_t i) {
    const std::int64_t batch = i / across / down;
    const std::int64_t row = i / across % down * side;
    const std::int64_t column = i % across * side;
    const Block block = {first_batch + batch, row, column,
                         std::min(side, rows - row),
                         std::min(side, columns - column)};
    const auto band = [&](std::int64_t index) {
      return summaries.empty() ? nullptr
                               : &summaries[batch * (down + across) + index];
    };
    const bool probes = !in_levels || i % kProbePeriod == 0;
    const bool used_levels = SolveBlock(
        problem, block, !probes, band(row / side), band(down + column / side));
    if (probes) in_levels = used_levels;
  };
  ParallelFor(problem.execution, blocks_of(side), GrainFor(cost),
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t i = begin; i < end; ++i) solve(i);
              });
}

}  // namespace mxref::contraction
