#include <filesystem>
#include <string>
#include <vector>

#include "mxref/io/write.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

::testing::AssertionResult Gives(std::vector<std::string> arguments,
                                 int exit_code, const std::string& text) {
  arguments.insert(arguments.begin(), "compare");
  const ProcessResult result = RunMxref(arguments);
  const std::string& output = exit_code == 2 ? result.err : result.out;
  if (result.exit_code == exit_code && output.find(text) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "exit " << result.exit_code << "\n"
                                       << result.out << result.err;
}

std::string Data(const std::string& name) {
  return SourcePath("tests/io/data/" + name);
}

TEST(CompareCommand, Tolerances) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.txt", "f16[3] {1, 2.004, -0}");
  const std::string e = folder.Write("e.txt", "1 2 0");
  EXPECT_TRUE(Gives({a, a}, 0, "OK: 3 of 3"));
  EXPECT_TRUE(Gives({a, e}, 1, "MISMATCH: 2 of 3"));
  EXPECT_TRUE(Gives({a, e, "--ulp", "1"}, 1, "0x4002"));
  EXPECT_TRUE(Gives({a, e, "--ulp", "2", "--json"}, 0, "\"max_ulp\": 2"));
  EXPECT_TRUE(Gives({a, e, "--atol", "0.002", "--rtol", "0.001"}, 0, "OK"));
  EXPECT_TRUE(
      Gives({a, e, "--atol", "0.002", "--json"}, 1, "\"mismatches\": 1"));
  EXPECT_TRUE(Gives({a, e, "--ulp", "-1"}, 2, "--ulp"));
}

TEST(CompareCommand, ABoundForEachElement) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.txt", "f16[3] {1.5, nan, 3.5}");
  const std::string e = folder.Write("e.txt", "1 2 3");
  const auto bounds = [&](const char* text) {
    return std::vector<std::string>{a, e, "--bounds",
                                    folder.Write("b.txt", text)};
  };
  EXPECT_TRUE(Gives(bounds("0.5 inf 0.5"), 0, "their bounds"));
  EXPECT_TRUE(Gives(bounds("0.5 1e300 0.25"), 1, "MISMATCH: 2 of 3"));
  EXPECT_TRUE(Gives(bounds("0.5 -1 0.5"), 2, "negative"));
  EXPECT_TRUE(Gives(bounds("0.5 1"), 2, "in the shape"));
  const std::string zeros = folder.Write("zeros.txt", "f64[2] {0, 0}");
  EXPECT_TRUE(
      Gives({folder.Write("minus.txt", "0 -0"), zeros, "--bounds", zeros}, 1,
            "MISMATCH: 1 of 2"));
  const std::string bits = folder.Write("bits.txt", "u16[2] {1, 2}");
  EXPECT_TRUE(
      Gives({bits, bits, "--bounds", folder.Path("b.txt")}, 2, "give --type"));
}

TEST(CompareCommand, OneFileSuppliesWhatTheOtherLacks) {
  const std::string typed = Data("e2m1.torch.safetensors");
  for (const char* form : {"raw.bin", "packed.bin", "packed.npy", "clean.npy",
                           "mldtypes.npy", "widened.npy", "hex.txt"}) {
    EXPECT_TRUE(Gives({Data("e2m1.") + form, typed}, 0, "4x32xf4E2M1FN"));
    EXPECT_TRUE(Gives({typed, Data("e2m1.") + form}, 0, "4x32xf4E2M1FN"));
  }
  const std::string swapped = Data("e2m1.packed-highfirst.bin");
  EXPECT_TRUE(Gives({swapped, typed}, 1, "nibble"));
  EXPECT_TRUE(Gives({swapped, typed, "--high-nibble-first"}, 0, "OK"));
  EXPECT_TRUE(Gives({swapped, swapped}, 2, "--type"));
}

TEST(CompareCommand, DifferentFloatTypesMeetOnlyAsAsked) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.txt", "bf16[1] {1}");
  const std::string e = folder.Write("e.txt", "f32[1] {1.001}");
  EXPECT_TRUE(Gives({a, e}, 2, "--round"));
  EXPECT_TRUE(Gives({a, e, "--round"}, 0, "compared as bf16"));
  EXPECT_TRUE(Gives({a, e, "--type", "f32"}, 1, "8,389 ULP"));
}

TEST(CompareCommand, MatchesContainersAndFoldersByName) {
  const ScratchFolder folder;
  const Tensor one = Floats(kF32, {2}, {1, 1});
  const Tensor two = Floats(kF32, {2}, {1, 2});
  const std::string a = folder.Path("a.npz");
  const std::string e = folder.Path("e.safetensors");
  Must(SaveTensors(a, {{{"p", one}, {"q", two}, {"r", two}}}));
  Must(SaveTensors(e, {{{"q", two}, {"p", one}}}));
  EXPECT_TRUE(Gives({a, e}, 1, "a.npz: r"));
  EXPECT_TRUE(Gives({a, e, "--key", "q"}, 0, "OK"));
  EXPECT_TRUE(Gives({a, e, "--key", "r"}, 2, "no tensor is named 'r'"));

  std::filesystem::create_directory(folder.Path("dumps"));
  Must(SaveTensor(folder.Path("dumps/p.bin"), one));
  Must(SaveTensor(folder.Path("dumps/q.npy"), two));
  folder.Write("dumps/notes.md", "not a tensor");
  EXPECT_TRUE(Gives({folder.Path("dumps"), e}, 0, "OK: 2 of 2 tensors"));
  EXPECT_TRUE(Gives({folder.Path("dumps/q.npy"), e}, 2, "--key"));
  Must(SaveTensor(folder.Path("dumps/q.npy"), one));
  EXPECT_TRUE(Gives({folder.Path("dumps"), e}, 1, "Worst: q"));
}

TEST(CompareCommand, StreamsWithinTheMemoryLimit) {
  const ScratchFolder folder;
  Tensor tensor = Must(Tensor::Zeros(kF4E2M1FN, {1000, 1000}));
  Must(SaveTensor(folder.Path("e.safetensors"), tensor));
  tensor.SetCode(999'998, 3);
  Must(SaveTensor(folder.Path("a.safetensors"), tensor));
  EXPECT_TRUE(Gives({folder.Path("a.safetensors"), folder.Path("e.safetensors"),
                     "--max-memory", "200K"},
                    1, "[999, 998]"));
}

TEST(CompareCommand, WritesThePageOnlyOnSuccess) {
  const ScratchFolder folder;
  const std::string a = folder.Write("a.txt", "1 2");
  const std::string page = folder.Write("page.html", "old");
  EXPECT_TRUE(
      Gives({a, folder.Path("none.npy"), "--html", page}, 2, "none.npy"));
  EXPECT_EQ(FileContents(page), "old");
  EXPECT_TRUE(Gives({a, a, "--html", a}, 2, "--html"));
  EXPECT_TRUE(
      Gives({a, folder.Write("e.txt", "1 3"), "--html", page}, 1, "1 of 2"));
  EXPECT_NE(FileContents(page).find("<svg"), std::string::npos);
}

}  // namespace
}  // namespace mxref::testing
