// What a launch reports beside its results, and launches on shared buffers.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mxref/interpreter/launch.h"
#include "mxref/numerics/cpu_backend.h"
#include "tests/interpreter/evaluate.h"

namespace mxref::testing {
namespace {

// A kernel in which `%px` and `%py` point to the program's own elements.
std::string Kernel(const std::string& body) {
  return R"(!P = !tt.ptr<i32>
  tt.func public @k(%x: !P, %y: !P) {
    %id = tt.get_program_id x : i32
    %px = tt.addptr %x, %id : !P, i32
    %py = tt.addptr %y, %id : !P, i32
    %v = tt.load %px : !P
)" + body +
         "\ntt.return }";
}

constexpr char kAccumulate[] = R"(
    %old = tt.load %y : !P loc("k.py":7:4)
    %new = arith.addi %old, %v : i32
    tt.store %y, %new : !P loc("k.py":8:4)
)";

absl::StatusOr<std::vector<Tensor>> OnThree(
    const std::string& body, const std::vector<std::int64_t>& x) {
  return TryEvaluate(Kernel(body), {Ints(kI32, {3}, x), Ints(kI32, {1}, {0})},
                     {.grid = {3, 1, 1}});
}

TEST(TritonLaunch, ARaceNamesBothProgramsAndTheirLines) {
  const auto result = OnThree(kAccumulate, {1, 2, 3});
  EXPECT_TRUE(FailsWith(result,
                        "race on element 0 of argument 1: program (1, 0, 0) "
                        "loads it (from k.py:7:4), and program (0, 0, 0)"));
  EXPECT_TRUE(FailsWith(result, "(from k.py:8:4)"));
  // Only the last program changes what the others load.
  EXPECT_TRUE(FailsWith(OnThree(kAccumulate, {0, 0, 3}),
                        "program (2, 0, 0) stores to it"));
}

TEST(TritonLaunch, EqualValuesDoNotRace) {
  const std::string store = "tt.store %y, %v : !P";
  EXPECT_EQ(Values(Must(OnThree(store, {4, 4, 4}))[0]), std::vector<double>{4});
  EXPECT_TRUE(FailsWith(OnThree(store, {4, 4, 5}), "race"));
}

TEST(TritonLaunch, OnlyAnAtomicThatIsReadOrdersPrograms) {
  const auto between_atomics = [](const std::string& use) {
    return "%a = tt.atomic_rmw add, acq_rel, gpu, %x, %id : (!P, i32) -> "
           "i32\n" +
           use + kAccumulate +
           "%b = tt.atomic_rmw add, acq_rel, gpu, %x, %id : (!P, i32) -> i32";
  };
  EXPECT_TRUE(FailsWith(OnThree(between_atomics(""), {1, 2, 3}), "race"));
  const std::string use = "%c = arith.cmpi eq, %a, %id : i32";
  EXPECT_EQ(Values(Must(OnThree(between_atomics(use), {1, 2, 3}))[1]),
            std::vector<double>{6});
}

TEST(TritonLaunch, WarnsOfGapsInABufferThatIsOnlyStoredTo) {
  const auto warnings = [](const std::string& body, std::int64_t programs) {
    std::string all;
    const Tensor ones = Ints(kI32, {3}, {1, 1, 1});
    Must(TryEvaluate(
        Kernel(body), {ones, ones},
        {.grid = {programs, 1, 1},
         .on_warning = [&](std::string_view message) { all += message; }}));
    return all;
  };
  const std::string copy = R"(tt.store %py, %v : !P loc("k.py":3:4))";
  EXPECT_TRUE(warnings(copy, 2).ends_with(
      "@k leaves 1 of the 3 elements of argument 1 unwritten, first element 2 "
      "(from k.py:3:4)"));
  EXPECT_EQ(warnings(copy, 3), "");
  EXPECT_EQ(warnings("tt.store %px, %id : !P", 2), "");
}

TEST(TritonLaunch, ARunGivesAndSaysTheSameOnAnyNumberOfThreads) {
  const auto run = [](const std::string& body, int threads) {
    CpuBackend backend({.threads = threads});
    std::string said;
    const auto say = [&](std::string_view text) { said += text; };
    const Tensor x = Ints(kI32, {6}, {1, 2, 3, 4, 5, 6});
    const Rows rows =
        Evaluate(Kernel(body), {x, Ints(kI32, {6}, {0, 0, 0, 0, 0, 9})},
                 {.backend = &backend,
                  .grid = {5, 1, 1},
                  .on_warning = say,
                  .on_print = say});
    return std::pair(rows, said);
  };
  const std::string copy = R"(tt.store %py, %v : !P loc("k.py":3:4) )";
  EXPECT_EQ(run(copy, 3).first, (Rows{{1, 2, 3, 4, 5, 9}}));
  const std::string bodies[] = {
      copy,
      copy +
          R"(tt.print "v" {hex = false, isSigned = array<i32: 1>} : %v : i32)",
      "%a = tt.atomic_rmw add, acq_rel, gpu, %y, %v : (!P, i32) -> i32",
      R"(%four = arith.constant 4 : i32
      %last = arith.cmpi eq, %id, %four : i32
      scf.if %last { tt.store %py, %v : !P loc("k.py":9:4) })"};
  for (const std::string& body : bodies) {
    EXPECT_EQ(run(body, 2), run(body, 1));
    EXPECT_EQ(run(body, 5), run(body, 1));
  }
}

TEST(TritonLaunch, ArgumentsShareABufferOnAnyNumberOfThreads) {
  const Program copy = Must(Program::Parse(Kernel("tt.store %py, %v : !P")));
  const Tensor storage = Ints(kI32, {7}, {1, 2, 3, 4, 5, 6, 7});
  for (const int threads : {1, 2, 3}) {
    const auto launch = [&](std::int64_t y) {
      return LaunchKernel(
          copy, {{storage}},
          {LaunchPointer{0, 0, 12, "x"}, LaunchPointer{0, y, y + 12, "y"}},
          {.grid = {3, 1, 1}}, {.threads = threads});
    };
    const BufferUse use = Must(launch(16))[0].value_or(BufferUse{});
    EXPECT_EQ(Values(use.contents), (std::vector<double>{1, 2, 3, 4, 1, 2, 3}));
    EXPECT_EQ(Values(use.accesses), (std::vector<double>{1, 1, 1, 0, 2, 2, 2}));
    EXPECT_TRUE(FailsWith(launch(8), "race on element 2 of x"));
    EXPECT_TRUE(FailsWith(launch(20), "argument 1 lies outside its buffer"));
  }
  EXPECT_EQ(storage.GetInt(6), 7);
}

}  // namespace
}  // namespace mxref::testing
