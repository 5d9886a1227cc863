// NVIDIA's mma.sync: 16 x 8 sums, from 32 bytes of each row.

#ifndef MXREF_GPU_KERNELS_MMA_SYNC_CUH_
#define MXREF_GPU_KERNELS_MMA_SYNC_CUH_

#include <cstdint>

#include "gpu/kernels/gemm.cuh"

namespace mxref::gpu {

struct MmaOperands {
  std::uint32_t a[4];
  std::uint32_t b[2];
  std::uint32_t a_scales;
  std::uint32_t b_scales;
};

// `kScales` is the number of scales that 32 bytes of a row have.
template <typename Issue, SumType kType, int kScales>
struct MmaSync {
  static constexpr SumType kSumType = kType;
  static constexpr int kLanes = 32;
  static constexpr int kRows = 16;
  static constexpr int kColumns = 16;  // Two instructions, side by side.
  static constexpr int kStepBytes = 32;

  static MXREF_DEVICE Place PlaceOf(int lane, int i) {
    return {lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2};
  }

  static MXREF_DEVICE void Step(const Square& square, Place corner, int lane,
                                std::int64_t k, std::uint32_t* sums) {
    const auto word = [&](const Panel& panel, int row, int half) {
      return Read<std::uint32_t>(panel.Row(row) + k + 16 * half + lane % 4 * 4);
    };
    const int row = corner.row + lane / 4;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const int column = corner.column + 8 * side + lane / 4;
      // Of four lanes, the first two supply the scales of their two rows.
      Issue::Run(
          {{word(square.lhs, row, 0), word(square.lhs, row + 8, 0),
            word(square.lhs, row, 1), word(square.lhs, row + 8, 1)},
           {word(square.rhs, column, 0), word(square.rhs, column, 1)},
           square.lhs.ScaleWord<kScales>(row + lane % 2 * 8, k / kStepBytes),
           square.rhs.ScaleWord<kScales>(column, k / kStepBytes)},
          sums + side * (kType == SumType::kF16 ? 2 : 4));
    }
  }
};

#define MXREF_MMA_INPUTS                                           \
  "r"(x.a[0]), "r"(x.a[1]), "r"(x.a[2]), "r"(x.a[3]), "r"(x.b[0]), \
      "r"(x.b[1]), "r"(x.a_scales), "r"(x.b_scales)

#define MXREF_MMA_KERNEL(name, type, scales, ...)                          \
  struct Issue_##name {                                                    \
    static MXREF_DEVICE void Run(const MmaOperands& x, std::uint32_t* d) { \
      asm volatile(__VA_ARGS__ : MXREF_MMA_INPUTS);                        \
    }                                                                      \
  };                                                                       \
  MXREF_GPU_KERNEL(mma_##name, GemmArguments) {                            \
    MultiplyInWarps<MmaSync<Issue_##name, SumType::type, scales>>(a);      \
  }

#define MXREF_MMA_WIDE(name, type, scales, opcode, tail)           \
  MXREF_MMA_KERNEL(                                                \
      name, type, scales,                                          \
      "mma.sync.aligned." opcode                                   \
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}" tail \
      ";" : "+r"(d[0]),                                            \
      "+r"(d[1]), "+r"(d[2]), "+r"(d[3]))
#define MXREF_MMA_F32(name, shape, inputs) \
  MXREF_MMA_WIDE(name##_f32, kF32, 0, shape ".row.col.f32." inputs ".f32", "")
#define MXREF_MMA_F16(name, shape, inputs)                           \
  MXREF_MMA_KERNEL(                                                  \
      name##_f16, kF16, 0,                                           \
      "mma.sync.aligned." shape ".row.col.f16." inputs               \
      ".f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};" : "+r"(d[0]), \
      "+r"(d[1]))

// Each pair of fp8 formats: X(name, inputs).
#define MXREF_FP8_PAIRS(X)          \
  X(f8E4M3FN_f8E4M3FN, "e4m3.e4m3") \
  X(f8E4M3FN_f8E5M2, "e4m3.e5m2")   \
  X(f8E5M2_f8E4M3FN, "e5m2.e4m3")   \
  X(f8E5M2_f8E5M2, "e5m2.e5m2")

MXREF_MMA_F32(bf16_bf16, "m16n8k16", "bf16.bf16")
MXREF_MMA_F32(f16_f16, "m16n8k16", "f16.f16")
MXREF_MMA_F16(f16_f16, "m16n8k16", "f16.f16")
MXREF_MMA_F32(tf32_tf32, "m16n8k8", "tf32.tf32")
MXREF_MMA_WIDE(i8_i8_i32, kI32, 0, "m16n8k32.row.col.s32.s8.s8.s32", "")
#define MXREF_MMA_FP8(name, inputs)       \
  MXREF_MMA_F32(name, "m16n8k32", inputs) \
  MXREF_MMA_F16(name, "m16n8k32", inputs)
MXREF_FP8_PAIRS(MXREF_MMA_FP8)

#if __CUDA_ARCH__ == 1200
#define MXREF_MMA_SCALED(name, scales, shape, kind, inputs, scale)        \
  MXREF_MMA_WIDE(name, kF32, scales,                                      \
                 shape ".row.col.kind::" kind                             \
                       ".block_scale.scale_vec::" #scales "X.f32." inputs \
                       ".f32." scale,                                     \
                 ", %10, {0,0}, %11, {0,0}")
#define MXREF_MMA_MXFP8(name, inputs)                                       \
  MXREF_MMA_SCALED(name##_f32_f8E8M0FNU, 1, "m16n8k32", "mxf8f6f4", inputs, \
                   "ue8m0")
MXREF_FP8_PAIRS(MXREF_MMA_MXFP8)
MXREF_MMA_SCALED(f4E2M1FN_f4E2M1FN_f32_f8E8M0FNU, 2, "m16n8k64", "mxf4",
                 "e2m1.e2m1", "ue8m0")
MXREF_MMA_SCALED(f4E2M1FN_f4E2M1FN_f32_f8E4M3FN, 4, "m16n8k64", "mxf4nvf4",
                 "e2m1.e2m1", "ue4m3")
#endif

}  // namespace mxref::gpu

#endif  // MXREF_GPU_KERNELS_MMA_SYNC_CUH_
