// What the tuned paths build their loops from.

#ifndef MXREF_NUMERICS_CONTRACTION_VECTORS_H_
#define MXREF_NUMERICS_CONTRACTION_VECTORS_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

#include "mxref/numerics/dispatch.h"

namespace mxref::contraction {

inline constexpr int kLanes = 8;
using Doubles = double __attribute__((vector_size(8 * kLanes)));
// Also what comparing Doubles gives: all ones in the lanes where it holds.
using Longs = std::int64_t __attribute__((vector_size(8 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));

inline constexpr double kInfinity = __builtin_inf();
inline constexpr std::int64_t kMagnitudeBits = INT64_MAX;
inline constexpr std::int64_t kMantissaBits = (std::int64_t{1} << 52) - 1;

template <typename Vector = Doubles, typename T>
MXREF_INLINE Vector Load(const T* source) {
  Vector vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <typename Vector, typename T>
MXREF_INLINE void Store(const Vector& vector, T* destination) {
  std::memcpy(destination, &vector, sizeof vector);
}

MXREF_INLINE Doubles Splat(double value) { return value - Doubles{}; }
MXREF_INLINE Longs BitsOf(Doubles x) { return __builtin_bit_cast(Longs, x); }
MXREF_INLINE Doubles FromBits(Longs x) {
  return __builtin_bit_cast(Doubles, x);
}
MXREF_INLINE Doubles Abs(Doubles x) {
  return FromBits(BitsOf(x) & kMagnitudeBits);
}
MXREF_INLINE Doubles Min(Doubles a, Doubles b) { return a < b ? a : b; }
MXREF_INLINE Doubles Max(Doubles a, Doubles b) { return a > b ? a : b; }
MXREF_INLINE Doubles FiniteOrZero(Doubles x) {
  return Abs(x) < kInfinity ? x : Doubles{};
}

// What `sum`, which is a + b rounded, lacks of the exact sum.
MXREF_INLINE Doubles AdditionError(Doubles a, Doubles b, Doubles sum) {
  const Doubles b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

constexpr std::int64_t CeilDivide(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}
constexpr std::int64_t RoundUp(std::int64_t a, std::int64_t b) {
  return CeilDivide(a, b) * b;
}

// Working memory of a bounded size that a thread keeps between calls, since
// faulting it in anew would cost more than a small product does.
template <typename T>
class Scratch {
 public:
  // Room for `count` elements and a vector beyond them. Contents may be lost.
  T* Get(std::int64_t count) {
    count += kAlignment;
    if (count > capacity_) {
      data_.reset(new (std::align_val_t{kAlignment}) T[count]());
      capacity_ = count;
    }
    return data_.get();
  }

 private:
  static constexpr int kAlignment = 64;
  struct Release {
    void operator()(T* data) const {
      ::operator delete[](data, std::align_val_t{kAlignment});
    }
  };

  std::unique_ptr<T, Release> data_;
  std::int64_t capacity_ = 0;
};

}  // namespace mxref::contraction

#endif  // MXREF_NUMERICS_CONTRACTION_VECTORS_H_
