#include "numerics/contraction/proof.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace mxref::contraction {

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

void RowSummaries::Finish() {
  for (std::size_t i = 0; i < norms_.size(); ++i) {
    const double norm = std::sqrt(norms_[i]) * kBoundMargin;
    norms_[i] = norm < kLargest && quanta_[i] > 1 / kLargest ? norm : kInfinity;
  }
}

}  // namespace mxref::contraction
