// The loop over f16 elements for x86, whose conversions compilers do not
// vectorise alike.

#ifndef MXREF_NUMERICS_ELEMENTWISE_HALF_LOOP_H_
#define MXREF_NUMERICS_ELEMENTWISE_HALF_LOOP_H_

#if defined(__x86_64__)

#include <immintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "mxref/numerics/dispatch.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/loop.h"

namespace mxref::elementwise {
namespace half_internal {

inline constexpr int kBlock = 8;
inline constexpr int kBytes = 2;

MXREF_TARGET_AVX2 MXREF_INLINE void Load(const std::byte* codes,
                                         float* values) {
  _mm256_storeu_ps(values, _mm256_cvtph_ps(_mm_loadu_si128(
                               reinterpret_cast<const __m128i*>(codes))));
}

// The compiler keeps these arrays in registers.
template <typename Out, typename Function>
MXREF_TARGET_AVX2 MXREF_INLINE void MapBlock(
    const std::array<const std::byte*, kMaxOperands>& operands,
    std::int64_t first, std::byte* result, Function function) {
  float a[kBlock];
  float b[kBlock];
  float c[kBlock];
  Load(operands[0] + first * kBytes, a);
  Load(operands[1] + first * kBytes, b);
  Load(operands[2] + first * kBytes, c);
  Out out[kBlock];
  Loop(a, b, c, out, kBlock, function);
  if constexpr (sizeof(Out) == 1) {
    std::memcpy(result + first, out, sizeof out);
  } else {
    const __m256 values = _mm256_loadu_ps(reinterpret_cast<const float*>(out));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(result + first * kBytes),
                     _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
}

}  // namespace half_internal

// Stores function(a, b, c) for each element of `chunk`. It takes floats, and
// gives a boolean byte or the bits of a float, which is rounded to nearest.
template <typename Function>
MXREF_TARGET_AVX2 void MapHalves(const Chunk chunk, Function function) {
  using half_internal::kBlock;
  using half_internal::kBytes;
  using half_internal::MapBlock;
  using Out = decltype(function(0, 0, 0));
  std::int64_t i = 0;
  for (; i + kBlock <= chunk.count; i += kBlock) {
    MapBlock<Out>(chunk.operands, i, chunk.result, function);
  }
  if (i == chunk.count) return;
  std::byte padded[kMaxOperands][kBlock * kBytes] = {};
  std::byte result[kBlock * kBytes];
  for (int k = 0; k < kMaxOperands; ++k) {
    std::memcpy(padded[k], chunk.operands[k] + i * kBytes,
                (chunk.count - i) * kBytes);
  }
  MapBlock<Out>({padded[0], padded[1], padded[2]}, 0, result, function);
  constexpr int kResultBytes = sizeof(Out) == 1 ? 1 : kBytes;
  std::memcpy(chunk.result + i * kResultBytes, result,
              (chunk.count - i) * kResultBytes);
}

}  // namespace mxref::elementwise

#endif  // defined(__x86_64__)

#endif  // MXREF_NUMERICS_ELEMENTWISE_HALF_LOOP_H_
