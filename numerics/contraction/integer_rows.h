// Rows of an operand as small integers times one power of two a row, and a
// sparse remainder for the values that are no such integer.

#ifndef MXREF_NUMERICS_CONTRACTION_INTEGER_ROWS_H_
#define MXREF_NUMERICS_CONTRACTION_INTEGER_ROWS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "numerics/contraction/kernels.h"
#include "numerics/contraction/problem.h"
#include "numerics/contraction/proof.h"
#include "numerics/contraction/tiles.h"

namespace mxref::contraction {

// The most rows in an IntegerRows.
inline constexpr std::int64_t kGroupRows = 192;
// No sum of this many 8-bit products leaves an int32.
inline constexpr std::int64_t kLargestIntegerDepth = 1 << 16;

// Over this depth, the panels that remainders meet stay in the second cache.
inline constexpr std::int64_t kSlabDepth = 1024;

class IntegerRows {
 public:
  IntegerRows(const Problem& problem, const Operand& operand,
              std::int64_t batch, Run rows)
      : problem_(problem), operand_(operand), batch_(batch), rows_(rows) {}

  // The words that the panels of kGroupRows rows take.
  static std::int64_t PackedWords(std::int64_t depth, int bits);

  // The first pass, which the rest needs.
  void Measure();

  // How many rows the 8-bit kernel takes whole.
  std::int64_t CountInt8Rows() const;

  // The second pass, into `panels`. False if the remainder is not sparse. Each
  // 8-bit element of a `biased` panel is 128 too large, if NeedsBias().
  bool Pack(int bits, bool biased, std::int32_t* panels);

  // After Pack, copies the panels to `turned` as AMX needs them of an lhs.
  void TurnForAmx(std::int32_t* turned);

  // How many elements of depth two groups' products can be summed over before
  // they must be carried: out of a short sum, or on top of 16 bits of an int32.
  static std::int64_t SafeDepth(const IntegerRows& a, const IntegerRows& b);

  const Operand& operand() const { return operand_; }
  Run rows() const { return rows_; }
  const RowSummaries& summaries() const { return summaries_; }
  const std::int32_t* panel(std::int64_t row) const {
    return panels_ + row / kPanel * panel_stride_;
  }
  const std::int32_t* turned() const { return turned_; }
  // The words of depth in a panel, padding included.
  std::int64_t panel_words() const { return panel_stride_ / kPanel - 1; }
  std::int64_t panel_stride() const { return panel_stride_; }
  std::int32_t bias() const { return bias_; }

  // For each row: its unit, the sum of its integers, and the norm of its
  // remainder.
  const double* units() const { return units_.data(); }
  const double* totals() const { return totals_.data(); }
  const double* remainder_norms() const { return remainder_norms_.data(); }

  // For IntegerTile, from depth k on; null without short sums.
  const std::uint16_t* excesses(std::int64_t k, std::int64_t row) const {
    if (excesses_.empty()) return nullptr;
    return &excesses_[k / kShortestRun * kGroupRows + row];
  }

  // By slab of depth, then by row. Each slab has kGroupRows + 1 starts.
  const std::vector<Remainder>& remainders() const { return remainders_; }
  const std::int32_t* row_starts(std::int64_t slab) const {
    return &row_starts_[slab * kGroupRows];
  }
  // The words of depth in a slab that hold any.
  std::span<const std::int32_t> words_of_slab(std::int64_t slab) const {
    return slab_words_[slab];
  }
  const std::vector<Remainder>& remainders_by_depth() const {
    return by_depth_;
  }
  std::span<const Remainder> remainders_at(std::int64_t k) const {
    return {by_depth_.data() + depth_starts_[k],
            by_depth_.data() + depth_starts_[k + 1]};
  }
  // The most that one row has.
  std::int64_t most_remainders() const { return most_remainders_; }
  // NaN and Inf. After a row's first NaN, the rest do not matter.
  const std::vector<Remainder>& non_finite() const { return non_finite_; }

 private:
  using PerRow = std::array<double, kGroupRows>;
  static constexpr int kRunsInTile = kTileSide / kShortestRun;

  // The sums of the packed integers of kLanes rows, and those of their squares,
  // for each run of a tile.
  struct RunSums {
    Doubles totals[kRunsInTile];
    Doubles squares[kRunsInTile];
  };

  // The codes of MXFP4's scales, for every `step` of depth and then every row,
  // and for each row the code of the scale that needs no shift.
  struct F4Scales {
    std::int64_t step;
    std::vector<std::uint8_t> codes = {};
    std::array<std::int32_t, kGroupRows> bases = {};
  };

  // Calls visit(tile, k, row) until it returns false. A tile is a square of
  // kTileSide, padded with zeros.
  template <typename Visit>
  bool ForEachTile(Visit visit);

  // The bits of an element's value, where it takes `bits`.
  int ValueBits(int bits) const {
    return HasShortSums(problem_.execution.isa, bits) ? 7 : bits;
  }

  // The passes for any operand, through f64.
  void MeasureValues();
  bool HoldsWhole(std::int64_t row, int value_bits) const;
  double ChooseUnit(std::int64_t row) const;
  bool PackValues();
  template <int kValueBits>
  void PackLanes(const double* values, std::int64_t depth, std::int64_t row,
                 std::uint64_t* misfits);

  // The passes for MXFP4 whose scales lie close together, in f4_rows.cc.
  bool MeasureF4();
  bool PackF4(const F4Scales& f4);
  Ints PackF4Lanes(const F4Scales& f4, const std::uint8_t* codes,
                   std::int64_t depth, std::int64_t row, Doubles& all_squares);
  void AddMisfitRun(std::int64_t row, std::int64_t depth);

  void StartPacking(int bits, bool biased, std::int32_t* panels);
  std::int32_t* WordsAt(std::int64_t depth, std::int64_t row) const {
    return panels_ + row / kPanel * panel_stride_ +
           depth * bits_ / 32 * kPanel + row % kPanel;
  }
  void RecordRuns(const RunSums& sums, std::int64_t depth, std::int64_t row);
  std::int64_t RemainderBudget(int bits) const;
  bool HasSparseRemainder() const;
  void AddMisfit(double value, std::int64_t row, std::int64_t k);
  void SortRemainders();

  const Problem& problem_;
  const Operand& operand_;
  std::int64_t batch_;
  Run rows_;

  std::optional<F4Scales> f4_;
  RowSummaries summaries_;
  PerRow lowest_ = {};
  PerRow highest_ = {};
  PerRow non_zeros_ = {};
  PerRow log_sums_ = {};

  std::int32_t* panels_ = nullptr;
  const std::int32_t* turned_ = nullptr;
  std::int64_t panel_stride_ = 0;
  std::int32_t bias_ = 0;
  int bits_ = 0;
  int value_bits_ = 0;
  // The largest sum of a run's products that the kernel can take.
  double room_ = 0;
  std::vector<std::uint16_t> excesses_;
  PerRow units_ = {};
  PerRow totals_ = {};
  PerRow remainder_norms_ = {};
  // For each row, the largest sum of squares in a run of 16, 32 and 64.
  std::array<PerRow, 3> run_squares_ = {};
  std::array<bool, kGroupRows> has_nan_ = {};
  std::vector<Remainder> remainders_;
  std::vector<std::int32_t> row_starts_;
  std::vector<std::vector<std::int32_t>> slab_words_;
  std::vector<Remainder> by_depth_;
  std::vector<std::int32_t> depth_starts_;
  std::vector<Remainder> non_finite_;
  std::int64_t most_remainders_ = 0;
};

MXREF_INLINE void IntegerRows::RecordRuns(const RunSums& sums,
                                          std::int64_t depth,
                                          std::int64_t row) {
  Doubles total = Load(&totals_[row]);
  std::int64_t run = depth / kShortestRun;
  for (const Doubles& run_total : sums.totals) {
    total += run_total;
    if (excesses_.empty()) continue;
    using Shorts = std::uint16_t __attribute__((vector_size(2 * kLanes)));
    Store(__builtin_convertvector(__builtin_convertvector(128 * total, Ints),
                                  Shorts),
          &excesses_[++run * kGroupRows + row]);
  }
  Store(total, &totals_[row]);
  const auto& squares = sums.squares;
  const Doubles halves[2] = {squares[0] + squares[1], squares[2] + squares[3]};
  const Doubles largest[3] = {
      Max(Max(squares[0], squares[1]), Max(squares[2], squares[3])),
      Max(halves[0], halves[1]), halves[0] + halves[1]};
  for (int i = 0; i < 3; ++i) {
    Store(Max(Load(&run_squares_[i][row]), largest[i]), &run_squares_[i][row]);
  }
}

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_INTEGER_ROWS_H_
