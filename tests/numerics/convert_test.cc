// The rules of conversion, by example, and the vector paths against the plain
// loop.

#include "mxref/numerics/convert.h"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "mxref/numerics/internal/plain_conversion.h"
#include "mxref/numerics/internal/watched_conversion.h"
#include "mxref/numerics/rounding.h"
#include "mxref/numerics/semantics.h"
#include "numerics/conversion/converter.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using conversion::ScalingOperation;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The built-in formats, and some whose shapes take the unusual routes.
std::vector<FloatFormat> AllFormats() {
  std::vector<FloatFormat> formats = {
      {3, 3, 3},
      {9, 6, 255},
      {8, 7, 120},
      {8, 7, 127, NonFinite::kNanNegativeZero},
      {7, 4, 20},
      {5, 16, 15},
      {5, 20, 15},
      {1, 3, 0},
      {7, 0, 63, NonFinite::kNanAllOnes},
      {5, 3, 15, NonFinite::kNanAllOnes, false}};
  for (const NamedFormat& named : BuiltInFormats()) {
    formats.push_back(named.format);
  }
  return formats;
}

// Every mode, every policy alone, and seeded mixtures.
std::vector<Policy> ManyPolicies(int mixtures) {
  std::vector<Policy> policies = {{}};
  const auto add = [&](const std::vector<std::string>& settings) {
    const Policy policy =
        Must(Semantics::Parse(settings)).ForConversion(kF32, kF32);
    if (std::ranges::count(policies, policy) == 0) policies.push_back(policy);
  };
  const std::vector<std::string> all = AlternativeSettings();
  for (const std::string& setting : all) add({setting});
  std::mt19937 random(1);
  for (int i = 0; i < mixtures; ++i) {
    std::vector<std::string> settings(6);
    for (std::string& setting : settings) setting = all[random() % all.size()];
    add(settings);
  }
  return policies;
}

// All codes of a small format. Of a larger one: the numbers and ties at the
// edges of `to` and at random, each with its neighbours.
Tensor EdgeCodes(const FloatFormat& from, const FloatFormat& to) {
  std::vector<std::uint64_t> codes;
  if (from.bits() <= 8) {
    for (int code = 0; code < 1 << from.bits(); ++code) codes.push_back(code);
  } else {
    const auto add = [&](std::uint64_t code) {
      for (const std::uint64_t near : {code - 1, code, code + 1}) {
        codes.insert(codes.end(), {near, near ^ from.sign_mask()});
      }
    };
    const std::uint64_t normal = LowBits(to.mantissa_bits) + 1;
    std::vector<std::uint64_t> targets = {0,
                                          1,
                                          2,
                                          normal - 1,
                                          normal,
                                          to.max_finite_code() - 1,
                                          to.max_finite_code()};
    std::mt19937_64 random(2);
    for (int i = 0; i < 6; ++i) {
      targets.push_back(random() % to.max_finite_code());
      add(random());
    }
    for (const std::uint64_t target : targets) {
      const Unrounded value = Decode(to, target);
      add(Round(from, value).code);
      add(Round(from, {.significand = 2 * value.significand + 1,
                       .exponent = value.exponent - 1})
              .code);
    }
    for (const std::uint64_t code :
         {std::uint64_t{0}, LowBits(from.mantissa_bits), from.infinity_code(),
          from.nan_code()}) {
      add(code);
    }
  }
  return Must(Tensor::FromCodes(from, {std::ssize(codes)}, codes));
}

// Stricter than SameBits: the bits of a NaN count too.
::testing::AssertionResult Identical(const Tensor& actual,
                                     const Tensor& expected) {
  if (actual.type() != expected.type()) return SameBits(actual, expected);
  if (std::memcmp(actual.data(), expected.data(), actual.byte_size()) == 0) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "bytes differ " << SameBits(actual, expected).message();
}

Tensor ConvertPlainly(const Tensor& x, ElementType to, const Policy& policy) {
  Tensor result = Must(Tensor::Zeros(to, x.shape()));
  conversion::ConvertPlainly(x.data(), x.element_type(), result.mutable_data(),
                             to, x.size(), policy);
  return result;
}

TEST(Convert, TablesEqualThePlainLoop) {
  for (const FloatFormat& from : AllFormats()) {
    if (from.bits() > 16) continue;
    const bool is_byte = from.bits() <= 8;
    Tensor x =
        Must(Tensor::Uninitialized(from, {(is_byte ? 256 : 65536) + 45}));
    for (int i = 0; i < x.size(); ++i) x.SetCode(i, 7 * i);
    for (const ElementType to :
         {ElementType(kF8E4M3FN), ElementType(kF16), ElementType(kBF16),
          ElementType(kF32), ElementType(kF64), kI16, kI32}) {
      for (const Policy& policy :
           is_byte ? ManyPolicies(0)
                   : std::vector<Policy>{{Rounding::kUpward}}) {
        const Tensor plain = ConvertPlainly(x, to, policy);
        for (const Isa isa : SupportedIsas()) {
          conversion::Converter converter(from, to, policy, isa);
          converter.Tabulate();
          Tensor result = Must(Tensor::Zeros(to, x.shape()));
          converter.Run(x.data(), result.mutable_data(), x.size());
          ASSERT_TRUE(Identical(result, plain))
              << x.element_type().name() << " to " << to.name();
        }
      }
    }
  }
}

TEST(Convert, EqualsThePlainLoopOnEveryCodeOfTwoBytes) {
  for (const FloatFormat& from : {kF16, kBF16}) {
    Tensor x = Must(Tensor::Uninitialized(from, {65536 + 5}));
    for (int i = 0; i < x.size(); ++i) x.SetCode(i, 7 * i);
    for (const ElementType to : AllFormats()) {
      for (const Policy& policy :
           {Policy{}, {.overflow = Overflow::kSaturate}}) {
        const Tensor plain = ConvertPlainly(x, to, policy);
        for (const Isa isa : SupportedIsas()) {
          ASSERT_TRUE(Identical(Must(Convert(x, to, policy, {1, isa})), plain))
              << x.element_type().name() << " to " << to.name();
        }
      }
    }
  }
}

// The quick loops look again only at blocks that hold such a value.
TEST(Convert, FindsALoneSpecialValueAnywhere) {
  constexpr int kCount = 271;
  for (const FloatFormat& from : {kF32, kF64}) {
    for (const ElementType to : {kF32, kBF16, kF16, kF4E2M1FN, kF8E8M0FNU}) {
      for (int i = 0; i < kCount; ++i) {
        Tensor x = Floats(from, {kCount}, std::vector<double>(kCount, 1.3));
        x.SetCode(i, from.sign_mask() | (from.infinity_code() + 1));
        const Tensor plain = ConvertPlainly(x, to, {});
        for (const Isa isa : SupportedIsas()) {
          ASSERT_TRUE(Identical(Must(Convert(x, to, {}, {1, isa})), plain))
              << to.name() << " at " << i;
        }
      }
    }
  }
}

TEST(Convert, FollowsTheGoldenRuleAtTheEdges) {
  const Tensor x =
      Floats(kF32, {8}, {464, 465, -kInf, kNan, -0.1, 1.25, 2.5, 5});
  EXPECT_TRUE(SameBits(Must(Convert(x, kF4E2M1FN)),
                       Floats(kF4E2M1FN, {8}, {6, 6, -6, 6, -0.0, 1, 2, 4})));
  EXPECT_TRUE(
      SameBits(Must(Convert(x, kF8E4M3FN)),
               Floats(kF8E4M3FN, {8},
                      {448, kNan, kNan, kNan, -0.1015625, 1.25, 2.5, 5})));
}

TEST(Convert, RoundsOnceUnlessToldOtherwise) {
  const Tensor x = Floats(kF64, {1}, {1.0625 + 0x1p-40});
  EXPECT_EQ(Must(Convert(x, kF8E4M3FN)).GetDouble(0), 1.125);
  EXPECT_EQ(Must(Convert(x, kF8E4M3FN, {.via = Via::kF32})).GetDouble(0), 1);
  const Tensor y = Floats(kF32, {1}, {1.0625 + 0x1p-20});
  EXPECT_EQ(Must(Convert(y, kF8E4M3FN, {.via = Via::kF32})).GetDouble(0),
            1.125);
  EXPECT_EQ(Must(Convert(y, kF8E4M3FN, {.via = Via::kF16})).GetDouble(0), 1);
}

TEST(Convert, SaturatesOnlyWhereItCanOverflow) {
  const Tensor x = Floats(kF16, {1}, {kInf});
  const Policy saturate = {.overflow = Overflow::kSaturate};
  EXPECT_EQ(Must(Convert(x, kF8E5M2, saturate)).GetDouble(0), 57344);
  EXPECT_EQ(Must(Convert(x, kF32, saturate)).GetDouble(0), kInf);
}

TEST(Convert, HandlesIntegersBooleansAndComplexNumbers) {
  const Tensor x = Floats(kF32, {6}, {-1.9, 300, -kInf, kNan, -0.0, 0x1p63});
  EXPECT_TRUE(SameBits(Must(Convert(x, kI8)),
                       Ints(kI8, {6}, {-1, 127, -128, 0, 0, 127})));
  EXPECT_TRUE(SameBits(Must(Convert(x, kU64)),
                       Ints(kU64, {6}, {0, 300, 0, 0, 0, INT64_MIN})));
  EXPECT_TRUE(
      SameBits(Must(Convert(x, kBool)), Ints(kBool, {6}, {1, 1, 1, 1, 0, 1})));

  const Tensor n = Ints(kI64, {3}, {-7, 9, INT64_MIN});
  const Tensor wrapped = Must(Convert(n, ElementType::Signed(4)));
  EXPECT_EQ(wrapped.span<std::int8_t>()[1], -7);
  EXPECT_EQ(Values(Must(Convert(n, kBF16))),
            (std::vector<double>{-7, 9, -0x1p63}));

  const Tensor z = Floats(kC64, {2}, {0, 2, 3.5, -1});
  EXPECT_TRUE(SameBits(Must(Convert(z, kI32)), Ints(kI32, {2}, {0, 3})));
  EXPECT_TRUE(SameBits(Must(Convert(z, kBool)), Ints(kBool, {2}, {1, 1})));
  EXPECT_TRUE(
      SameBits(Must(Convert(z, kC128)), Floats(kC128, {2}, {0, 2, 3.5, -1})));
  EXPECT_TRUE(SameBits(Must(Convert(Ints(kI8, {1}, {-3}), kC64)),
                       Floats(kC64, {1}, {-3, 0})));
}

TEST(Convert, VectorisesEveryPairOfBuiltInFormats) {
  for (const NamedFormat& from : BuiltInFormats()) {
    for (const NamedFormat& to : BuiltInFormats()) {
      EXPECT_TRUE(conversion::Converter(from.format, to.format, {}, BestIsa())
                      .is_vectorised())
          << from.name << " to " << to.name;
    }
  }
}

TEST(Convert, EqualsThePlainLoopForEveryPairAndPolicy) {
  const std::vector<Policy> policies = ManyPolicies(16);
  const std::vector<Isa> isas = SupportedIsas();
  for (const ElementType from : AllFormats()) {
    for (const ElementType to : AllFormats()) {
      const Tensor x = EdgeCodes(from.format(), to.format());
      for (std::size_t i = 0; i < policies.size(); ++i) {
        const Tensor expected = ConvertPlainly(x, to, policies[i]);
        for (const Isa isa : isas) {
          ASSERT_TRUE(
              Identical(Must(Convert(x, to, policies[i], {1, isa})), expected))
              << from.name() << " to " << to.name() << ", policy " << i << ", "
              << IsaName(isa);
        }
      }
    }
  }
}

TEST(Convert, EqualsThePlainLoopToAndFromIntegers) {
  for (const ElementType integer :
       {kBool, ElementType::Signed(4), ElementType::Unsigned(4), kI8, kU8, kI16,
        kU16, kI32, kU32, kI64}) {
    for (const ElementType real :
         {kF64, kF32, kBF16, kF16, kF8E8M0FNU, kF4E2M1FN}) {
      const Tensor n = RandomCodes(integer, {1500}, 3);
      const Tensor x = RandomCodes(real, {1500}, 4);
      for (const Execution& execution : AllExecutions()) {
        const Policy policy = {.rounding = Rounding::kUpward};
        EXPECT_TRUE(Identical(Must(Convert(n, real, policy, execution)),
                              ConvertPlainly(n, real, policy)));
        EXPECT_TRUE(Identical(Must(Convert(x, integer, {}, execution)),
                              ConvertPlainly(x, integer, {})));
      }
    }
  }
}

TEST(Convert, RoundsLongIntegersOnce) {
  // Each is a tie of some format, or next to one.
  std::vector<std::int64_t> values;
  for (int top = 24; top < 64; ++top) {
    for (const int gap : {1, 3, 8, 11, 24, 53}) {
      const std::uint64_t power = std::uint64_t{1} << top;
      for (const std::uint64_t tie :
           {power + (power >> gap), power + 3 * (power >> gap)}) {
        for (const std::uint64_t near : {tie - 1, tie, tie + 1}) {
          values.push_back(static_cast<std::int64_t>(near));
          values.push_back(static_cast<std::int64_t>(0 - near));
        }
      }
    }
  }
  for (const ElementType from : {kI64, kU64, ElementType::Signed(57)}) {
    const Tensor x = Ints(from, {std::ssize(values)}, values);
    for (const ElementType to : {kF64, kF32, kBF16, kF16, kF8E8M0FNU}) {
      for (const Policy& policy : ManyPolicies(0)) {
        const Tensor plain = ConvertPlainly(x, to, policy);
        for (const Isa isa : SupportedIsas()) {
          ASSERT_TRUE(Identical(Must(Convert(x, to, policy, {1, isa})), plain))
              << from.name() << " to " << to.name();
        }
      }
    }
  }
}

TEST(Convert, SplitsLargeTensorsAmongThreads) {
  const Tensor x = RandomCodes(kBF16, {3, 70001}, 5);
  const Tensor expected = ConvertPlainly(x, kF8E5M2, {});
  for (const Execution& execution : AllExecutions()) {
    EXPECT_TRUE(Identical(Must(Convert(x, kF8E5M2, {}, execution)), expected));
  }
}

TEST(ConvertAndFindNan, LooksAtTheResultUnlessThatCanHaveNone) {
  constexpr int kCount = 140001;
  for (const int at : {0, 4095, 70000, kCount - 1}) {
    for (const double value : {247.9, 248.0, 464.0, 464.1, -kInf, kNan}) {
      Tensor x = Must(Tensor::Zeros(at == 0 ? kBF16 : kF32, {kCount}));
      x.SetDouble(at, value);
      for (const FloatFormat& to : {kF8E4M3FN, kF8E4M3FNUZ, kF4E2M1FN}) {
        const WatchedConversion converted =
            Must(ConvertAndFindNan(x, to, {}, {.threads = 2}));
        EXPECT_TRUE(Identical(converted.result, Must(Convert(x, to))));
        EXPECT_EQ(
            converted.has_nan,
            std::isnan(value) || std::isnan(converted.result.GetDouble(at)))
            << value;
      }
    }
  }
}

TEST(ConvertElements, IgnoresTheFloatingPointEnvironment) {
  for (const ElementType from : {ElementType(kF32), kU8}) {
    const Tensor x = RandomCodes(from, {3000}, 6);
    Tensor actual = Must(Tensor::Zeros(kF8E5M2, x.shape()));
    std::fesetround(FE_DOWNWARD);
    ConvertElements(x.data(), from, actual.mutable_data(), kF8E5M2, x.size());
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(Identical(actual, ConvertPlainly(x, kF8E5M2, {})));
  }
}

TEST(ConvertStochastically, RoundsUpInProportionToTheFraction) {
  std::vector<std::int64_t> all(16);
  for (int i = 0; i < 16; ++i) all[i] = i;
  const std::vector<double> rounded = Values(Must(ConvertStochastically(
      Floats(kF32, {16}, std::vector<double>(16, -2.1875)), kF4E2M1FN,
      Ints(ElementType::Unsigned(4), {16}, all))));
  EXPECT_EQ(std::ranges::count(rounded, -2), 13);
  EXPECT_EQ(std::ranges::count(rounded, -3), 3);
}

TEST(ConvertStochastically, EqualsTheScalarRoutine) {
  for (const FloatFormat& from : {kF64, kF32, kBF16, kF16}) {
    for (const FloatFormat& to : AllFormats()) {
      if (from == to) continue;
      const Tensor x = EdgeCodes(from, to);
      for (const ElementType word : {ElementType::Unsigned(1), kU16, kU32}) {
        const Tensor random = RandomCodes(word, x.shape(), 7);
        Tensor expected = Must(Tensor::Zeros(to, x.shape()));
        for (std::int64_t i = 0; i < x.size(); ++i) {
          const RandomBits bits = {
              static_cast<std::uint32_t>(random.GetCode(i)), word.bits()};
          expected.SetCode(i, Round(to, Decode(from, x.GetCode(i)),
                                    {Rounding::kStochastic}, bits)
                                  .code);
        }
        for (const Isa isa : SupportedIsas()) {
          ASSERT_TRUE(Identical(
              Must(ConvertStochastically(x, to, random, {}, {1, isa})),
              expected));
        }
      }
    }
  }
}

TEST(ConvertStochastically, NeedsBitsForEachElement) {
  const Tensor x = Floats(kF32, {2}, {1, 2});
  EXPECT_TRUE(
      FailsWith(Convert(x, kF16, {Rounding::kStochastic}), "random bits"));
  EXPECT_TRUE(FailsWith(ConvertStochastically(x, kF16, Ints(kU8, {1}, {0})),
                        "shape 2"));
}

TEST(LosesNan, FindsEveryNanAndNothingElse) {
  for (const FloatFormat& from : AllFormats()) {
    const Tensor codes = EdgeCodes(from, kF16);
    for (std::int64_t i = 0; i < codes.size(); ++i) {
      Tensor x = Must(Tensor::Zeros(from, {300}));
      x.SetCode(i, codes.GetCode(i));
      for (const Isa isa : SupportedIsas()) {
        ASSERT_EQ(LosesNan(x, kF4E2M1FN, {1, isa}), std::isnan(x.GetDouble(i)));
      }
      ASSERT_FALSE(LosesNan(x, kF8E4M3FN));
    }
  }
}

TEST(Scaling, RoundsOnceUnlessStepwise) {
  const Policy stepwise = {.scaling = Scaling::kStepwise};
  const Tensor x = Floats(kF4E2M1FN, {3}, {0.5, 0, 6});
  const Tensor scale = Floats(kF8E8M0FNU, {3}, {0x1p16, 0x1p16, 0x1p-26});
  EXPECT_TRUE(SameBits(Must(ScalingExtend(x, scale, kF16)),
                       Floats(kF16, {3}, {32768, 0, 0x1p-23})));
  EXPECT_TRUE(SameBits(Must(ScalingExtend(x, scale, kF16, stepwise)),
                       Floats(kF16, {3}, {kInf, kNan, 0})));

  const Tensor tiny = Floats(kBF16, {}, {0x1p-7});
  const Tensor huge = Floats(kF8E8M0FNU, {}, {0x1p127});
  Policy upward = {.rounding = Rounding::kUpward};
  EXPECT_EQ(Must(ScalingTruncate(tiny, huge, kF8E4M3FN, upward)).GetDouble(0),
            0x1p-9);
  upward.scaling = Scaling::kStepwise;
  EXPECT_EQ(Must(ScalingTruncate(tiny, huge, kF8E4M3FN, upward)).GetDouble(0),
            0);
}

TEST(Scaling, CastsTheScaleByPolicy) {
  const auto acts_as = [](ScaleCast cast) {
    return Values(Must(ScalingExtend(Floats(kF4E2M1FN, {}, {1}),
                                     Floats(kF32, {2}, {1.75, 3}), kF32,
                                     {.scale_cast = cast})));
  };
  EXPECT_EQ(acts_as(ScaleCast::kNearest), (std::vector<double>{2, 4}));
  EXPECT_EQ(acts_as(ScaleCast::kFloor), (std::vector<double>{1, 2}));
  EXPECT_EQ(acts_as(ScaleCast::kValue), (std::vector<double>{1.75, 3}));
}

TEST(Scaling, RefusesOperandsThatDoNotMatch) {
  const Tensor x = Floats(kF32, {2}, {1, 2});
  EXPECT_TRUE(
      FailsWith(ScalingExtend(x, Floats(kF32, {1}, {1}), kF32), "shape"));
  EXPECT_TRUE(FailsWith(ScalingTruncate(x, x, kI8), "takes floats"));
}

void ExpectScalingEqualsPlain(const ScalingOperation& operation,
                              const Tensor& x, const Tensor& scale) {
  Tensor expected = Must(Tensor::Zeros(operation.to, x.shape()));
  for (std::int64_t i = 0; i < x.size(); ++i) {
    expected.SetCode(
        i, operation.Apply(x.GetCode(i), scale.GetCode(i % scale.size())));
  }
  for (const Isa isa : SupportedIsas()) {
    ASSERT_TRUE(
        Identical(Must((operation.divides ? ScalingTruncate : ScalingExtend)(
                      x, scale, operation.to, operation.policy, {1, isa})),
                  expected))
        << x.type().ToString() << ", " << scale.type().ToString();
  }
}

// The lowest scales make products that f32 rounds, and the highest overflow it.
TEST(Scaling, EqualsThePlainLoopOnEveryCodeAtTheExtremeScales) {
  for (const FloatFormat& from :
       {kF4E2M1FN, kF8E4M3FN, kF8E5M2FNUZ, kF8E8M0FNU, kBF16, kF16}) {
    constexpr std::uint64_t kScales[] = {0, 1, 9, 127, 240, 254, 255};
    const bool is_byte = from.bits() <= 8;
    Tensor x = Must(Tensor::Uninitialized(from, {is_byte ? 256 * 7 : 65536}));
    Tensor scale = Must(Tensor::Uninitialized(kF8E8M0FNU, x.shape()));
    for (int i = 0; i < x.size(); ++i) {
      x.SetCode(i, i);
      scale.SetCode(i, kScales[i % 7]);
    }
    for (const FloatFormat& to : {kF32, kTF32, kBF16, kF8E4M3FN}) {
      for (const bool divides : {false, true}) {
        ExpectScalingEqualsPlain({divides, from, kF8E8M0FNU, to, {}}, x, scale);
      }
    }
  }
  ExpectScalingEqualsPlain({false, kF32, kF32, kF32, {}},
                           RandomCodes(kF32, {5000}, 1),
                           RandomCodes(kF32, {5000}, 2));
}

TEST(Scaling, EqualsThePlainLoop) {
  const std::vector<Policy> policies = ManyPolicies(30);
  const std::vector<FloatFormat> narrow = {kF4E2M1FN,   kF8E4M3FN,  kF8E5M2,
                                           kF8E4M3FNUZ, kF8E8M0FNU, kBF16};
  const std::vector<FloatFormat> wide = {kF16, kBF16, kF32, kF64};
  const std::vector<FloatFormat> scales = {kF8E8M0FNU, kF8E4M3FN, kF16, kF32,
                                           kF64};
  std::mt19937 random(8);
  const auto pick = [&](const auto& all) { return all[random() % all.size()]; };
  for (int i = 0; i < 1200 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    ScalingOperation operation = {i % 2 == 0, pick(narrow), pick(scales),
                                  pick(wide), pick(policies)};
    if (operation.divides) std::swap(operation.from, operation.to);
    if (i % 3 == 0) operation.policy.scale_cast = ScaleCast::kValue;
    const Shape shape = {i % 50 == 0 ? 2500 : 200};
    ExpectScalingEqualsPlain(
        operation, RandomCodes(operation.from, shape, i),
        RandomCodes(operation.scale, i % 7 == 0 ? Shape{} : shape, ~i));
  }
}

}  // namespace
}  // namespace mxref::testing
