// Each machine's vectors, and how many rows of two vectors its registers hold.
// Vectors pass by reference, which is the same in every calling convention.

#ifndef MXREF_NUMERICS_CONTRACTION_MACHINES_H_
#define MXREF_NUMERICS_CONTRACTION_MACHINES_H_

#include <cstdint>

#include "numerics/contraction/vectors.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace mxref::contraction {

struct Portable {
  using Floats = double __attribute__((vector_size(16)));
  static constexpr int kRows = 4;

  static void MultiplyAdd(const Floats& a, const Floats& b, Floats& sum) {
    sum += a * b;
  }
};

#if defined(__x86_64__)
struct Avx2 {
  using Floats = double __attribute__((vector_size(32)));
  using Words = std::int32_t __attribute__((vector_size(32)));
  using Halves = std::uint16_t __attribute__((vector_size(32)));
  using Pairs = std::uint64_t __attribute__((vector_size(32)));
  using ByteSums = Halves;
  static constexpr int kRows = 4;

  MXREF_TARGET_AVX2 static void MultiplyAdd(const Floats& a, const Floats& b,
                                            Floats& sum) {
    sum = _mm256_fmadd_pd(a, b, sum);
  }

  template <int kBits>
  MXREF_TARGET_AVX2 static void AddDots(const Words& a, const Words& b,
                                        Words& sum) {
    sum += reinterpret_cast<Words>(_mm256_madd_epi16(
        reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
  }

  MXREF_TARGET_AVX2 static void AddByteDots(const Words& a, const Words& b,
                                            Halves& sum) {
    sum += reinterpret_cast<Halves>(_mm256_maddubs_epi16(
        reinterpret_cast<__m256i>(b), reinterpret_cast<__m256i>(a)));
  }
};

struct Avx512 {
  using Floats = double __attribute__((vector_size(64)));
  using Words = std::int32_t __attribute__((vector_size(64)));
  using Pairs = std::uint64_t __attribute__((vector_size(64)));
  using ByteSums = Words;
  static constexpr int kRows = 8;

  MXREF_TARGET_AVX512 static void MultiplyAdd(const Floats& a, const Floats& b,
                                              Floats& sum) {
    sum = _mm512_fmadd_pd(a, b, sum);
  }

  // In assembly, since compilers split vpdpwssd into two slower instructions.
  template <int kBits>
  MXREF_TARGET_AVX512 static void AddDots(const Words& a, const Words& b,
                                          Words& sum) {
    Words total = sum;
    // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ.
    if constexpr (kBits == 8) {
      asm("vpdpbusd %1, %2, %0" : "+v"(total) : "v"(a), "v"(b));
    } else {
      asm("vpdpwssd %1, %2, %0" : "+v"(total) : "v"(a), "v"(b));
    }
    sum = total;
  }
};
#elif defined(__aarch64__)
#define MXREF_TARGET_NEON __attribute__((target("arch=armv8.2-a+dotprod")))

struct Neon {
  using Floats = double __attribute__((vector_size(16)));
  using Words = std::int32_t __attribute__((vector_size(16)));
  using Pairs = std::uint64_t __attribute__((vector_size(16)));
  using ByteSums = Words;
  static constexpr int kRows = 8;

  static void MultiplyAdd(const Floats& a, const Floats& b, Floats& sum) {
    sum = vfmaq_f64(sum, a, b);
  }

  template <int kBits>
  MXREF_TARGET_NEON static void AddDots(const Words& a, const Words& b,
                                        Words& sum) {
    if constexpr (kBits == 8) {
      sum = vdotq_s32(sum, vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b));
    } else {
      const int16x8_t x = vreinterpretq_s16_s32(a);
      const int16x8_t y = vreinterpretq_s16_s32(b);
      sum += vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)),
                        vmull_high_s16(x, y));
    }
  }
};
#endif

#define MXREF_UNROLL _Pragma("GCC unroll 16")

// Adds `terms`, kAcross to a row, to the first level of the sums at `first`,
// what that rounds away to the second, and so on.
template <int kAcross, typename Vector, int kCount>
MXREF_INLINE void AddToLevels(Vector (&terms)[kCount], double* first,
                              std::int64_t row_stride, int levels,
                              std::int64_t level_stride) {
  constexpr int kWidth = sizeof(Vector) / sizeof(double);
  const auto place = [&](int i) {
    return first + i / kAcross * row_stride + i % kAcross * kWidth;
  };
  for (int level = 1; level < levels; ++level, first += level_stride) {
    MXREF_UNROLL for (int i = 0; i < kCount; ++i) {
      const auto before = Load<Vector>(place(i));
      const Vector after = before + terms[i];
      Store(after, place(i));
      terms[i] -= after - before;
    }
  }
  MXREF_UNROLL for (int i = 0; i < kCount; ++i) {
    Store(Load<Vector>(place(i)) + terms[i], place(i));
  }
}

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_MACHINES_H_
