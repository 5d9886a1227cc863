// One kernel body, compiled once for each instruction set.
//
//   Dispatch(execution.isa, [=]() MXREF_KERNEL {
//     for (std::int64_t i = 0; i < n; ++i) out[i] = a[i] + b[i];
//   });
//
// The body is inlined into a function built for `isa`, so the compiler
// vectorises it for that. What it calls should be MXREF_INLINE. No file is
// built with -march, because the linker could then pick its copy of an inline
// function for a CPU that cannot run it. Every 64-bit Arm CPU has NEON, so
// there the body is vectorised as it stands.

#ifndef MXREF_NUMERICS_DISPATCH_H_
#define MXREF_NUMERICS_DISPATCH_H_

#include "mxref/numerics/execution.h"

#define MXREF_KERNEL __attribute__((always_inline))
#define MXREF_INLINE inline __attribute__((always_inline))

#if defined(__x86_64__)
#define MXREF_TARGET_AVX2 \
  __attribute__((target("avx2,fma,f16c,bmi,bmi2,lzcnt")))
#if defined(__clang__)
#define MXREF_TARGET_AVX512                                            \
  __attribute__((                                                      \
      target("avx2,fma,f16c,bmi,bmi2,lzcnt,avx512f,avx512bw,avx512cd," \
             "avx512dq,avx512vl,avx512vnni"),                          \
      min_vector_width(512)))
#else
#define MXREF_TARGET_AVX512                                            \
  __attribute__((                                                      \
      target("avx2,fma,f16c,bmi,bmi2,lzcnt,avx512f,avx512bw,avx512cd," \
             "avx512dq,avx512vl,avx512vnni")))
#endif
#endif

namespace mxref {
namespace dispatch_internal {

#if defined(__x86_64__)
template <typename Body>
MXREF_TARGET_AVX2 auto RunAvx2(Body body) {
  return body();
}

template <typename Body>
MXREF_TARGET_AVX512 auto RunAvx512(Body body) {
  return body();
}
#endif

}  // namespace dispatch_internal

template <typename Body>
auto Dispatch([[maybe_unused]] Isa isa, Body body) {
#if defined(__x86_64__)
  if (HasAvx512(isa)) return dispatch_internal::RunAvx512(body);
  if (isa == Isa::kAvx2) return dispatch_internal::RunAvx2(body);
#endif
  return body();
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_DISPATCH_H_
