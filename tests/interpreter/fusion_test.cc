// Fused folds against the same programs run a trip at a time.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "mxref/numerics/cpu_backend.h"
#include "mxref/numerics/internal/forwarding_backend.h"
#include "tests/interpreter/evaluate.h"

namespace mxref::testing {
namespace {

class CountingBackend : public ForwardingBackend {
 public:
  CountingBackend(Backend& inner, bool lets_fuse)
      : ForwardingBackend(inner), lets_fuse_(lets_fuse) {}
  void BeginOp(const OpSite& /*site*/) override { ++ops; }
  bool needs_every_primitive() const override { return !lets_fuse_; }

  int ops = 0;

 private:
  bool lets_fuse_;
};

// Mostly small numbers, so that sums stay finite and round.
Tensor RandomInput(const TensorType& type, std::mt19937& random, bool wild) {
  Tensor x = RandomCodes(type.element, type.shape, random());
  if (!type.element.is_float() || type.element.bits() < 8) return x;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (wild && random() % 40 == 0) continue;
    const double value = static_cast<double>(random() % 20001) / 7001;
    x.SetDouble(i, type.element.format().has_sign ? value - 1.5 : value);
  }
  return x;
}

// Also of NaNs.
bool HaveEqualBytes(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() &&
         std::ranges::equal(a.span<std::uint8_t>(), b.span<std::uint8_t>());
}

// Gives whether every fused run took under half of the ops.
bool ExpectSameBits(const std::string& text, std::mt19937& random,
                    const std::vector<std::string>& policies = {},
                    const std::vector<Execution>& executions = {{}}) {
  SCOPED_TRACE(text + absl::StrJoin(policies, " "));
  const Program program = Must(Program::Parse(text));
  const bool wild = random() % 2 == 0;
  std::vector<Tensor> inputs;
  for (const Port& port : program.arguments()) {
    inputs.push_back(RandomInput(port.type, random, wild));
  }
  std::vector<std::string> warnings;
  CpuBackend plain;
  CountingBackend stepwise(plain, /*lets_fuse=*/false);
  RunOptions options{.backend = &stepwise,
                     .semantics = Must(Semantics::Parse(policies)),
                     .on_warning = [&](std::string_view said) {
                       warnings.emplace_back(said);
                     }};
  const std::vector<Tensor> want = Must(program.Run(inputs, options));
  const std::vector<std::string> wanted_warnings = warnings;
  bool is_fused = true;
  for (const Execution& execution : executions) {
    CpuBackend cpu(execution);
    CountingBackend fusing(cpu, /*lets_fuse=*/true);
    options.backend = &fusing;
    warnings.clear();
    const std::vector<Tensor> got = Must(program.Run(inputs, options));
    EXPECT_TRUE(std::ranges::equal(got, want, HaveEqualBytes))
        << IsaName(execution.isa) << ": "
        << SameBits(got[0], want[0]).message();
    EXPECT_EQ(warnings, wanted_warnings);
    is_fused &= fusing.ops * 2 < stepwise.ops;
  }
  return is_fused;
}

struct Operand {
  std::string map;
  Shape shape;
  std::string type;

  std::string TensorType() const {
    return absl::StrCat("tensor<", absl::StrJoin(shape, "x"),
                        shape.empty() ? "" : "x", type, ">");
  }
};

// The body's arguments are %v0, %v1 and so on, and %t0... are their tensors.
// The loops from `first_reduction` on are reductions.
std::string Generic(const std::vector<std::string>& loops, int first_reduction,
                    const std::vector<Operand>& operands, int outputs,
                    const std::string& body) {
  std::vector<std::string> iterators(loops.size(), "\"reduction\"");
  std::fill_n(iterators.begin(), first_reduction, "\"parallel\"");
  std::vector<std::string> arguments, maps, scalars, names[2], types[2],
      results;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const Operand& x = operands[i];
    const int side = i >= std::ssize(operands) - outputs ? 1 : 0;
    names[side].push_back(absl::StrCat("%t", i));
    types[side].push_back(x.TensorType());
    arguments.push_back(names[side].back() + ": " + x.TensorType());
    scalars.push_back(absl::StrCat("%v", i, ": ", x.type));
    maps.push_back(absl::StrCat("affine_map<(", absl::StrJoin(loops, ", "),
                                ") -> (", x.map, ")>"));
    if (side == 1) results.push_back(absl::StrCat("%r", i));
  }
  const auto list = [](const auto& all) { return absl::StrJoin(all, ", "); };
  return absl::StrCat(
      "func.func @main(", list(arguments), ") -> (", list(types[1]), ") {\n",
      "%outside = arith.constant 0.75 : f32\n", list(results),
      " = linalg.generic {indexing_maps = [", list(maps),
      "], iterator_types = [", list(iterators), "]}\nins(", list(names[0]),
      " : ", list(types[0]), ") outs(", list(names[1]), " : ", list(types[1]),
      ") {\n^bb0(", list(scalars), "):\n", body, "\n} -> (", list(types[1]),
      ")\nreturn ", list(results), " : ", list(types[1]), "\n}\n");
}

class RandomBody {
 public:
  RandomBody(std::mt19937& random, std::vector<std::string> types)
      : random_(random), types_(std::move(types)) {}

  const std::string& AnyType() { return types_[random_() % types_.size()]; }
  // The arguments come first.
  int Add(const std::string& type, const std::string& op = "") {
    if (!op.empty()) {
      absl::StrAppend(&text_, Name(std::ssize(values_)), " = ", op, "\n");
    }
    values_.push_back(type);
    return std::ssize(values_) - 1;
  }

  // An op on `first`, which gives its type.
  int Extend(int first) {
    const std::string type = values_[first];
    const bool is_float = type[0] != 'i';
    const std::string a = Name(first);
    const std::string b = Name(Any(type));
    const std::string both = random_() % 2 == 0 ? a + ", " + b : b + ", " + a;
    const std::string typed = " : " + type;
    switch (random_() % 10) {
      case 0:
        return Add(type, (is_float ? Pick({"arith.negf ", "math.absf ",
                                           "math.absf ", "math.floor "})
                                   : Pick({"math.absi ", "math.ctpop "})) +
                             a + typed);
      case 1: {
        const std::string compare =
            is_float
                ? "arith.cmpf " + Pick({"ogt", "ole", "oge", "olt", "une",
                                        "ueq", "ord", "ugt"})
                : "arith.cmpi " +
                      Pick({"eq", "ne", "slt", "sle", "sge", "ult", "ugt"});
        const int holds = Add("i1", compare + ", " + both + typed);
        return Add(type,
                   absl::StrCat("arith.select ", Name(holds), ", ",
                                Name(Any(type)), ", ", Name(Any(type)), typed));
      }
      case 2:
        if (!is_float) return first;
        return Add(type, "math.fma " + both + ", " + Name(Any(type)) + typed);
      default:
        return Add(type,
                   "arith." +
                       (is_float ? Pick({"addf", "addf", "addf", "subf", "mulf",
                                         "mulf", "divf", "maximumf", "minimumf",
                                         "maxnumf", "minnumf"})
                                 : Pick({"addi", "addi", "subi", "muli", "muli",
                                         "maxsi", "minsi", "minui", "xori",
                                         "andi", "ori", "shrsi"})) +
                       " " + both + typed);
    }
  }

  // An earlier value or a constant, as a `type`.
  int Any(const std::string& type) {
    if (random_() % 12 == 0) {
      return Add(type, (type[0] == 'i' ? "arith.constant 3 : "
                                       : "arith.constant 0.5 : ") +
                           type);
    }
    return Cast(static_cast<int>(random_() % values_.size()), type);
  }

  std::string Finish(const std::vector<int>& yields) {
    std::vector<std::string> names, types;
    for (const int value : yields) {
      names.push_back(Name(value));
      types.push_back(values_[value]);
    }
    return absl::StrCat(text_, "linalg.yield ", absl::StrJoin(names, ", "),
                        " : ", absl::StrJoin(types, ", "));
  }

 private:
  static std::string Name(int value) { return absl::StrCat("%v", value); }
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  int Cast(int value, const std::string& type) {
    const std::string old = values_[value];
    if (old == type) return value;
    if (old == "index") {
      const std::string cast = "arith.index_cast " + Name(value);
      return Cast(Add("i32", cast + " : index to i32"), type);
    }
    const ElementType from = Must(ElementType::Parse(old));
    const ElementType to = Must(ElementType::Parse(type));
    const bool widens = to.bits() > from.bits();
    std::string op = widens ? Pick({"extsi", "extui"}) : "trunci";
    if (from.is_float() && to.is_float()) {
      if (from.bits() == to.bits()) return Cast(Cast(value, "f32"), type);
      op = widens ? "extf" : "truncf";
    } else if (from.is_float() != to.is_float()) {
      op = to.is_float() ? Pick({"sitofp", "uitofp"}) : "fptosi";
      if (from.bits() == to.bits() && random_() % 2 == 0) op = "bitcast";
    }
    return Add(type, absl::StrCat("arith.", op, " ", Name(value), " : ", old,
                                  " to ", type));
  }

  std::mt19937& random_;
  std::vector<std::string> types_;
  std::vector<std::string> values_;  // The type of each.
  std::string text_;
};

std::string RandomGeneric(std::mt19937& random) {
  const auto pick = [&]<typename T>(const std::vector<T>& choices) {
    return choices[random() % choices.size()];
  };
  const std::int64_t g = pick(Shape{1, 2});
  const std::int64_t m = pick(Shape{1, 3, 6});
  const std::int64_t n = pick(Shape{1, 5, 33, 70});
  const std::int64_t k = pick(Shape{3, 5});
  const std::int64_t j = 4;
  // Only the outputs and the first input need to give each loop its size.
  std::vector<Operand> operands = {pick(std::vector<Operand>{
      {"m, k, j", {m, k, j}}, {"j, g, k, n", {j, g, k, n}}, {"k, j", {k, j}}})};
  for (int i = 0; i < 2; ++i) {
    operands.push_back(
        pick(std::vector<Operand>{{"n, k, j", {n, k, j}},
                                  {"g, k, n", {g, k, n}},
                                  {"g, m, n, k, j", {g, m, n, k, j}},
                                  {"m, (k * 4 + j) floordiv 3", {m, k * 2}},
                                  {"n floordiv 2, j", {n, j}},
                                  {"m + k, 2 * n + j", {m + k, 2 * n + j}},
                                  {"m, n", {m, n}},
                                  {"", {}}}));
  }
  const int outputs = 1 + static_cast<int>(random() % 2);
  for (int i = 0; i < outputs; ++i) {
    operands.push_back(pick(
        std::vector<Operand>{{"g, m, n", {g, m, n}}, {"n, g, m", {n, g, m}}}));
  }
  RandomBody body(random, pick(std::vector<std::vector<std::string>>{
                              {"f32"},
                              {"f64", "f32"},
                              {"bf16", "f32"},
                              {"f16", "f32"},
                              {"f16", "bf16", "f8E5M2"},
                              {"f8E4M3FN", "f16", "f64"},
                              {"i32", "i8"},
                              {"i64", "i32", "i4"},
                              {"f32", "i32", "i16"},
                              {"bf16", "i64"}}));
  for (Operand& operand : operands) body.Add(operand.type = body.AnyType());
  body.Add("index", absl::StrCat("linalg.index ", random() % 5, " : index"));
  std::vector<int> yields;
  for (int i = std::ssize(operands) - outputs; i < std::ssize(operands); ++i) {
    int value = random() % 8 == 0 ? body.Any(operands[i].type) : i;
    for (int ops = 1 + random() % 3; ops > 0; --ops) {
      if (random() % 2 == 0) body.Extend(body.Any(body.AnyType()));
      value = body.Extend(value);
    }
    yields.push_back(value);
  }
  return Generic({"g", "m", "n", "k", "j"}, 3, operands, outputs,
                 body.Finish(yields));
}

TEST(Fusion, RandomBodiesKeepTheirBits) {
  std::mt19937 random(1);
  const int trials = LongTestsEnabled() ? 2000 : 150;
  for (int trial = 0; trial < trials && !HasFailure(); ++trial) {
    std::vector<std::string> policies;
    if (trial % 5 == 0) {
      policies = {std::vector<std::string>{
          "subnormals=flush", "rounding=downward", "overflow=saturate",
          "like=cuda"}[trial / 5 % 4]};
    }
    const std::string text = RandomGeneric(random);
    EXPECT_TRUE(ExpectSameBits(text, random, policies, AllExecutions()))
        << text;
  }
}

constexpr char kMultiplyAdd[] = R"(
    %p = arith.mulf %x, %y : f32
    %s = arith.addf %sum, %p : f32
    linalg.yield %s : f32)";

std::string MultiplyAdd(const std::string& before, const std::string& sum) {
  return before + absl::StrReplaceAll(kMultiplyAdd, {{"%sum", sum}});
}

// These have loops of their own.
TEST(Fusion, SumsProducts) {
  std::mt19937 random(6);
  constexpr char kFloats[] =
      "%p = arith.mulf %v1, %v0 : T\n%s = arith.addf %v2, %p : T";
  constexpr char kIntegers[] =
      "%p = arith.muli %v0, %v1 : T\n%s = arith.addi %p, %v2 : T";
  constexpr char kFused[] = "%s = math.fma %v0, %v1, %v2 : T";
  for (const auto& [ops, type] :
       {std::pair<std::string, std::string>{kFloats, "f32"},
        {kFloats, "f64"},
        {kFused, "f32"},
        {kFused, "f64"},
        {kIntegers, "i32"},
        {kIntegers, "i64"}}) {
    for (const std::int64_t m : {3, 11}) {
      const std::string text = Generic(
          {"g", "m", "n", "k"}, 3,
          {{"g, m, k", {2, m, 20}, type},
           {"g, k, n", {2, 20, 77}, type},
           {"g, m, n", {2, m, 77}, type}},
          1, absl::StrReplaceAll(ops + "\nlinalg.yield %s : T", {{"T", type}}));
      EXPECT_TRUE(ExpectSameBits(text, random, {}, AllExecutions()));
    }
  }
}

TEST(Fusion, HoistsScalingAndLoads) {
  std::mt19937 random(2);
  const std::vector<Operand> operands = {{"m, k, j", {9, 3, 32}, "f4E2M1FN"},
                                         {"n, k, j", {70, 3, 32}, "f4E2M1FN"},
                                         {"m, k", {9, 3}, "f8E8M0FNU"},
                                         {"n, k", {70, 3}, "f8E8M0FNU"},
                                         {"m, n", {9, 70}, "f32"}};
  const std::string x =
      "%x = arith.scaling_extf %v0, %v2 : f4E2M1FN, f8E8M0FNU to f32\n";
  for (const char* y :
       {"%y = arith.scaling_extf %v1, %v3 : f4E2M1FN, f8E8M0FNU to f32",
        // Scaling that cannot be hoisted.
        R"(%b = arith.scaling_truncf %v4, %v3 : f32, f8E8M0FNU to bf16
              %y = arith.extf %b : bf16 to f32)",
        // A load and a warning that depend on every loop.
        R"(%m = linalg.index 0 : index
              %n = linalg.index 1 : index
              %k = linalg.index 2 : index
              %j = linalg.index 3 : index
              %at = affine.apply affine_map<(m, n, k, j) -> ((m + n + k + j) mod 9)>(%m, %n, %k, %j)
              %y = tensor.extract %t4[%at, %n] : tensor<9x70xf32>)",
        R"(%w = arith.extf %v1 : f4E2M1FN to f32
              %q = arith.divf %x, %w : f32
              %t = arith.truncf %q : f32 to f4E2M1FN
              %u = arith.extf %t : f4E2M1FN to f32
              %y = arith.addf %u, %outside : f32)"}) {
    EXPECT_TRUE(ExpectSameBits(Generic({"m", "n", "k", "j"}, 2, operands, 1,
                                       MultiplyAdd(x + y, "%v4")),
                               random));
  }
}

// Each needs several boxes, the last of them short.
TEST(Fusion, CutsLargeNestsInOrder) {
  std::mt19937 random(3);
  const std::string body = MultiplyAdd(R"(
      %m = linalg.index 0 : index
      %j = linalg.index 2 : index
      %both = arith.addi %m, %j : index
      %whole = arith.index_cast %both : index to i32
      %x = arith.sitofp %whole : i32 to f32
      %y = arith.subf %v0, %v1 : f32)",
                                       "%v2");
  for (const auto& [m, k, j] :
       {std::array<std::int64_t, 3>{1101, 3, 1201}, {100'001, 4, 5}}) {
    EXPECT_TRUE(ExpectSameBits(Generic({"m", "k", "j"}, 1,
                                       {{"k, j", {k, j}, "f32"},
                                        {"(m + j) floordiv 7", {m + j}, "f32"},
                                        {"m", {m}, "f32"}},
                                       1, body),
                               random));
  }
}

TEST(Fusion, ServesOtherReductions) {
  std::mt19937 random(4);
  for (
      const char* text : {
          R"(func.func @main(%x: tensor<5x30x7xbf16>, %s: tensor<bf16>) -> tensor<30xbf16> {
             %r = stablehlo.reduce(%x init: %s) applies stablehlo.multiply
                 across dimensions = [0, 2] : (tensor<5x30x7xbf16>, tensor<bf16>) -> tensor<30xbf16>
             return %r : tensor<30xbf16>
           })",
          R"(func.func @main(%x: tensor<9x40xf32>, %s: tensor<9xf32>) -> tensor<9xf32> {
             %r = linalg.reduce { arith.subf } ins(%x : tensor<9x40xf32>)
                 outs(%s : tensor<9xf32>) dimensions = [1]
             return %r : tensor<9xf32>
           })",
          R"(func.func @main(%x: tensor<2x9x9x3xf16>, %s: tensor<2x3x3x3xf16>) -> tensor<2x3x3x3xf16> {
             %window = tensor.empty() : tensor<4x4xf16>
             %r = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}
                 ins(%x, %window : tensor<2x9x9x3xf16>, tensor<4x4xf16>)
                 outs(%s : tensor<2x3x3x3xf16>) -> tensor<2x3x3x3xf16>
             return %r : tensor<2x3x3x3xf16>
           })",
          R"(func.func @main(%a: memref<9x20xi8>, %b: memref<20x9xi8>, %z: i32, %s: memref<9x9xi32>) -> memref<9x9xi32> {
             linalg.quantized_matmul ins(%a, %b, %z, %z : memref<9x20xi8>, memref<20x9xi8>, i32, i32)
                 outs(%s : memref<9x9xi32>)
             return %s : memref<9x9xi32>
           })"}) {
    EXPECT_TRUE(ExpectSameBits(text, random)) << text;
  }
}

TEST(Fusion, TakesOutputsOfDifferentLoops) {
  std::mt19937 random(5);
  const auto sums = [](const char* element) {
    return Generic({"m", "k"}, 1,
                   {{"m, k", {9, 70}, "f32"},
                    {"k, m", {70, 9}, "f32"},
                    {"m", {9}, "f32"},
                    {"k", {70}, "f32"}},
                   3,
                   absl::StrCat(R"(%e = math.exp %v0 : f32
                      %row = arith.addf %v2, %e : f32
                      %column = arith.subf %e, %v3 : f32
                      linalg.yield )",
                                element, ", %row, %column : f32, f32, f32"));
  };
  EXPECT_TRUE(ExpectSameBits(sums("%e"), random));
  // A running sum ties two outputs together.
  EXPECT_FALSE(ExpectSameBits(sums("%row"), random));
}

TEST(Fusion, LeavesUndefinedElementsToTheWatch) {
  const std::string text =
      Generic({"m", "k"}, 1, {{"m, k", {2, 8}, "f32"}, {"m", {2}, "f32"}}, 1,
              "%s = arith.addf %v0, %v1 : f32\nlinalg.yield %s : f32");
  const std::vector<Tensor> inputs = {Must(Tensor::Zeros(kF32, {2, 8})),
                                      Must(Tensor::Zeros(kF32, {2}))};
  EXPECT_TRUE(TryEvaluate(text, inputs).ok());
  for (const auto& [use, type] :
       {std::pair("(%t0 :", "tensor<2x8xf32>"), {"(%t1 :", "tensor<2xf32>"}}) {
    const std::string spoiled = absl::StrReplaceAll(
        text, {{use, "(%empty :"},
               {"%outside", absl::StrCat("%empty = tensor.empty() : ", type,
                                         "\n%outside")}});
    EXPECT_TRUE(FailsWith(TryEvaluate(spoiled, inputs), "tensor.empty"));
  }
}

}  // namespace
}  // namespace mxref::testing
