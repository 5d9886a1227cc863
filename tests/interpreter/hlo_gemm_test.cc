// The calls of cuBLAS and cuBLASLt in HLO text.

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "tests/interpreter/evaluate.h"

namespace mxref::testing {
namespace {

// a times b is {{1, -2}, {3, -4}}.
constexpr std::string_view kOperands = R"(
  a = f8e4m3fn[2,2] constant({{1, 2}, {3, 4}})
  b = f8e4m3fn[2,2] constant({{1, 0}, {0, -1}})
  c = f32[2,2] constant({{10, 20}, {30, 40}})
  bias = f32[2] constant({100, 200})
  one = f32[] constant(1) two = f32[] constant(2) half = f32[1] constant({0.5})
)";

absl::StatusOr<std::vector<Tensor>> TryGemm(std::string_view call,
                                            std::string_view target,
                                            std::string_view config) {
  return TryEvaluate(absl::StrFormat(
      R"(ENTRY e { %s %s, custom_call_target="__cublas$%s", backend_config={
         "operation_queue_id":"0","gemm_backend_config":{%s,
         "dot_dimension_numbers":{"lhs_contracting_dimensions":["1"],
         "rhs_contracting_dimensions":["0"]},"lhs_stride":"4"}} })",
      kOperands, call, target, config));
}

Rows Gemm(std::string_view call, std::string_view target,
          std::string_view config) {
  Rows rows;
  for (const Tensor& x : Must(TryGemm(call, target, config))) {
    rows.push_back(Values(x));
  }
  return rows;
}

TEST(HloGemmTest, RoundsOnce) {
  // (1 + 2^-24) - 1: a rounded dot would give 0.
  EXPECT_EQ(
      Gemm("x = f32[1,2] constant({{1, 5.9604645e-8}}) "
           "y = f32[2,1] constant({{1}, {1}}) z = f32[1,1] constant({{1}}) "
           "r = f32[1,1] custom-call(x, y, z)",
           "gemm", R"("alpha_real":3,"beta":-3)"),
      (Rows{{3 * 0x1p-24}}));
}

TEST(HloGemmTest, ABetaOfZeroLeavesTheAddendUnread) {
  EXPECT_EQ(Gemm("n = f32[2,2] constant({{nan, inf}, {1, 1}}) "
                 "r = f32[2,2] custom-call(a, b, n)",
                 "gemm", R"("alphaReal":2,"beta":0)"),
            (Rows{{2, -4, 6, -8}}));
}

TEST(HloGemmTest, TakesTheOldConfigInAString) {
  EXPECT_EQ(Evaluate(absl::StrFormat(
                R"(e { %s r = f32[2,2] custom-call(a, b),
          custom_call_target="__cublas$gemm", backend_config="{\"alpha_real\":1,
          \"dot_dimension_numbers\":{\"lhs_contracting_dimensions\":[\"0\"],
          \"rhs_contracting_dimensions\":[\"0\"]},\"batch_size\":\"1\"}" })",
                kOperands)),
            (Rows{{1, -3, 2, -4}}));
}

TEST(HloGemmTest, ObeysItsAlgorithm) {
  EXPECT_EQ(
      Gemm("x = f32[1,1] constant({{257}}) r = f32[1,1] custom-call(x, x)",
           "gemm", R"("alpha_real":1,
                 "precision_config":{"algorithm":"ALG_DOT_BF16_BF16_F32"})"),
      (Rows{{256 * 256}}));
}

TEST(HloGemmTest, TheBiasRunsAlongTheMinorAxis) {
  constexpr char kConfig[] = R"("alpha_real":1,"beta":1,"epilogue":"BIAS")";
  EXPECT_EQ(Gemm("r = f32[2,2]{1,0} custom-call(a, b, c, bias)", "lt$matmul",
                 kConfig),
            (Rows{{111, 218, 133, 236}}));
  EXPECT_EQ(Gemm("r = f32[2,2]{0,1} custom-call(a, b, c, bias)", "lt$matmul",
                 kConfig),
            (Rows{{111, 118, 233, 236}}));
}

TEST(HloGemmTest, Activations) {
  EXPECT_EQ(Gemm("r = f32[2,2] custom-call(a, b, bias)", "lt$matmul",
                 R"("alpha_real":60,"epilogue":"BIAS_RELU")"),
            (Rows{{160, 80, 280, 0}}));
  const Rows gelu =
      Gemm("r = (f32[2,2], bf16[2,2], s8[4]) custom-call(a, b)", "lt$matmul",
           R"("alpha_real":1,"epilogue":"GELU_AUX")");
  const Rows silu = Gemm("r = f32[2,2] custom-call(a, b)", "lt$matmul",
                         R"("alpha_real":1,"epilogue":"SILU")");
  ASSERT_EQ(gelu[1], (std::vector<double>{1, -2, 3, -4}));
  EXPECT_EQ(gelu[2], std::vector<double>(4, 0)) << "the workspace";
  for (int i = 0; i < 4; ++i) {
    const double x = gelu[1][i];
    const double u = std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
    EXPECT_EQ(gelu[0][i], static_cast<float>(x * (1 + std::tanh(u)) / 2));
    EXPECT_EQ(silu[0][i], static_cast<float>(x / (1 + std::exp(-x))));
  }
}

TEST(HloGemmTest, Fp8TakesItsScalesInTheNewAndTheOldOrder) {
  constexpr char kConfig[] = R"("alpha_real":1,"beta":1,"epilogue":"BIAS")";
  // (4 a b + c + bias) / 2 is {57, 106, 71, 112}, which f8e4m3fn rounds.
  for (const char* operands :
       {"two, two, bias, half", "two, two, one, half, bias"}) {
    EXPECT_EQ(Gemm(absl::StrFormat(
                       "r = (f8e4m3fn[2,2], f32[]) custom-call(a, b, c, %s)",
                       operands),
                   "lt$matmul$f8", kConfig),
              (Rows{{56, 104, 72, 112}, {224}}));
  }
  for (const char* operands :
       {"two, one", "two, one, one, one", "c, two, one, one, one"}) {
    EXPECT_EQ(
        Gemm(absl::StrFormat("r = bf16[2,2] custom-call(a, b, %s)", operands),
             "lt$matmul$f8", R"("alpha_real":1,"beta":0)"),
        (Rows{{2, -4, 6, -8}}));
  }
}

TEST(HloGemmTest, AnFp8ResultSaturates) {
  EXPECT_EQ(Gemm("r = (f8e4m3fn[2,2], f32[]) custom-call(a, b, one, one, two)",
                 "lt$matmul$f8", R"("alpha_real":128,"damax_output":true)"),
            (Rows{{256, -448, 448, -448}, {512}}));
}

TEST(HloGemmTest, BlockScales) {
  EXPECT_EQ(Gemm("s = f8e8m0fnu[2,1] constant({{1}, {2}}) "
                 "t = f8e8m0fnu[1,2] constant({{4, 8}}) "
                 "r = f32[2,2] custom-call(a, b, s, t)",
                 "lt$matmul$mx", R"("alpha_real":1)"),
            (Rows{{4, -16, 24, -64}}));
}

TEST(HloGemmTest, IntegersWrap) {
  EXPECT_EQ(Gemm("x = s8[1,1] constant({{-128}}) z = s32[1,1] constant({{5}}) "
                 "r = s32[1,1] custom-call(x, x, z)",
                 "gemm", R"("alpha_real":262145,"beta":2)"),
            (Rows{{16384 + 10}}));
}

TEST(HloGemmTest, ComplexNumbersAreRoundedOnce) {
  // The sum is (1 + 2i)(3 + 4i) + 2^-24 = (-5 + 2^-24) + 10i.
  const std::string call =
      "x = c64[1,2] constant({{(1, 2), (5.9604645e-8, 0)}}) "
      "y = c64[2,1] constant({{(3, 4)}, {(1, 0)}}) "
      "z = c64[1,1] constant({{(40, -5)}}) r = c64[1,1] custom-call(x, y, z)";
  EXPECT_TRUE(
      SameBits(Must(TryGemm(call, "gemm",
                            R"("alpha_real":2,"alpha_imag":3,"beta":1)"))[0],
               Floats(kC64, {1, 1}, {2 * 0x1p-24, 3 * 0x1p-24})));
  EXPECT_TRUE(
      SameBits(Must(TryGemm(call, "gemm", R"("alpha_real":8,"beta":1)"))[0],
               Floats(kC64, {1, 1}, {8 * 0x1p-24, 75})));
}

TEST(HloGemmTest, RefusesWhatItDoesNotUnderstand) {
  constexpr char kCall[] = "r = f32[2,2] custom-call(a, b)";
  EXPECT_TRUE(FailsWith(TryGemm(kCall, "gemm", R"("beta":1)"),
                        "it takes 3 operands, not 2"));
  EXPECT_TRUE(FailsWith(TryGemm(kCall, "gemm", R"("gamma":1)"), "'gamma'"));
  EXPECT_TRUE(FailsWith(TryGemm(kCall, "lt$matmul", R"("epilogue":"DGELU")"),
                        "'epilogue=DGELU'"));
  EXPECT_TRUE(FailsWith(TryGemm(kCall, "gemm", R"("alpha_imag":1)"),
                        "alpha is complex"));
}

}  // namespace
}  // namespace mxref::testing
