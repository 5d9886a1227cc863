// The default recipe follows few lanes of a fused body, and the others all.

#include "workflows/recipes/survey.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using recipes::Argument;
using recipes::Survey;

struct Matmul {
  std::string body;  // Makes %term of %a, %b, %s and %t.
  std::string element = "f4E2M1FN";
  std::string scale = "f8E8M0FNU";
  // The shape of %s, and the loops that index it.
  std::string lhs_scales = "2x9x3";
  std::string lhs_loops = "g, m, k";
  // Makes %y of the sums %all.
  std::string last = "%y = arith.addf %all, %zero : !Y";

  std::string Text() const {
    return absl::StrReplaceAll(R"(
      !A = tensor<2x9x3x8xELEMENT>
      !B = tensor<2x11x3x8xELEMENT>
      !S = tensor<LHS_SCALESxSCALE>
      !T = tensor<2x11x3xSCALE>
      !Y = tensor<2x9x11xf32>
      func.func @main(%lhs: !A, %rhs: !B, %lhs_scales: !S, %rhs_scales: !T,
                      %rows: tensor<2x9xf32>) -> !Y {
        %zero = arith.constant dense<0.0> : !Y
        %all = linalg.generic {
            indexing_maps = [affine_map<(g, m, n, k, j) -> (g, m, k, j)>,
                             affine_map<(g, m, n, k, j) -> (g, n, k, j)>,
                             affine_map<(g, m, n, k, j) -> (LHS_LOOPS)>,
                             affine_map<(g, m, n, k, j) -> (g, n, k)>,
                             affine_map<(g, m, n, k, j) -> (g, m, n)>],
            iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]}
            ins(%lhs, %rhs, %lhs_scales, %rhs_scales : !A, !B, !S, !T) outs(%zero : !Y) {
        ^bb0(%a: ELEMENT, %b: ELEMENT, %s: SCALE, %t: SCALE, %sum: f32):
          BODY
          %next = arith.addf %sum, %term : f32
          linalg.yield %next : f32
        } -> !Y
        LAST
        return %y : !Y
      })",
                               {{"ELEMENT", element},
                                {"LHS_SCALES", lhs_scales},
                                {"LHS_LOOPS", lhs_loops},
                                {"SCALE", scale},
                                {"BODY", body},
                                {"LAST", last}});
  }
};

void ExpectSameScales(const Matmul& matmul, bool skips_lanes = true) {
  SCOPED_TRACE(matmul.Text());
  const Program program = Must(Program::Parse(matmul.Text()));
  const std::vector<Tensor> inputs =
      Must(MakeInputs(program, {.recipe = Recipe::kGaussian}));
  const Survey quick = Must(recipes::MakeSurvey(program, inputs, {}));
  const Survey whole =
      Must(recipes::MakeSurvey(program, inputs, {.recipe = Recipe::kEdges}));
  EXPECT_EQ(quick.inferred_sums > 0, skips_lanes);
  EXPECT_EQ(whole.inferred_sums, 0);
  EXPECT_FALSE(whole.arguments[0].scales.empty());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Argument& got = quick.arguments[i];
    const Argument& want = whole.arguments[i];
    EXPECT_EQ(got.element, want.element) << "argument " << i;
    EXPECT_EQ(got.is_scale, want.is_scale) << "argument " << i;
    EXPECT_EQ(got.scales, want.scales) << "argument " << i;
    EXPECT_EQ(got.targets, want.targets) << "argument " << i;
    EXPECT_EQ(got.reaches_result, want.reaches_result) << "argument " << i;
  }
}

constexpr char kScaled[] = R"(
  %x = arith.scaling_extf %a, %s : f4E2M1FN, f8E8M0FNU to f32
  %z = arith.scaling_extf %b, %t : f4E2M1FN, f8E8M0FNU to f32
  %term = arith.mulf %x, %z : f32)";

TEST(Survey, FindsScalesThatAreAppliedInABody) {
  ExpectSameScales({kScaled});
  ExpectSameScales({.body = R"(
    %x = arith.sitofp %a : i8 to f32
    %z = arith.sitofp %b : i8 to f32
    %scaled = arith.mulf %x, %s : f32
    %other = arith.mulf %z, %t : f32
    %term = arith.mulf %scaled, %other : f32)",
                    .element = "i8",
                    .scale = "f32"});
}

TEST(Survey, FindsScalesThatDifferAlongRowsAndColumns) {
  ExpectSameScales({.body = kScaled, .lhs_scales = "9x11", .lhs_loops = "m, n"},
                   /*skips_lanes=*/false);
}

TEST(Survey, FindsScalesOfWholeSums) {
  const std::string body = R"(
    %x = arith.extf %a : f8E4M3FN to f32
    %z = arith.extf %b : f8E4M3FN to f32
    %product = arith.mulf FACTORS : f32
    %term = arith.bitcast %product : f32 to f32)";
  // Only the sums from row and column FIRST on are scaled.
  const std::string last = R"(
    %spread = linalg.broadcast ins(%rows : tensor<2x9xf32>) outs(%zero : !Y) dimensions = [2]
    %sums = stablehlo.slice %all [0:2, FIRST:9, FIRST:11] : (!Y) -> PART
    %factors = stablehlo.slice %spread [0:2, FIRST:9, FIRST:11] : (!Y) -> PART
    %part = arith.mulf %sums, %factors : PART
    %y = tensor.insert_slice %part into %zero[0, 0, 0][2, ROWS, COLUMNS][1, 1, 1] : PART into !Y)";
  for (const char* factors : {"%x, %z", "%z, %x"}) {
    for (const int first : {0, 3}) {
      const std::string sliced =
          absl::StrReplaceAll(last, {{"PART", "tensor<2xROWSxCOLUMNSxf32>"}});
      ExpectSameScales(
          {.body = absl::StrReplaceAll(body, {{"FACTORS", factors}}),
           .element = "f8E4M3FN",
           .last = absl::StrReplaceAll(
               sliced, {{"FIRST", std::to_string(first)},
                        {"ROWS", std::to_string(9 - first)},
                        {"COLUMNS", std::to_string(11 - first)}})});
    }
  }
}

}  // namespace
}  // namespace mxref::testing
