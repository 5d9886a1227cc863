// An element's sum is its dense part, exact in integers, plus the products that
// involve a remainder, in f64. Both count in the product of the two rows'
// units.

#include "numerics/contraction/integer_block.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mxref/numerics/internal/prefetch.h"
#include "numerics/contraction/amx.h"
#include "numerics/contraction/finish.h"
#include "numerics/contraction/paths.h"

namespace mxref::contraction {
namespace {

// The words of depth for which two panels of the rhs stay in the first cache.
constexpr std::int64_t kPieceWords = 128;
constexpr std::int64_t kStride = kGroupRows;
constexpr std::int64_t kArea = kGroupRows * kStride;
// The rows that are rounded at a time.
constexpr std::int64_t kStrip = 8;

// Adds a square of kLanes rows and columns to another, turned.
MXREF_INLINE void AddTransposed(const double* from, double* to) {
  Doubles rows[kLanes];
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i) rows[i] = Load(from + i * kStride);
  Transpose(rows);
#pragma GCC unroll 8
  for (int i = 0; i < kLanes; ++i, to += kStride) Store(Load(to) + rows[i], to);
}

class IntegerBlock {
 public:
  IntegerBlock(const Problem& problem, std::int64_t batch, int bits,
               const IntegerRows& lhs, const IntegerRows& rhs)
      : problem_(problem),
        block_{batch, lhs.rows().begin, rhs.rows().begin, lhs.rows().count,
               rhs.rows().count},
        bits_(bits),
        words_(CeilDivide(problem.depth() * bits, 32)),
        lhs_(lhs),
        rhs_(rhs) {
    thread_local Scratch<std::int32_t> integers;
    thread_local Scratch<double> doubles;
    low_ = integers.Get(2 * kArea);
    high_ = low_ + kArea;
    sparse_ = doubles.Get(2 * kArea);
    work_ = sparse_ + kArea;
  }

  void Solve() {
    if (problem_.execution.isa == Isa::kAmx) {
      MultiplyOnAmx(bits_, {.lhs = lhs_.turned(),
                            .rhs = rhs_.panel(0),
                            .panel_stride = rhs_.panel_stride(),
                            .rows = block_.rows,
                            .columns = block_.columns,
                            .words = rhs_.panel_words(),
                            .low = low_,
                            .high = high_,
                            .row_stride = kStride});
    } else {
      MultiplyOnVectors();
    }
    has_sparse_ = !lhs_.remainders().empty() || !rhs_.remainders().empty() ||
                  !lhs_.non_finite().empty() || !rhs_.non_finite().empty();
    if (has_sparse_) {
      problem_.Count(Path::kRemainder);
      AddRemaindersTimesDense();
      AddRemaindersTimesRemainders();
      AddNonFinite(lhs_, rhs_, kStride, 1);
      AddNonFinite(rhs_, lhs_, 1, kStride);
    }
    std::vector<Element> undecided;
    for (std::int64_t row = 0; row < block_.rows; row += kStrip) {
      PrefetchResult(row + kStrip);
      FinishStrip(row, std::min(kStrip, block_.rows - row), undecided);
    }
    Settle(problem_, block_, lhs_.summaries(), rhs_.summaries(), undecided);
  }

 private:
  void MultiplyOnVectors() {
    const std::int64_t rows = RoundUp(block_.rows, kPanel);
    const bool never_carries =
        bits_ == 8 && !HasShortSums(problem_.execution.isa, bits_);
    for (std::int64_t row = 0; row < rows; ++row) {
      // What the bias of the rhs will add.
      const double excess =
          never_carries && rhs_.bias() != 0 ? 128 * lhs_.totals()[row] : 0;
      std::fill_n(low_ + row * kStride, kStride,
                  static_cast<std::int32_t>(-excess));
    }
    if (bits_ == 16) std::fill_n(high_, rows * kStride, 0);
    const std::int64_t carry_words =
        never_carries ? kPieceWords
                      : IntegerRows::SafeDepth(lhs_, rhs_) * bits_ / 32;
    for (std::int64_t word = 0; word < words_; word += kPieceWords) {
      for (std::int64_t column = 0; column < block_.columns;
           column += 2 * kPanel) {
        for (std::int64_t row = 0; row < rows; row += kPanel) {
          MultiplyIntegers(problem_.execution.isa, bits_,
                           {.lhs = lhs_.panel(row) + word * kPanel,
                            .rhs = rhs_.panel(column) + word * kPanel,
                            .panel_stride = rhs_.panel_stride(),
                            .words = std::min(kPieceWords, words_ - word),
                            .carry_words = carry_words,
                            .low = low_ + row * kStride + column,
                            .high = high_ + row * kStride + column,
                            .excesses = lhs_.excesses(4 * word, row),
                            .row_stride = kStride});
        }
      }
    }
  }

  // sums[r * kStride + i] becomes the remainder of row r of `sparse` times the
  // integers of row i of `dense`.
  void MultiplyRemainders(const IntegerRows& sparse, const IntegerRows& dense,
                          double* sums) const {
    std::fill_n(sums, RoundUp(sparse.rows().count, kLanes) * kStride, 0);
    if (sparse.remainders().empty()) return;
    const std::int64_t across = CeilDivide(dense.rows().count, kSparseColumns);
    const std::int64_t tiles =
        across * CeilDivide(problem_.depth(), kSlabDepth);
    for (std::int64_t i = 0; i < tiles; ++i) {
      const std::int64_t column = i % across * kSparseColumns;
      const std::int64_t next = std::min(i + 1, tiles - 1);
      MultiplySparse(problem_.execution.isa, bits_,
                     {.remainders = sparse.remainders().data(),
                      .starts = sparse.row_starts(i / across),
                      .rows = sparse.rows().count,
                      .panels = dense.panel(column),
                      .panel_stride = dense.panel_stride(),
                      .bias = dense.bias(),
                      .next = dense.panel(next % across * kSparseColumns),
                      .next_words = sparse.words_of_slab(next / across),
                      .sums = sums + column,
                      .row_stride = kStride});
    }
  }

  void AddRemaindersTimesDense() {
    MultiplyRemainders(lhs_, rhs_, sparse_);
    if (rhs_.remainders().empty()) return;
    MultiplyRemainders(rhs_, lhs_, work_);
    Dispatch(problem_.execution.isa, [copy = *this]() MXREF_KERNEL {
      for (std::int64_t row = 0; row < copy.block_.rows; row += kLanes) {
        for (std::int64_t i = 0; i < copy.block_.columns; i += kLanes) {
          AddTransposed(copy.work_ + i * kStride + row,
                        copy.sparse_ + row * kStride + i);
        }
      }
    });
  }

  void AddRemaindersTimesRemainders() {
    if (lhs_.remainders().empty() || rhs_.remainders().empty()) return;
    for (const Remainder a : lhs_.remainders_by_depth()) {
      double* sums = sparse_ + a.row * kStride;
      for (const Remainder b : rhs_.remainders_at(a.k)) {
        sums[b.row] += a.value * b.value;
      }
    }
  }

  // These products make their sums NaN or Inf, so units do not matter, and
  // neither does adding one twice.
  void AddNonFinite(const IntegerRows& own, const IntegerRows& other,
                    std::int64_t own_stride, std::int64_t other_stride) {
    const Run rows = other.rows();
    for (const Remainder& special : own.non_finite()) {
      ReadTile(problem_, other.operand(), Batches(block_.batch, 1),
               Depths(special.k, 1), rows, rows.count, work_);
      for (std::int64_t i = 0; i < rows.count; ++i) {
        sparse_[special.row * own_stride + i * other_stride] +=
            special.value * work_[i];
      }
    }
  }

  MXREF_INLINE void JoinParts(std::int64_t row, std::int64_t column,
                              Doubles& sum, Doubles& bound) const {
    const std::int64_t at = row * kStride + column;
    const Doubles unit = lhs_.units()[row] * Load(rhs_.units() + column);
    sum = __builtin_convertvector(Load<Ints>(low_ + at), Doubles);
    if (bits_ == 16) {
      sum += 0x1p16 * __builtin_convertvector(Load<Ints>(high_ + at), Doubles);
    }
    sum *= unit;
    bound = Doubles{};
    if (!has_sparse_) return;
    const RowSummaries& a = lhs_.summaries();
    const RowSummaries& b = rhs_.summaries();
    const Doubles dense = sum;
    const Doubles sparse = Load(sparse_ + at) * unit;
    const Doubles mass =
        lhs_.remainder_norms()[row] * Load(b.norms() + column) +
        a.norms()[row] * Load(rhs_.remainder_norms() + column);
    sum = dense + sparse;
    bound = ErrorBound(mass, a.quanta()[row] * Load(b.quanta() + column),
                       lhs_.most_remainders() + rhs_.most_remainders() + 2) +
            FiniteOrZero(Abs(AdditionError(dense, sparse, sum)));
  }

  // A strip's rows are too short for the CPU to foresee.
  void PrefetchResult(std::int64_t first) const {
    const int bytes = problem_.result_type().bytes();
    for (auto row = first; row < std::min(first + kStrip, block_.rows); ++row) {
      const Element at = {block_.batch, block_.row + row, block_.column};
      Prefetch(problem_.result->data(), problem_.PositionOf(at) * bytes,
               (block_.columns + kLanes) * bytes);
    }
  }

  void FinishStrip(std::int64_t first, std::int64_t rows,
                   std::vector<Element>& undecided) const {
    double* sums = work_;
    double* bounds = work_ + kStrip * kStride + kLanes;
    Dispatch(problem_.execution.isa, [=, copy = *this]() MXREF_KERNEL {
      const std::int64_t columns = copy.block_.columns;
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; column += kLanes) {
          Doubles sum;
          Doubles bound;
          copy.JoinParts(first + row, column, sum, bound);
          Store(sum, sums + row * columns + column);
          if (copy.has_sparse_) Store(bound, bounds + row * columns + column);
        }
      }
    });
    FinishBlock(
        problem_,
        {block_.batch, block_.row + first, block_.column, rows, block_.columns},
        sums, has_sparse_ ? bounds : nullptr, undecided);
  }

  const Problem& problem_;
  Block block_;
  int bits_;
  std::int64_t words_;  // Of depth.
  const IntegerRows& lhs_;
  const IntegerRows& rhs_;
  std::int32_t* low_;
  std::int32_t* high_;
  double* sparse_;
  double* work_;
  bool has_sparse_ = false;
};

}  // namespace

void SolveIntegerBlock(const Problem& problem, std::int64_t batch, int bits,
                       const IntegerRows& lhs, const IntegerRows& rhs) {
  problem.Count(bits == 8 ? Path::kInt8 : Path::kInt16);
  IntegerBlock(problem, batch, bits, lhs, rhs).Solve();
}

}  // namespace mxref::contraction
