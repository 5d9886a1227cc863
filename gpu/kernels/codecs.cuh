// The hardware's conversion instructions. Hardware<codec> exists where the
// architecture has them, and gpu/ops/convert.cc must agree on where that is.

#ifndef MXREF_GPU_KERNELS_CODECS_CUH_
#define MXREF_GPU_KERNELS_CODECS_CUH_

#include <cstdint>

#include "gpu/kernels/common.cuh"

namespace mxref::gpu {

// Widen(code) is exact, and Narrow(x) rounds to nearest even. Some narrow two
// elements at once, with NarrowTwo(low, high). Some also have
// WidenTimes(code, scale) and NarrowOver(x, scale), for a power of two.
template <Codec>
struct Hardware {};

template <>
struct Hardware<Codec::kF32> {
  static MXREF_DEVICE float Widen(std::uint32_t code) {
    return BitCast<float>(code);
  }
  static MXREF_DEVICE std::uint32_t Narrow(float x) {
    return BitCast<std::uint32_t>(x);
  }
};

#ifdef __HIP__

template <>
struct Hardware<Codec::kF16> {
  static MXREF_DEVICE float Widen(std::uint32_t code) {
    return BitCast<_Float16>(static_cast<std::uint16_t>(code));
  }
  static MXREF_DEVICE std::uint32_t Narrow(float x) {
    return BitCast<std::uint16_t>(static_cast<_Float16>(x));
  }
};

// Before gfx950, the compiler spells the narrowing out.
template <>
struct Hardware<Codec::kBF16> {
  static MXREF_DEVICE float Widen(std::uint32_t code) {
    return BitCast<float>(code << 16);
  }
  static MXREF_DEVICE std::uint32_t Narrow(float x) {
    return BitCast<std::uint16_t>(static_cast<__bf16>(x));
  }
};

#if defined(__gfx942__) || defined(__gfx950__)
#ifdef __gfx950__
using ShortPair = short __attribute__((ext_vector_type(2)));
#define MXREF_SCALED_FP8(name)                                              \
  static MXREF_DEVICE float WidenTimes(std::uint32_t code, float scale) {   \
    return __builtin_amdgcn_cvt_scalef32_f32_##name(code, scale, 0);        \
  }                                                                         \
  static MXREF_DEVICE std::uint32_t NarrowOver(float x, float scale) {      \
    return __builtin_amdgcn_cvt_scalef32_pk_##name##_f32(ShortPair{}, x, 0, \
                                                         scale, false)[0] & \
           0xff;                                                            \
  }
#else
#define MXREF_SCALED_FP8(name)
#endif

#define MXREF_FP8_CODEC(codec, name)                                      \
  template <>                                                             \
  struct Hardware<Codec::codec> {                                         \
    static MXREF_DEVICE float Widen(std::uint32_t code) {                 \
      return __builtin_amdgcn_cvt_f32_##name(code, 0);                    \
    }                                                                     \
    static MXREF_DEVICE std::uint32_t Narrow(float x) {                   \
      return __builtin_amdgcn_cvt_pk_##name##_f32(x, 0, 0, false) & 0xff; \
    }                                                                     \
    MXREF_SCALED_FP8(name)                                                \
  };
MXREF_FP8_CODEC(kE4M3, fp8)
MXREF_FP8_CODEC(kE5M2, bf8)
#endif

#ifdef __gfx950__
template <>
struct Hardware<Codec::kE2M1> {
  static MXREF_DEVICE float WidenTimes(std::uint32_t code, float scale) {
    return __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(code, scale, 0)[0];
  }
  static MXREF_DEVICE std::uint32_t NarrowOver(float x, float scale) {
    return __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, x, 0, scale, 0) & 0xf;
  }
  static MXREF_DEVICE float Widen(std::uint32_t code) {
    return WidenTimes(code, 1);
  }
  static MXREF_DEVICE std::uint32_t Narrow(float x) { return NarrowOver(x, 1); }
};
#endif

#else  // CUDA

#define MXREF_HALF_CODEC(codec, name)                                    \
  template <>                                                            \
  struct Hardware<Codec::codec> {                                        \
    static MXREF_DEVICE float Widen(std::uint32_t code) {                \
      float x;                                                           \
      asm("cvt.f32." name " %0, %1;"                                     \
          : "=f"(x)                                                      \
          : "h"(static_cast<std::uint16_t>(code)));                      \
      return x;                                                          \
    }                                                                    \
    static MXREF_DEVICE std::uint32_t NarrowTwo(float low, float high) { \
      std::uint32_t pair;                                                \
      asm("cvt.rn." name "x2.f32 %0, %1, %2;"                            \
          : "=r"(pair)                                                   \
          : "f"(high), "f"(low));                                        \
      return pair;                                                       \
    }                                                                    \
    static MXREF_DEVICE std::uint32_t Narrow(float x) {                  \
      return NarrowTwo(x, 0);                                            \
    }                                                                    \
  };
MXREF_HALF_CODEC(kF16, "f16")
MXREF_HALF_CODEC(kBF16, "bf16")

// These instructions take two elements, in a register of `pair` bits.
#define MXREF_NARROW_CODEC(codec, name, pair)                                 \
  template <>                                                                 \
  struct Hardware<Codec::codec> {                                             \
    static constexpr int kPairBits = pair;                                    \
    static MXREF_DEVICE float Widen(std::uint32_t codes, bool high = false) { \
      std::uint32_t halves;                                                   \
      asm("{.reg .b" #pair " p; cvt.u" #pair ".u32 p, %1; cvt.rn.f16x2." name \
          "x2 %0, p;}"                                                        \
          : "=r"(halves)                                                      \
          : "r"(codes));                                                      \
      return Hardware<Codec::kF16>::Widen(high ? halves >> 16 : halves);      \
    }                                                                         \
    static MXREF_DEVICE std::uint32_t NarrowTwo(float low, float high) {      \
      std::uint32_t codes;                                                    \
      asm("{.reg .b" #pair " p; cvt.rn.satfinite." name                       \
          "x2.f32 p, %1, %2; cvt.u32.u" #pair " %0, p;}"                      \
          : "=r"(codes)                                                       \
          : "f"(high), "f"(low));                                             \
      return pair == 16 ? codes : (codes | codes << 4) & 0x0f0f;              \
    }                                                                         \
  };
MXREF_NARROW_CODEC(kE4M3, "e4m3", 16)
MXREF_NARROW_CODEC(kE5M2, "e5m2", 16)

#if __CUDA_ARCH__ >= 1000
MXREF_NARROW_CODEC(kE3M2, "e3m2", 16)
MXREF_NARROW_CODEC(kE2M3, "e2m3", 16)
MXREF_NARROW_CODEC(kE2M1, "e2m1", 8)

#define MXREF_HAS_E8M0_INSTRUCTIONS
MXREF_DEVICE float WidenE8M0InHardware(std::uint32_t code) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.ue8m0x2 %0, %1;"
      : "=r"(pair)
      : "h"(static_cast<std::uint16_t>(code)));
  return Hardware<Codec::kBF16>::Widen(pair);
}

MXREF_DEVICE std::uint32_t NarrowE8M0InHardware(float x, bool upward) {
  std::uint16_t pair;
  if (upward) {
    asm("cvt.rp.satfinite.ue8m0x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
  } else {
    asm("cvt.rz.satfinite.ue8m0x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(x));
  }
  return pair & 0xff;
}
#endif

#define MXREF_HAS_DIRECTED_INSTRUCTIONS
#define MXREF_ROUND_IN_MODE(type, constraint, code)                 \
  if (rounding == Rounding::kNearestEven) {                         \
    asm("cvt.rn." type ".f64 %0, %1;" : constraint(code) : "d"(x)); \
  } else if (rounding == Rounding::kTowardZero) {                   \
    asm("cvt.rz." type ".f64 %0, %1;" : constraint(code) : "d"(x)); \
  } else if (rounding == Rounding::kUpward) {                       \
    asm("cvt.rp." type ".f64 %0, %1;" : constraint(code) : "d"(x)); \
  } else {                                                          \
    asm("cvt.rm." type ".f64 %0, %1;" : constraint(code) : "d"(x)); \
  }

// To f64, f32, bf16 or f16, in one of IEEE 754's four usual modes.
MXREF_DEVICE Code RoundInHardware(double x, Codec to, Rounding rounding) {
  if (to == Codec::kF64) return BitCast<Code>(x);
  if (to == Codec::kF32) {
    std::uint32_t word;
    MXREF_ROUND_IN_MODE("f32", "=r", word)
    return word;
  }
  std::uint16_t half;
  if (to == Codec::kF16) {
    MXREF_ROUND_IN_MODE("f16", "=h", half)
  } else {
    MXREF_ROUND_IN_MODE("bf16", "=h", half)
  }
  return half;
}

#endif  // CUDA

// From f32, bf16 or f16.
MXREF_DEVICE float WidenInHardware(Codec codec, std::uint32_t code) {
  if (codec == Codec::kF32) return Hardware<Codec::kF32>::Widen(code);
  return codec == Codec::kF16 ? Hardware<Codec::kF16>::Widen(code)
                              : Hardware<Codec::kBF16>::Widen(code);
}

MXREF_DEVICE std::uint32_t NarrowInHardware(Codec codec, float x) {
  if (codec == Codec::kF32) return Hardware<Codec::kF32>::Narrow(x);
  return codec == Codec::kF16 ? Hardware<Codec::kF16>::Narrow(x)
                              : Hardware<Codec::kBF16>::Narrow(x);
}

}  // namespace mxref::gpu

#endif  // MXREF_GPU_KERNELS_CODECS_CUH_
