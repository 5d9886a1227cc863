// Hopper's wgmma: each of a block's two warpgroups keeps 64 x 128 sums.

#ifndef MXREF_GPU_KERNELS_WGMMA_CUH_
#define MXREF_GPU_KERNELS_WGMMA_CUH_

#include <cstdint>

#include "gpu/kernels/gemm.cuh"
#include "gpu/kernels/mma_sync.cuh"
#include "gpu/kernels/stages.cuh"

namespace mxref::gpu {

// Keeps the compiler from touching the sums while an instruction owns them.
template <int kCount>
MXREF_DEVICE void Pin(std::uint32_t (&registers)[kCount]) {
#pragma unroll
  for (std::uint32_t& word : registers) asm volatile("" : "+r"(word)::"memory");
}

template <typename Issue, SumType kType>
MXREF_DEVICE void MultiplyInWarpgroups(const GemmArguments& a) {
  const Square square(a);
  const Stages stages(square, a.depth_bytes);
  const int thread = ThreadIndex();
  const auto where = [&](int i) {
    return Place{thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8,
                 i / 4 * 8 + thread % 4 * 2 + i % 2};
  };
  Fragment<kType, kGemmTile * kGemmTile / kBlockThreads> sums;
  sums.Start(square, where);
#pragma unroll 1
  for (int step = 0; step < stages.steps(); ++step) {
    stages.Await();
    const std::uint32_t lhs =
        stages.Lhs(step) + thread / 128 * Stages::kPanelBytes / 2;
    Pin(sums.registers);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int k = 0; k < kGemmStepBytes; k += kInstructionBytes) {
      Issue::Run(Stages::Describe(lhs + k),
                 Stages::Describe(stages.Rhs(step) + k), sums.registers);
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    stages.LoadAhead(step);
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    Pin(sums.registers);
  }
  sums.Finish(square, where);
}

// clang-format off
#define MXREF_SUMS_4(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define MXREF_SUMS_16(i) \
  MXREF_SUMS_4(i), MXREF_SUMS_4(i + 4), MXREF_SUMS_4(i + 8), MXREF_SUMS_4(i + 12)
#define MXREF_SUMS_32 MXREF_SUMS_16(0), MXREF_SUMS_16(16)
#define MXREF_SUMS_64 MXREF_SUMS_32, MXREF_SUMS_16(32), MXREF_SUMS_16(48)
#define MXREF_FIRST_32                                                        \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,"    \
  "%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define MXREF_OPERANDS_32 " {" MXREF_FIRST_32 "}, %32, %33"
#define MXREF_OPERANDS_64                                                     \
  " {" MXREF_FIRST_32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44," \
  "%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,"  \
  "%63}, %64, %65"
// clang-format on

// `tail` keeps the sums, and neither negates nor transposes an operand.
#define MXREF_WGMMA(name, type, registers, opcode, tail)               \
  struct Wgmma_##name {                                                \
    static MXREF_DEVICE void Run(std::uint64_t lhs, std::uint64_t rhs, \
                                 std::uint32_t* d) {                   \
      asm volatile("wgmma.mma_async.sync.aligned.m64n128" opcode       \
                       MXREF_OPERANDS_##registers tail ";"             \
                   : MXREF_SUMS_##registers                            \
                   : "l"(lhs), "l"(rhs));                              \
    }                                                                  \
  };                                                                   \
  MXREF_GPU_KERNEL(wgmma_##name, GemmArguments) {                      \
    MultiplyInWarpgroups<Wgmma_##name, SumType::type>(a);              \
  }

MXREF_WGMMA(bf16_bf16_f32, kF32, 64, "k16.f32.bf16.bf16", ", 1, 1, 1, 0, 0")
MXREF_WGMMA(f16_f16_f32, kF32, 64, "k16.f32.f16.f16", ", 1, 1, 1, 0, 0")
MXREF_WGMMA(f16_f16_f16, kF16, 32, "k16.f16.f16.f16", ", 1, 1, 1, 0, 0")
MXREF_WGMMA(tf32_tf32_f32, kF32, 64, "k8.f32.tf32.tf32", ", 1, 1, 1")
MXREF_WGMMA(i8_i8_i32, kI32, 64, "k32.s32.s8.s8", ", 1")
#define MXREF_WGMMA_FP8(name, inputs)                               \
  MXREF_WGMMA(name##_f32, kF32, 64, "k32.f32." inputs, ", 1, 1, 1") \
  MXREF_WGMMA(name##_f16, kF16, 32, "k32.f16." inputs, ", 1, 1, 1")
MXREF_FP8_PAIRS(MXREF_WGMMA_FP8)

}  // namespace mxref::gpu

#endif  // MXREF_GPU_KERNELS_WGMMA_CUH_
