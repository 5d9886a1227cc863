// fma of floats of one byte, which has too many operands for a table.
//
// A code that is moved under f16's sign and exponent is its value times
// 2^(bias - 15), subnormal or not. So all the work is at that scale, in f32.

#include "numerics/elementwise/byte_fma.h"

#include <bit>
#include <cstddef>
#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format.h"
#include "mxref/numerics/rounding.h"
#include "numerics/elementwise/kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mxref::elementwise {

#if defined(__x86_64__)
namespace {

constexpr std::int64_t kWidth = sizeof(__m256i);

using Words = std::int32_t __attribute__((vector_size(kWidth)));

MXREF_TARGET_AVX2 MXREF_INLINE __m256i Bytes(std::uint64_t byte) {
  return _mm256_set1_epi8(static_cast<char>(byte));
}

MXREF_TARGET_AVX2 MXREF_INLINE __m256i Shorts(int value) {
  return _mm256_set1_epi16(static_cast<std::int16_t>(value));
}

// Makes f16 codes, with the middle quarters of each vector exchanged. Returns
// false if a code is not finite, in its own format or in f16.
MXREF_TARGET_AVX2 bool Spread(FloatFormat format, const std::byte* codes,
                              std::int64_t count, __m256i* halves) {
  const int spare = kF16.exponent_bits - format.exponent_bits;
  const bool in_place = spare == 0 && format.bits() == 8;
  const __m256i to_top = Shorts(1 << (8 - format.bits()));
  const __m128i down = _mm_cvtsi32_si128(spare);
  const __m256i kept = Shorts(0x8000 | 0x7fff >> spare);
  const __m256i magnitude_mask = Bytes(format.magnitude_mask());
  const __m256i sign = Bytes(format.sign_mask());
  const __m256i zero = _mm256_setzero_si256();
  __m256i largest = zero;
  __m256i negative_zeros = zero;
  for (std::int64_t i = 0; i < count; i += kWidth) {
    const __m256i x =
        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(codes + i));
    largest = _mm256_max_epu8(largest, x & magnitude_mask);
    negative_zeros |= _mm256_cmpeq_epi8(x, sign);
    for (const __m256i part :
         {_mm256_unpacklo_epi8(zero, x), _mm256_unpackhi_epi8(zero, x)}) {
      *halves++ =
          in_place
              ? part
              : _mm256_sra_epi16(_mm256_mullo_epi16(part, to_top), down) & kept;
    }
  }
  const std::uint64_t limit =
      spare == 0 ? format.infinity_code() - 1 : format.max_finite_code();
  const __m256i beyond = _mm256_cmpgt_epi8(largest, Bytes(limit));
  return _mm256_movemask_epi8(format.has_negative_zero()
                                  ? beyond
                                  : beyond | negative_zeros) == 0;
}

// An inexact sum looks like a tie only if the product is one and the addend is
// lost altogether. So there, this moves it one step toward the true sum.
MXREF_TARGET_AVX2 MXREF_INLINE Words SumOffTies(__m256 product, __m256 addend) {
  const __m256 sum = product + addend;
  // Adding +0 clears the sign of a zero.
  const __m256 agreement =
      _mm256_fmadd_ps(product, addend, _mm256_setzero_ps());
  return reinterpret_cast<Words>(sum) -
         reinterpret_cast<Words>(
             _mm256_sign_epi32(reinterpret_cast<__m256i>(sum == product),
                               reinterpret_cast<__m256i>(agreement)));
}

// The code of the magnitude nearest to the f32 `bits`, with no upper limit.
// Adding a number whose last place is the result's rounds it, and that number's
// low bits already hold the code of the binade.
MXREF_TARGET_AVX2 MXREF_INLINE __m256i RoundMagnitude(Words bits,
                                                      Words dropped) {
  constexpr int kLeastBinade = (kF32.bias + 1 - kF16.bias) << 23;
  const auto binade = reinterpret_cast<Words>(
      _mm256_max_epi32(reinterpret_cast<__m256i>(bits & 0x7f800000),
                       _mm256_set1_epi32(kLeastBinade)));
  const Words offset = (dropped << 23) - (kLeastBinade >> dropped);
  const Words rounder = binade + (binade >> dropped) + offset;
  const __m256 sum = reinterpret_cast<__m256>(bits & 0x7fffffff) +
                     reinterpret_cast<__m256>(rounder);
  return reinterpret_cast<__m256i>(reinterpret_cast<Words>(sum) & 0x7fff);
}

// Saturates to signed bytes, whose signs are the words'.
MXREF_TARGET_AVX2 MXREF_INLINE __m256i PackSigns(const __m256i* words) {
  return _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]),
                            _mm256_packs_epi32(words[2], words[3]));
}

using Halves = __m256i[kMaxOperands][2 * kChunkSize / kWidth];

template <bool kLosesAddends>
MXREF_TARGET_AVX2 void Compute(const Application& call, const Halves& halves,
                               const Chunk chunk) {
  const FloatFormat format = call.result.format();
  const __m256 rescale = _mm256_set1_ps(
      std::bit_cast<float>((kF32.bias + kF16.bias - format.bias) << 23));
  const Words dropped = Words{} + (kF32.mantissa_bits - format.mantissa_bits);
  const __m256i overflow = Bytes(rounding_internal::OverflowCode(
      format, false, call.policy.overflow == Overflow::kSaturate));
  const __m256i sign = Bytes(format.sign_mask());
  // The magnitude that takes no sign, if there is one.
  const __m256i signless = Bytes(format.has_negative_zero() ? 0xff : 0);
  const auto* a = reinterpret_cast<const __m128i*>(halves[0]);
  const auto* b = reinterpret_cast<const __m128i*>(halves[1]);
  const auto* c = reinterpret_cast<const __m128i*>(halves[2]);
  for (std::int64_t i = 0; i < chunk.count; i += kWidth) {
    __m256i sums[4];
    __m256i codes[4];
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const __m256 x = _mm256_cvtph_ps(*a++) * rescale;
      const __m256 y = _mm256_cvtph_ps(*b++);
      const __m256 z = _mm256_cvtph_ps(*c++);
      const Words sum = kLosesAddends
                            ? SumOffTies(x * y, z)
                            : reinterpret_cast<Words>(_mm256_fmadd_ps(x, y, z));
      sums[k] = reinterpret_cast<__m256i>(sum);
      codes[k] = RoundMagnitude(sum, dropped);
    }
    const __m256i magnitudes = _mm256_min_epu8(
        _mm256_packus_epi16(_mm256_packs_epi32(codes[0], codes[1]),
                            _mm256_packs_epi32(codes[2], codes[3])),
        overflow);
    const __m256i negative =
        _mm256_cmpgt_epi8(_mm256_setzero_si256(), PackSigns(sums)) &
        ~_mm256_cmpeq_epi8(magnitudes, signless);
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(chunk.result + i),
        _mm256_permutevar8x32_epi32(magnitudes | (negative & sign),
                                    _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7)));
  }
}

}  // namespace

bool TryByteFma(const Application& call, const Chunk& chunk) {
  const FloatFormat format = call.result.format();
  if (call.isa == Isa::kPortable || chunk.count % kWidth != 0 ||
      format.bits() > 8 || !format.has_sign ||
      format.exponent_bits > kF16.exponent_bits || format.mantissa_bits < 1 ||
      format.mantissa_bits > 5 ||
      call.policy.rounding != Rounding::kNearestEven ||
      call.policy.subnormals != Subnormals::kKeep ||
      call.policy.f4_f6_round == F4F6Round::kArithExpand) {
    return false;
  }
  Halves halves;
  for (int k = 0; k < kMaxOperands; ++k) {
    if (!Spread(format, chunk.operands[k], chunk.count, halves[k]))
      return false;
  }
  // If f32 spans the format's range, it rounds only a sum whose product is too
  // small to bring the addend near a tie.
  if (format.max_exponent() + 2 - format.quantum_exponent() <=
      kF32.precision()) {
    Compute<false>(call, halves, chunk);
  } else {
    Compute<true>(call, halves, chunk);
  }
  return true;
}
#else
bool TryByteFma(const Application& /*call*/, const Chunk& /*chunk*/) {
  return false;
}
#endif

}  // namespace mxref::elementwise
