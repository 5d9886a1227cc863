// What holds for a check whichever method judges the program.

#include <cmath>
#include <string>
#include <vector>

#include "tests/judge/kernels.h"

namespace mxref::testing {
namespace {

TEST(AnyProgram, AnOutputThatOnlyOverflowsProvesNothing) {
  const Tensor x = Floats(kF16, {2, 2}, {6e4, 6e4, 6e4, 6e4});
  const Tensor y =
      Floats(kF16, {2, 2}, {INFINITY, INFINITY, INFINITY, INFINITY});
  for (const char* body : {
           "%y = stablehlo.multiply %x, %x : !t",
           "%y = stablehlo.dot %x, %x : (!t, !t) -> !t",
           "%s = stablehlo.multiply %x, %x : !t  %y = stablehlo.add %s, %x : "
           "!t",
       }) {
    const std::string text = absl::StrFormat(
        "!t = tensor<2x2xf16>  func.func @main(%%x: !t) -> !t { %s  return %%y "
        ": !t }",
        body);
    EXPECT_TRUE(IsInconclusive(Judged(text, {x}, {y}), "infinite")) << body;
    EXPECT_TRUE(IsWrong(Judged(text, {x}, {Must(Tensor::Zeros(kF16, {2, 2}))})))
        << body;
  }
}

TEST(AnyProgram, AResultOfNothingButNanProvesNothingBesideAGoodOne) {
  const char* text = R"(
    !t = tensor<2xf32>
    func.func @main(%x: !t) -> (!t, !t) {
      %square = stablehlo.multiply %x, %x : !t
      %root = stablehlo.sqrt %x : !t
      return %square, %root : !t, !t
    })";
  const Tensor squares = Floats(kF32, {2}, {16, 81});
  EXPECT_TRUE(IsInconclusive(Judged(text, {Floats(kF32, {2}, {-4, -9})},
                                    {squares, Floats(kF32, {2}, {NAN, NAN})}),
                             "result 1 is NaN"));
  EXPECT_TRUE(Judged(text, {Floats(kF32, {2}, {-4, 9})},
                     {squares, Floats(kF32, {2}, {NAN, 3})})
                  .ok);
}

TEST(AnyProgram, ALossOfNanProvesNothing) {
  const char* text = R"(
    func.func @main(%x: tensor<2xf32>) -> tensor<f32> {
      %logs = stablehlo.log %x : tensor<2xf32>
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %loss = stablehlo.reduce(%logs init: %zero) applies stablehlo.add
          across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
      return %loss : tensor<f32>
    })";
  EXPECT_TRUE(IsInconclusive(
      Judged(text, {Floats(kF32, {2}, {-4, 9})}, {Floats(kF32, {}, {NAN})}),
      "result 0 is NaN"));
}

TEST(AnyProgram, ARaceIsAnErrorThoughNobodyListensForWarnings) {
  const Program program = Must(Program::Parse(R"(
    tt.func public @kernel(%y: !tt.ptr<i32>) {
      %id = tt.get_program_id x : i32
      tt.store %y, %id : !tt.ptr<i32>
      tt.return
    })"));
  const Tensor last = Ints(kI32, {1}, {2});
  EXPECT_TRUE(FailsWith(
      CheckProgram(program, {last}, {last}, {}, {.grid = {3, 1, 1}}), "race"));
}

TEST(AnyProgram, StopsInItsFirstRunWhenTheCallerAsks) {
  const Program program = Must(Program::Parse(R"(
    func.func @main(%x: f32) -> f32 {
      %y = arith.addf %x, %x : f32
      return %y : f32
    })"));
  const CheckOptions options{
      .poll = [] { return absl::CancelledError("enough"); }};
  EXPECT_TRUE(FailsWith(CheckProgram(program, {Floats(kF32, {}, {1})},
                                     {Floats(kF32, {}, {2})}, options),
                        "enough"));
}

}  // namespace
}  // namespace mxref::testing
