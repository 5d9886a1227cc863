#include "mxref/workflows/golden.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "mxref/interpreter/self_check.h"
#include "tests/support/testing.h"
#include "tests/workflows/programs.h"

namespace mxref::testing {
namespace {

namespace fs = std::filesystem;
using Finding = Verification::Finding;

constexpr GoldenForm kForms[] = {GoldenForm::kNpy, GoldenForm::kSafetensors,
                                 GoldenForm::kHeader, GoldenForm::kMlir};

std::string StoredPath(const std::string& name) {
  return SourcePath("tests/workflows/bundles/" + name);
}

// A scaled dot, and a conversion.
std::string StoredProgram() {
  return FileContents(StoredPath("v1/npy/program.mlir"));
}

std::map<std::string, std::string> FilesOf(const std::string& folder) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    files[entry.path().filename()] = FileContents(entry.path());
  }
  return files;
}

void Overwrite(const fs::path& path, const std::string& contents) {
  std::ofstream(path, std::ios::binary) << contents;
}

void Edit(const fs::path& path, const std::string& from,
          const std::string& to) {
  std::string text = FileContents(path);
  ASSERT_GT(absl::StrReplaceAll({{from, to}}, &text), 0) << from;
  Overwrite(path, text);
}

void ExpectSameTensors(const Golden& actual, const Golden& wanted) {
  for (const auto list :
       {&Golden::inputs, &Golden::expected, &Golden::bounds}) {
    ASSERT_EQ((actual.*list).size(), (wanted.*list).size());
    for (std::size_t i = 0; i < (wanted.*list).size(); ++i) {
      EXPECT_TRUE(SameBits((actual.*list)[i], (wanted.*list)[i])) << i;
    }
  }
}

class GoldenTest : public ::testing::Test {
 protected:
  ScratchFolder scratch_;
  std::string folder_ = scratch_.Path("bundle");
  Golden golden_ = Must(MakeGolden(StoredProgram(), {.inputs = {.seed = 1}}));
};

TEST_F(GoldenTest, EveryStoredVersionOpensWholeWithItsResults) {
  for (int version = 1; version <= kGoldenFormatVersion; ++version) {
    const std::string root = StoredPath("v" + std::to_string(version)) + "/";
    const Golden npy = Must(LoadGolden(root + "npy"));
    EXPECT_EQ(npy.inputs.size(), 4);
    EXPECT_EQ(npy.expected.size(), 2);
    for (const GoldenForm form : kForms) {
      const std::string folder = root + std::string(GoldenFormName(form));
      ExpectSameTensors(Must(LoadGolden(folder)), npy);
      const Verification found = Must(VerifyGolden(folder));
      EXPECT_EQ(found.report.tensors.size(), 2);
      EXPECT_TRUE(found.report.agrees()) << VerificationToText(found);
      // Only its bounds may have been corrected.
      EXPECT_EQ(found.corrections.size(), found.holds() ? 0 : 1);
    }
  }
}

// A manifest has the checksum of each file, for every compiler's build.
TEST_F(GoldenTest, EveryPathWritesTheStoredBytes) {
  for (const Execution& execution : AllExecutions()) {
    const Golden golden = Must(MakeGolden(
        StoredProgram(), {.inputs = {.seed = 1, .execution = execution}}));
    for (const GoldenForm form : kForms) {
      Must(SaveGolden(golden, folder_, {form}));
      EXPECT_EQ(FileContents(folder_ + "/manifest.json"),
                FileContents(StoredPath(
                    absl::StrFormat("latest/%s.json", GoldenFormName(form)))))
          << "if that is meant, run tests/workflows/bundles/latest/update.sh";
      EXPECT_TRUE(Must(VerifyGolden(folder_)).holds());
    }
  }
}

TEST_F(GoldenTest, ACorrectionSinceAnOlderBundleIsNamed) {
  for (const auto& [name, correction] : {std::pair("fp8_cast", "fp8 saturate"),
                                         {"scatter", "whole of a window"},
                                         {"tf32", "tf32 unless"}}) {
    const std::string folder = StoredPath("v1/corrected/") + name;
    EXPECT_EQ(Must(LoadGolden(folder)).expected.size(), 1);
    const Verification found = Must(VerifyGolden(folder));
    EXPECT_EQ(found.finding, Finding::kSemanticsChanged) << name;
    EXPECT_FALSE(found.report.agrees());
    EXPECT_EQ(found.corrections.size(), 1) << found.reason;
    EXPECT_TRUE(absl::StrContains(found.reason, correction)) << found.reason;
  }
}

TEST_F(GoldenTest, WritersAndReadersOfOneFolderTakeTurns) {
  Must(SaveGolden(golden_, folder_));
  const Golden other =
      Must(MakeGolden(StoredProgram(), {.inputs = {.seed = 2}}));
  const auto write = [&](const Golden* golden, GoldenForm form) {
    for (int i = 0; i < 30; ++i) {
      EXPECT_TRUE(SaveGolden(*golden, folder_, {form}).ok());
      EXPECT_TRUE(LoadGolden(folder_).ok());
    }
  };
  std::thread first(write, &golden_, GoldenForm::kNpy);
  write(&other, GoldenForm::kSafetensors);
  first.join();
}

TEST_F(GoldenTest, EveryKindOfValueSurvivesEveryForm) {
  const std::vector<std::string> texts = {
      OneOp("arith.truncf", {"f64"}, "f8E5M2FNUZ", "5x20"),
      OneOp("arith.scaling_extf", {"f6E2M3FN", "f8E8M0FNU"}, "f16", "?"),
      OneOp("stablehlo.convert", {"f32"}, "i4", "33"),
      OneOp("stablehlo.add", {"ui64", "ui64"}, "ui64", "3"),
      OneOp("stablehlo.xor", {"i1", "i1"}, "i1", "9"),
      OneOp("stablehlo.negate", {"complex<f32>"}, "complex<f32>", "4"),
      OneOp("math.log", {"bf16"}, "bf16", "2x0"),
      OneOp("math.log", {"f32"}, "f32", "40"),
      R"(func.func @f(%x: f32, %v: vector<4xf16>, %m: memref<3xf32>)
             -> (vector<4xf16>, f32) {
           %y = math.exp %x : f32
           return %v, %y : vector<4xf16>, f32
         })"};
  for (const std::string& text : texts) {
    const Golden golden = Must(MakeGolden(
        text, {.inputs = {.dynamic_size = 7, .recipe = Recipe::kEdges},
               .policies = {"overflow=saturate"}}));
    for (const GoldenForm form : kForms) {
      SCOPED_TRACE(std::string(GoldenFormName(form)) + " " + text);
      Must(SaveGolden(golden, folder_, {form}));
      const Golden loaded = Must(LoadGolden(folder_));
      ExpectSameTensors(loaded, golden);
      EXPECT_EQ(loaded.options.policies, golden.options.policies);
      EXPECT_TRUE(Must(VerifyGolden(folder_)).holds());
    }
  }
}

TEST_F(GoldenTest, ExactSumsLeaveNoLeeway) {
  const std::string text = Dot{"f8e4m3fn", "f8e8m0fnu"}.Text();
  const auto zeros = [&](Recipe recipe) {
    return std::ranges::count(
        Values(
            Must(MakeGolden(text, {.inputs = {.recipe = recipe}})).bounds[0]),
        0);
  };
  EXPECT_EQ(zeros(Recipe::kExactSums), 24 * 40);
  EXPECT_EQ(zeros(Recipe::kRealistic), 0);
}

// The index is -1 or 0, by a rounding error of the exponential.
TEST_F(GoldenTest, AWindowThatMayMissLeavesTheOthersCertain) {
  const Golden golden = Must(MakeGolden(R"(
    !X = tensor<8x4xf32>
    !F = tensor<1x1xf32>
    func.func @main() -> !X {
      %x = stablehlo.constant dense<1000.0> : !X
      %row = stablehlo.constant dense<1100.0> : tensor<1x4xf32>
      %tiny = stablehlo.constant dense<1.0e-9> : !F
      %one = stablehlo.exponential %tiny : !F
      %start = stablehlo.negate %one : !F
      %at = stablehlo.convert %start : (!F) -> tensor<1x1xi32>
      %y = "stablehlo.scatter"(%x, %at, %row) ({
      ^bb0(%old: tensor<f32>, %new: tensor<f32>):
        stablehlo.return %new : tensor<f32>
      }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
          inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
        : (!X, tensor<1x1xi32>, tensor<1x4xf32>) -> !X
      return %y : !X
    })"));
  for (std::int64_t i = 0; i < 32; ++i) {
    EXPECT_EQ(golden.bounds[0].GetDouble(i), i < 4 ? 100 : 0) << i;
  }
}

// Extreme scales make some chips give NaN where the golden result is finite.
TEST_F(GoldenTest, AChipsBoundsAdmitTheGoldenResult) {
  const std::string text = Dot{"f8e4m3fn", "f8e8m0fnu"}.Text();
  const InputOptions inputs = {.recipe = Recipe::kEdges};
  const Tensor exact = Must(MakeGolden(text, {inputs})).expected[0];
  for (const char* chip : {"h100", "a100", "mi300", "b200"}) {
    const Golden golden = Must(MakeGolden(
        text, {.inputs = inputs, .target = Must(Target::Named(chip))}));
    EXPECT_EQ(Must(Compare(exact, golden.expected[0],
                           {.tolerance = {.bounds = golden.bounds[0]}}))
                  .mismatches,
              0)
        << chip;
  }
}

TEST_F(GoldenTest, TheMlirTestFailsOnAnotherProgram) {
  const std::string text = FileContents(StoredPath("v1/mlir/golden.mlir"));
  const auto verdict = [](const std::string& test) {
    const std::vector<SelfCheck> checks = RunSelfChecks(test, {}, {});
    EXPECT_EQ(checks.size(), 1);
    return checks.at(0).verdict;
  };
  EXPECT_EQ(verdict(text), SelfCheck::Verdict::kPassed);
  EXPECT_EQ(verdict(absl::StrReplaceAll(text, {{"[1] x [1]", "[0] x [0]"}})),
            SelfCheck::Verdict::kFailed);
  EXPECT_TRUE(FailsWith(SaveGolden(Must(MakeGolden(Dot{"bf16"}.Text())),
                                   folder_, {GoldenForm::kMlir}),
                        "cannot wrap HLO text"));
  EXPECT_FALSE(fs::exists(folder_));
}

TEST_F(GoldenTest, ABundleHoldsAfterGitOnWindows) {
  for (const GoldenForm form : kForms) {
    Must(SaveGolden(golden_, folder_, {form}));
    for (const auto& [name, contents] : FilesOf(folder_)) {
      if (name.ends_with(".npy") || name.ends_with(".safetensors")) continue;
      Overwrite(
          fs::path(folder_) / name,
          "\xEF\xBB\xBF" + absl::StrReplaceAll(contents, {{"\n", "\r\n"}}));
    }
    const Verification found = Must(VerifyGolden(folder_));
    EXPECT_TRUE(found.holds()) << found.reason;
    EXPECT_FALSE(found.program_changed);
  }
}

TEST_F(GoldenTest, DamageIsToldFromOtherChanges) {
  Must(SaveGolden(golden_, folder_));
  std::string bytes = FileContents(folder_ + "/expected0.npy");
  bytes.back() ^= 1;
  fs::resize_file(folder_ + "/bound1.npy", 100);
  Overwrite(folder_ + "/expected0.npy", bytes);
  Edit(folder_ + "/manifest.json", "\"seed\": 1", "\"seed\": 2");
  const Verification found = Must(VerifyGolden(folder_));
  EXPECT_EQ(found.finding, Finding::kDamaged);
  EXPECT_EQ(found.damaged_files,
            (std::vector<std::string>{"manifest.json", "bound1.npy",
                                      "expected0.npy"}));
  EXPECT_TRUE(FailsWith(LoadGolden(folder_), "expected0.npy"));

  Overwrite(folder_ + "/arg1.npy",
            "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(FailsWith(VerifyGolden(folder_), "git lfs pull"));
  fs::remove(folder_ + "/arg0.npy");
  EXPECT_TRUE(FailsWith(VerifyGolden(folder_), "arg0.npy"));
}

TEST_F(GoldenTest, AProgramMayChangeIfItsResultsDoNot) {
  Must(SaveGolden(golden_, folder_));
  const auto against = [&](const std::string& text) {
    const Verification found = Must(VerifyGolden(folder_, {.program = text}));
    EXPECT_TRUE(found.program_changed);
    return found.finding;
  };
  EXPECT_EQ(against("// A comment.\n" + golden_.program), Finding::kHolds);
  EXPECT_EQ(against(absl::StrReplaceAll(golden_.program,
                                        {{"[1] x [1]", "[0] x [0]"}})),
            Finding::kProgramChanged);
  EXPECT_EQ(against(Dot{"bf16"}.Text()), Finding::kProgramChanged);
}

TEST_F(GoldenTest, AnotherBuildsResultsOrNarrowerBoundsDoNotHold) {
  Golden other = golden_;
  other.expected[0] = Must(other.expected[0].Clone());
  other.expected[0].SetCode(5, other.expected[0].GetCode(5) + 1);
  Must(SaveGolden(other, folder_));
  const Verification found = Must(VerifyGolden(folder_));
  EXPECT_EQ(found.finding, Finding::kSemanticsChanged);
  EXPECT_EQ(found.report.tensors[0].comparison.mismatches, 1);
  EXPECT_TRUE(absl::StrContains(found.reason, "two builds is at fault"));

  other = golden_;
  other.bounds[0] = Must(Tensor::Zeros(kF64, other.bounds[0].shape()));
  Must(SaveGolden(other, folder_));
  EXPECT_TRUE(
      absl::StrContains(Must(VerifyGolden(folder_)).reason, "wider bounds"));
}

TEST_F(GoldenTest, OnlyABundlesOwnFilesAreReplaced) {
  Must(SaveGolden(golden_, folder_));
  Overwrite(folder_ + "/golden.h", "mine");
  const auto before = FilesOf(folder_);
  EXPECT_TRUE(FailsWith(SaveGolden(golden_, folder_, {GoldenForm::kHeader}),
                        "belongs to no bundle"));
  EXPECT_TRUE(
      FailsWith(SaveGolden(golden_, folder_, {GoldenForm::kHeader, "a-b"}),
                "not a C identifier"));
  EXPECT_EQ(FilesOf(folder_), before);

  Must(SaveGolden(golden_, folder_, {GoldenForm::kHeader, "dot"}));
  EXPECT_EQ(FilesOf(folder_).size(), 4);
  EXPECT_EQ(FileContents(folder_ + "/golden.h"), "mine");
}

TEST_F(GoldenTest, ABadManifestIsRefusedByItsCause) {
  struct Case {
    std::string from;
    std::string to;
    std::string cause;
  };
  for (const auto& [from, to, cause] : std::vector<Case>{
           {"\"format_version\": 1", "\"format_version\": 99", "a newer mxref"},
           {"mxref-golden", "other", "not the manifest of an mxref bundle"},
           {"\"arg0.npy\"", "\"../arg0.npy\"", "no file of such a bundle"},
           {"\"program.mlir\"", "\"../program.mlir\"", "is not called"},
           {"\"seed\"", "\"sed\"", "'seed' not found"},
           {"\"seed\": 1,", "\"seed\": 1", "parse error"}}) {
    fs::remove_all(folder_);
    Must(SaveGolden(golden_, folder_));
    Edit(folder_ + "/manifest.json", from, to);
    EXPECT_TRUE(FailsWith(VerifyGolden(folder_), cause));
    EXPECT_TRUE(FailsWith(SaveGolden(golden_, folder_), "choose another"));
  }
}

}  // namespace
}  // namespace mxref::testing
