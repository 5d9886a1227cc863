#include "numerics/contraction/proof.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace mxref::contraction {
namespace {

// Rows within 2^±300 leave room for an epilogue's factors. That covers f32
// values with f32 scales.
constexpr double kLargest = 0x1p300;

// The value of the lowest set bit of each magnitude, and kLargest for zero.
MXREF_INLINE Doubles LowestBit(Doubles magnitude) {
  const Longs bits = BitsOf(magnitude);
  const Doubles rest =
      (bits & kMantissaBits) != 0 ? FromBits(bits & (bits - 1)) : Doubles{};
  return bits != 0 ? magnitude - rest : Splat(kLargest);
}

}  // namespace

void RowSummaries::Reset(std::int64_t rows) {
  norms_.assign(rows + kLanes, 0);
  quanta_.assign(rows + kLanes, kLargest);
}

void RowSummaries::AddTile(Isa isa, const double* tile, std::int64_t depth,
                           std::int64_t first, std::int64_t width) {
  double* squares = &norms_[first];
  double* quanta = &quanta_[first];
  Dispatch(isa, [=]() MXREF_KERNEL {
    for (std::int64_t i = 0; i < width; i += kLanes) {
      Doubles square = Load(squares + i);
      Doubles quantum = Load(quanta + i);
      for (std::int64_t k = 0; k < depth; ++k) {
        const Doubles magnitude = FiniteOrZero(Abs(Load(tile + k * width + i)));
        square += magnitude * magnitude;
        quantum = Min(quantum, LowestBit(magnitude));
      }
      Store(square, squares + i);
      Store(quantum, quanta + i);
    }
  });
}

void RowSummaries::Add(std::int64_t row, double value) {
  const Doubles magnitude = FiniteOrZero(Abs(Splat(value)));
  norms_[row] += magnitude[0] * magnitude[0];
  quanta_[row] = std::min(quanta_[row], LowestBit(magnitude)[0]);
}

void RowSummaries::AddMultiples(std::int64_t row, double unit, double squares) {
  norms_[row] += squares * unit * unit;
  if (squares != 0) quanta_[row] = std::min(quanta_[row], unit);
}

void RowSummaries::Finish() {
  for (std::size_t i = 0; i < norms_.size(); ++i) {
    const double norm = std::sqrt(norms_[i]) * kBoundMargin;
    norms_[i] = norm < kLargest && quanta_[i] > 1 / kLargest ? norm : kInfinity;
  }
}

}  // namespace mxref::contraction
