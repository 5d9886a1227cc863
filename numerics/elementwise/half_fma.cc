#include "numerics/elementwise/half_fma.h"

#if defined(__x86_64__)

#include <immintrin.h>

#include <bit>
#include <cstddef>
#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format.h"

namespace mxref::elementwise {
namespace {

constexpr std::int64_t kBlock = 8;
constexpr std::int64_t kBlockBytes = sizeof(__m128i);
static_assert(kChunkSize <= 64 * kBlock, "a word has a bit for each block");

using Words = std::uint32_t __attribute__((vector_size(sizeof(__m256))));

// All ones where an f32 is NaN, or may lie halfway between two f16 numbers.
MXREF_TARGET_AVX2 MXREF_INLINE __m256 AreDoubtful(__m256 sums) {
  constexpr std::uint32_t kHalf =
      1 << (kF32.mantissa_bits - kF16.mantissa_bits - 1);
  constexpr std::uint32_t kLeastNormal = (kF32.bias + kF16.min_exponent())
                                         << kF32.mantissa_bits;
  const Words magnitudes = reinterpret_cast<Words>(sums) & 0x7fffffff;
  const auto ties = (magnitudes & (2 * kHalf - 1)) == kHalf;
  const auto subnormals = magnitudes - 1 < kLeastNormal;
  return _mm256_or_ps(reinterpret_cast<__m256>(ties | subnormals),
                      _mm256_cmp_ps(sums, sums, _CMP_UNORD_Q));
}

MXREF_TARGET_AVX2 MXREF_INLINE __m256 Load(const std::byte* codes,
                                           std::int64_t block) {
  return _mm256_cvtph_ps(
      _mm_loadu_si128(reinterpret_cast<const __m128i*>(codes) + block));
}

// Returns a bit for each whole block that may be wrong, the last block lowest.
MXREF_TARGET_AVX2 std::uint64_t RoundTwice(const Chunk chunk) {
  std::uint64_t doubts = 0;
  for (std::int64_t i = 0; i < chunk.count / kBlock; ++i) {
    const __m256 sums =
        _mm256_fmadd_ps(Load(chunk.operands[0], i), Load(chunk.operands[1], i),
                        Load(chunk.operands[2], i));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(chunk.result) + i,
                     _mm256_cvtps_ph(sums, _MM_FROUND_TO_NEAREST_INT));
    doubts = 2 * doubts + (_mm256_movemask_ps(AreDoubtful(sums)) != 0 ? 1 : 0);
  }
  return doubts;
}

}  // namespace

void HalfFmaKernel(const Application& call, const Chunk& chunk) {
  // Beyond so many blocks, one call for the whole chunk is quicker.
  constexpr int kMostDoubts = 16;
  if (chunk.count % kBlock != 0) return call.inner(call, chunk);
  std::uint64_t doubts = RoundTwice(chunk);
  if (std::popcount(doubts) > kMostDoubts) return call.inner(call, chunk);
  for (; doubts != 0; doubts &= doubts - 1) {
    const std::int64_t offset =
        (chunk.count / kBlock - 1 - std::countr_zero(doubts)) * kBlockBytes;
    Chunk block = {chunk.operands, chunk.result + offset, kBlock};
    for (const std::byte*& operand : block.operands) operand += offset;
    call.inner(call, block);
  }
}

}  // namespace mxref::elementwise

#endif  // defined(__x86_64__)
