// The B200's tcgen05.mma: 128 x 128 sums in tensor memory, a lane for each row
// and a column for each sum. Compiled, but never run on a card.

#ifndef MXREF_GPU_KERNELS_TCGEN05_CUH_
#define MXREF_GPU_KERNELS_TCGEN05_CUH_

#include <cstdint>

#include "gpu/kernels/gemm.cuh"
#include "gpu/kernels/stages.cuh"

namespace mxref::gpu::tcgen05 {

constexpr int kWarpLanes = 32;
constexpr int kInstructionsPerStep = kGemmStepBytes / kInstructionBytes;
// The scales of 128 rows take four columns, and every warp holds all of them.
constexpr int kScaleColumns = kGemmTile / kWarpLanes;
constexpr int kLhsScales = kGemmTile;
constexpr int kRhsScales = kLhsScales + kInstructionsPerStep * kScaleColumns;
constexpr int kColumns = 256;  // A power of two.

// Fields of the instruction descriptor.
constexpr std::uint32_t kF32Sums = 1 << 4;
constexpr std::uint32_t kE8M0Scales = 1 << 23;
constexpr std::uint32_t kShape = (kGemmTile >> 3) << 17 | (kGemmTile >> 4)
                                                              << 24;

MXREF_DEVICE void StoreCell(std::uint32_t address, std::uint32_t bits) {
  asm volatile(
      "tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address),
      "r"(bits)
      : "memory");
}

MXREF_DEVICE std::uint32_t LoadCell(std::uint32_t address) {
  std::uint32_t bits;
  asm volatile(
      "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];\n"
      "tcgen05.wait::ld.sync.aligned;"
      : "=r"(bits)
      : "r"(address)
      : "memory");
  return bits;
}

MXREF_DEVICE void BeforeBarrier() {
  __syncwarp();
  asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
}
MXREF_DEVICE void AfterBarrier() {
  asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

MXREF_DEVICE void AwaitPhase(std::uint32_t barrier, int parity) {
  for (std::uint32_t done = 0; done == 0;) {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
        "selp.b32 %0, 1, 0, p;}"
        : "=r"(done)
        : "r"(barrier), "r"(parity)
        : "memory");
  }
  __syncwarp();
  AfterBarrier();
}

template <int kScales>
MXREF_DEVICE void StoreScales(const Panel& panel, std::uint32_t to, int step) {
#pragma unroll 1
  for (int column = 0; column < kInstructionsPerStep * kScaleColumns;
       ++column) {
    const int row =
        column % kScaleColumns * kWarpLanes + ThreadIndex() % kWarpLanes;
    const std::int64_t instruction =
        std::int64_t{step} * kInstructionsPerStep + column / kScaleColumns;
    StoreCell(to + column, panel.ScaleWord<kScales>(row, instruction));
  }
}

// `kScales` is the number of scales that one instruction takes for a row.
template <typename Issue, SumType kType, int kScales>
MXREF_DEVICE void Multiply(const GemmArguments& a) {
  constexpr std::uint64_t kVersion = std::uint64_t{1} << 46;
  __shared__ std::uint64_t completion;
  __shared__ std::uint32_t allocation;
  const std::uint32_t barrier = __cvta_generic_to_shared(&completion);
  const Square square(a);
  const Stages stages(square, a.depth_bytes);
  const int thread = ThreadIndex();
  if (thread == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier)
                 : "memory");
  }
  __syncwarp();
  if (thread < kWarpLanes) {
    const std::uint32_t slot = __cvta_generic_to_shared(&allocation);
    asm volatile(
        "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;\n"
        "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::"r"(
            slot),
        "n"(kColumns)
        : "memory");
  }
  BeforeBarrier();
  Barrier();
  AfterBarrier();
  const std::uint32_t base = allocation;
  // Each of the first four warps reaches its own 32 lanes.
  const bool has_row = thread < kGemmTile;
  const std::uint32_t lanes = base + (thread / kWarpLanes * kWarpLanes << 16);
#pragma unroll 1
  for (int column = 0; has_row && column < kGemmTile; ++column) {
    const std::uint32_t start = square.Start<kType>(thread, column);
    __syncwarp();
    StoreCell(lanes + column, start);
  }
#pragma unroll 1
  for (int step = 0; step < stages.steps(); ++step) {
    if (kScales > 0 && has_row) {
      StoreScales<kScales>(square.lhs, lanes + kLhsScales, step);
      StoreScales<kScales>(square.rhs, lanes + kRhsScales, step);
    }
    BeforeBarrier();
    stages.Await();
    AfterBarrier();
    if (thread == 0) {
      for (int i = 0; i < kInstructionsPerStep; ++i) {
        const int k = i * kInstructionBytes;
        Issue::Run(base, Stages::Describe(stages.Lhs(step) + k) | kVersion,
                   Stages::Describe(stages.Rhs(step) + k) | kVersion,
                   base + kLhsScales + i * kScaleColumns,
                   base + kRhsScales + i * kScaleColumns);
      }
      asm volatile(
          "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster."
          "b64 [%0];" ::"r"(barrier)
          : "memory");
    }
    stages.LoadAhead(step);
    AwaitPhase(barrier, step % 2);
  }
#pragma unroll 1
  for (int column = 0; has_row && column < kGemmTile; ++column) {
    __syncwarp();
    square.Finish<kType>(thread, column, LoadCell(lanes + column));
  }
  BeforeBarrier();
  Barrier();
  if (thread < kWarpLanes) {
    asm volatile(
        "tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(base),
        "n"(kColumns)
        : "memory");
  }
}

// `lhs` and `rhs` are the numbers that `kind` gives the operands' formats.
#define MXREF_TCGEN05(name, type, scales, kind, operands, lhs, rhs, fields)   \
  struct Issue_##name {                                                       \
    static MXREF_DEVICE void Run(std::uint32_t sums, std::uint64_t x,         \
                                 std::uint64_t y, std::uint32_t x_scales,     \
                                 std::uint32_t y_scales) {                    \
      asm volatile(                                                           \
          "{.reg .pred keep; setp.eq.b32 keep, 0, 0;"                         \
          "tcgen05.mma.cta_group::1.kind::" kind " [%0], %1, %2, %3" operands \
          ", keep;}" ::"r"(sums),                                             \
          "l"(x), "l"(y), "r"(kShape | lhs << 7 | rhs << 10 | fields),        \
          "r"(x_scales), "r"(y_scales)                                        \
          : "memory");                                                        \
    }                                                                         \
  };                                                                          \
  MXREF_GPU_KERNEL(tcgen05_##name, GemmArguments) {                           \
    Multiply<Issue_##name, SumType::type, scales>(a);                         \
  }
#define MXREF_TCGEN05_F32(name, kind, lhs, rhs) \
  MXREF_TCGEN05(name##_f32, kF32, 0, kind, "", lhs, rhs, kF32Sums)
#define MXREF_TCGEN05_F16(name, kind, lhs, rhs) \
  MXREF_TCGEN05(name##_f16, kF16, 0, kind, "", lhs, rhs, 0)
#define MXREF_TCGEN05_SCALED(name, scales, kind, lhs, rhs, fields)           \
  MXREF_TCGEN05(name, kF32, scales,                                          \
                kind ".block_scale.scale_vec::" #scales "X", ", [%4], [%5]", \
                lhs, rhs, fields)
#define MXREF_TCGEN05_FP8(name, lhs, rhs)                             \
  MXREF_TCGEN05_F32(name, "f8f6f4", lhs, rhs)                         \
  MXREF_TCGEN05_F16(name, "f8f6f4", lhs, rhs)                         \
  MXREF_TCGEN05_SCALED(name##_f32_f8E8M0FNU, 1, "mxf8f6f4", lhs, rhs, \
                       kE8M0Scales)

MXREF_TCGEN05_F32(f16_f16, "f16", 0, 0)
MXREF_TCGEN05_F16(f16_f16, "f16", 0, 0)
MXREF_TCGEN05_F32(bf16_bf16, "f16", 1, 1)
MXREF_TCGEN05_F32(tf32_tf32, "tf32", 2, 2)
MXREF_TCGEN05_FP8(f8E4M3FN_f8E4M3FN, 0, 0)
MXREF_TCGEN05_FP8(f8E4M3FN_f8E5M2, 0, 1)
MXREF_TCGEN05_FP8(f8E5M2_f8E4M3FN, 1, 0)
MXREF_TCGEN05_FP8(f8E5M2_f8E5M2, 1, 1)
MXREF_TCGEN05_SCALED(f4E2M1FN_f4E2M1FN_f32_f8E8M0FNU, 2, "mxf4", 1, 1,
                     kE8M0Scales)
MXREF_TCGEN05_SCALED(f4E2M1FN_f4E2M1FN_f32_f8E4M3FN, 4, "mxf4nvf4", 1, 1, 0)

}  // namespace mxref::gpu::tcgen05

#endif  // MXREF_GPU_KERNELS_TCGEN05_CUH_
