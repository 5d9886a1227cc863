#include "numerics/contraction/kernels.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "numerics/contraction/machines.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {
namespace {

// Some additions multiply by `one`, which moves them to the multipliers on CPUs
// whose adders are units of their own.
template <typename Machine, int kLevels, typename Floats>
MXREF_INLINE void AddProduct(const Floats& a, const Floats& b,
                             const Floats& one, Floats (&sums)[kLevels]) {
  Floats rest = sums[0];
  Machine::MultiplyAdd(a, b, sums[0]);
  if constexpr (kLevels > 1) {
    rest -= sums[0];
    Machine::MultiplyAdd(a, b, rest);
    MXREF_UNROLL for (int level = 1; level < kLevels - 1; ++level) {
      const Floats before = sums[level];
      sums[level] += rest;
      Machine::MultiplyAdd(before - sums[level], one, rest);
    }
    if constexpr (kLevels == kMostLevels) {
      Machine::MultiplyAdd(rest, one, sums[kLevels - 1]);
    } else {
      sums[kLevels - 1] += rest;
    }
  }
}

// kRows rows by two vectors of columns.
template <typename Machine, int kLevels, int kRows>
MXREF_INLINE void MultiplyFloatPart(const FloatTile& tile, std::int64_t row,
                                    std::int64_t column) {
  using Floats = typename Machine::Floats;
  constexpr int kWidth = sizeof(Floats) / sizeof(double);
  double* const first = tile.sums + row * tile.row_stride + column;
  const auto place = [&](int i, int level) {
    return first + i / 2 * tile.row_stride + i % 2 * kWidth +
           level * tile.level_stride;
  };
  // A single level sums each piece from zero, which keeps its error small.
  Floats sums[2 * kRows][kLevels];
  MXREF_UNROLL for (int i = 0; i < 2 * kRows; ++i) {
    MXREF_UNROLL for (int level = 0; level < kLevels; ++level) {
      sums[i][level] = kLevels > 1 ? Load<Floats>(place(i, level)) : Floats{};
    }
  }
  const volatile double hidden_one = 1;  // Or the compiler would drop it.
  const Floats one = hidden_one - Floats{};
  const double* lhs = tile.lhs + row;
  const double* rhs = tile.rhs + column;
  for (std::int64_t k = tile.depth; k > 0; --k, lhs += kPanel, rhs += kPanel) {
    const Floats b[2] = {Load<Floats>(rhs), Load<Floats>(rhs + kWidth)};
    MXREF_UNROLL for (int i = 0; i < 2 * kRows; ++i) {
      AddProduct<Machine>(lhs[i / 2] - Floats{}, b[i % 2], one, sums[i]);
    }
  }
  MXREF_UNROLL for (int i = 0; i < 2 * kRows; ++i) {
    if constexpr (kLevels == 1) sums[i][0] += Load<Floats>(place(i, 0));
    MXREF_UNROLL for (int level = 0; level < kLevels; ++level) {
      Store(sums[i][level], place(i, level));
    }
  }
}

template <typename Machine, int kLevels>
MXREF_INLINE void MultiplyFloatTile(const FloatTile tile) {
  constexpr int kRows = Machine::kRows / (kLevels > 2 ? 4 : kLevels);
  constexpr int kColumns =
      2 * sizeof(typename Machine::Floats) / sizeof(double);
  for (std::int64_t row = 0; row < tile.rows; row += kRows) {
    for (std::int64_t column = 0; column < kPanel; column += kColumns) {
      MultiplyFloatPart<Machine, kLevels, kRows>(tile, row, column);
    }
  }
}

// The same with the levels in memory, where only the sum of a run goes.
template <typename Machine>
MXREF_INLINE void MultiplyRunsPart(int levels, const FloatTile& tile,
                                   std::int64_t row, std::int64_t column) {
  using Floats = typename Machine::Floats;
  constexpr int kWidth = sizeof(Floats) / sizeof(double);
  constexpr int kSums = 2 * Machine::kRows;
  const double* lhs = tile.lhs + row;
  const double* rhs = tile.rhs + column;
  for (std::int64_t left = tile.depth; left > 0; left -= tile.exact_run) {
    Floats sums[kSums] = {};
    for (std::int64_t k = std::min(left, tile.exact_run); k > 0;
         --k, lhs += kPanel, rhs += kPanel) {
      const Floats b[2] = {Load<Floats>(rhs), Load<Floats>(rhs + kWidth)};
      MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
        Machine::MultiplyAdd(lhs[i / 2] - Floats{}, b[i % 2], sums[i]);
      }
    }
    double* first = tile.sums + row * tile.row_stride + column;
    AddToLevels<2>(sums, first, tile.row_stride, levels, tile.level_stride);
  }
}

template <typename Machine>
MXREF_INLINE void MultiplyRunsTile(int levels, const FloatTile tile) {
  constexpr int kColumns =
      2 * sizeof(typename Machine::Floats) / sizeof(double);
  for (std::int64_t row = 0; row < tile.rows; row += Machine::kRows) {
    for (std::int64_t column = 0; column < kPanel; column += kColumns) {
      MultiplyRunsPart<Machine>(levels, tile, row, column);
    }
  }
}

template <typename Machine>
MXREF_INLINE void MultiplyFloatsOn(int levels, const FloatTile& tile) {
  if (levels > 1 && tile.exact_run > 1) {
    return MultiplyRunsTile<Machine>(levels, tile);
  }
  if (levels == 1) MultiplyFloatTile<Machine, 1>(tile);
  if (levels == 2) MultiplyFloatTile<Machine, 2>(tile);
  if (levels == 3) MultiplyFloatTile<Machine, 3>(tile);
  if (levels == kMostLevels) MultiplyFloatTile<Machine, kMostLevels>(tile);
}

// Machine::kRows rows by two vectors of columns.
template <typename Machine, int kBits>
MXREF_INLINE void MultiplyIntegerPart(const IntegerTile& tile, std::int64_t row,
                                      std::int64_t column) {
  using Words = typename Machine::Words;
  constexpr int kWidth = sizeof(Words) / sizeof(std::int32_t);
  constexpr int kSums = 2 * Machine::kRows;
  const auto place = [&](int i) {
    return (row + i / 2) * tile.row_stride + column + i % 2 * kWidth;
  };
  Words sums[kSums];
  MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
    sums[i] = Load<Words>(tile.low + place(i));
  }
  const std::int32_t* lhs = tile.lhs + row;
  const std::int32_t* rhs =
      tile.rhs + column / kPanel * tile.panel_stride + column % kPanel;
  const std::int64_t second = kWidth == kPanel ? tile.panel_stride : kWidth;
  for (std::int64_t left = tile.words; left > 0; left -= tile.carry_words) {
    for (std::int64_t word = std::min(left, tile.carry_words); word > 0;
         --word, lhs += kPanel, rhs += kPanel) {
      const Words b[2] = {Load<Words>(rhs), Load<Words>(rhs + second)};
      MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
        Machine::template AddDots<kBits>(lhs[i / 2] - Words{}, b[i % 2],
                                         sums[i]);
      }
    }
    if constexpr (kBits == 16) {
      MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
        std::int32_t* high = tile.high + place(i);
        Store(Load<Words>(high) + (sums[i] >> 16), high);
        sums[i] &= 0xffff;
      }
    }
  }
  MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
    Store(sums[i], tile.low + place(i));
  }
}

template <typename Machine, int kBits>
MXREF_INLINE void MultiplyIntegerTile(const IntegerTile tile) {
  constexpr int kColumns =
      2 * sizeof(typename Machine::Words) / sizeof(std::int32_t);
  for (std::int64_t row = 0; row < kPanel; row += Machine::kRows) {
    for (std::int64_t column = 0; column < 2 * kPanel; column += kColumns) {
      MultiplyIntegerPart<Machine, kBits>(tile, row, column);
    }
  }
}

#if defined(__x86_64__)
// Four rows by two vectors of columns, summed in the halves of each word. They
// may wrap, since what they add up to without the bias fits 16 bits.
MXREF_INLINE void MultiplyInShortSums(const IntegerTile& tile, std::int64_t row,
                                      std::int64_t column) {
  using Words = Avx2::Words;
  using Halves = Avx2::Halves;
  using Unsigneds = std::uint32_t __attribute__((vector_size(sizeof(Words))));
  constexpr int kWidth = sizeof(Words) / sizeof(std::int32_t);
  constexpr int kSums = 2 * Avx2::kRows;
  const std::int32_t* lhs = tile.lhs + row;
  const std::int32_t* rhs = tile.rhs + column / kPanel * tile.panel_stride;
  const std::uint16_t* before = tile.excesses + row;
  for (std::int64_t left = tile.words; left > 0; left -= tile.carry_words) {
    const std::int64_t words = std::min(left, tile.carry_words);
    const std::uint16_t* after =
        before + CeilDivide(4 * words, kShortestRun) * tile.row_stride;
    Halves sums[kSums];
    MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
      const std::uint32_t start = (before[i / 2] - after[i / 2]) & 0xffff;
      sums[i] = reinterpret_cast<Halves>(start - Unsigneds{});
    }
    before = after;
    for (std::int64_t word = words; word > 0;
         --word, lhs += kPanel, rhs += kPanel) {
      const Words b[2] = {Load<Words>(rhs), Load<Words>(rhs + kWidth)};
      MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
        Avx2::AddByteDots(lhs[i / 2] - Words{}, b[i % 2], sums[i]);
      }
    }
    MXREF_UNROLL for (int i = 0; i < kSums; ++i) {
      std::int32_t* low =
          tile.low + (row + i / 2) * tile.row_stride + column + i % 2 * kWidth;
      const auto pairs = reinterpret_cast<Unsigneds>(sums[i]);
      const auto joined = reinterpret_cast<Words>(pairs + (pairs << 16));
      Store(Load<Words>(low) + (joined >> 16), low);
    }
  }
}
#endif

// One row by four vectors of words. Converting an integer to f64 is slow, so it
// goes into the mantissa of a constant instead, which is then taken away. A
// pair of words fills a lane, and gives an even and an odd column.
template <typename Machine, int kBits>
MXREF_INLINE void MultiplySparsePart(const SparseTile& tile, std::int64_t row,
                                     std::int64_t column) {
  using Floats = typename Machine::Floats;
  using Pairs = typename Machine::Pairs;
  constexpr int kWidth = sizeof(Floats) / sizeof(double);
  constexpr unsigned kPerWord = 32 / kBits;
  constexpr std::uint64_t kMask = (1 << kBits) - 1;
  constexpr std::uint64_t kSign = 1 << (kBits - 1);
  constexpr double kConstants[2] = {0x1p52, 0x1p20};
  const Remainder* remainder = tile.remainders + tile.starts[row];
  const Remainder* const end = tile.remainders + tile.starts[row + 1];
  if (remainder == end) return;
  const std::int32_t* panels =
      tile.panels + column / kPanel * tile.panel_stride;
  const std::uint64_t flip = (tile.bias & kMask) ^ kSign;
  Floats sums[4][2] = {};
  for (; remainder != end; ++remainder) {
    const auto k = static_cast<unsigned>(remainder->k);
    const std::int32_t* words = panels + k / kPerWord * kPanel;
    const Floats value = remainder->value - Floats{};
    MXREF_UNROLL for (int i = 0; i < 4; ++i) {
      const int first = 2 * kWidth * i;
      const Pairs pairs =
          Load<Pairs>(words + first / kPanel * tile.panel_stride +
                      first % kPanel) >>
          (k % kPerWord * kBits);
      MXREF_UNROLL for (int odd = 0; odd < 2; ++odd) {
        const Pairs bits =
            (pairs & (kMask << 32 * odd)) ^
            (std::bit_cast<std::uint64_t>(kConstants[odd]) | flip << 32 * odd);
        Machine::MultiplyAdd(
            value, reinterpret_cast<Floats>(bits) - (kConstants[odd] + kSign),
            sums[i][odd]);
      }
    }
  }
  constexpr auto kAll = std::make_index_sequence<kWidth>();
  double* place = tile.sums + row * tile.row_stride + column;
  MXREF_UNROLL for (int i = 0; i < 4; ++i, place += 2 * kWidth) {
    const auto& [even, odd] = sums[i];
    Store(Load<Floats>(place) + Interleave<0>(even, odd, kAll), place);
    Store(
        Load<Floats>(place + kWidth) + Interleave<kWidth / 2>(even, odd, kAll),
        place + kWidth);
  }
}

template <typename Machine, int kBits>
MXREF_INLINE void MultiplySparseTile(const SparseTile tile) {
  constexpr int kColumns =
      4 * sizeof(typename Machine::Words) / sizeof(std::int32_t);
  // Remainders jump about in the panels, which the CPU cannot foresee.
  const std::int64_t words = std::ssize(tile.next_words);
  const std::int64_t share = CeilDivide(words, tile.rows);
  for (std::int64_t row = 0, word = 0; row < tile.rows; ++row) {
    for (; word < std::min(words, (row + 1) * share); ++word) {
      const std::int32_t* next = tile.next + tile.next_words[word] * kPanel;
      for (int i = 0; i < kSparseColumns / kPanel; ++i) {
        __builtin_prefetch(next + i * tile.panel_stride, 0, 2);
      }
    }
    for (std::int64_t column = 0; column < kSparseColumns; column += kColumns) {
      MultiplySparsePart<Machine, kBits>(tile, row, column);
    }
  }
}

#if defined(__x86_64__)
MXREF_TARGET_AVX2
__attribute__((flatten)) void SparseOnAvx2(int bits, const SparseTile& tile) {
  if (bits == 8) MultiplySparseTile<Avx2, 8>(tile);
  if (bits == 16) MultiplySparseTile<Avx2, 16>(tile);
}

MXREF_TARGET_AVX512 __attribute__((flatten)) void SparseOnAvx512(
    int bits, const SparseTile& tile) {
  if (bits == 8) MultiplySparseTile<Avx512, 8>(tile);
  if (bits == 16) MultiplySparseTile<Avx512, 16>(tile);
}

MXREF_TARGET_AVX2 __attribute__((flatten)) void FloatsOnAvx2(
    int levels, const FloatTile& tile) {
  MultiplyFloatsOn<Avx2>(levels, tile);
}

MXREF_TARGET_AVX512 __attribute__((flatten)) void FloatsOnAvx512(
    int levels, const FloatTile& tile) {
  MultiplyFloatsOn<Avx512>(levels, tile);
}

MXREF_TARGET_AVX2 __attribute__((flatten)) void IntegersOnAvx2(
    int bits, const IntegerTile tile) {
  if (bits == 16) return MultiplyIntegerTile<Avx2, 16>(tile);
  for (std::int64_t row = 0; row < kPanel; row += Avx2::kRows) {
    MultiplyInShortSums(tile, row, 0);
    MultiplyInShortSums(tile, row, kPanel);
  }
}

MXREF_TARGET_AVX512 __attribute__((flatten)) void IntegersOnAvx512(
    int bits, const IntegerTile& tile) {
  if (bits == 8) MultiplyIntegerTile<Avx512, 8>(tile);
  if (bits == 16) MultiplyIntegerTile<Avx512, 16>(tile);
}
#elif defined(__aarch64__)
MXREF_TARGET_NEON
__attribute__((flatten)) void IntegersOnNeon(int bits,
                                             const IntegerTile& tile) {
  if (bits == 8) MultiplyIntegerTile<Neon, 8>(tile);
  if (bits == 16) MultiplyIntegerTile<Neon, 16>(tile);
}
#endif

}  // namespace

void MultiplyFloats([[maybe_unused]] Isa isa, int levels,
                    const FloatTile& tile) {
#if defined(__x86_64__)
  if (HasAvx512(isa)) return FloatsOnAvx512(levels, tile);
  if (isa == Isa::kAvx2) return FloatsOnAvx2(levels, tile);
#elif defined(__aarch64__)
  if (isa == Isa::kNeon) return MultiplyFloatsOn<Neon>(levels, tile);
#endif
  MultiplyFloatsOn<Portable>(levels, tile);
}

void MultiplyIntegers([[maybe_unused]] Isa isa, [[maybe_unused]] int bits,
                      [[maybe_unused]] const IntegerTile& tile) {
#if defined(__x86_64__)
  if (isa == Isa::kAvx512) IntegersOnAvx512(bits, tile);
  if (isa == Isa::kAvx2) IntegersOnAvx2(bits, tile);
#elif defined(__aarch64__)
  IntegersOnNeon(bits, tile);
#endif
}

void MultiplySparse([[maybe_unused]] Isa isa, [[maybe_unused]] int bits,
                    [[maybe_unused]] const SparseTile& tile) {
#if defined(__x86_64__)
  if (HasAvx512(isa)) SparseOnAvx512(bits, tile);
  if (isa == Isa::kAvx2) SparseOnAvx2(bits, tile);
#elif defined(__aarch64__)
  if (bits == 8) MultiplySparseTile<Neon, 8>(tile);
  if (bits == 16) MultiplySparseTile<Neon, 16>(tile);
#endif
}

}  // namespace mxref::contraction
