#include "mxref/numerics/eigen.h"

#include <sstream>

#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

TEST(Eigen, TakesTheScalarTypes) {
  Eigen::MatrixXd wide(2, 2);
  wide << 1, -2, 0.5, 3;
  const Eigen::MatrixX<F16> a = wide.cast<F16>();
  const Eigen::MatrixX<F16> square = a * a;
  EXPECT_TRUE(square.cast<double>() == wide * wide);
  EXPECT_EQ(a.cwiseAbs().sum(), 6.5);
  EXPECT_EQ(a.array().exp()(1, 1), exp(F16(3)));
  EXPECT_TRUE(a.allFinite() && a.isApprox(a * F16(1.001)));
  std::ostringstream stream;
  stream << a.cast<F4E2M1FN>();
  EXPECT_EQ(stream.str(), "  1  -2\n0.5   3");
}

TEST(Eigen, TensorsAreRowMajor) {
  Eigen::MatrixXf matrix(2, 3);
  matrix << 1, 2, 3, 4, 5, 6;
  const Tensor tensor = Must(ToTensor(matrix.cast<Eigen::bfloat16>()));
  EXPECT_TRUE(SameBits(tensor, Floats(kBF16, {2, 3}, {1, 2, 3, 4, 5, 6})));
  EXPECT_EQ(Must(AsMatrix<BF16>(tensor))(1, 0), 4);
  EXPECT_TRUE(FailsWith(AsMatrix<F16>(tensor), "of f16 cannot view"));
  const Tensor cube = Must(tensor.Reshape({1, 2, 3}));
  EXPECT_TRUE(FailsWith(AsMatrix<BF16>(cube), "1x2x3xbf16"));
}

TEST(Eigen, ExactDotRoundsOnce) {
  Eigen::MatrixXf row(1, 3);
  row << 1e30F, 1, -1e30F;
  const Eigen::MatrixX<F16> ones = Eigen::MatrixX<F16>::Ones(3, 2);
  EXPECT_EQ(Must(ExactDot<F16>(row, ones))(0, 1), 1);
  EXPECT_FALSE(ExactDot<F16>(ones, ones).ok());
}

}  // namespace
}  // namespace mxref::testing
