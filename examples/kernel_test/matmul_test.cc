#include "matmul.h"

#include "exact.h"  // From mxref_add_golden(), like realistic.h.
#include "mxref/gtest/program.h"
#include "realistic.h"

// The sizes in matmul.hlo.
constexpr int kM = realistic_arg0_dim0;
constexpr int kN = realistic_arg1_dim1;
constexpr int kK = realistic_arg0_dim1;

// There is no tolerance to pick, and a failure names the likely fault. The
// inputs could as well be your own.
TEST(Mxfp8Matmul, IsCorrect) {
  const auto c = Mxfp8Matmul(realistic_arg0, realistic_arg1, realistic_arg2,
                             realistic_arg3, kM, kN, kK);
  EXPECT_THAT(c, mxref::IsCorrectResultOf(REALISTIC_PROGRAM, realistic_arg0,
                                          realistic_arg1, realistic_arg2,
                                          realistic_arg3));
}

// These inputs' sums are exact in any order, so every kernel must agree.
TEST(Mxfp8Matmul, GetsExactSumsExactly) {
  const auto c =
      Mxfp8Matmul(exact_arg0, exact_arg1, exact_arg2, exact_arg3, kM, kN, kK);
  EXPECT_THAT(c, mxref::IsWithinUlps(exact_expected0, 0));
}

// This needs only the generated header, so it also works in C.
TEST(Mxfp8Matmul, IsWithinTheStoredBounds) {
  const auto c = Mxfp8Matmul(realistic_arg0, realistic_arg1, realistic_arg2,
                             realistic_arg3, kM, kN, kK);
  EXPECT_EQ(realistic_mismatches0(c.data()), 0U);
}
