#include "numerics/contraction/integer_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "numerics/contraction/amx.h"

namespace mxref::contraction {
namespace {

// What a short sum has room for, or an int32 above 16 bits. The other kernels
// never overflow.
constexpr double Room(Isa isa, int value_bits) {
  if (value_bits == 7) return 0x1p15 - 1;
  return value_bits == 8 || isa == Isa::kAmx ? kInfinity : 0x1p31 - 0x1p17;
}

// A row's unit puts its typical value between half of this and this. Finer
// units leave a smaller remainder, but on vectors need carrying more often.
constexpr double TypicalInteger(Isa isa, int value_bits) {
  if (value_bits == 16) return isa == Isa::kAmx ? 9400 : 4700;
  return value_bits == 8 ? 40 : 16;
}
// Beyond this share, the remainder costs more than wider elements do.
constexpr double LargestShare(int bits) { return bits == 8 ? 0.005 : 0.06; }
// In its row's unit. Products of two, and their sums, stay within f64.
constexpr double kLargestRemainder = 0x1p480;
// A NaN or an Inf costs as much as this many remainders.
constexpr std::int64_t kNonFiniteCost = 8;

// One more word than needed keeps panels out of each other's cache sets.
std::int64_t PanelStride(std::int64_t depth, int bits) {
  return (RoundUp(depth, kTileSide) * bits / 32 + 1) * kPanel;
}

// Sorts by a key below `keys`, and gives where each key starts.
template <typename Key>
std::vector<Remainder> SortedBy(const std::vector<Remainder>& remainders,
                                std::int64_t keys, Key key,
                                std::vector<std::int32_t>& starts) {
  starts.assign(keys + 1, 0);
  for (const Remainder& remainder : remainders) ++starts[key(remainder)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Remainder> sorted(remainders.size());
  for (std::int64_t i = std::ssize(remainders) - 1; i >= 0; --i) {
    sorted[--starts[key(remainders[i])]] = remainders[i];
  }
  return sorted;
}

}  // namespace

std::int64_t IntegerRows::PackedWords(std::int64_t depth, int bits) {
  return kGroupRows / kPanel * PanelStride(depth, bits);
}

template <typename Visit>
bool IntegerRows::ForEachTile(Visit visit) {
  thread_local Scratch<double> scratch;
  double* tile = scratch.Get(kTileSide * kTileSide);
  for (std::int64_t k = 0; k < problem_.depth(); k += kTileSide) {
    const std::int64_t depth = std::min(kTileSide, problem_.depth() - k);
    for (std::int64_t row = 0; row < rows_.count; row += kTileSide) {
      const std::int64_t count = std::min(kTileSide, rows_.count - row);
      ReadTile(problem_, operand_, Batches(batch_, 1), Depths(k, depth),
               Rows(rows_.begin + row, count), kTileSide, tile);
      std::fill(tile + depth * kTileSide, tile + kTileSide * kTileSide, 0);
      if (!visit(tile, k, row)) return false;
    }
  }
  return true;
}

void IntegerRows::Measure() {
  if (!MeasureF4()) MeasureValues();
}

void IntegerRows::MeasureValues() {
  const Isa isa = problem_.execution.isa;
  summaries_.Reset(kGroupRows);
  ForEachTile([&](const double* tile, std::int64_t, std::int64_t row) {
    summaries_.AddTile(isa, tile, kTileSide, row, kTileSide);
    Dispatch(isa, [&]() MXREF_KERNEL {
      for (std::int64_t i = 0; i < kTileSide; i += kLanes) {
        Doubles lowest = Load(&lowest_[row + i]);
        Doubles highest = Load(&highest_[row + i]);
        Longs non_zeros = {};
        Longs logs = {};  // The high bits of an f64 are nearly its logarithm.
        for (std::int64_t k = 0; k < kTileSide; ++k) {
          const Doubles value = FiniteOrZero(Load(tile + k * kTileSide + i));
          const Longs log = BitsOf(Abs(value)) >> 40;
          lowest = Min(lowest, value);
          highest = Max(highest, value);
          non_zeros = log != 0 ? non_zeros + 1 : non_zeros;
          logs += log;
        }
        Store(lowest, &lowest_[row + i]);
        Store(highest, &highest_[row + i]);
        for (int j = 0; j < kLanes; ++j) {
          non_zeros_[row + i + j] += static_cast<double>(non_zeros[j]);
          log_sums_[row + i + j] += static_cast<double>(logs[j]);
        }
      }
    });
    return true;
  });
  summaries_.Finish();
}

bool IntegerRows::HoldsWhole(std::int64_t row, int value_bits) const {
  const double limit = summaries_.quanta()[row] * (1 << (value_bits - 1));
  return lowest_[row] >= -limit && highest_[row] < limit;
}

std::int64_t IntegerRows::CountInt8Rows() const {
  if (f4_) return rows_.count;
  std::int64_t count = 0;
  for (std::int64_t row = 0; row < rows_.count; ++row) {
    if (HoldsWhole(row, ValueBits(8))) ++count;
  }
  return count;
}

double IntegerRows::ChooseUnit(std::int64_t row) const {
  const double quantum = summaries_.quanta()[row];
  if (non_zeros_[row] == 0) return 1;
  if (bits_ == 8 && HoldsWhole(row, value_bits_)) return quantum;
  // Outliers sway the geometric mean far less than the root mean square.
  const auto geometric_mean = std::bit_cast<double>(
      static_cast<std::int64_t>(log_sums_[row] / non_zeros_[row]) << 40);
  const double typical =
      std::min(summaries_.norms()[row] / std::sqrt(non_zeros_[row]),
               2.5 * geometric_mean);
  const double wanted = TypicalInteger(problem_.execution.isa, value_bits_);
  return std::max(quantum, std::ldexp(2, std::ilogb(typical / wanted)));
}

// Packs kLanes rows of the tile at `depth`, and sets bit k of a row's `misfits`
// if its element k is left out.
template <int kValueBits>
MXREF_INLINE void IntegerRows::PackLanes(const double* values,
                                         std::int64_t depth, std::int64_t row,
                                         std::uint64_t* misfits) {
  constexpr int kBits = std::max(kValueBits, 8);
  constexpr int kPerWord = 32 / kBits;
  constexpr int kRunWords = kShortestRun / kPerWord;
  constexpr double kLimit = 1 << (kValueBits - 1);
  // Adding it rounds to an integer, and leaves that in the low bits.
  constexpr double kShifter = 0x1.8p52;
  const Doubles per_unit = 1 / Load(&units_[row]);
  Longs left_out = {};
  std::int32_t* words = WordsAt(depth, row);
  RunSums sums;
  for (int run = 0; run < kRunsInTile; ++run) {
    Longs packed[kRunWords] = {};
    Longs run_left_out = {};
    Doubles run_total = {};
    Doubles square = {};
#pragma GCC unroll 16
    for (int k = 0; k < kShortestRun; ++k, values += kTileSide) {
      const Doubles value = Load(values) * per_unit;
      const Doubles shifted =
          Min(Max(value, Splat(-kLimit)), Splat(kLimit - 1)) + kShifter;
      const Longs fits = shifted - kShifter == value;
      const Longs integer = BitsOf(shifted) & ((1 << kBits) - 1);
      Longs& word = packed[k / kPerWord];
      word = fits ? word | (integer << (k % kPerWord * kBits)) : word;
      run_left_out = fits ? run_left_out : run_left_out | (1 << k);
      if constexpr (kBits == 8) {
        run_total = fits ? run_total + value : run_total;
      }
      if constexpr (kValueBits != 8) {
        square = fits ? square + value * value : square;
      }
    }
    // A run that could overflow all by itself goes to the remainder whole.
    const Longs safe = square <= room_;
    sums.squares[run] = safe ? square : Doubles{};
    sums.totals[run] = safe ? run_total : Doubles{};
    left_out |= (safe ? run_left_out : Longs{} + 0xffff)
                << (run * kShortestRun);
    for (int i = 0; i < kRunWords; ++i, words += kPanel) {
      Store(__builtin_convertvector(packed[i] & safe, Ints) ^ bias_, words);
    }
  }
  Store(left_out, misfits);
  RecordRuns(sums, depth, row);
}

void IntegerRows::AddMisfit(double value, std::int64_t row, std::int64_t k) {
  if (value == 0 || has_nan_[row]) return;
  const Remainder misfit = {value / units_[row], static_cast<std::int32_t>(row),
                            static_cast<std::int32_t>(k)};
  if (std::isfinite(value)) {
    remainders_.push_back(misfit);
    remainder_norms_[row] += value * value;
  } else {
    non_finite_.push_back(misfit);
    has_nan_[row] = std::isnan(value);
  }
}

void IntegerRows::SortRemainders() {
  if (remainders_.empty()) return;
  by_depth_ = SortedBy(
      remainders_, problem_.depth(), [](const Remainder& x) { return x.k; },
      depth_starts_);
  remainders_ = SortedBy(
      remainders_, CeilDivide(problem_.depth(), kSlabDepth) * kGroupRows,
      [](const Remainder& x) { return x.k / kSlabDepth * kGroupRows + x.row; },
      row_starts_);
  slab_words_.assign(CeilDivide(problem_.depth(), kSlabDepth), {});
  for (const Remainder& remainder : by_depth_) {
    std::vector<std::int32_t>& words = slab_words_[remainder.k / kSlabDepth];
    const std::int32_t word = remainder.k * bits_ / 32;
    if (words.empty() || words.back() != word) words.push_back(word);
  }
  std::array<std::int64_t, kGroupRows> per_row = {};
  for (const Remainder& remainder : remainders_) ++per_row[remainder.row];
  most_remainders_ = std::ranges::max(per_row);
  for (double& norm : remainder_norms_) norm = std::sqrt(norm) * kBoundMargin;
}

std::int64_t IntegerRows::RemainderBudget(int bits) const {
  const std::int64_t values =
      std::max(rows_.count, kTileSide) * problem_.depth();
  return static_cast<std::int64_t>(LargestShare(bits) *
                                   static_cast<double>(values));
}

bool IntegerRows::HasSparseRemainder() const {
  return std::ssize(remainders_) + kNonFiniteCost * std::ssize(non_finite_) <=
         RemainderBudget(bits_);
}

void IntegerRows::StartPacking(int bits, bool biased, std::int32_t* panels) {
  const Isa isa = problem_.execution.isa;
  bits_ = bits;
  value_bits_ = ValueBits(bits);
  room_ = Room(isa, value_bits_);
  panels_ = panels;
  panel_stride_ = PanelStride(problem_.depth(), bits);
  bias_ = biased && NeedsBias(isa, bits) ? static_cast<std::int32_t>(0x80808080)
                                         : 0;
  totals_ = remainder_norms_ = {};
  run_squares_ = {};
  const std::int64_t runs = RoundUp(problem_.depth(), kTileSide) / kShortestRun;
  excesses_.assign(value_bits_ == 7 ? (runs + 1) * kGroupRows : 0, 0);
  has_nan_ = {};
  remainders_.clear();
  non_finite_.clear();
  most_remainders_ = 0;
}

bool IntegerRows::PackValues() {
  for (std::int64_t row = 0; row < kGroupRows; ++row) {
    if (summaries_.norms()[row] == kInfinity) return false;
    units_[row] = ChooseUnit(row);
    if (summaries_.norms()[row] > kLargestRemainder * units_[row]) return false;
  }
  return ForEachTile(
      [&](const double* tile, std::int64_t k, std::int64_t first) {
        std::uint64_t misfits[kTileSide];
        Dispatch(problem_.execution.isa, [&]() MXREF_KERNEL {
          for (std::int64_t i = 0; i < kTileSide; i += kLanes) {
            const std::int64_t row = first + i;
            if (value_bits_ == 7) PackLanes<7>(tile + i, k, row, misfits + i);
            if (value_bits_ == 8) PackLanes<8>(tile + i, k, row, misfits + i);
            if (value_bits_ == 16) PackLanes<16>(tile + i, k, row, misfits + i);
          }
        });
        for (std::int64_t i = 0; i < kTileSide; ++i) {
          for (std::uint64_t left = misfits[i]; left != 0; left &= left - 1) {
            const int j = std::countr_zero(left);
            AddMisfit(tile[j * kTileSide + i], first + i, k + j);
          }
        }
        return HasSparseRemainder();
      });
}

bool IntegerRows::Pack(int bits, bool biased, std::int32_t* panels) {
  StartPacking(bits, biased, panels);
  if (f4_ && (bits != 8 || !PackF4(*f4_))) {
    f4_.reset();
    MeasureValues();
    StartPacking(bits, biased, panels);
  }
  if (f4_) {
    problem_.Count(Path::kF4Codes);
  } else if (!PackValues()) {
    return false;
  }
  SortRemainders();
  return true;
}

void IntegerRows::TurnForAmx(std::int32_t* turned) {
  turned_ = turned;
  for (std::int64_t row = 0; row < RoundUp(rows_.count, 2 * kPanel);
       row += kPanel, turned += panel_stride_) {
    TurnPanelForAmx(bits_, panel(row), panel_words(), turned);
  }
}

std::int64_t IntegerRows::SafeDepth(const IntegerRows& a,
                                    const IntegerRows& b) {
  // By Cauchy and Schwarz, no run's products add up to more than this.
  const auto largest_sum = [&](int size) {
    return std::sqrt(std::ranges::max(a.run_squares_[size]) *
                     std::ranges::max(b.run_squares_[size]));
  };
  const double room = a.room_;
  const auto tiles = static_cast<std::int64_t>(room / (largest_sum(2) + 1));
  if (tiles > 0) return tiles * kTileSide;
  return largest_sum(1) <= room ? 2 * kShortestRun : kShortestRun;
}

}  // namespace mxref::contraction
