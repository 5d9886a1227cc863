// IntegerRows from the codes of MXFP4. A row's unit follows from its scales
// alone, and packing is a shift of four bytes at a time.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "numerics/contraction/f4_codes.h"
#include "numerics/contraction/integer_rows.h"

namespace mxref::contraction {
namespace {

constexpr int kNanScale = 255;

// How far F4Run::kLargest can be shifted within a signed integer of
// `value_bits`.
constexpr int LargestShift(int value_bits) { return value_bits - 5; }

// The unit of integers that are not shifted under the scale with this code.
double UnitOf(int scale) { return std::ldexp(0.5, scale - kF8E8M0FNU.bias); }

}  // namespace

bool IntegerRows::MeasureF4() {
  const Source& scales = operand_.scales;
  if (!HasF4Codes(problem_, operand_) || !scales ||
      scales.tensor->element_type() != kF8E8M0FNU) {
    return false;
  }
  const std::int64_t step =
      std::gcd(scales.layout.depth.shared_run(), kTileSide);
  if (step < kShortestRun) return false;
  const std::int64_t blocks = CeilDivide(problem_.depth(), step);
  F4Scales f4 = {.step = step};
  f4.codes.resize(RoundUp(problem_.depth(), kTileSide) / step * kGroupRows);
  ReadCodes(scales, batch_, Depths(0, blocks), step, rows_, kGroupRows,
            f4.codes.data());

  // The smallest scale, which blocks of zeros get, and NaN are never packed.
  const int reach = LargestShift(ValueBits(8));
  const std::int64_t outside =
      Dispatch(problem_.execution.isa, [&]() MXREF_KERNEL {
        std::int64_t count = 0;
        for (std::int64_t row = 0; row < rows_.count; row += kLanes) {
          const auto for_each_scale = [&](auto visit) MXREF_KERNEL {
            for (std::int64_t i = 0; i < blocks; ++i) {
              const auto scale = reinterpret_cast<Ints>(
                  Widen(&f4.codes[i * kGroupRows + row]));
              visit(scale, (scale > 0) & (scale < kNanScale));
            }
          };
          Ints lowest = Ints{} + kNanScale;
          Ints highest = {};
          Ints sum = {};
          Ints used = {};
          for_each_scale([&](Ints scale, Ints usable) MXREF_KERNEL {
            lowest = (usable & (scale < lowest)) ? scale : lowest;
            highest = (usable & (scale > highest)) ? scale : highest;
            sum += scale & usable;
            used -= usable;
          });
          // Scales that span too much get a range around their mean.
          Ints base;
          for (int i = 0; i < kLanes; ++i) {
            const int centred =
                (2 * sum[i] / std::max(used[i], 1) + 1 - reach) / 2;
            base[i] = std::clamp(
                std::max(lowest[i], std::min(centred, highest[i] - reach)), 1,
                kNanScale - 1 - reach);
          }
          Store(base, &f4.bases[row]);
          Ints missed = {};
          for_each_scale([&](Ints scale, Ints usable) MXREF_KERNEL {
            missed -= usable & ((scale < base) | (scale > base + reach));
          });
          for (int i = 0; i < kLanes; ++i) count += missed[i];
        }
        return count;
      });
  if (outside * step > RemainderBudget(8)) return false;
  f4_ = std::move(f4);
  return true;
}

// Packs kLanes rows of the tile at `depth`, and gives a bit for each run of a
// row that is left out.
MXREF_INLINE Ints IntegerRows::PackF4Lanes(const F4Scales& f4,
                                           const std::uint8_t* codes,
                                           std::int64_t depth, std::int64_t row,
                                           Doubles& all_squares) {
  std::int32_t* words = WordsAt(depth, row);
  const auto base = Load<Unsigneds>(&f4.bases[row]);
  const auto reach = static_cast<unsigned>(LargestShift(value_bits_));
  const auto room = static_cast<unsigned>(std::min(room_, 0x1p30));
  const std::int32_t bias = bias_;
  const int step_bits = std::countr_zero(static_cast<unsigned>(f4.step));
  const std::uint8_t* scales = &f4.codes[row];
  Ints left_out = {};
  RunSums sums;
#pragma GCC unroll 4
  for (int i = 0; i < kRunsInTile; ++i) {
    const std::int64_t k = i * kShortestRun;
    const F4Run run(codes + k * kGroupRows, kGroupRows);
    const Unsigneds scale =
        Widen(scales + ((depth + k) >> step_bits) * kGroupRows);
    const Ints in_reach = scale - base <= reach;
    const Unsigneds shift = in_reach ? scale - base : Unsigneds{};
    const Unsigneds square = run.square << 2 * shift;
    const Ints kept = in_reach & (square <= room);
    left_out |= ~kept & ((square != 0) | (scale == kNanScale)) & (1 << i);
#pragma GCC unroll 4
    for (int j = 0; j < F4Run::kWords; ++j, words += kPanel) {
      Store((run.Word(j, shift) & kept) ^ bias, words);
    }
    sums.squares[i] =
        __builtin_convertvector(reinterpret_cast<Ints>(square) & kept, Doubles);
    sums.totals[i] = __builtin_convertvector(
        reinterpret_cast<Ints>(run.total << shift) & kept, Doubles);
    all_squares += sums.squares[i];
  }
  RecordRuns(sums, depth, row);
  return left_out;
}

void IntegerRows::AddMisfitRun(std::int64_t row, std::int64_t depth) {
  const std::int64_t count = std::min(kShortestRun, problem_.depth() - depth);
  if (count <= 0) return;
  double values[kShortestRun];
  ReadTile(problem_, operand_, Batches(batch_, 1), Rows(rows_.begin + row, 1),
           Depths(depth, count), kShortestRun, values);
  for (std::int64_t k = 0; k < count; ++k) {
    AddMisfit(values[k], row, depth + k);
    summaries_.Add(row, values[k]);
  }
}

bool IntegerRows::PackF4(const F4Scales& f4) {
  for (std::int64_t row = 0; row < kGroupRows; ++row) {
    units_[row] = UnitOf(f4.bases[row]);
  }
  summaries_.Reset(kGroupRows);
  const std::int64_t rows = RoundUp(rows_.count, kTileSide);
  PerRow squares = {};
  alignas(Doubles) std::uint8_t codes[kTileSide * kGroupRows];
  for (std::int64_t k = 0; k < problem_.depth(); k += kTileSide) {
    const std::int64_t depth = std::min(kTileSide, problem_.depth() - k);
    ReadCodes(operand_.values, batch_, Depths(k, depth), 1, rows_, kGroupRows,
              codes);
    std::fill(codes + depth * kGroupRows, std::end(codes), 0);
    std::int32_t left_out[kGroupRows];
    Dispatch(problem_.execution.isa, [&]() MXREF_KERNEL {
      for (std::int64_t row = 0; row < rows; row += kLanes) {
        Doubles square = Load(&squares[row]);
        Store(PackF4Lanes(f4, codes + row, k, row, square), left_out + row);
        Store(square, &squares[row]);
      }
    });
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      for (unsigned left = left_out[row]; left != 0; left &= left - 1) {
        AddMisfitRun(row, k + std::countr_zero(left) * kShortestRun);
      }
    }
    if (!HasSparseRemainder()) return false;
  }
  for (std::int64_t row = 0; row < rows_.count; row += kLanes) {
    summaries_.AddMultiples(row, Load(&units_[row]), Load(&squares[row]));
  }
  summaries_.Finish();
  return true;
}

}  // namespace mxref::contraction
