// Programs at the edge of what the front ends accept. Some of these show a
// fault only under a sanitizer.

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "mxref/numerics/movement.h"
#include "tests/interpreter/evaluate.h"

namespace mxref::testing {
namespace {

TEST(Degenerate, AnEmptyTensorWithAHugeAxisTakesNoSteps) {
  const Tensor x = Must(Tensor::Zeros(kF32, {0, 1'000'000'000'000}));
  const std::vector<Tensor> results = Must(TryEvaluate(R"(
    !t = tensor<0x1000000000000xf32>
    func.func @main(%x: !t) -> (tensor<0xf32>, !t) {
      %r = "tt.reduce"(%x) <{axis = 1 : i32}> ({ ^b(%p: f32, %q: f32):
        %s = arith.subf %p, %q : f32
        tt.reduce.return %s : f32 }) : (!t) -> tensor<0xf32>
      %t = "tt.scan"(%x) <{axis = 1 : i32, reverse = false}> ({
        ^b(%p: f32, %q: f32):
        %s = arith.subf %p, %q : f32
        tt.scan.return %s : f32 }) : (!t) -> !t
      return %r, %t : tensor<0xf32>, !t
    })",
                                                       {x}));
  EXPECT_EQ(results[0].shape(), Shape{0});
  EXPECT_EQ(results[1].shape(), x.shape());
}

TEST(Degenerate, AStrideThatLeadsToNoElementMayBeHuge) {
  const Tensor x = Floats(kF32, {2}, {5, 7});
  const std::string load = R"(
    func.func @main(%m: memref<2xf32>) -> vector<1x2xf32> {
      %d = xegpu.create_nd_tdesc %m, LAYOUT
          : memref<2xf32> -> !xegpu.tensor_desc<1x2xf32>
      %v = xegpu.load_nd %d[1, 2]
          : !xegpu.tensor_desc<1x2xf32> -> vector<1x2xf32>
      return %v : vector<1x2xf32>
    })";
  for (const char* layout :
       {"shape: [1, 2], strides: [9223372036854775807, 1]",
        "shape: [0, 4], strides: [1, 9223372036854775807]"}) {
    EXPECT_EQ(Evaluate(absl::StrReplaceAll(load, {{"LAYOUT", layout}}), {x}),
              (Rows{{0, 0}}));
  }
  const View empty = {{0, 8}, {1, INT64_MAX}};
  EXPECT_EQ(Must(empty.Slice({0, 3}, {0, 2}, {1, 2})).shape, (Shape{0, 2}));
}

TEST(Degenerate, ThePrintersRefuseAPointerToNoString) {
  const std::string text = R"(
    func.func private @printString(!llvm.ptr)
    func.func private @printf(!llvm.ptr) -> i32
    func.func @main(%m: memref<2xf32>) {
      %p = xegpu.create_mem_desc %m : memref<2xf32> -> !llvm.ptr
      CALL
      return
    })";
  for (const char* call : {"call @printString(%p) : (!llvm.ptr) -> ()",
                           "%n = call @printf(%p) : (!llvm.ptr) -> i32"}) {
    EXPECT_TRUE(
        FailsWith(TryEvaluate(absl::StrReplaceAll(text, {{"CALL", call}}),
                              {Floats(kF32, {2}, {5, 7})}),
                  "needs the address of a string"));
  }
}

}  // namespace
}  // namespace mxref::testing
