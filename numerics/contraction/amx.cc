#include "numerics/contraction/amx.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "numerics/contraction/kernels.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {

#if defined(__x86_64__)
namespace {

// Every CPU with tiles can also permute bytes.
#define MXREF_TARGET_AMX \
  __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi"), flatten))

// A tile holds 16 words of depth of a panel.
constexpr std::int64_t kTileWords = kPanel * kPanel;
// So many tiles of depth are multiplied at a time, which keeps the 16 KB of the
// rhs in the first cache while the lhs streams past.
constexpr std::int64_t kSteps = 8;
// Over this many tiles of depth, no sum of two bytes' products leaves an int32.
constexpr std::int64_t kStepsToCarry = 512;

using Words = std::int32_t __attribute__((vector_size(4 * kPanel)));
using Bytes = std::uint8_t __attribute__((vector_size(4 * kPanel)));

// The instructions are in assembly, since the intrinsics of g++ 12 do not tell
// the compiler that they touch memory.
template <int kTile>
MXREF_INLINE void ZeroTile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}

template <int kTile>
MXREF_INLINE void LoadTile(const std::int32_t* from,
                           std::int64_t stride = kPanel) {
  asm volatile("tileloadd (%0,%1,4), %%tmm%c2"
               :
               : "r"(from), "r"(stride), "i"(kTile)
               : "memory");
}

// For a tile that should not displace others from the first cache.
template <int kTile>
MXREF_INLINE void StreamTile(const std::int32_t* from) {
  asm volatile("tileloaddt1 (%0,%1,4), %%tmm%c2"
               :
               : "r"(from), "r"(kPanel), "i"(kTile)
               : "memory");
}

template <int kTile>
// NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes there.
MXREF_INLINE void StoreTile(std::int32_t* to, std::int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,4)"
               :
               : "r"(to), "r"(stride), "i"(kTile)
               : "memory");
}

// Tile `sum` gains the product of tiles `a` and `b`, whose bytes are signed or
// unsigned as `signs` says: ss, su, us or uu.
#define MXREF_MULTIPLY_TILES(signs, sum, a, b) \
  asm volatile("tdpb" #signs "d %%tmm" #b ", %%tmm" #a ", %%tmm" #sum : :)

// While it lives, this thread has eight tiles of the largest size.
class TileScope {
 public:
  TileScope() {
    struct {
      std::uint8_t palette[16] = {1};
      std::uint16_t row_bytes[16] = {};
      std::uint8_t rows[16] = {};
    } configuration;
    std::fill_n(configuration.row_bytes, 8, sizeof(Words));
    std::fill_n(configuration.rows, 8, kPanel);
    asm volatile("ldtilecfg %0" : : "m"(configuration));
  }
  ~TileScope() { asm volatile("tilerelease"); }
  TileScope(const TileScope&) = delete;
  TileScope& operator=(const TileScope&) = delete;
};

// The low (0) or high (1) bytes of the four elements in two words of each lane.
template <int kHalf, std::size_t... kByte>
MXREF_INLINE Bytes HalvesOf(const Bytes& first, const Bytes& second,
                            std::index_sequence<kByte...> /*bytes*/) {
  return __builtin_shufflevector(
      first, second,
      (kByte / 4 * 4 + kByte % 2 * 2 + kHalf + kByte / 2 % 2 * 64)...);
}

// From each two tiles of 16-bit elements, one of high bytes and one of low.
MXREF_INLINE void SplitBytes(const std::int32_t* from, std::int64_t steps,
                             std::int32_t* to) {
  constexpr auto kAll = std::make_index_sequence<sizeof(Bytes)>();
  for (std::int64_t step = 0; step < steps; ++step, to += kTileWords) {
    for (int i = 0; i < kPanel; ++i, from += 2 * kPanel, to += kPanel) {
      const auto first = Load<Bytes>(from);
      const auto second = Load<Bytes>(from + kPanel);
      Store(HalvesOf<1>(first, second, kAll), to);
      Store(HalvesOf<0>(first, second, kAll), to + kTileWords);
    }
  }
}

MXREF_INLINE void TurnTile(const std::int32_t* from, std::int32_t* to) {
  Words rows[kPanel];
#pragma GCC unroll 16
  for (int i = 0; i < kPanel; ++i) rows[i] = Load<Words>(from + i * kPanel);
  Transpose(rows);
#pragma GCC unroll 16
  for (int i = 0; i < kPanel; ++i) Store(rows[i], to + i * kPanel);
}

// Fetches two runs of memory into the second cache, a few lines at a time. The
// CPU does not foresee what tiles will load.
class Lookahead {
 public:
  Lookahead(const std::int32_t* first, const std::int32_t* second,
            std::int64_t words, std::int64_t turns)
      : first_(first),
        second_(second),
        words_(words),
        share_(CeilDivide(words, turns * kPanel) * kPanel) {}

  MXREF_INLINE void Advance() {
    for (const auto end = std::min(words_, done_ + share_); done_ < end;
         done_ += kPanel) {
      __builtin_prefetch(first_ + done_, 0, 2);
      __builtin_prefetch(second_ + done_, 0, 2);
    }
  }

 private:
  const std::int32_t* first_;
  const std::int32_t* second_;
  std::int64_t words_;
  std::int64_t share_;
  std::int64_t done_ = 0;
};

// Two panels by two.
MXREF_INLINE void MultiplyBytes(const AmxBlock& block) {
  const std::int64_t all_steps = block.words / kPanel;
  const std::int64_t next = block.panel_stride;
  const std::int64_t stride = block.row_stride;
  const std::int64_t down = CeilDivide(block.rows, 2 * kPanel);
  for (std::int64_t first = 0; first < all_steps; first += kSteps) {
    const std::int64_t steps = std::min(kSteps, all_steps - first);
    for (std::int64_t column = 0; column < block.columns;
         column += 2 * kPanel) {
      const std::int32_t* rhs =
          block.rhs + column / kPanel * next + first * kTileWords;
      // The next panels of the rhs, and a share of the lhs's next piece.
      const std::int64_t later =
          (first + 2 * steps <= all_steps ? first + steps : first) * kTileWords;
      const std::int32_t* runs[2] = {
          column + 2 * kPanel < block.columns ? rhs + 2 * next
                                              : block.rhs + later,
          block.lhs + column / kPanel % (2 * down) * next + later};
      Lookahead ahead(runs[0], runs[0] + next, steps * kTileWords,
                      down * steps);
      Lookahead lhs_ahead(runs[1], runs[1] + next, steps * kTileWords,
                          down * steps);
      for (std::int64_t row = 0; row < block.rows; row += 2 * kPanel) {
        const std::int32_t* lhs =
            block.lhs + row / kPanel * next + first * kTileWords;
        std::int32_t* upper = block.low + row * stride + column;
        std::int32_t* lower = upper + kPanel * stride;
        if (first == 0) {
          ZeroTile<0>();
          ZeroTile<1>();
          ZeroTile<2>();
          ZeroTile<3>();
        } else {
          LoadTile<0>(upper, stride);
          LoadTile<1>(upper + kPanel, stride);
          LoadTile<2>(lower, stride);
          LoadTile<3>(lower + kPanel, stride);
        }
        for (std::int64_t i = 0; i < steps * kTileWords; i += kTileWords) {
          StreamTile<4>(lhs + i);
          LoadTile<6>(rhs + i);
          MXREF_MULTIPLY_TILES(ss, 0, 4, 6);
          LoadTile<7>(rhs + next + i);
          MXREF_MULTIPLY_TILES(ss, 1, 4, 7);
          StreamTile<5>(lhs + next + i);
          MXREF_MULTIPLY_TILES(ss, 2, 5, 6);
          MXREF_MULTIPLY_TILES(ss, 3, 5, 7);
          ahead.Advance();
          lhs_ahead.Advance();
        }
        StoreTile<0>(upper, stride);
        StoreTile<1>(upper + kPanel, stride);
        StoreTile<2>(lower, stride);
        StoreTile<3>(lower + kPanel, stride);
      }
    }
  }
}

// One panel by one, both split into bytes. The three tiles at `parts` sum the
// products of the high bytes, the mixed products, and those of the low bytes.
MXREF_INLINE void MultiplyHalves(const std::int32_t* lhs,
                                 const std::int32_t* rhs, std::int64_t steps,
                                 bool from_zero, std::int32_t* parts,
                                 Lookahead& ahead) {
  if (from_zero) {
    ZeroTile<0>();
    ZeroTile<1>();
    ZeroTile<2>();
  } else {
    LoadTile<0>(parts);
    LoadTile<1>(parts + kTileWords);
    LoadTile<2>(parts + 2 * kTileWords);
  }
  for (std::int64_t i = 0; i < 2 * steps * kTileWords; i += 2 * kTileWords) {
    StreamTile<4>(lhs + i);
    LoadTile<6>(rhs + i);
    MXREF_MULTIPLY_TILES(ss, 0, 4, 6);
    LoadTile<7>(rhs + kTileWords + i);
    MXREF_MULTIPLY_TILES(su, 1, 4, 7);
    StreamTile<5>(lhs + kTileWords + i);
    MXREF_MULTIPLY_TILES(us, 1, 5, 6);
    MXREF_MULTIPLY_TILES(uu, 2, 5, 7);
    ahead.Advance();
  }
  StoreTile<0>(parts, kPanel);
  StoreTile<1>(parts + kTileWords, kPanel);
  StoreTile<2>(parts + 2 * kTileWords, kPanel);
}

// Moves the parts of every pair of panels into the block's sums.
MXREF_INLINE void Carry(const std::int32_t* parts, bool from_zero,
                        const AmxBlock& block) {
  for (std::int64_t column = 0; column < block.columns; column += kPanel) {
    for (std::int64_t row = 0; row < RoundUp(block.rows, kPanel); ++row) {
      const std::int32_t* part =
          parts + row / kPanel * 3 * kTileWords + row % kPanel * kPanel;
      const auto mixed = Load<Words>(part + kTileWords);
      const auto small = Load<Words>(part + 2 * kTileWords);
      Words high = Load<Words>(part) + (mixed >> 8) + (small >> 16);
      Words low = ((mixed & 0xff) << 8) + (small & 0xffff);
      const std::int64_t at = row * block.row_stride + column;
      if (!from_zero) {
        high += Load<Words>(block.high + at);
        low += Load<Words>(block.low + at);
      }
      Store(high, block.high + at);
      Store(low, block.low + at);
    }
    parts += CeilDivide(block.rows, kPanel) * 3 * kTileWords;
  }
}

MXREF_INLINE void MultiplyShorts(const AmxBlock& block) {
  constexpr std::int64_t kStepWords = 2 * kTileWords;
  const std::int64_t all_steps = block.words / (2 * kPanel);
  const std::int64_t down = CeilDivide(block.rows, kPanel);
  const std::int64_t across = CeilDivide(block.columns, kPanel);
  thread_local Scratch<std::int32_t> scratch;
  std::int32_t* split =
      scratch.Get(kSteps * kStepWords + down * across * 3 * kTileWords);
  std::int32_t* parts = split + kSteps * kStepWords;
  for (std::int64_t first = 0; first < all_steps; first += kSteps) {
    const std::int64_t steps = std::min(kSteps, all_steps - first);
    const std::int64_t last = first + steps;
    const auto piece = [&](const std::int32_t* panels, std::int64_t panel,
                           std::int64_t step) {
      return panels + panel * block.panel_stride + step * kStepWords;
    };
    for (std::int64_t column = 0; column < across; ++column) {
      SplitBytes(piece(block.rhs, column, first), steps, split);
      // The next panel of the rhs, and a share of the lhs's next piece.
      const std::int64_t later = last + steps <= all_steps ? last : first;
      Lookahead ahead(column + 1 < across ? piece(block.rhs, column + 1, first)
                                          : piece(block.rhs, 0, later),
                      piece(block.lhs, column % down, later),
                      steps * kStepWords, down * steps);
      for (std::int64_t row = 0; row < down; ++row) {
        MultiplyHalves(piece(block.lhs, row, first), split, steps,
                       first % kStepsToCarry == 0,
                       parts + (column * down + row) * 3 * kTileWords, ahead);
      }
    }
    if (last % kStepsToCarry == 0 || last == all_steps) {
      Carry(parts, last <= kStepsToCarry, block);
    }
  }
}

MXREF_TARGET_AMX void TurnPanel(int bits, const std::int32_t* panel,
                                std::int64_t words, std::int32_t* turned) {
  for (std::int64_t i = 0; i < words * kPanel; i += bits / 8 * kTileWords) {
    if (bits == 8) {
      TurnTile(panel + i, turned + i);
    } else {
      SplitBytes(panel + i, 1, turned + i);
      TurnTile(turned + i, turned + i);
      TurnTile(turned + i + kTileWords, turned + i + kTileWords);
    }
  }
}

MXREF_TARGET_AMX void Multiply(int bits, const AmxBlock block) {
  const TileScope tiles;
  if (bits == 8) MultiplyBytes(block);
  if (bits == 16) MultiplyShorts(block);
}

}  // namespace

void TurnPanelForAmx(int bits, const std::int32_t* panel, std::int64_t words,
                     std::int32_t* turned) {
  TurnPanel(bits, panel, words, turned);
}

void MultiplyOnAmx(int bits, const AmxBlock& block) { Multiply(bits, block); }

#else

// No other CPU has Isa::kAmx.
void TurnPanelForAmx(int, const std::int32_t*, std::int64_t, std::int32_t*) {}
void MultiplyOnAmx(int, const AmxBlock&) {}

#endif

}  // namespace mxref::contraction
