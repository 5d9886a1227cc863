// The default inputs make every fault that `check` can name show.

#include <random>
#include <set>
#include <string>
#include <vector>

#include "compare/check/diagnosis.h"
#include "mxref/compare/comparison.h"
#include "mxref/workflows/check_program.h"
#include "mxref/workflows/golden.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"
#include "tests/workflows/programs.h"

namespace mxref::testing {
namespace {

bool IsWithinBounds(const Tensor& actual, const Golden& golden) {
  return Must(Compare(actual, golden.expected[0],
                      {.tolerance = {.bounds = golden.bounds[0]}}))
             .mismatches == 0;
}

Contraction ContractionOf(const Golden& golden) {
  const std::vector<Tensor>& inputs = golden.inputs;
  Contraction dot = {.lhs = {inputs[0]},
                     .rhs = {inputs[1]},
                     .dimensions = {{}, {}, {1}, {1}},
                     .result_type = golden.expected[0].element_type()};
  if (inputs.size() > 2) {
    dot.lhs.scale = inputs[2];
    dot.rhs.scale = inputs[3];
  }
  return dot;
}

struct Family {
  Dot dot;
  std::vector<std::string> faults;
};

std::vector<Family> Families() {
  std::vector<Family> families;
  for (const std::string result : {"f32", "bf16"}) {
    for (Family family : std::vector<Family>{
             {{"bf16"}, {"narrow-accumulator"}},
             {{"f8e4m3fn"}, {"narrow-accumulator", "format-confusion"}},
             {{"f8e4m3fn", "f8e8m0fnu"},
              {"scales-ignored", "scale-bias", "scale-layout"}},
             {{"f4e2m1fn", "f8e8m0fnu"},
              {"scales-ignored", "scale-bias", "scale-layout",
               "nibble-order"}}}) {
      family.dot.result = result;
      family.faults.insert(
          family.faults.end(),
          {"ok", "k-tail-dropped", "output-transposed", "tile-unwritten"});
      if (result == "bf16") family.faults.emplace_back("output-truncated");
      families.push_back(family);
    }
  }
  return families;
}

TEST(Exposure, EachFaultOfADotLeavesTheBoundsAndIsNamed) {
  const Target h100 = Must(Target::Named("h100"));
  std::uint64_t seed = 0;
  for (const auto& [dot, faults] : Families()) {
    const Program program = Must(Program::Parse(dot.Text()));
    for (const std::string& fault : faults) {
      std::mt19937 random(++seed);
      const Golden golden =
          Must(MakeGolden(dot.Text(), {.inputs = {.seed = seed}}));
      const Tensor actual = FaultyOutput(ContractionOf(golden), fault, random);
      const Verdict verdict =
          Must(CheckProgram(program, golden.inputs, {actual}, {h100}));
      EXPECT_EQ(verdict.cause.value_or("ok"), fault) << dot.Text();
      if (fault != "ok") {
        EXPECT_FALSE(IsWithinBounds(actual, golden)) << fault << dot.Text();
      }
    }
  }
}

TEST(Exposure, AChipsBoundsAdmitItsOtherOrders) {
  std::mt19937 random(1);
  for (const auto& [dot, faults] : Families()) {
    const Golden golden =
        Must(MakeGolden(dot.Text(), {.target = Must(Target::Named("h100"))}));
    EXPECT_TRUE(IsWithinBounds(
        FaultyOutput(ContractionOf(golden), "ok", random), golden));
  }
}

TEST(Exposure, EachPolicyChangesSomeConversion) {
  const std::vector<std::string> texts = {
      OneOp("arith.truncf", {"f64"}, "f8E4M3FN", "1024"),
      OneOp("arith.truncf", {"f32"}, "bf16", "1024"),
      OneOp("arith.truncf", {"f32"}, "f4E2M1FN", "1024"),
      OneOp("arith.truncf", {"f32"}, "f8E8M0FNU", "1024"),
      R"(func.func @main(%x: tensor<1024xf32>) -> tensor<1024xf4E2M1FN> {
           %y = arith.truncf %x upward : tensor<1024xf32> to tensor<1024xf4E2M1FN>
           return %y : tensor<1024xf4E2M1FN>
         })",
      OneOp("arith.scaling_truncf", {"f16", "f8E8M0FNU"}, "f4E2M1FN", "1024"),
      OneOp("arith.scaling_extf", {"f4E2M1FN", "f8E8M0FNU"}, "f32", "1024"),
      OneOp("arith.scaling_extf", {"f4E2M1FN", "f32"}, "f32", "1024")};
  std::set<std::string> hidden;
  for (const PolicyKey& key : PolicyKeys()) {
    if (key.name == "like") continue;  // A preset is made of the others.
    for (const PolicyValue& value : std::span(key.values).subspan(1)) {
      hidden.insert(absl::StrFormat("%s=%s", key.name, value.name));
    }
  }
  for (const std::string& text : texts) {
    const Program program = Must(Program::Parse(text));
    const Golden golden = Must(MakeGolden(text, {.inputs = {.seed = 1}}));
    std::erase_if(hidden, [&](const std::string& policy) {
      const Tensor actual = Must(program.Run(
          golden.inputs, {.semantics = Must(Semantics::Parse({policy}))}))[0];
      if (IsWithinBounds(actual, golden)) return false;
      EXPECT_EQ(Must(CheckProgram(program, golden.inputs, {actual})).cause,
                policy == "rounding=toward-zero" ? "output-truncated"
                                                 : "other-policy")
          << policy;
      return true;
    });
  }
  EXPECT_EQ(hidden, std::set<std::string>());
}

// So a new hypothesis cannot be added without a test of its exposure.
TEST(Exposure, EveryHypothesisIsPlantedAbove) {
  std::set<std::string> planted = {"other-policy"};
  std::set<std::string> tried = {"ok", "tile-unwritten"};  // No experiments.
  for (const auto& [dot, faults] : Families()) {
    planted.insert(faults.begin(), faults.end());
    const Program program = Must(Program::Parse(dot.Text()));
    const Golden golden = Must(MakeGolden(dot.Text()));
    const Repeatable run = [&](Backend& backend, const Semantics& semantics) {
      return program.Run(golden.inputs, {&backend, semantics});
    };
    const CheckOptions options;
    const check::Subject subject =
        Must(check::Subject::Of(run, golden.expected, options));
    const auto lab = Must(check::Lab::Create(subject, 8, {{}}));
    for (const check::Trial& trial : check::AllTrials(subject, *lab)) {
      tried.insert(trial.cause);
    }
  }
  EXPECT_EQ(tried, planted);
}

}  // namespace
}  // namespace mxref::testing
