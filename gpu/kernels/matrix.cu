// The matrix instructions of the architecture being built, and chains of fused
// multiply-adds for f32 and f64.

#include <cstdint>

#include "gpu/kernels/gemm.cuh"

#ifdef __HIP__
#include "gpu/kernels/mfma.cuh"
#else
#include "gpu/kernels/mma_sync.cuh"
#if __CUDA_ARCH__ == 900
#include "gpu/kernels/wgmma.cuh"
#elif __CUDA_ARCH__ == 1000
#include "gpu/kernels/tcgen05.cuh"
#endif
#endif

namespace mxref::gpu {
namespace {

// `depth_bytes` leaves out the padding, which would turn -0 into +0.
template <typename Real>
MXREF_DEVICE void MultiplyInThreads(const GemmArguments& a) {
  const Square square(a);
#pragma unroll 1
  for (int i = ThreadIndex(); i < kGemmTile * kGemmTile; i += kBlockThreads) {
    // A warp takes 4 x 8 sums, so that it reads few rows.
    const int row = i / (4 * kGemmTile) * 4 + i % 4;
    const int column = i / 4 % kGemmTile;
    if (!square.Holds(row, column)) continue;
    const std::uint8_t* lhs = square.lhs.Row(row);
    const std::uint8_t* rhs = square.rhs.Row(column);
    Real sum = a.mode == SumMode::kContinue ? square.Sum<Real>(row, column) : 0;
    for (std::int64_t k = 0; k < a.depth_bytes; k += sizeof(Real)) {
      const Real x = Read<Real>(lhs + k);
      const Real y = Read<Real>(rhs + k);
      sum = sizeof(Real) == 4 ? __builtin_fmaf(x, y, sum)
                              : __builtin_fma(x, y, sum);
    }
    square.Finish(row, column, sum);
  }
}

}  // namespace

MXREF_GPU_KERNEL(fma_f32_f32_f32, GemmArguments) {
  MultiplyInThreads<float>(a);
}
MXREF_GPU_KERNEL(fma_f64_f64_f64, GemmArguments) {
  MultiplyInThreads<double>(a);
}

}  // namespace mxref::gpu
