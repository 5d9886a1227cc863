#include "matmul.h"

#include <cmath>

namespace {

constexpr int kBlock = 32;
constexpr int kScaleBias = 127;

float DecodeE4M3(std::uint8_t code) {
  if ((code & 0x7f) == 0x7f) return NAN;
  const int exponent = (code >> 3) & 15;
  const float mantissa = code & 7;
  const float magnitude = exponent == 0
                              ? std::ldexp(mantissa, -9)
                              : std::ldexp(8 + mantissa, exponent - 10);
  return (code & 0x80) != 0 ? -magnitude : magnitude;
}

float DecodeE8M0(std::uint8_t code) {
  return code == 0xff ? NAN : std::ldexp(1.0F, code - kScaleBias);
}

}  // namespace

std::vector<float> Mxfp8Matmul(const std::uint8_t* a, const std::uint8_t* b,
                               const std::uint8_t* a_scale,
                               const std::uint8_t* b_scale, int m, int n,
                               int k) {
  const int blocks = k / kBlock;
  std::vector<float> c(m * n);
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      for (int block = 0; block < blocks; ++block) {
        float sum = 0;
        for (int i = block * kBlock; i < (block + 1) * kBlock; ++i) {
          sum += DecodeE4M3(a[row * k + i]) * DecodeE4M3(b[i * n + column]);
        }
        c[row * n + column] += sum * DecodeE8M0(a_scale[row * blocks + block]) *
                               DecodeE8M0(b_scale[block * n + column]);
      }
    }
  }
  return c;
}
