#include "numerics/contraction/f4_runs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "numerics/contraction/f4_codes.h"
#include "numerics/contraction/machines.h"

namespace mxref::contraction {
namespace {

using Panels = F4Runs::Panels;

// It makes the bytes of the rhs unsigned, as x86 needs them.
constexpr int kBias = F4Run::kLargest;

MXREF_INLINE void PackLanes(const Panels& panels, const std::uint8_t* codes,
                            std::int64_t row, std::int8_t bias,
                            RowSummaries* summaries) {
  std::int32_t* words = panels.words +
                        row / kPanel * kPanel * panels.runs * panels.run_words +
                        row % kPanel;
  codes += row;
  for (std::int64_t run = 0; run < panels.runs; ++run) {
    Unsigneds square = {};
    Unsigneds total = {};
    for (std::int64_t word = 0; word < panels.run_words;
         word += F4Run::kWords, codes += kShortestRun * panels.rows) {
      const F4Run part(codes, panels.rows);
      square += part.square;
      total += part.total;
      MXREF_UNROLL for (int i = 0; i < F4Run::kWords; ++i, words += kPanel) {
        Store(reinterpret_cast<Bytes>(part.Word(i, Unsigneds{})) + bias, words);
      }
    }
    const std::int64_t at = run * panels.rows + row;
    const Doubles units = 0.5 * Load(panels.units + at);
    Store(units, panels.units + at);
    Store(-kBias * reinterpret_cast<Ints>(total), panels.starts + at);
    if (summaries == nullptr) continue;
    summaries->AddMultiples(
        row, units,
        __builtin_convertvector(reinterpret_cast<Ints>(square), Doubles));
  }
}

// Adds the dot products of a run to `dots`, which has kAcross vectors to a row.
template <typename Machine, int kAcross, typename Words, int kCount>
MXREF_INLINE void AddRun(const std::int32_t* lhs, const std::int32_t* rhs,
                         std::int64_t words, Words (&dots)[kCount]) {
  constexpr int kWidth = sizeof(Words) / sizeof(std::int32_t);
  // AVX2 sums bytes in 16 bits, which hold a run of 128.
  constexpr bool kShort = !std::is_same_v<typename Machine::ByteSums, Words>;
  [[maybe_unused]] typename Machine::ByteSums sums[kCount] = {};
  for (; words > 0; --words, lhs += kPanel, rhs += kPanel) {
    MXREF_UNROLL for (int i = 0; i < kCount; ++i) {
      const Words a = lhs[i / kAcross] - Words{};
      const auto b = Load<Words>(rhs + i % kAcross * kWidth);
      if constexpr (kShort) {
        Machine::AddByteDots(a, b, sums[i]);
      } else {
        Machine::template AddDots<8>(a, b, dots[i]);
      }
    }
  }
  if constexpr (kShort) {
    MXREF_UNROLL for (int i = 0; i < kCount; ++i) {
      Machine::template AddDots<16>(reinterpret_cast<Words>(sums[i]),
                                    Words{} + 0x10001, dots[i]);
    }
  }
}

template <int kFirst, typename Floats, typename Words, std::size_t... kLane>
MXREF_INLINE void WidenHalf(const Words& words, Floats& floats,
                            std::index_sequence<kLane...> /*lanes*/) {
  floats = __builtin_convertvector(
      __builtin_shufflevector(words, words, (kFirst + kLane)...), Floats);
}

// Machine::kRows rows by kAcross vectors of integers. A single level sums the
// runs from zero, which keeps its error small.
template <typename Machine, int kAcross, bool kOneLevel>
MXREF_INLINE void MultiplyPart(const Panels& lhs, const Panels& rhs,
                               const Sums& sums, std::int64_t row,
                               std::int64_t column) {
  using Floats = typename Machine::Floats;
  using Words = typename Machine::Words;
  constexpr int kWidth = sizeof(Floats) / sizeof(double);
  constexpr int kDots = kAcross * Machine::kRows;
  constexpr auto kHalf = std::make_index_sequence<kWidth>();
  const std::int64_t panel_words = kPanel * lhs.runs * lhs.run_words;
  Floats terms[2 * kDots] = {};
  for (std::int64_t run = 0; run < lhs.runs; ++run) {
    const std::int64_t word = run * lhs.run_words * kPanel;
    const std::int64_t lhs_at = run * lhs.rows + row;
    Words dots[kDots] = {};
    MXREF_UNROLL for (int i = 0; i < kDots; ++i) {
      dots[i] = lhs.starts[lhs_at + i / kAcross] - Words{};
    }
    AddRun<Machine, kAcross>(
        lhs.words + row / kPanel * panel_words + word + row % kPanel,
        rhs.words + column / kPanel * panel_words + word + column % kPanel,
        lhs.run_words, dots);
    const double* rhs_units = rhs.units + run * rhs.rows + column;
    MXREF_UNROLL for (int i = 0; i < kDots; ++i) {
      Floats halves[2];
      WidenHalf<0>(dots[i], halves[0], kHalf);
      WidenHalf<kWidth>(dots[i], halves[1], kHalf);
      const Floats lhs_unit = lhs.units[lhs_at + i / kAcross] - Floats{};
      MXREF_UNROLL for (int half = 0; half < 2; ++half) {
        const Floats scaled =
            halves[half] *
            Load<Floats>(rhs_units + (i % kAcross * 2 + half) * kWidth);
        if constexpr (kOneLevel) {
          Machine::MultiplyAdd(lhs_unit, scaled, terms[2 * i + half]);
        } else {
          terms[2 * i + half] = lhs_unit * scaled;
        }
      }
    }
    if (kOneLevel && run + 1 < lhs.runs) continue;
    AddToLevels<2 * kAcross>(terms, sums.At(row, column), sums.row_stride,
                             kOneLevel ? 1 : sums.levels, sums.level_stride);
  }
}

template <typename Machine>
MXREF_INLINE void MultiplyOn(const Panels lhs, const Panels rhs,
                             const Sums sums) {
  constexpr int kWidth = sizeof(typename Machine::Words) / sizeof(std::int32_t);
  constexpr int kAcross = kWidth == kPanel ? 1 : 2;
  for (std::int64_t row = 0; row < lhs.rows; row += Machine::kRows) {
    for (std::int64_t column = 0; column < rhs.rows;
         column += kAcross * kWidth) {
      if (sums.levels == 1) {
        MultiplyPart<Machine, kAcross, true>(lhs, rhs, sums, row, column);
      } else {
        MultiplyPart<Machine, kAcross, false>(lhs, rhs, sums, row, column);
      }
    }
  }
}

#if defined(__x86_64__)
MXREF_TARGET_AVX2
__attribute__((flatten)) void MultiplyOnAvx2(const Panels& lhs,
                                             const Panels& rhs,
                                             const Sums& sums) {
  MultiplyOn<Avx2>(lhs, rhs, sums);
}

MXREF_TARGET_AVX512 __attribute__((flatten)) void MultiplyOnAvx512(
    const Panels& lhs, const Panels& rhs, const Sums& sums) {
  MultiplyOn<Avx512>(lhs, rhs, sums);
}
#elif defined(__aarch64__)
MXREF_TARGET_NEON
__attribute__((flatten)) void MultiplyOnNeon(const Panels& lhs,
                                             const Panels& rhs,
                                             const Sums& sums) {
  MultiplyOn<Neon>(lhs, rhs, sums);
}
#endif

}  // namespace

bool F4Runs::Suit(const Problem& problem) {
  // An infinite scale would need the sign of each product.
  const auto suits = [&](const Operand& operand) {
    return HasF4Codes(problem, operand) && operand.scales &&
           !operand.scales.tensor->element_type().format().has_infinity();
  };
  return HasIntegerKernels(problem.execution.isa) && suits(problem.lhs) &&
         suits(problem.rhs) && problem.exact_run() >= kShortestRun;
}

void F4Runs::Pack(const Problem& problem, const Operand& operand,
                  std::int64_t batch, Run rows, Run depths,
                  RowSummaries* summaries) {
  const std::int64_t run = problem.exact_run();
  const std::int64_t runs = CeilDivide(depths.count, run);
  const std::int64_t width = RoundUp(rows.count, kPanel);
  const std::int64_t count = runs * run * width;
  std::int32_t* words = integers_.Get(count / 4 + runs * width);
  panels_ = {.rows = width,
             .runs = runs,
             .run_words = run / 4,
             .words = words,
             .units = units_.Get(runs * width),
             .starts = words + count / 4};
  std::uint8_t* codes = codes_.Get(count);
  ReadCodes(operand.values, batch, depths, 1, rows, width, codes);
  std::fill(codes + depths.count * width, codes + count, 0);
  ReadScales(problem, operand.scales, batch, Depths(depths.begin, runs), run,
             rows, width, panels_.units);
  const std::int8_t bias = &operand == &problem.rhs ? kBias : 0;
  Dispatch(problem.execution.isa, [=, panels = panels_]() MXREF_KERNEL {
    for (std::int64_t row = 0; row < width; row += kLanes) {
      PackLanes(panels, codes, row, bias, summaries);
    }
  });
}

void F4Runs::Multiply([[maybe_unused]] Isa isa,
                      [[maybe_unused]] const F4Runs& rhs,
                      [[maybe_unused]] const Sums& sums) const {
#if defined(__x86_64__)
  if (HasAvx512(isa)) MultiplyOnAvx512(panels_, rhs.panels_, sums);
  if (isa == Isa::kAvx2) MultiplyOnAvx2(panels_, rhs.panels_, sums);
#elif defined(__aarch64__)
  MultiplyOnNeon(panels_, rhs.panels_, sums);
#endif
}

}  // namespace mxref::contraction
