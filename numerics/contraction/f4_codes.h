// Reads f4E2M1FN without passing through floats. Twice such a value is an
// integer of at most 12.

#ifndef MXREF_NUMERICS_CONTRACTION_F4_CODES_H_
#define MXREF_NUMERICS_CONTRACTION_F4_CODES_H_

#include <cstdint>

#include "numerics/contraction/kernels.h"
#include "numerics/contraction/problem.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {

using Unsigneds = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using Halves = std::uint16_t __attribute__((vector_size(4 * kLanes)));
using Bytes = std::int8_t __attribute__((vector_size(4 * kLanes)));

inline bool HasF4Codes(const Problem& problem, const Operand& operand) {
  return operand.values.tensor->element_type() == kF4E2M1FN &&
         problem.policy.subnormals != Subnormals::kFlush;
}

MXREF_INLINE Unsigneds Widen(const std::uint8_t* bytes) {
  using Narrow = std::uint8_t __attribute__((vector_size(kLanes)));
  return __builtin_convertvector(Load<Narrow>(bytes), Unsigneds);
}

// kShortestRun elements of kLanes rows as integers, four to a word.
struct F4Run {
  static constexpr int kWords = kShortestRun / 4;
  static constexpr int kLargest = 12;

  // Code k of row i is at codes[k * stride + i].
  MXREF_INLINE F4Run(const std::uint8_t* codes, std::int64_t stride) {
    Halves half_squares = {};
    Bytes byte_totals = {};
#pragma GCC unroll 4
    for (int i = 0; i < kWords; ++i, codes += 4 * stride) {
      const auto word = reinterpret_cast<Bytes>(
          Widen(codes) | Widen(codes + stride) << 8 |
          Widen(codes + 2 * stride) << 16 | Widen(codes + 3 * stride) << 24);
      // The codes 0 to 7 lie on three lines: 0 1 2 3 4, 6 8, and 12.
      const Bytes code = word & 7;
      const Bytes middle = code + code - 4;
      const Bytes top = middle + middle - 8;
      const Bytes lower = code > middle ? code : middle;
      magnitudes[i] = lower > top ? lower : top;
      signs[i] = (word & 8) == 8;
      byte_totals += (magnitudes[i] ^ signs[i]) - signs[i];
      const Halves even = reinterpret_cast<Halves>(magnitudes[i]) & 0xff;
      const Halves odd = reinterpret_cast<Halves>(magnitudes[i]) >> 8;
      half_squares += even * even + odd * odd;
    }
    const auto pairs = reinterpret_cast<Unsigneds>(half_squares);
    square = (pairs & 0xffff) + (pairs >> 16);
    const auto quads = reinterpret_cast<Unsigneds>(byte_totals);
#pragma GCC unroll 4
    for (int i = 0; i < 32; i += 8) {
      total +=
          reinterpret_cast<Unsigneds>(reinterpret_cast<Ints>(quads << i) >> 24);
    }
  }

  MXREF_INLINE Ints Word(int i, Unsigneds shift) const {
    const auto shifted = reinterpret_cast<Bytes>(
        reinterpret_cast<Unsigneds>(magnitudes[i]) << shift);
    return reinterpret_cast<Ints>((shifted ^ signs[i]) - signs[i]);
  }

  Bytes magnitudes[kWords];
  Bytes signs[kWords];
  // For each row, the sum of the integers' squares, and that of the integers.
  Unsigneds square = {};
  Unsigneds total = {};
};

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_F4_CODES_H_
