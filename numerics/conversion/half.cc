#include "numerics/conversion/half.h"

#include <cstdint>
#include <cstring>

#include "numerics/conversion/lanes.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mxref::conversion {

#if defined(__x86_64__)
namespace {

constexpr int kWidth = 8;

// The instructions carry a NaN's payload over, which mxref drops.
MXREF_TARGET_AVX2 MXREF_INLINE __m256 WithoutPayloads(__m256 x) {
  using L = Lane<std::uint32_t>;
  const __m256 is_nan = _mm256_cmp_ps(x, x, _CMP_UNORD_Q);
  const __m256 mantissa =
      _mm256_castsi256_ps(_mm256_set1_epi32(L::kMinNormal - 1));
  const __m256 nan = _mm256_castsi256_ps(_mm256_set1_epi32(L::kNan));
  return _mm256_or_ps(_mm256_andnot_ps(_mm256_and_ps(is_nan, mantissa), x),
                      _mm256_and_ps(is_nan, nan));
}

template <typename In, typename Out, bool kKeepsPayloads>
MXREF_TARGET_AVX2 MXREF_INLINE void ConvertVector(const Buffers& buffers,
                                                  std::int64_t first) {
  const std::byte* in = buffers.source + first * sizeof(In);
  std::byte* out = buffers.destination + first * sizeof(Out);
  __m256 floats;
  __m128i halves;
  if constexpr (sizeof(In) == sizeof(float)) {
    std::memcpy(&floats, in, sizeof floats);
    halves =
        _mm256_cvtps_ph(WithoutPayloads(floats), _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(out, &halves, sizeof halves);
  } else {
    std::memcpy(&halves, in, sizeof halves);
    floats = _mm256_cvtph_ps(halves);
    if (!kKeepsPayloads) floats = WithoutPayloads(floats);
    std::memcpy(out, &floats, sizeof floats);
  }
}

// The last vector may overlap the one before it.
template <typename In, typename Out, bool kKeepsPayloads>
MXREF_TARGET_AVX2 void ConvertVectors(const Buffers buffers) {
  const std::int64_t last = buffers.count - kWidth;
  for (std::int64_t first = 0; first < last; first += kBlock) {
    PrefetchAhead<In, Out>(buffers, first);
    const std::int64_t end = Min(first + kBlock, last);
    for (std::int64_t i = first; i < end; i += kWidth) {
      ConvertVector<In, Out, kKeepsPayloads>(buffers, i);
    }
  }
  ConvertVector<In, Out, kKeepsPayloads>(buffers, last);
}

template <typename In, typename Out, bool kKeepsPayloads>
bool TryConvert(Isa isa, const Buffers& buffers) {
  if (isa == Isa::kPortable || buffers.count < kWidth) return false;
  ConvertVectors<In, Out, kKeepsPayloads>(buffers);
  return true;
}

}  // namespace

bool TryNarrowToHalf(Isa isa, const Buffers& buffers) {
  return TryConvert<float, std::uint16_t, false>(isa, buffers);
}

bool TryWidenHalf(Isa isa, const Buffers& buffers, bool keeps_payloads) {
  return keeps_payloads ? TryConvert<std::uint16_t, float, true>(isa, buffers)
                        : TryConvert<std::uint16_t, float, false>(isa, buffers);
}
#else
bool TryNarrowToHalf(Isa /*isa*/, const Buffers& /*buffers*/) { return false; }
bool TryWidenHalf(Isa /*isa*/, const Buffers& /*buffers*/,
                  bool /*keeps_payloads*/) {
  return false;
}
#endif

}  // namespace mxref::conversion
