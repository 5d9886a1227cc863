#include "numerics/conversion/lookup.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "mxref/numerics/rounding.h"
#include "numerics/conversion/lanes.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mxref::conversion {
namespace {

constexpr int kSign = Lookup::kCodes / 2;
constexpr int kRowSize = 16;

// For tops of f32 results: the shift that serves the most codes.
Lookup::AsHalves FindHalves(const std::uint16_t* tops) {
  constexpr int kHalfInfinity = kF16.infinity_code();
  const auto half = [](int bits) {
    return static_cast<float>(ToDouble(kF16, bits));
  };
  const auto result = [&](int code) { return std::uint32_t{tops[code]} << 16; };
  Lookup::AsHalves best;
  for (int shift = 6; shift <= 8; ++shift) {
    const float factor = std::bit_cast<float>(result(1)) / half(1 << shift);
    const auto holds = [&](int code) {
      const float value = half(code << shift) * factor;
      return (code << shift) < kHalfInfinity &&
             std::bit_cast<std::uint32_t>(value) == result(code) &&
             std::bit_cast<std::uint32_t>(-value) == result(kSign + code);
    };
    int limit = 0;
    while (limit < kSign - 1 && holds(limit)) ++limit;
    if (limit > best.limit) best = {shift, limit, factor};
  }
  return best;
}

#if defined(__x86_64__)
constexpr int kWidth = 32;

// Each converts whole vectors, and returns how many elements that was.
template <typename Result>
MXREF_TARGET_AVX512 std::int64_t Permute(const std::uint16_t* tops,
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
    if (i % kBlock == 0) PrefetchAhead<std::uint8_t, Result>(buffers, i);
    const __m256i bytes = _mm256_loadu_epi8(buffers.source + i);
    const __m512i codes = _mm512_cvtepu8_epi16(bytes);
    // The first vector of the table has every code of four bits.
    __m512i found = _mm512_permutexvar_epi16(codes, table[0]);
    if (_mm256_testz_si256(bytes, _mm256_set1_epi8(-kWidth)) == 0) {
      const __mmask32 odd = _mm256_test_epi8_mask(bytes, _mm256_set1_epi8(64));
      __m512i halves[2];
      for (int half = 0; half < 2; ++half) {
        const __m512i* rows = table + 4 * half;
        halves[half] = _mm512_mask_blend_epi16(
            odd, _mm512_permutex2var_epi16(rows[0], codes, rows[1]),
            _mm512_permutex2var_epi16(rows[2], codes, rows[3]));
      }
      found = _mm512_mask_blend_epi16(_mm256_movepi8_mask(bytes), halves[0],
                                      halves[1]);
    }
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

// Byte `part` of the top of each code. A shuffle gives zero for a negative
// index, so each code collects the changes of the rows up to its own.
MXREF_TARGET_AVX2 MXREF_INLINE __m256i ShuffleRows(const std::uint16_t* tops,
                                                   const std::uint8_t* changes,
                                                   int part, __m256i codes) {
  const auto byte = [part](int top) {
    return static_cast<char>(top >> 8 * part);
  };
  const auto shuffle_row = [=](int first,
                               const __m256i& index) MXREF_TARGET_AVX2 {
    __m128i row;
    std::memcpy(&row, changes + part * kSign + first, sizeof row);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(row), index);
  };
  // The first row has every code of four bits.
  if (_mm256_testz_si256(codes, _mm256_set1_epi8(-kRowSize)) != 0) {
    return shuffle_row(0, codes);
  }
  const __m256i zero = _mm256_setzero_si256();
  __m256i index = codes & _mm256_set1_epi8(kSign - 1);
  __m256i found = _mm256_cmpgt_epi8(zero, codes) &
                  _mm256_set1_epi8(byte(tops[kSign + 1] ^ tops[1]));
  found ^=
      _mm256_cmpeq_epi8(codes, _mm256_set1_epi8(-kSign)) &
      _mm256_set1_epi8(byte(tops[kSign + 1] ^ tops[1] ^ tops[kSign] ^ tops[0]));
#pragma GCC unroll 8
  for (int first = 0; first < kSign; first += kRowSize) {
    found ^= shuffle_row(first, index);
    index = _mm256_sub_epi8(index, _mm256_set1_epi8(kRowSize));
  }
  return found;
}

// Converts kWidth codes to f32, unless one is beyond the limit.
MXREF_TARGET_AVX2 MXREF_INLINE bool TryAsHalves(const Lookup::AsHalves& halves,
                                                const std::byte* source,
                                                std::byte* destination) {
  __m256i codes;
  std::memcpy(&codes, source, sizeof codes);
  const __m256i within =
      _mm256_cmpgt_epi8(_mm256_set1_epi8(static_cast<char>(halves.limit)),
                        codes & _mm256_set1_epi8(kSign - 1));
  if (_mm256_movemask_epi8(within) != -1) return false;
  const __m128i step =
      _mm_set1_epi16(static_cast<std::int16_t>(1 << halves.shift));
  const __m128i mask = _mm_set1_epi16(
      static_cast<std::int16_t>(0x8000 | (kSign - 1) << halves.shift));
#pragma GCC unroll 4
  for (int i = 0; i < kWidth; i += 8) {
    const __m128i words = _mm_cvtepi8_epi16(_mm_loadu_si64(source + i));
    const __m256 values =
        _mm256_cvtph_ps(_mm_mullo_epi16(words, step) & mask) * halves.factor;
    std::memcpy(destination + i * sizeof(float), &values, sizeof values);
  }
  return true;
}

template <typename Result>
MXREF_TARGET_AVX2 std::int64_t Shuffle(const std::uint16_t* __restrict tops,
                                       const std::uint8_t* __restrict changes,
                                       const Lookup::AsHalves halves,
                                       const Buffers buffers) {
  std::int64_t i = 0;
  for (; i + kWidth <= buffers.count; i += kWidth) {
    if (i % kBlock == 0) PrefetchAhead<std::uint8_t, Result>(buffers, i);
    if (sizeof(Result) == sizeof(float) && halves.limit > kRowSize &&
        TryAsHalves(halves, buffers.source + i,
                    buffers.destination + i * sizeof(Result))) {
      continue;
    }
    __m256i codes;
    std::memcpy(&codes, buffers.source + i, sizeof codes);
    // Unpacking works within each half of a vector, which this makes up for.
    codes = _mm256_permute4x64_epi64(codes, _MM_SHUFFLE(3, 1, 2, 0));
    const __m256i low = ShuffleRows(tops, changes, 0, codes);
    const __m256i high = ShuffleRows(tops, changes, 1, codes);
    const __m256i found[] = {_mm256_unpacklo_epi8(low, high),
                             _mm256_unpackhi_epi8(low, high)};
    MapLoop<std::uint16_t, Result>(
        reinterpret_cast<const std::byte*>(found),
        buffers.destination + i * sizeof(Result), 0, kWidth,
        [](Result top, std::int64_t)
            MXREF_KERNEL { return top << (8 * sizeof(Result) - 16); });
  }
  return i;
}
#endif

}  // namespace

template <typename Result>
void Lookup::RunAs(const Buffers& buffers) const {
  std::int64_t i = 0;
#if defined(__x86_64__)
  i = HasAvx512(isa_)
          ? Permute<Result>(tops_.data(), buffers)
          : Shuffle<Result>(tops_.data(), changes_.data(), halves_, buffers);
#endif
  for (; i < buffers.count; ++i) {
    const Result top = tops_[std::to_integer<int>(buffers.source[i])];
    const Result result = top << (8 * sizeof(Result) - 16);
    std::memcpy(buffers.destination + i * sizeof result, &result,
                sizeof result);
  }
}

std::optional<Lookup> Lookup::Of(const std::byte* results, int bytes, Isa isa) {
  Lookup lookup;
  lookup.isa_ = isa;
  lookup.bytes_ = bytes;
  const int low_bits = 8 * bytes - 16;
  for (int code = 0; code < kCodes; ++code) {
    std::uint64_t result = 0;
    std::memcpy(&result, results + code * bytes, bytes);
    if ((result & LowBits(low_bits)) != 0) return std::nullopt;
    lookup.tops_[code] = result >> low_bits;
  }
  if (HasAvx512(isa)) return lookup;
  const auto& tops = lookup.tops_;
  if (bytes == sizeof(float)) lookup.halves_ = FindHalves(tops.data());
  for (int code = 0; code < kSign; ++code) {
    if (code > 0 &&
        (tops[kSign + code] ^ tops[code]) != (tops[kSign + 1] ^ tops[1])) {
      return std::nullopt;
    }
    const int change =
        tops[code] ^ (code < kRowSize ? 0 : tops[code - kRowSize]);
    lookup.changes_[code] = change;
    lookup.changes_[kSign + code] = change >> 8;
  }
  return lookup;
}

void Lookup::Run(const Buffers& buffers) const {
  if (bytes_ == 2) RunAs<std::uint16_t>(buffers);
  if (bytes_ == 4) RunAs<std::uint32_t>(buffers);
  if (bytes_ == 8) RunAs<std::uint64_t>(buffers);
}

}  // namespace mxref::conversion
