// When a sum of products in f64 is exact, and how far off it is otherwise.
//
// Two numbers describe a row: its norm, and its quantum, the largest power of
// two that divides all of it. In the dot product of two rows, every partial sum
// in any order is a multiple of the product of the quanta, and by Cauchy and
// Schwarz no larger than the product of the norms. If that is at most 2^53
// quanta, every partial sum is an f64 value, and nothing is ever rounded.

#ifndef MXREF_NUMERICS_CONTRACTION_PROOF_H_
#define MXREF_NUMERICS_CONTRACTION_PROOF_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mxref/numerics/execution.h"
#include "numerics/contraction/vectors.h"

namespace mxref::contraction {

// Makes up for the roundings in computing a bound itself.
inline constexpr double kBoundMargin = 1 + 0x1p-10;

// The norms and quanta of some rows. NaN and Inf count as zero: while nothing
// overflows, f64 arithmetic gives a sum with such terms its right class.
class RowSummaries {
 public:
  // Starts anew. Past `rows`, the arrays describe a vector's worth of zeros.
  void Reset(std::int64_t rows);

  // Takes in tile[k * width + i] as element k of row first + i. `width` is a
  // multiple of kLanes.
  void AddTile(Isa isa, const double* tile, std::int64_t depth,
               std::int64_t first, std::int64_t width);

  // Takes in one element of a row.
  void Add(std::int64_t row, double value);

  // Takes in multiples of `units` for kLanes rows, by the sums of the squares
  // of their integers. A quantum may then be too small, which is safe.
  MXREF_INLINE void AddMultiples(std::int64_t first, Doubles units,
                                 Doubles squares) {
    const Doubles used = squares != 0 ? FiniteOrZero(Abs(units)) : Doubles{};
    Store(Load(&norms_[first]) + squares * used * used, &norms_[first]);
    Store(Min(Load(&quanta_[first]), LowestBit(used)), &quanta_[first]);
  }

  // Call once, after the last tile.
  void Finish();

  // At least the true norm. Inf for a row so large or so fine that f64 might
  // overflow or underflow on it.
  const double* norms() const { return norms_.data(); }
  const double* quanta() const { return quanta_.data(); }

 private:
  // Rows within 2^±300 leave room for an epilogue's factors. That covers f32
  // values with f32 scales.
  static constexpr double kLargest = 0x1p300;

  // The value of the lowest set bit of each magnitude, and kLargest for zero.
  static MXREF_INLINE Doubles LowestBit(Doubles magnitude) {
    const Longs bits = BitsOf(magnitude);
    const Doubles rest =
        (bits & kMantissaBits) != 0 ? FromBits(bits & (bits - 1)) : Doubles{};
    return bits != 0 ? magnitude - rest : Splat(kLargest);
  }

  std::vector<double> norms_;
  std::vector<double> quanta_;
};

// The most that an f64 sum is off, if its terms are multiples of `quantum`,
// their magnitudes add up to at most `mass`, and none passes through more than
// `roundings` operations. Zero if the sum is exact, and Inf if nothing is
// known.
MXREF_INLINE Doubles ErrorBound(Doubles mass, Doubles quantum,
                                std::int64_t roundings) {
  const Doubles bound =
      mass * (static_cast<double>(roundings) * 0x1p-53 * kBoundMargin);
  const Doubles known = mass < kInfinity ? bound : Splat(kInfinity);
  return mass <= quantum * 0x1p53 ? Doubles{} : known;
}

// Sums of exact terms that need no summaries, since they collect the magnitudes
// of all that they round away.
struct TrackedSum {
  MXREF_INLINE void Add(Doubles term) {
    const Doubles total = value + term;
    lost += Abs(AdditionError(value, term, total));
    value = total;
  }

  // Adds term(0) to term(count - 1). `run` is a power of two or 0, and so many
  // terms add up exactly from any multiple of it on.
  template <typename Term>
  MXREF_INLINE void AddRuns(std::int64_t count, std::int64_t run, Term term) {
    std::int64_t i = 0;
    while (run >= 4 && i + 4 <= count) {
      Doubles exact = {};
      for (const auto end = std::min(i + run, count - 3); i < end; i += 4) {
        exact += (term(i) + term(i + 1)) + (term(i + 2) + term(i + 3));
      }
      Add(exact);
    }
    for (; i < count; ++i) Add(term(i));
  }

  // `lost` is NaN where a term is not finite, and then the sum stands.
  MXREF_INLINE Doubles Bound() const {
    return lost > 0 ? lost * kBoundMargin : Doubles{};
  }

  Doubles value;
  Doubles lost;
};

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_PROOF_H_
