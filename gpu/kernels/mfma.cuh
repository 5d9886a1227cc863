// AMD's mfma: 16 x 16 sums. Compiled, but never run on a card.

#ifndef MXREF_GPU_KERNELS_MFMA_CUH_
#define MXREF_GPU_KERNELS_MFMA_CUH_

#include <cstdint>

#include "gpu/kernels/gemm.cuh"

namespace mxref::gpu {

template <typename T, int kSize>
using Vector = T __attribute__((ext_vector_type(kSize)));

// A lane holds a quarter of a step of one row, as a `Part`.
template <typename Issue, SumType kType, typename Sum, typename Part>
struct Mfma {
  static constexpr SumType kSumType = kType;
  static constexpr int kLanes = 64;
  static constexpr int kRows = 16;
  static constexpr int kColumns = 16;
  static constexpr int kStepBytes = 4 * sizeof(Part);

  static MXREF_DEVICE Place PlaceOf(int lane, int i) {
    return {lane / 16 * 4 + i, lane % 16};
  }

  struct Lane {
    MXREF_DEVICE Part part() const {
      return Read<Part>(panel.Row(row) + k + quarter * sizeof(Part));
    }
    // The scaled instruction takes fp8 as two halves of 64 elements, and each
    // lane supplies the scale of the 32 elements with its number.
    MXREF_DEVICE Vector<int, 8> scaled_part() const {
      const std::uint8_t* at = panel.Row(row) + k + quarter * 16;
      const auto low = Read<Vector<int, 4>>(at);
      const auto high =
          sizeof(Part) == 32 ? Read<Vector<int, 4>>(at + 64) : Vector<int, 4>{};
      return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    }
    MXREF_DEVICE int scale() const {
      return panel.Scales(row)[k / sizeof(Part) + quarter];
    }

    const Panel& panel;
    int row;
    int quarter;
    std::int64_t k;
  };

  static MXREF_DEVICE void Step(const Square& square, Place corner, int lane,
                                std::int64_t k, std::uint32_t* sums) {
    using Words = Vector<std::uint32_t, 4>;
    const auto next = BitCast<Words>(Issue::Run(
        Lane{square.lhs, corner.row + lane % 16, lane / 16, k},
        Lane{square.rhs, corner.column + lane % 16, lane / 16, k},
        BitCast<Vector<Sum, 4>>(Words{sums[0], sums[1], sums[2], sums[3]})));
    for (int i = 0; i < 4; ++i) sums[i] = next[i];
  }
};

#define MXREF_MFMA_KERNEL(name, type, Sum, Part, call)               \
  struct Mfma_##name {                                               \
    static MXREF_DEVICE auto Run(auto x, auto y, Vector<Sum, 4> c) { \
      return call;                                                   \
    }                                                                \
  };                                                                 \
  MXREF_GPU_KERNEL(mfma_##name, GemmArguments) {                     \
    MultiplyInWarps<Mfma<Mfma_##name, SumType::type, Sum, Part>>(a); \
  }
#define MXREF_MFMA(name, Part, opcode)                        \
  MXREF_MFMA_KERNEL(name##_f32, kF32, float, Part,            \
                    __builtin_amdgcn_mfma_f32_16x16x##opcode( \
                        x.part(), y.part(), c, 0, 0, 0))
#define MXREF_MFMA_I8(Part, opcode)                           \
  MXREF_MFMA_KERNEL(i8_i8_i32, kI32, int, Part,               \
                    __builtin_amdgcn_mfma_i32_16x16x##opcode( \
                        x.part(), y.part(), c, 0, 0, 0))
#define MXREF_MFMA_FP8(e4m3, e5m2)                    \
  MXREF_MFMA(e4m3##_##e4m3, std::int64_t, 32_fp8_fp8) \
  MXREF_MFMA(e4m3##_##e5m2, std::int64_t, 32_fp8_bf8) \
  MXREF_MFMA(e5m2##_##e4m3, std::int64_t, 32_bf8_fp8) \
  MXREF_MFMA(e5m2##_##e5m2, std::int64_t, 32_bf8_bf8)

using Halves = Vector<_Float16, 4>;
using Shorts = Vector<short, 4>;
MXREF_MFMA(f16_f16, Halves, 16f16)
MXREF_MFMA(bf16_bf16, Shorts, 16bf16_1k)

#ifdef __gfx90a__
MXREF_MFMA_I8(int, 16i8)
#else
MXREF_MFMA_I8(std::int64_t, 32_i8)
#endif

#ifdef __gfx942__
using Floats = Vector<float, 2>;
MXREF_MFMA(tf32_tf32, Floats, 8_xf32)
MXREF_MFMA_FP8(f8E4M3FNUZ, f8E5M2FNUZ)
#endif

#ifdef __gfx950__
MXREF_MFMA_FP8(f8E4M3FN, f8E5M2)

// The instruction numbers its formats: 0 is e4m3, 1 is e5m2 and 4 is e2m1.
#define MXREF_MFMA_SCALED(name, Part, lhs, rhs)                           \
  MXREF_MFMA_KERNEL(name##_f32_f8E8M0FNU, kF32, float, Part,              \
                    __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(     \
                        x.scaled_part(), y.scaled_part(), c, lhs, rhs, 0, \
                        x.scale(), 0, y.scale()))
using Bytes32 = Vector<int, 8>;
using Bytes16 = Vector<int, 4>;
MXREF_MFMA_SCALED(f8E4M3FN_f8E4M3FN, Bytes32, 0, 0)
MXREF_MFMA_SCALED(f8E4M3FN_f8E5M2, Bytes32, 0, 1)
MXREF_MFMA_SCALED(f8E5M2_f8E4M3FN, Bytes32, 1, 0)
MXREF_MFMA_SCALED(f8E5M2_f8E5M2, Bytes32, 1, 1)
MXREF_MFMA_SCALED(f4E2M1FN_f4E2M1FN, Bytes16, 4, 4)
#endif

}  // namespace mxref::gpu

#endif  // MXREF_GPU_KERNELS_MFMA_CUH_
