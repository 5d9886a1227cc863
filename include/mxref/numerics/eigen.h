// The scalar types in Eigen, tensors as matrices, and the exact matrix product.
//
//   Eigen::MatrixX<F8E4M3FN> a = Eigen::MatrixXf::Random(4,
//   64).cast<F8E4M3FN>(); MXREF_ASSIGN_OR_RETURN(const auto c,
//   ExactDot<float>(a, a.transpose()));
//
// Eigen's own `a * b` rounds after every multiplication and addition, in an
// order of its choosing. ExactDot rounds once. Link Eigen3::Eigen (3.4 or
// later) as well as mxref::numerics.

#ifndef MXREF_NUMERICS_EIGEN_H_
#define MXREF_NUMERICS_EIGEN_H_

#include <Eigen/Core>
#include <complex>
#include <type_traits>

#include "mxref/numerics/contraction.h"
#include "mxref/numerics/scalar_math.h"  // IWYU pragma: export
#include "mxref/numerics/tensor.h"       // IWYU pragma: export

template <mxref::FloatFormat kFormat>
struct Eigen::NumTraits<mxref::Float<kFormat>>
    : Eigen::GenericNumTraits<mxref::Float<kFormat>> {
  // NOLINTBEGIN(readability-identifier-naming): Eigen's names.
  enum { RequireInitialization = 0, AddCost = 16, MulCost = 16 };

  // The tolerance of isApprox: about a quarter of the bits may differ.
  static constexpr mxref::Float<kFormat> dummy_precision() {
    constexpr int kExponent = kFormat.mantissa_bits / 4 - kFormat.mantissa_bits;
    return mxref::Float<kFormat>::FromBits(
        mxref::Round(kFormat, {.significand = 1, .exponent = kExponent}).code);
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace mxref {

// The element type that is stored as `Scalar` is.
template <typename Scalar>
constexpr ElementType ElementTypeOf() {
  if constexpr (FloatType<Scalar>) {
    return FormatOf<Scalar>::Get();
  } else if constexpr (std::is_same_v<Scalar, Eigen::half>) {
    return kF16;
  } else if constexpr (std::is_same_v<Scalar, Eigen::bfloat16>) {
    return kBF16;
  } else if constexpr (std::is_same_v<Scalar, std::complex<float>>) {
    return kC64;
  } else if constexpr (std::is_same_v<Scalar, std::complex<double>>) {
    return kC128;
  } else if constexpr (std::is_same_v<Scalar, bool>) {
    return kBool;
  } else {
    static_assert(Number<Scalar>, "a Tensor cannot hold this type");
    return std::is_signed_v<Scalar> ? ElementType::Signed(8 * sizeof(Scalar))
                                    : ElementType::Unsigned(8 * sizeof(Scalar));
  }
}

template <typename Scalar>
using RowMajorMatrix =
    Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A copy of any matrix, array or expression, as a tensor of rank 2.
template <typename Derived>
absl::StatusOr<Tensor> ToTensor(const Eigen::DenseBase<Derived>& matrix) {
  using Scalar = typename Derived::Scalar;
  MXREF_ASSIGN_OR_RETURN(Tensor tensor,
                         Tensor::Uninitialized(ElementTypeOf<Scalar>(),
                                               {matrix.rows(), matrix.cols()}));
  Eigen::Map<RowMajorMatrix<Scalar>>(tensor.mutable_span<Scalar>().data(),
                                     matrix.rows(), matrix.cols()) = matrix;
  return tensor;
}

// A view of a tensor of rank 2, or of rank 1 as a column, which is valid while
// the tensor lives. Fails unless its elements are of the type `Scalar`.
template <typename Scalar>
absl::StatusOr<Eigen::Map<const RowMajorMatrix<Scalar>>> AsMatrix(
    const Tensor& tensor) {
  constexpr ElementType kType = ElementTypeOf<Scalar>();
  if (tensor.element_type() != kType || tensor.rank() < 1 ||
      tensor.rank() > 2) {
    return Invalid("a matrix of %s cannot view a tensor of type %s",
                   kType.name(), tensor.type().ToString());
  }
  return Eigen::Map<const RowMajorMatrix<Scalar>>(
      tensor.span<Scalar>().data(), tensor.shape()[0],
      tensor.rank() == 2 ? tensor.shape()[1] : 1);
}
template <typename Scalar>
void AsMatrix(const Tensor&& temporary) = delete;

// The matrix product, with each element's exact value rounded once to `Result`.
// The operands may be of different types. For scales, see contraction.h.
template <typename Result, typename Lhs, typename Rhs>
absl::StatusOr<RowMajorMatrix<Result>> ExactDot(
    const Eigen::MatrixBase<Lhs>& lhs, const Eigen::MatrixBase<Rhs>& rhs,
    const Policy& policy = {}, const Execution& execution = {}) {
  Contraction contraction = {
      .dimensions = {.lhs_contracting = {1}, .rhs_contracting = {0}},
      .result_type = ElementTypeOf<Result>(),
      .policy = policy};
  MXREF_ASSIGN_OR_RETURN(contraction.lhs.values, ToTensor(lhs));
  MXREF_ASSIGN_OR_RETURN(contraction.rhs.values, ToTensor(rhs));
  MXREF_ASSIGN_OR_RETURN(const Tensor product,
                         Contract(contraction, execution));
  MXREF_ASSIGN_OR_RETURN(const auto view, AsMatrix<Result>(product));
  return RowMajorMatrix<Result>(view);
}

}  // namespace mxref

#endif  // MXREF_NUMERICS_EIGEN_H_
