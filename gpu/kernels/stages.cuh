// Operands in shared memory, where wgmma and tcgen05 read them: rows of 128
// bytes, whose 16-byte chunks are swizzled within each eight rows.

#ifndef MXREF_GPU_KERNELS_STAGES_CUH_
#define MXREF_GPU_KERNELS_STAGES_CUH_

#include <cstdint>

#include "gpu/kernels/gemm.cuh"

namespace mxref::gpu {

// What one instruction takes of each row.
inline constexpr int kInstructionBytes = 32;

class Stages {
 public:
  static constexpr int kPanelBytes = kGemmTile * kGemmStepBytes;
  static constexpr int kGroupBytes = 8 * kGemmStepBytes;

  // Starts to load the first steps.
  MXREF_DEVICE Stages(const Square& square, std::int64_t depth_bytes)
      : square_(square), steps_(depth_bytes / kGemmStepBytes) {
    extern __shared__ std::uint8_t memory[];
    base_ = (__cvta_generic_to_shared(memory) + kGroupBytes - 1) / kGroupBytes *
            kGroupBytes;
    for (int step = 0; step < kGemmStages - 1; ++step) Load(step);
  }

  MXREF_DEVICE int steps() const { return steps_; }
  MXREF_DEVICE std::uint32_t Lhs(int step) const {
    return base_ + step % kGemmStages * 2 * kPanelBytes;
  }
  MXREF_DEVICE std::uint32_t Rhs(int step) const {
    return Lhs(step) + kPanelBytes;
  }

  // Waits for the oldest load, and for all threads to finish the step before.
  MXREF_DEVICE void Await() const {
    asm volatile("cp.async.wait_group %0;" ::"n"(kGemmStages - 2) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    Barrier();
  }

  // Refills the stage that the step before `step` used.
  MXREF_DEVICE void LoadAhead(int step) const { Load(step + kGemmStages - 1); }

  // The fields of a matrix descriptor that both instructions have.
  static MXREF_DEVICE std::uint64_t Describe(std::uint32_t address) {
    constexpr std::uint64_t kSwizzle128 = std::uint64_t{1} << 62;
    return kSwizzle128 | (address & 0x3ffff) >> 4 | 1U << 16 |
           std::uint64_t{kGroupBytes >> 4} << 32;
  }

 private:
  MXREF_DEVICE void Load(int step) const {
    if (step < steps_) {
      Copy(square_.lhs, Lhs(step), step);
      Copy(square_.rhs, Rhs(step), step);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  }

  static MXREF_DEVICE void Copy(const Panel& panel, std::uint32_t to,
                                int step) {
    constexpr int kChunks = kGemmStepBytes / kVectorBytes;
    constexpr int kRowsAtOnce = kBlockThreads / kChunks;
    const int chunk = ThreadIndex() % kChunks;
#pragma unroll
    for (int pass = 0; pass < kGemmTile / kRowsAtOnce; ++pass) {
      const int row = pass * kRowsAtOnce + ThreadIndex() / kChunks;
      asm volatile(
          "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
              to + row * kGemmStepBytes + (chunk ^ row % 8) * kVectorBytes),
          "l"(panel.Row(row) + std::int64_t{step} * kGemmStepBytes +
              chunk * kVectorBytes)
          : "memory");
    }
  }

  const Square& square_;
  int steps_;
  std::uint32_t base_;
};

}  // namespace mxref::gpu

#endif  // MXREF_GPU_KERNELS_STAGES_CUH_
