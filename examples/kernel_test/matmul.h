// The kernel under test. It knows nothing of mxref.

#ifndef KERNEL_TEST_MATMUL_H_
#define KERNEL_TEST_MATMUL_H_

#include <cstdint>
#include <vector>

// The m x n product of E4M3 matrices, m x k and k x n, with an E8M0 scale for
// each 32 elements along k. All are row-major.
std::vector<float> Mxfp8Matmul(const std::uint8_t* a, const std::uint8_t* b,
                               const std::uint8_t* a_scale,
                               const std::uint8_t* b_scale, int m, int n,
                               int k);

#endif  // KERNEL_TEST_MATMUL_H_
