// CUDA's conversions as C functions, for conversions_test.py. They run on the
// host, and any C++ compiler builds them.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cstddef>
#include <cstdint>

#define MXREF_EXPORT(name, From, To)                                 \
  extern "C" void name(const From* in, To* out, std::size_t count) { \
    for (std::size_t i = 0; i < count; ++i) out[i] = To(in[i]);      \
  }
#define MXREF_EXPORT_TYPE(name, Type)       \
  MXREF_EXPORT(f64_to_##name, double, Type) \
  MXREF_EXPORT(f32_to_##name, float, Type)  \
  MXREF_EXPORT(name##_to_f32, Type, float)

MXREF_EXPORT_TYPE(f16, __half)
MXREF_EXPORT_TYPE(bf16, __nv_bfloat16)
MXREF_EXPORT_TYPE(f8E4M3FN, __nv_fp8_e4m3)
MXREF_EXPORT_TYPE(f8E5M2, __nv_fp8_e5m2)
MXREF_EXPORT_TYPE(f8E8M0FNU, __nv_fp8_e8m0)
MXREF_EXPORT_TYPE(f6E2M3FN, __nv_fp6_e2m3)
MXREF_EXPORT_TYPE(f6E3M2FN, __nv_fp6_e3m2)
MXREF_EXPORT_TYPE(f4E2M1FN, __nv_fp4_e2m1)

// `mode` is a cudaRoundMode.
extern "C" void f32_to_f4E2M1FN_by_mode(const float* in, std::uint8_t* out,
                                        std::size_t count, int mode) {
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = __nv_cvt_float_to_fp4(in[i], __NV_E2M1,
                                   static_cast<cudaRoundMode>(mode));
  }
}
