// A fixed-point number wide enough to add products of f64 values without error.
// It is the oracle's arithmetic, and the tuned paths use none of it.

#ifndef MXREF_NUMERICS_CONTRACTION_LONG_ACCUMULATOR_H_
#define MXREF_NUMERICS_CONTRACTION_LONG_ACCUMULATOR_H_

#include <array>
#include <cstdint>

#include "mxref/numerics/rounding.h"

namespace mxref {

// An exact number with room for the product of two Unrounded values.
struct WideNumber {
  Category category = Category::kFinite;
  bool negative = false;
  int exponent = 0;
  __uint128_t significand = 0;

  static WideNumber Product(const Unrounded& a, const Unrounded& b);
};

// Infinities, NaN and the sign of a zero sum behave as in IEEE 754 addition.
class LongAccumulator {
 public:
  explicit LongAccumulator(Rounding rounding) : rounding_(rounding) {}

  // Back to a sum of no terms.
  void Clear();

  void AddProduct(const WideNumber& a, const WideNumber& b);
  void AddProduct(LongAccumulator& sum, const WideNumber& factor);

  // The leading bits, with a sticky bit for the others.
  Unrounded Value();
  // A sum of integers, modulo 2^64.
  std::uint64_t LowWord();

 private:
  static constexpr int kDigitBits = 32;
  // Six factors meet in a term: two values, two scales, alpha and the output
  // scale. Each lies between 2^-1074 and 2^1024.
  static constexpr int kDigitsBelowOne = 208;
  static constexpr int kDigits = 2 * kDigitsBelowOne;

  // Notes a product's class and sign. True if it is finite and not zero.
  bool Classify(const WideNumber& a, const WideNumber& b);
  void AddMagnitude(bool negative, __uint128_t a, __uint128_t b, int exponent);
  // Makes the digits those of the magnitude, each times the sum's sign, and
  // narrows [low_, high_) to the non-zero ones.
  void Normalize();

  Rounding rounding_;
  // Signed, with room for more carries than any tensor has elements.
  std::array<__int128_t, kDigits> digits_ = {};
  int low_ = kDigits;
  int high_ = 0;
  bool nan_ = false;
  // These two are indexed by the sign of a term.
  std::array<bool, 2> infinite_ = {};
  std::array<bool, 2> seen_ = {};
};

}  // namespace mxref

#endif  // MXREF_NUMERICS_CONTRACTION_LONG_ACCUMULATOR_H_
