// Grades, faults, sensitivity and reports, on an RMSNorm.

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/judge/kernels.h"

namespace mxref::testing {
namespace {

constexpr std::int64_t kRows = 24;
constexpr std::int64_t kWidth = 512;

constexpr char kNorm[] = R"(
!x = tensor<2x12x512xf32>
!row = tensor<2x12xf32>
func.func @main(%a: tensor<2x12x512xbf16>, %b: tensor<512xbf16>) -> tensor<2x12x512xbf16> {
  %x = stablehlo.convert %a : (tensor<2x12x512xbf16>) -> !x
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %squares = stablehlo.multiply %x, %x : !x
  %sum = stablehlo.reduce(%squares init: %zero) applies stablehlo.add across dimensions = [2] : (!x, tensor<f32>) -> !row loc("norm.py":9:4)
  %n = stablehlo.constant dense<512.0> : !row
  %mean = stablehlo.divide %sum, %n : !row loc("norm.py":9:4)
  %epsilon = stablehlo.constant dense<1.0e-6> : !row
  %safe = stablehlo.add %mean, %epsilon : !row loc("norm.py":10:4)
  %inverse = stablehlo.rsqrt %safe : !row loc("norm.py":10:4)
  %spread = stablehlo.broadcast_in_dim %inverse, dims = [0, 1] : (!row) -> !x
  %normed = stablehlo.multiply %x, %spread : !x loc("norm.py":10:4)
  %w = stablehlo.convert %b : (tensor<512xbf16>) -> tensor<512xf32>
  %weights = stablehlo.broadcast_in_dim %w, dims = [2] : (tensor<512xf32>) -> !x
  %y = stablehlo.multiply %normed, %weights : !x loc("norm.py":11:4)
  %r = stablehlo.convert %y : (!x) -> tensor<2x12x512xbf16> loc("norm.py":11:4)
  return %r : tensor<2x12x512xbf16>
})";

struct Kernel {
  bool is_eager = false;  // Rounds each op's result to bf16.
  float epsilon = 1e-6F;
  std::int64_t terms = kWidth;
  float gain = 1;
  std::int64_t narrow_every = 0;
};

class Norm : public ::testing::Test {
 protected:
  Tensor Run(const Kernel& kernel) const {
    const auto held = [&](float value) {
      return kernel.is_eager ? Bf16(value) : value;
    };
    const std::vector<double> x = Values(x_);
    Tensor y = Must(x_.Clone());
    for (std::int64_t row = 0; row < kRows * kWidth; row += kWidth) {
      float sum = 0;
      for (std::int64_t k = 0; k < kernel.terms; ++k) {
        sum += held(static_cast<float>(x[row + k] * x[row + k]));
        if (kernel.narrow_every > 0 && (k + 1) % kernel.narrow_every == 0)
          sum = Bf16(sum);
      }
      const float inverse =
          held(1 / std::sqrt(held(held(sum / kWidth) + kernel.epsilon)));
      for (std::int64_t k = 0; k < kWidth; ++k) {
        y.SetDouble(row + k, held(static_cast<float>(x[row + k]) * inverse) *
                                 static_cast<float>(w_.GetDouble(k)) *
                                 kernel.gain);
      }
    }
    return y;
  }

  Verdict Judge(const Tensor& y, const CheckOptions& options = {}) const {
    return Judged(kNorm, {x_, w_}, {y}, options);
  }

  Tensor x_ = Normal(kBF16, {2, 12, kWidth}, 1, 0.02);
  Tensor w_ = Normal(kBF16, {kWidth}, 2, 0.1, 1);
};

TEST_F(Norm, ReportsTheTightestGradeAndEnforcesADemandedOne) {
  const Verdict careful = Judge(Run({}));
  EXPECT_TRUE(IsRight(careful));
  EXPECT_EQ(careful.precision, Precision::kF32);
  const Tensor eager = Run({.is_eager = true});
  EXPECT_EQ(Judge(eager).precision, Precision::kWorking);
  EXPECT_TRUE(IsWrong(Judge(eager, {.precision = Precision::kDots})));
  EXPECT_TRUE(IsRight(Judge(Run({}), {.precision = Precision::kF32})));
}

TEST_F(Norm, NamesEachFaultAtItsSourceLine) {
  const Verdict epsilon = Judge(Run({.epsilon = 1e-5F}));
  EXPECT_TRUE(Blames(epsilon, "wrong-constant", 10,
                     "the constant 1e-6 acts as 1.0e-5"));
  EXPECT_EQ(epsilon.suspects.at(0).file, "norm.py");
  EXPECT_EQ(epsilon.suspects.at(0).op, "stablehlo.add");
  EXPECT_TRUE(Blames(Judge(Run({.is_eager = true, .gain = 8})), "wrong-factor",
                     11, "result 0 is 8.0 times too large"));
  EXPECT_TRUE(Blames(Judge(Run({.terms = kWidth - 23})), "k-tail-dropped", 9,
                     "the sum leaves out its last 23 terms"));
  EXPECT_TRUE(Blames(Judge(Run({.narrow_every = 4})), "narrow-accumulator", 9,
                     "the sum is rounded to bf16 after every 4 terms"));
}

TEST_F(Norm, SeesAFaultBelowTheNoiseOfALooserGrade) {
  const Verdict verdict = Judge(Run({.terms = kWidth - 1}));
  EXPECT_TRUE(
      Blames(verdict, "k-tail-dropped", 9, "the sum leaves out its last term"));
  EXPECT_EQ(verdict.basis, Basis::kExperiment);
}

TEST_F(Norm, CatchesTheScaleErrorThatItSaysItWould) {
  const double least =
      Judge(Run({.is_eager = true})).sensitivity.at(0).value_or(1);
  EXPECT_LT(least, 0.01);
  for (const double sign : {1, -1}) {
    EXPECT_TRUE(IsWrong(
        Judge(Run({.is_eager = true,
                   .gain = static_cast<float>(1 + 1.5 * sign * least)}))));
  }
}

TEST_F(Norm, FindsOneBadElementAndUsesTheRealAxes) {
  constexpr std::int64_t kAt = 20 * kWidth + 7;
  Tensor y = Run({.is_eager = true});
  y.SetDouble(kAt, y.GetDouble(kAt) * 1.05);
  const Verdict verdict = Judge(y);
  EXPECT_EQ(verdict.cause, "unknown");
  EXPECT_TRUE(Holds(absl::StrContains(verdict.diagnosis,
                                      "index 1 of axis 0, row 8 and column 7"),
                    verdict));
  EXPECT_EQ(verdict.worst.at(0).index, (Index{1, 8, 7}));

  y.SetDouble(kAt, NAN);
  EXPECT_TRUE(absl::StrContains(Judge(y).reason, "NaN"));
}

TEST_F(Norm, ClaimsAnUnwrittenTileOnlyOnEvidence) {
  const Tensor right = Run({});
  const Tensor noise = Normal(kF32, {2 * kWidth}, 3, 0.4);
  Tensor zeroed = Must(right.Clone());
  Tensor noisy = Must(right.Clone());
  for (std::int64_t i = 0; i < 2 * kWidth; ++i) {
    zeroed.SetDouble(i, 0);
    noisy.SetDouble(i, right.GetDouble(i) + 2 * noise.GetDouble(i));
  }
  EXPECT_EQ(Judge(zeroed).cause, "tile-unwritten");
  EXPECT_EQ(Judge(noisy).cause, "unknown");

  Tensor stale = Must(right.Clone());
  Tensor swapped = Must(right.Clone());
  for (std::int64_t i = 0; i < 2 * kWidth; ++i) {
    stale.SetDouble(i, noise.GetDouble(i));
    swapped.SetDouble(i, right.GetDouble((i + kWidth) % (2 * kWidth)));
  }
  EXPECT_EQ(Judge(stale).cause, "tile-unwritten");
  EXPECT_EQ(Judge(swapped).cause, "unknown");
}

TEST_F(Norm, TheHeatMapShowsOnlyWhatIsBeyondTheNoise) {
  const auto cells = [&](const Tensor& y) {
    const std::string page = ReportToHtml(Judge(y, {.error_map = true}).report);
    const std::vector<std::string> pieces = absl::StrSplit(page, "<rect ");
    return pieces.size() - 1;
  };
  Tensor y = Run({.is_eager = true});
  EXPECT_EQ(cells(y), 0);
  y.SetDouble(kWidth + 7, 100);
  EXPECT_EQ(cells(y), 1);
}

TEST_F(Norm, GivesOneVerdictOnAnyThreads) {
  for (const Kernel& kernel :
       {Kernel{.is_eager = true}, Kernel{.epsilon = 3e-6F}}) {
    EXPECT_EQ(VerdictToJson(Judge(Run(kernel), {.execution = {.threads = 1}})),
              VerdictToJson(Judge(Run(kernel), {.execution = {.threads = 5}})));
  }
}

TEST_F(Norm, SaysWhatTheInputsLeaveUntested) {
  EXPECT_TRUE(
      Judge(Run({}), {.precision = Precision::kF32}).unexercised.empty());
  x_ = Normal(kBF16, x_.shape(), 1);
  EXPECT_EQ(Judge(Run({})).unexercised.at(0).line, 10);
  x_ = Must(Tensor::Zeros(kBF16, x_.shape()));
  EXPECT_TRUE(IsInconclusive(Judge(x_), "every element is zero"));
}

TEST_F(Norm, StopsWhenItsCallerAsks) {
  const Program program = Must(Program::Parse(kNorm));
  // The program's first run takes some dozens of the polls, and the judge more.
  int polls = 0;
  const CheckOptions options{
      .execution = {.threads = 1}, .poll = [&] {
        return ++polls > 60 ? absl::CancelledError("enough") : absl::OkStatus();
      }};
  EXPECT_TRUE(
      FailsWith(CheckProgram(program, {x_, w_}, {Run({})}, options), "enough"));
}

}  // namespace
}  // namespace mxref::testing
