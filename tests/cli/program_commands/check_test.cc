#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "mxref/io/write.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using absl::StrContains;

// A real dump from an H100.
ProcessResult CheckDump(const std::vector<std::string>& flags) {
  const std::string dump = SourcePath("examples/manual/");
  std::vector<std::string> words = {
      "check", dump + "dot.mlir", "-i",       dump + "a.npy",
      "-i",    dump + "b.npy",    "--actual", dump + "gpu.npy"};
  words.insert(words.end(), flags.begin(), flags.end());
  return RunMxref(words);
}

TEST(CheckCommand, NamesTheFaultInTextJsonAndHtml) {
  const ScratchFolder folder;
  const ProcessResult text =
      CheckDump({"--target", "h100", "--html", folder.Path("a.html")});
  EXPECT_EQ(text.exit_code, 1) << text.err;
  EXPECT_TRUE(text.out.starts_with("WRONG: ")) << text.out;
  EXPECT_TRUE(StrContains(text.out, "rounded to bf16 after every")) << text.out;
  EXPECT_TRUE(StrContains(FileContents(folder.Path("a.html")),
                          "Cause: narrow-accumulator"));

  const ProcessResult json = CheckDump({"--json"});
  for (const char* part :
       {R"("verdict": "wrong")", R"("cause": "narrow-accumulator")",
        R"("bound_violations": )", R"("max_ulp": )"}) {
    EXPECT_TRUE(StrContains(json.out, part)) << json.out;
  }
}

TEST(CheckCommand, AcceptsARightOutputAndRefusesBadUsage) {
  const ScratchFolder folder;
  const std::string program = folder.Write("p.mlir", R"(
    func.func @main(%x: f32) -> f32 {
      %y = math.exp %x : f32
      return %y : f32
    })");
  const auto check = [&](const Tensor& actual) {
    Must(SaveTensor(folder.Path("y.npy"), actual));
    return RunMxref({"check", program, "-i", "0", "--actual",
                     folder.Path("y.npy"), "--json"});
  };
  const ProcessResult close = check(Floats(kF32, {}, {1 + 0x1p-23}));
  EXPECT_EQ(close.exit_code, 0) << close.err;
  EXPECT_TRUE(StrContains(close.out, R"("cause": null)")) << close.out;
  EXPECT_EQ(check(Floats(kF32, {}, {1.0001})).exit_code, 1);

  const ProcessResult misshapen = check(Floats(kF32, {2}, {1, 1}));
  EXPECT_EQ(misshapen.exit_code, 2);
  EXPECT_TRUE(StrContains(misshapen.err, "y.npy")) << misshapen.err;
  const ProcessResult bare = RunMxref({"check", program, "-i", "0"});
  EXPECT_EQ(bare.exit_code, 2);
  EXPECT_TRUE(StrContains(bare.err, "--actual")) << bare.err;
}

}  // namespace
}  // namespace mxref::testing
