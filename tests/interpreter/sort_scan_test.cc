// Sorts, scans, scatters and loops, against plain loops.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/memory.h"
#include "tests/interpreter/evaluate.h"

namespace mxref::testing {
namespace {

class FetchCounter : public CpuBackend {
 public:
  absl::Status Fetch(const Tensor& /*tensor*/) override {
    ++fetches;
    return absl::OkStatus();
  }

  int fetches = 0;
};

// Evaluate, where nothing but the results may be fetched.
Rows WithoutBranches(const std::string& program, std::vector<Tensor> inputs) {
  FetchCounter backend;
  Rows rows = Evaluate(program, inputs, {.backend = &backend});
  EXPECT_EQ(backend.fetches, std::ssize(rows));
  EXPECT_EQ(Evaluate(program, std::move(inputs)), rows) << "in a plain run";
  return rows;
}

std::vector<double> Draw(std::int64_t count, int limit) {
  std::mt19937 random(count);
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<int>(random() % limit) - 5;
  return values;
}

std::vector<double> Counting(std::int64_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

std::string SortBy(const std::string& direction) {
  return absl::Substitute(R"(
  !K = tensor<2x?x3xf32>
  !V = tensor<2x?x3xi16>
  func.func @main(%x: !K, %i: !V) -> (!K, !V) {
    %r:2 = "stablehlo.sort"(%x, %i) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i16>, %d: tensor<i16>):
      %p = stablehlo.compare $0, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %p : tensor<i1>
    }) {dimension = 1} : (!K, !V) -> (!K, !V)
    return %r#0, %r#1 : !K, !V
  })",
                          direction);
}

TEST(Sort, IsStableAtEveryLength) {
  for (std::int64_t length = 0; length < 70; ++length) {
    const Shape shape = {2, length, 3};
    const std::vector<double> keys = Draw(6 * length, 12);
    Rows sorted(2, keys);
    for (int line = 0; line < 6; ++line) {
      const auto at = [&](int i) {
        return (line / 3 * length + i) * 3 + line % 3;
      };
      std::vector<std::pair<double, double>> pairs(length);
      for (int i = 0; i < length; ++i) pairs[i] = {keys[at(i)], at(i)};
      std::ranges::sort(pairs);
      for (int i = 0; i < length; ++i) {
        std::tie(sorted[0][at(i)], sorted[1][at(i)]) = pairs[i];
      }
    }
    for (const char* direction : {"LT", "LE"}) {
      EXPECT_EQ(WithoutBranches(SortBy(direction),
                                {Floats(kF32, shape, keys),
                                 Floats(kI16, shape, Counting(6 * length))}),
                sorted)
          << direction << " of " << length;
    }
  }
}

TEST(Sort, GivesAPermutationWithoutAnOrder) {
  const Shape shape = {2, 37, 3};
  std::vector<double> keys = Draw(222, 100);
  for (int i = 0; i < 222; i += 4) keys[i] = NAN;
  std::vector<double> moved = Evaluate(
      SortBy("LT"),
      {Floats(kF32, shape, keys), Floats(kI16, shape, Counting(222))})[1];
  std::ranges::sort(moved);
  EXPECT_EQ(moved, Counting(222));
}

TEST(Sort, APlainRunGivesTheNetworksBits) {
  const auto compare = [](const std::string& how) {
    return "%p = stablehlo.compare " + how + " : (!S, !S) -> tensor<i1>";
  };
  const std::string squares =
      "%e = stablehlo.multiply %a, %a : !S\n%f = stablehlo.multiply %b, %b : "
      "!S\n"
      "%g = stablehlo.multiply %a, %b : !S\n";
  const std::string comparators[] = {compare("LT, %a, %b"),
                                     compare("GE, %a, %b"),
                                     compare("GT, %b, %a"),
                                     compare("NE, %a, %b"),
                                     compare("LT, %a, %a"),
                                     compare("LT, %a, %b, TOTALORDER"),
                                     compare("LE, %b, %a, TOTALORDER"),
                                     squares + compare("GT, %e, %f"),
                                     squares + compare("LT, %e, %b"),
                                     squares + compare("LT, %g, %f")};
  const Shape shape = {2, 90, 3};
  const Tensor order = Floats(kI16, shape, Counting(540));
  for (const char* name :
       {"f64", "f32", "bf16", "f8E4M3FN", "f8E5M2FNUZ", "f8E8M0FNU", "f4E2M1FN",
        "i64", "ui64", "i4", "ui8", "i1"}) {
    const ElementType type = Must(ElementType::Parse(name));
    const Tensor any = RandomCodes(type, shape, 1);
    Tensor numbers = Must(any.Clone());
    for (int i = 0; type.is_float() && i < 540; ++i) {
      if (i % 7 == 0 || std::isnan(any.GetDouble(i))) {
        numbers.SetDouble(i, i % 2 == 0 ? 0.0 : -0.0);
      }
    }
    for (const std::string& comparator : comparators) {
      const Program program =
          Must(Program::Parse(absl::Substitute(R"(
      !S = tensor<$0>
      !K = tensor<2x90x3x$0>
      !V = tensor<2x90x3xi16>
      func.func @main(%x: !K, %i: !V) -> !V {
        %r:2 = "stablehlo.sort"(%x, %i) ({
        ^bb0(%a: !S, %b: !S, %c: tensor<i16>, %d: tensor<i16>):
          $1
          stablehlo.return %p : tensor<i1>
        }) {dimension = 1} : (!K, !V) -> (!K, !V)
        return %r#1 : !V
      })",
                                               name, comparator)));
      for (const Tensor& x : {any, numbers}) {
        FetchCounter follower;
        EXPECT_TRUE(
            SameBits(Must(program.Run({x, order}))[0],
                     Must(program.Run({x, order}, {.backend = &follower}))[0]))
            << name << ": " << comparator;
      }
    }
  }
}

TEST(Sort, TopKTakesTheEarlierOfEquals) {
  for (const int length : {1, 2, 5, 8, 23, 100, 777}) {
    const std::vector<double> x = Draw(2 * length, 9);
    for (const int k : {0, 1, 2, 3, 5, 8, 17, 100}) {
      if (k > length) continue;
      Rows top(2);
      for (const int row : {0, length}) {
        std::vector<std::pair<double, int>> pairs(length);
        for (int i = 0; i < length; ++i) pairs[i] = {-x[row + i], i};
        std::ranges::sort(pairs);
        for (int i = 0; i < k; ++i) {
          top[0].push_back(-pairs[i].first);
          top[1].push_back(pairs[i].second);
        }
      }
      const std::string program = absl::Substitute(R"(
      func.func @main(%x: tensor<2x?xbf16>) -> (tensor<2x$0xbf16>, tensor<2x$0xi32>) {
        %r:2 = chlo.top_k(%x, k = $0) : tensor<2x?xbf16> -> (tensor<2x$0xbf16>, tensor<2x$0xi32>)
        return %r#0, %r#1 : tensor<2x$0xbf16>, tensor<2x$0xi32>
      })",
                                                   k);
      EXPECT_EQ(WithoutBranches(program, {Floats(kBF16, {2, length}, x)}), top)
          << k << " of " << length;
    }
  }
}

TEST(Indexing, GatherAndAStoringScatterDoNotBranch) {
  const std::string program = R"(
  !T = tensor<3x2xf32>
  !U = tensor<4x2xf32>
  !I = tensor<4xui64>
  func.func @main(%x: !T, %i: !I, %u: !U) -> (!U, !T) {
    %g = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 2>,
        dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0],
            start_index_map = [0], index_vector_dim = 1>} : (!T, !I) -> !U
    %s = "stablehlo.scatter"(%x, %i, %u) ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
        inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
      : (!T, !I, !U) -> !T
    return %g, %s : !U, !T
  })";
  EXPECT_EQ(
      WithoutBranches(
          program,
          {Floats(kF32, {3, 2}, Counting(6)), Ints(kU64, {4}, {1, 0, 1, -1}),
           Floats(kF32, {4, 2}, {10, 11, 12, 13, 14, 15, 16, 17})}),
      (Rows{{2, 3, 0, 1, 2, 3, 4, 5}, {12, 13, 14, 15, 4, 5}}));
}

TEST(Indexing, AScatterAppliesEachElementsUpdatesInOrder) {
  const std::string program = R"(
  !X = tensor<?xi32>
  !S = tensor<i32>
  func.func @main(%x: !X, %at: tensor<?x1xi32>, %u: !X) -> !X {
    %r = "stablehlo.scatter"(%x, %at, %u) ({
    ^bb0(%old: !S, %new: !S):
      %d = stablehlo.subtract %new, %old : !S
      stablehlo.return %d : !S
    }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
        scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
      : (!X, tensor<?x1xi32>, !X) -> !X
    return %r : !X
  })";
  // Updates that crowd together, that lie far apart, and that miss.
  for (const int spacing : {1, 500, 9000}) {
    for (const int count : {0, 1, 60}) {
      std::vector<double> at = Draw(count, 20);
      const std::vector<double> updates = Counting(count);
      std::vector<double> expected = Counting(6000);
      for (int i = 0; i < count; ++i) {
        at[i] *= spacing;
        if (at[i] < 0 || at[i] >= 6000) continue;
        double& element = expected[static_cast<int>(at[i])];
        element = updates[i] - element;
      }
      EXPECT_EQ(Evaluate(program, {Floats(kI32, {6000}, Counting(6000)),
                                   Floats(kI32, {count, 1}, at),
                                   Floats(kI32, {count}, updates)})[0],
                expected)
          << count << " updates, " << spacing << " apart";
    }
  }
}

// The windows lie across the rows, and miss the last one.
TEST(Indexing, AScatterAppliesEachWindowsUpdatesInOrder) {
  const std::string program = R"(
  !X = tensor<4x9xi32>
  !U = tensor<3x?xi32>
  !S = tensor<i32>
  func.func @main(%x: !X, %at: tensor<?x1xi32>, %u: !U) -> !X {
    %r = "stablehlo.scatter"(%x, %at, %u) ({
    ^bb0(%old: !S, %new: !S):
      %d = stablehlo.subtract %new, %old : !S
      stablehlo.return %d : !S
    }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0],
        inserted_window_dims = [1], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>}
      : (!X, tensor<?x1xi32>, !U) -> !X
    return %r : !X
  })";
  for (const int count : {1, 40, 12000}) {
    const std::vector<double> at = Draw(count, 20);
    const std::vector<double> updates = Counting(3 * count);
    std::vector<double> expected = Counting(36);
    for (int i = 0; i < 3 * count; ++i) {
      const int column = static_cast<int>(at[i % count]);
      if (column < 0 || column >= 9) continue;
      double& element = expected[i / count * 9 + column];
      element = updates[i] - element;
    }
    EXPECT_EQ(Evaluate(program, {Floats(kI32, {4, 9}, Counting(36)),
                                 Floats(kI32, {count, 1}, at),
                                 Floats(kI32, {3, count}, updates)})[0],
              expected)
        << count << " updates";
  }
}

// A copy of the buffer on each trip would make a loop quadratic.
TEST(While, StoresInPlace) {
  for (const char* program : {R"(
  !T = tensor<4096xi32>
  !S = tensor<i32>
  func.func @main(%x: !T, %zero: !S, %one: !S, %end: !S) -> !T {
    %r:2 = stablehlo.while(%i = %zero, %buffer = %x) : !S, !T
    cond {
      %p = stablehlo.compare LT, %i, %end : (!S, !S) -> tensor<i1>
      stablehlo.return %p : tensor<i1>
    } do {
      %u = stablehlo.reshape %i : (!S) -> tensor<1xi32>
      %stored = stablehlo.dynamic_update_slice %buffer, %u, %i : (!T, tensor<1xi32>, !S) -> !T
      %next = stablehlo.add %i, %one : !S
      stablehlo.return %next, %stored : !S, !T
    }
    return %r#1 : !T
  })",
                              R"(HloModule m
  more {
    t = (s32[4096], s32[], s32[], s32[]) parameter(0)
    i = s32[] get-tuple-element(t), index=1
    end = s32[] get-tuple-element(t), index=3
    ROOT p = pred[] compare(i, end), direction=LT
  }
  trip {
    t = (s32[4096], s32[], s32[], s32[]) parameter(0)
    buffer = s32[4096] get-tuple-element(t), index=0
    i = s32[] get-tuple-element(t), index=1
    u = s32[1] reshape(i)
    stored = s32[4096] dynamic-update-slice(buffer, u, i)
    one = s32[] get-tuple-element(t), index=2
    next = s32[] add(i, one)
    end = s32[] get-tuple-element(t), index=3
    ROOT r = (s32[4096], s32[], s32[], s32[]) tuple(stored, next, one, end)
  }
  ENTRY main {
    x = s32[4096] parameter(0)
    zero = s32[] parameter(1)
    one = s32[] parameter(2)
    end = s32[] parameter(3)
    t = (s32[4096], s32[], s32[], s32[]) tuple(x, zero, one, end)
    r = (s32[4096], s32[], s32[], s32[]) while(t), condition=more, body=trip
    ROOT y = s32[4096] get-tuple-element(r), index=0
  })"}) {
    std::vector<Tensor> inputs = {Must(Tensor::Zeros(kI32, {4096})),
                                  Ints(kI32, {}, {0}), Ints(kI32, {}, {1}),
                                  Ints(kI32, {}, {3})};
    ResetPeakMemory();
    const std::int64_t before = LiveMemory();
    EXPECT_EQ(Evaluate(program, std::move(inputs))[0][2], 2);
    EXPECT_LT(PeakMemory() - before, 4096) << program;
  }
}

// Along the first axis of a 4x2 tensor, in the form that JAX prints.
Rows ScanBy(const std::string& op, const std::string& attributes) {
  const std::string program = absl::Substitute(R"(
  !T = tensor<4x2xbf16>
  !C = tensor<2xbf16>
  func.func @main(%x: !T, %init: !C) -> (!T, !C) {
    %r:2 = chlo.scan(%x) inits (%init) dimension=0 $1 {
    ^bb0(%input: !C, %carry: !C):
      %y = stablehlo.$0 %input, %carry : !C
      stablehlo.return %y, %y : !C, !C
    } : (!T, !C) -> (!T, !C)
    return %r#0, %r#1 : !T, !C
  })",
                                               op, attributes);
  return WithoutBranches(program,
                         {Floats(kBF16, {4, 2}, {1, 5, 1, 2, 1, 7, 1, 3}),
                          Floats(kBF16, {2}, {256, 4})});
}

TEST(Scan, AnAssociativeSumIsRoundedOnce) {
  EXPECT_EQ(ScanBy("add", "attributes {is_associative = true}"),
            (Rows{{256, 9, 258, 11, 260, 18, 260, 21}, {260, 21}}));
  EXPECT_EQ(
      ScanBy("add", "attributes {is_associative = true, is_reverse = true}"),
      (Rows{{260, 21, 260, 16, 258, 14, 256, 7}, {260, 21}}));
}

TEST(Scan, OtherBodiesRunInOrder) {
  EXPECT_EQ(ScanBy("add", ""),
            (Rows{{256, 9, 256, 11, 256, 18, 256, 21}, {256, 21}}));
  EXPECT_EQ(ScanBy("minimum", ""), (Rows{{1, 4, 1, 2, 1, 2, 1, 2}, {1, 2}}));
  EXPECT_EQ(ScanBy("subtract", "attributes {is_reverse = true}"),
            (Rows{{256, 11, -255, -6, 256, 8, -255, -1}, {256, 11}}));
}

// h = a h + b, with an output of another shape than the inputs.
constexpr const char* kRecurrence = R"(
  !T = tensor<?xi32>
  !S = tensor<i32>
  func.func @main(%a: !T, %b: !T, %h: !S) -> (tensor<?x2xi32>, !S) {
    %r:2 = "chlo.scan"(%a, %b, %h) <{dimension = 0 : i64,
        operandSegmentSizes = array<i32: 2, 1>, resultSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%x: !S, %y: !S, %carry: !S):
      %product = stablehlo.multiply %x, %carry : !S
      %next = stablehlo.add %product, %y : !S
      %twice = stablehlo.broadcast_in_dim %carry, dims = [] : (!S) -> tensor<2xi32>
      stablehlo.return %twice, %next : tensor<2xi32>, !S
    }) : (!T, !T, !S) -> (tensor<?x2xi32>, !S)
    return %r#0, %r#1 : tensor<?x2xi32>, !S
  })";

TEST(Scan, TakesSeveralInputsOfOneLength) {
  const Tensor three = Ints(kI32, {3}, {2, 3, 4});
  const Tensor none = Ints(kI32, {0}, {});
  const Tensor start = Ints(kI32, {}, {1});
  EXPECT_EQ(Evaluate(kRecurrence, {three, Ints(kI32, {3}, {1, 0, 5}), start}),
            (Rows{{1, 1, 3, 3, 9, 9}, {41}}));
  EXPECT_EQ(Evaluate(kRecurrence, {none, none, start}), (Rows{{}, {1}}));
  EXPECT_TRUE(FailsWith(TryEvaluate(kRecurrence, {three, none, start}),
                        "scans 3 slices, but 0xi32 has 0"));
}

TEST(Scan, ReadsHloText) {
  const std::string program = R"(HloModule m
  body {
    x = f32[2] parameter(0)
    carry = f32[2] parameter(1)
    sum = f32[2] add(x, carry)
    ROOT both = (f32[2], f32[2]) tuple(sum, sum)
  }
  ENTRY main {
    x = f32[2,3] constant({{1, 2, 3}, {4, 5, 6}})
    init = f32[2] constant({10, 20})
    ROOT r = (f32[2,3], f32[2]) scan(x, init), dimensions={1}, num_carries=$0,
        is_reverse=true, is_associative=true, to_apply=body
  })";
  EXPECT_EQ(Evaluate(absl::Substitute(program, 1)),
            (Rows{{16, 15, 13, 35, 31, 26}, {16, 35}}));
  EXPECT_TRUE(FailsWith(TryEvaluate(absl::Substitute(program, 3)),
                        "does not fit the operands"));
}

TEST(Scan, AWindowsPaddingCountsUnlessItIsNeutral) {
  const std::string program = R"(
  !T = tensor<3xf32>
  !S = tensor<f32>
  func.func @main(%x: !T, %init: !S) -> !T {
    %y = "stablehlo.reduce_window"(%x, %init) ({
    ^bb0(%a: !S, %b: !S):
      %c = stablehlo.add %a, %b : !S
      stablehlo.return %c : !S
    }) {window_dimensions = array<i64: 3>, padding = dense<[[2, 0]]> : tensor<1x2xi64>}
      : (!T, !S) -> !T
    return %y : !T
  })";
  const Tensor x = Floats(kF32, {3}, {1, 2, 3});
  EXPECT_EQ(Evaluate(program, {x, Floats(kF32, {}, {0})}), (Rows{{1, 3, 6}}));
  EXPECT_EQ(Evaluate(program, {x, Floats(kF32, {}, {10})}),
            (Rows{{31, 23, 16}}));
}

}  // namespace
}  // namespace mxref::testing
