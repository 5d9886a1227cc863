// Indexing maps that are not linear, against the same arithmetic in C++.

#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/internal/forwarding_backend.h"
#include "tests/interpreter/evaluate.h"

namespace mxref::testing {
namespace {

struct TakeWatch : ForwardingBackend {
  using ForwardingBackend::ForwardingBackend;

  absl::StatusOr<Tensor> Apply(const Primitive& primitive,
                               std::vector<Tensor> operands) override {
    has_taken |= IsA<primitive::Take>(primitive);
    return inner().Apply(primitive, std::move(operands));
  }

  bool has_taken = false;
};

TEST(LoopAccess, EvenRunsAreReadAsAViewAndOthersOneByOne) {
  struct Case {
    const char* indices;
    int (*position)(int m, int k);
    bool is_view;
  };
  const Case cases[] = {
      {"m, k floordiv 4", [](int m, int k) { return 12 * m + k / 4; }, true},
      {"m, k mod 3", [](int m, int k) { return 12 * m + k % 3; }, true},
      {"m floordiv 2, k", [](int m, int k) { return m / 2 * 12 + k; }, true},
      {"k floordiv 6, k", [](int, int k) { return k / 6 * 12 + k; }, true},
      {"m, 9 - k floordiv 2", [](int m, int k) { return 12 * m + 9 - k / 2; },
       true},
      {"m, k mod 12", [](int m, int k) { return 12 * m + k; }, true},
      {"m, k floordiv 5", [](int m, int k) { return 12 * m + k / 5; }, false},
      {"m, (k + 1) floordiv 4",
       [](int m, int k) { return 12 * m + (k + 1) / 4; }, false},
      {"m, (m + k) mod 4", [](int m, int k) { return 12 * m + (m + k) % 4; },
       false}};
  std::vector<double> positions(72);
  std::iota(positions.begin(), positions.end(), 0);
  for (const auto& [indices, position, is_view] : cases) {
    const auto program = absl::StrReplaceAll(R"(
      func.func @main(%x: tensor<6x12xi32>) -> tensor<6x12xi32> {
        %empty = tensor.empty() : tensor<6x12xi32>
        %y = linalg.generic {
            indexing_maps = [affine_map<(m, k) -> (INDICES)>, affine_map<(m, k) -> (m, k)>],
            iterator_types = ["parallel", "parallel"]}
            ins(%x : tensor<6x12xi32>) outs(%empty : tensor<6x12xi32>) {
        ^bb0(%element: i32, %unused: i32):
          linalg.yield %element : i32
        } -> tensor<6x12xi32>
        return %y : tensor<6x12xi32>
      })",
                                             {{"INDICES", indices}});
    std::vector<double> expected(72);
    for (int i = 0; i < 72; ++i) expected[i] = position(i / 12, i % 12);
    CpuBackend cpu;
    TakeWatch watch(cpu);
    EXPECT_EQ(Evaluate(program, {Floats(kI32, {6, 12}, positions)},
                       {.backend = &watch})[0],
              expected)
        << indices;
    EXPECT_EQ(watch.has_taken, !is_view) << indices;
  }
}

}  // namespace
}  // namespace mxref::testing
