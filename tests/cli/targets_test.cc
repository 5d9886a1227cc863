// `mxref targets`.

#include <gtest/gtest.h>

#include <string>

#include "mxref/numerics/chip.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

bool Has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST(TargetsCommand, ListsEveryChip) {
  const ProcessResult result = RunMxref({"targets"});
  EXPECT_EQ(result.exit_code, 0);
  for (const Chip& chip : BuiltInChips()) {
    EXPECT_TRUE(Has(result.out, chip.name + ": " + chip.description));
  }
}

TEST(TargetsCommand, SaysWhichRowsAreChecked) {
  const std::string h100 = RunMxref({"targets", "h100", "--json"}).out;
  EXPECT_TRUE(Has(h100, R"("evidence": "own-captures")"));
  EXPECT_TRUE(Has(h100, R"("checked": true)"));
  const std::string mi300 = RunMxref({"targets", "mi300", "--json"}).out;
  EXPECT_TRUE(Has(mi300, R"("evidence": "literature-only")"));
  EXPECT_FALSE(Has(mi300, R"("checked": true)"));
}

TEST(TargetsCommand, TakesAnH200ForAnH100) {
  EXPECT_EQ(RunMxref({"targets", "H200-mma"}).out,
            RunMxref({"targets", "h100-mma"}).out);
}

TEST(Commands, NameWhatWasMistaken) {
  EXPECT_TRUE(Has(RunMxref({"chek", "a.mlir"}).err, "no command 'chek'"));
  EXPECT_TRUE(Has(RunMxref({"run", "norm.py"}).err, "does not read Python"));
}

TEST(TargetsCommand, RefusesAnUnknownName) {
  const ProcessResult result = RunMxref({"targets", "h101"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_TRUE(Has(result.err, "unknown target 'h101'"));
}

}  // namespace
}  // namespace mxref::testing
