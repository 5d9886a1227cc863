// What the tuned paths build their loops from.

#ifndef MXREF_NUMERICS_CONTRACTION_VECTORS_H_
#define MXREF_NUMERICS_CONTRACTION_VECTORS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "mxref/numerics/dispatch.h"

namespace mxref::contraction {

inline constexpr int kLanes = 8;
using Doubles = double __attribute__((vector_size(8 * kLanes)));
// Also what comparing Doubles gives: all ones in the lanes where it holds.
using Longs = std::int64_t __attribute__((vector_size(8 * kLanes)));
using Floats = float __attribute__((vector_size(4 * kLanes)));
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

// What `sum`, which is a + b rounded, lacks of the exact sum. NaN if that is
// not finite.
template <typename T>
MXREF_INLINE T AdditionError(T a, T b, T sum) {
  const T b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// Lanes kFirst, kFirst + 1... of `a` and of `b`, in turn.
template <int kFirst, typename Vector, std::size_t... kLane>
MXREF_INLINE Vector Interleave(Vector a, Vector b,
                               std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(
      a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
}

// Turns a square of as many vectors as each has lanes.
template <typename Vector, std::size_t kSide>
MXREF_INLINE void Transpose(Vector (&rows)[kSide]) {
  constexpr auto kAll = std::make_index_sequence<kSide>();
#pragma GCC unroll 4
  for (std::size_t width = 1; width < kSide; width *= 2) {
    Vector next[kSide];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kSide / 2; ++i) {
      next[2 * i] = Interleave<0>(rows[i], rows[i + kSide / 2], kAll);
      next[2 * i + 1] =
          Interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kAll);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kSide; ++i) rows[i] = next[i];
  }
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
