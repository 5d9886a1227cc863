#include "numerics/conversion/lookup.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "mxref/numerics/dispatch.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mxref::conversion {
namespace {

#if defined(__x86_64__)
constexpr int kWidth = 32;

// Converts whole vectors, and returns how many elements that was.
template <typename Result>
MXREF_TARGET_AVX512 std::int64_t LookUpVectors(const std::uint16_t* tops,
                                               const Buffers buffers) {
  __m512i table[Lookup::kCodes / kWidth];
  std::memcpy(table, tops, sizeof table);
  // Permuting by these puts the next words at the tops of wider lanes.
  constexpr int kParts = sizeof(Result) / 2;
  __m512i spreads[kParts];
  for (int part = 0; part < kParts; ++part) {
    std::uint16_t words[kWidth];
    for (int i = 0; i < kWidth; ++i) words[i] = (part * kWidth + i) / kParts;
    spreads[part] = _mm512_loadu_si512(words);
  }
  constexpr __mmask32 kTops = kParts == 2 ? 0xaaaaaaaa : 0x88888888;

  std::int64_t i = 0;
  for (; i + kWidth <= buffers.count; i += kWidth) {
    const __m256i bytes = _mm256_loadu_epi8(buffers.source + i);
    const __m512i codes = _mm512_cvtepu8_epi16(bytes);
    const __mmask32 odd = _mm256_test_epi8_mask(bytes, _mm256_set1_epi8(64));
    __m512i halves[2];
    for (int half = 0; half < 2; ++half) {
      const __m512i* rows = table + 4 * half;
      halves[half] = _mm512_mask_blend_epi16(
          odd, _mm512_permutex2var_epi16(rows[0], codes, rows[1]),
          _mm512_permutex2var_epi16(rows[2], codes, rows[3]));
    }
    const __m512i found = _mm512_mask_blend_epi16(_mm256_movepi8_mask(bytes),
                                                  halves[0], halves[1]);
    for (int part = 0; part < kParts; ++part) {
      _mm512_storeu_si512(
          buffers.destination + i * sizeof(Result) + part * sizeof found,
          kParts == 1
              ? found
              : _mm512_maskz_permutexvar_epi16(kTops, spreads[part], found));
    }
  }
  return i;
}
#endif

template <typename Result>
void LookUp(const std::uint16_t* tops, const Buffers& buffers) {
  std::int64_t i = 0;
#if defined(__x86_64__)
  i = LookUpVectors<Result>(tops, buffers);
#endif
  for (; i < buffers.count; ++i) {
    const Result top = tops[std::to_integer<int>(buffers.source[i])];
    const Result result = top << (8 * sizeof(Result) - 16);
    std::memcpy(buffers.destination + i * sizeof result, &result,
                sizeof result);
  }
}

}  // namespace

std::optional<Lookup> Lookup::Of(const std::byte* results, int bytes) {
  Lookup lookup;
  lookup.bytes_ = bytes;
  const int low_bits = 8 * bytes - 16;
  for (int code = 0; code < kCodes; ++code) {
    std::uint64_t result = 0;
    std::memcpy(&result, results + code * bytes, bytes);
    if ((result & LowBits(low_bits)) != 0) return std::nullopt;
    lookup.tops_[code] = result >> low_bits;
  }
  return lookup;
}

void Lookup::Run(const Buffers& buffers) const {
  if (bytes_ == 2) LookUp<std::uint16_t>(tops_.data(), buffers);
  if (bytes_ == 4) LookUp<std::uint32_t>(tops_.data(), buffers);
  if (bytes_ == 8) LookUp<std::uint64_t>(tops_.data(), buffers);
}

}  // namespace mxref::conversion
