#include "mxref/numerics/semantics.h"

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "mxref/numerics/convert.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The codes that `values` become, in hexadecimal.
std::string Codes(const std::vector<std::string>& settings, ElementType to,
                  const std::vector<double>& values, ElementType from = kF32) {
  const Tensor result =
      Must(Convert(Floats(from, {std::ssize(values)}, values), to,
                   Must(Semantics::Parse(settings)).ForConversion(from, to)));
  std::string text;
  for (std::int64_t i = 0; i < result.size(); ++i) {
    absl::StrAppendFormat(&text, "%s%02x", i == 0 ? "" : " ",
                          result.GetCode(i));
  }
  return text;
}

TEST(Semantics, GivesEachImplementationsE8M0) {
  const auto codes = [](const char* setting) {
    return Codes({setting}, kF8E8M0FNU,
                 {1.25, 1.5, 3, 0, -2, 0x1p-149, 0x1.4p-127, 0x1.8p127, kInf});
  };
  EXPECT_EQ(codes("like=golden"), "7f 80 81 00 ff 00 00 ff ff");
  EXPECT_EQ(codes("like=arith-expand"), "7f 7f 80 00 80 00 00 fe ff");
  EXPECT_EQ(codes("like=ml_dtypes"), "7f 80 81 ff ff 00 01 ff ff");
  EXPECT_EQ(codes("like=xla-cpu"), "7f 80 81 ff ff 00 01 ff ff");
  EXPECT_EQ(codes("like=pytorch"), "7f 80 81 00 80 00 01 ff ff");
  EXPECT_EQ(codes("like=pytorch-2.16"), "7f 80 81 00 80 00 00 ff ff");
  EXPECT_EQ(codes("like=cuda"), "80 80 81 00 80 00 01 fe fe");
  EXPECT_EQ(codes("e8m0-round=even-code"), "7f 80 80 00 ff 00 00 fe ff");
}

TEST(Semantics, GivesEachImplementationsF4) {
  const std::vector<double> values = {kNan, 1.25,  2.5,  5,
                                      -0.1, -0.25, -0.3, -0.5};
  const auto codes = [&](const std::vector<std::string>& settings) {
    return Codes(settings, kF4E2M1FN, values);
  };
  EXPECT_EQ(codes({}), "07 02 04 06 08 08 09 09");
  EXPECT_EQ(codes({"like=ml_dtypes"}), "08 02 04 06 08 08 09 09");
  EXPECT_EQ(codes({"nan-to-finite=zero-same-sign"}), "00 02 04 06 08 08 09 09");
  EXPECT_EQ(Codes({"like=ml_dtypes"}, kF4E2M1FN, {-kNan}), "00");
  EXPECT_EQ(Codes({"like=xla-cpu"}, kF4E2M1FN, {kNan, -kNan}), "08 08");
  EXPECT_EQ(codes({"like=arith-expand"}), "07 03 05 07 00 00 01 09");
  EXPECT_EQ(codes({"rounding=downward"}), "07 02 04 06 09 09 09 09");
  EXPECT_EQ(codes({"like=cuda", "rounding=downward"}),
            "07 02 04 06 08 08 08 09");
}

TEST(Semantics, PresetsTreatEachTypeByItself) {
  const double above_tie = 1 + 0x1p-11 + 0x1p-40;
  EXPECT_EQ(Codes({"like=ml_dtypes"}, kF16, {above_tie}, kF64), "3c01");
  EXPECT_EQ(Codes({"like=xla-cpu"}, kF16, {above_tie}, kF64), "3c00");
  EXPECT_EQ(Codes({"like=cuda"}, kF8E5M2, {kInf}), "7b");
  EXPECT_EQ(Codes({"like=cuda"}, kF16, {kInf}), "7c00");

  const Semantics xla = Must(Semantics::Parse({"like=xla-cpu"}));
  EXPECT_EQ(xla.ForArithmetic(kBF16).subnormals, Subnormals::kFlush);
  EXPECT_EQ(xla.ForArithmetic(kF16).subnormals, Subnormals::kKeep);
  EXPECT_EQ(Codes({"like=xla-cpu"}, kF32, {0x1p-127}, kF8E8M0FNU), "400000");
  const Tensor scaled = Must(ScalingExtend(
      Floats(kF4E2M1FN, {2}, {4, 0.5}), Floats(kF8E8M0FNU, {2}, {0x1p-127, 2}),
      kF32, xla.ForScaling(kF4E2M1FN, kF32)));
  EXPECT_EQ(Values(scaled), (std::vector<double>{0, 1}));
}

TEST(Semantics, AKeyWinsOverThePresetInEitherOrder) {
  EXPECT_EQ(Codes({"like=cuda", "overflow=non-finite"}, kF8E4M3FN, {465}),
            "7f");
  EXPECT_EQ(Codes({"Overflow=NON_FINITE", "like=cuda"}, kF8E4M3FN, {465}),
            "7f");
}

TEST(Semantics, EveryAlternativeChangesSomething) {
  for (const std::string& setting : AlternativeSettings()) {
    EXPECT_NE(Must(Semantics::Parse({setting})).ForConversion(kF32, kF8E8M0FNU),
              Policy{})
        << setting;
  }
}

TEST(Semantics, ListsTheValidNames) {
  EXPECT_TRUE(
      FailsWith(Semantics::Parse({"saturate"}), "like, rounding, overflow"));
  EXPECT_TRUE(
      FailsWith(Semantics::Parse({"overflow"}), "non-finite, saturate"));
  EXPECT_TRUE(
      FailsWith(Semantics::Parse({"like=tpu"}), "'tpu'; valid: golden, cuda"));
}

}  // namespace
}  // namespace mxref::testing
