// Exact arithmetic for the few elements that f64 cannot decide.

#ifndef MXREF_NUMERICS_CONTRACTION_EXACT_NUMBER_H_
#define MXREF_NUMERICS_CONTRACTION_EXACT_NUMBER_H_

#include <gmp.h>

#include <bit>
#include <cstdint>

#include "mxref/numerics/rounding.h"

namespace mxref::contraction {

inline Unrounded ValueOf(double value, const Policy& policy = {}) {
  return Decode(kF64, std::bit_cast<std::uint64_t>(value), policy);
}

// An integer of any length times a power of two. Infinities, NaN and the signs
// of zeros behave as in IEEE 754 arithmetic in the mode `rounding`.
class ExactNumber {
 public:
  // The zero that leaves any number as it is when added to it.
  explicit ExactNumber(Rounding rounding);
  ~ExactNumber() { mpz_clear(integer_); }
  ExactNumber(ExactNumber&& other) noexcept;
  ExactNumber& operator=(ExactNumber&&) = delete;

  void Set(const Unrounded& value);
  void Add(const Unrounded& term);
  void Add(const ExactNumber& term);
  void AddProduct(const Unrounded& a, const Unrounded& b);
  void Multiply(const Unrounded& factor);

  // The leading bits, with a sticky bit for the others.
  Unrounded Value() const;
  // An integer, modulo 2^64.
  std::uint64_t LowWord() const;

 private:
  void AddParts(Category category, bool negative, mpz_srcptr integer,
                int exponent);

  bool downward_;
  Category category_ = Category::kFinite;
  bool negative_;
  mpz_t integer_;
  int exponent_ = 0;
};

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_EXACT_NUMBER_H_
