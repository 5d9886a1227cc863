// Seeded contractions that are hard to get right.

#ifndef MXREF_TESTS_NUMERICS_CONTRACTION_CASES_H_
#define MXREF_TESTS_NUMERICS_CONTRACTION_CASES_H_

#include <cstdint>
#include <initializer_list>
#include <random>

#include "mxref/numerics/contraction.h"

namespace mxref::testing {

enum class Data : std::uint8_t {
  kGaussian,
  kCoarse,      // Few distinct values and zeros, so that sums tie and vanish.
  kOutliers,    // Gaussian, with a few that are huge or tiny.
  kSpread,      // Exponents over 2^±20.
  kNonFinite,   // Gaussian, with a few NaNs and infinities.
  kRandomCodes  // The whole range of the type.
};

class ContractionMaker {
 public:
  explicit ContractionMaker(std::uint64_t seed) : random_(seed) {}

  std::int64_t Between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }
  bool OneIn(int count) { return Between(1, count) == 1; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  Data AnyData();
  ElementType AnyFloat();
  ElementType AnyInteger();
  Policy AnyPolicy();
  Tensor Make(ElementType type, const Shape& shape, Data data);

  // rows x depth times columns x depth, to f32, without scales.
  Contraction Matmul(ElementType type, std::int64_t rows, std::int64_t columns,
                     std::int64_t depth, Data data);
  // Gives the operands of a Matmul scales of `type`, in blocks along the depth.
  void AddScales(Contraction& matmul, ElementType type, std::int64_t block,
                 int largest_exponent);
  // Makes the second half of a Matmul's depth cancel the first, but for the
  // last `survivors` products. The depth holds an even number of blocks.
  static void Cancel(Contraction& matmul, std::int64_t survivors);

  // Any types, scales and order of axes, for groups of axes of these sizes.
  Contraction Any(const Shape& batch, const Shape& rows, const Shape& columns,
                  const Shape& depth);
  // Any result type, policy, accumulator and epilogue.
  void VaryResult(Contraction& contraction);

 private:
  ScaledTensor AnyOperand(ElementType type, bool scaled, const Shape& batch,
                          const Shape& rows, const Shape& depth,
                          Axes& batch_axes, Axes& contracting_axes);
  void AddEpilogue(Epilogue& epilogue, const Shape& shape);
  double Sample(Data data);

  std::mt19937_64 random_;
};

}  // namespace mxref::testing

#endif  // MXREF_TESTS_NUMERICS_CONTRACTION_CASES_H_
