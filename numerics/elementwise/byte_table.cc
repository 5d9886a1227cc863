// Ops on one or two floats of one byte, as a table of every result.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/table_cache.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mxref::elementwise {
namespace {

constexpr int kCodes = 256;

// The result for the codes a and b is at a + kCodes b.
class ByteTable {
 public:
  ByteTable(const Application& call, Kernel kernel) {
    const int rows = call.arity == 2 ? kCodes : 1;
    // A gather reads four bytes at each place.
    results_.resize(rows * kCodes + 3);
    std::byte first[kCodes];
    std::byte second[kCodes];
    for (int a = 0; a < kCodes; ++a) first[a] = static_cast<std::byte>(a);
    const DefaultFloatEnvironment environment;
    for (int b = 0; b < rows; ++b) {
      std::ranges::fill(second, static_cast<std::byte>(b));
      kernel(call, {{first, call.arity == 2 ? second : first, first},
                    reinterpret_cast<std::byte*>(&results_[kCodes * b]),
                    kCodes});
    }
  }

  std::int64_t bytes() const { return std::ssize(results_); }
  const std::uint8_t* results() const { return results_.data(); }

 private:
  std::vector<std::uint8_t> results_;
};

#if defined(__x86_64__)
// The results at 16 places of 16 bits.
MXREF_TARGET_AVX2 MXREF_INLINE __m256i Gather(const std::uint8_t* results,
                                              __m256i places) {
  const auto* words = reinterpret_cast<const int*>(results);
  const __m256i zero = _mm256_setzero_si256();
  const __m256i byte = _mm256_set1_epi32(0xff);
  return _mm256_packus_epi32(
      _mm256_i32gather_epi32(words, _mm256_unpacklo_epi16(places, zero), 1) &
          byte,
      _mm256_i32gather_epi32(words, _mm256_unpackhi_epi16(places, zero), 1) &
          byte);
}

// Looks up whole vectors, and returns how many elements that was. AVX-512's
// gathers are no quicker.
template <int kArity>
MXREF_TARGET_AVX2 std::int64_t LookUpVectors(const std::uint8_t* results,
                                             const Chunk chunk) {
  constexpr std::int64_t kWidth = sizeof(__m256i);
  std::int64_t i = 0;
  for (; i + kWidth <= chunk.count; i += kWidth) {
    const __m256i a = _mm256_loadu_si256(
        reinterpret_cast<const __m256i*>(chunk.operands[0] + i));
    const __m256i b = kArity == 1
                          ? _mm256_setzero_si256()
                          : _mm256_loadu_si256(reinterpret_cast<const __m256i*>(
                                chunk.operands[1] + i));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(chunk.result + i),
        _mm256_packus_epi16(Gather(results, _mm256_unpacklo_epi8(a, b)),
                            Gather(results, _mm256_unpackhi_epi8(a, b))));
  }
  return i;
}
#endif

template <int kArity>
void LookUpKernel(const Application& call, const Chunk& chunk) {
  const std::uint8_t* const results = call.results;
  const auto* a = reinterpret_cast<const std::uint8_t*>(chunk.operands[0]);
  const auto* b = reinterpret_cast<const std::uint8_t*>(chunk.operands[1]);
  auto* const out = reinterpret_cast<std::uint8_t*>(chunk.result);
  const std::int64_t count = chunk.count;
  std::int64_t i = 0;
#if defined(__x86_64__)
  if (call.isa != Isa::kPortable) i = LookUpVectors<kArity>(results, chunk);
#endif
  for (; i < count; ++i) {
    out[i] = results[a[i] + (kArity == 1 ? 0 : kCodes * b[i])];
  }
}

}  // namespace

Kernel Tabulate(Application& call, Kernel kernel) {
  // Math functions are too slow to compute at codes that nobody asks for.
  if (call.operands[0].bytes() != 1 || call.arity > 2 ||
      (IsMathFunction(call.op) && call.op != Elementwise::kSqrt)) {
    return kernel;
  }
  // Filling the table must cost little beside the call, or little at all.
  const std::int64_t entries = call.arity == 2 ? kCodes * kCodes : kCodes;
  if (call.size < (kernel == PlainKernel ? entries : entries / 64))
    return kernel;
  const ByteTable* const table = FindTable<ByteTable>(call, kernel);
  if (table == nullptr) return kernel;
  call.results = table->results();
  return call.arity == 1 ? LookUpKernel<1> : LookUpKernel<2>;
}

}  // namespace mxref::elementwise
