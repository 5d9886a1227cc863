// The tuned paths against the oracle.

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "mxref/numerics/memory.h"
#include "numerics/contraction/kernels.h"
#include "numerics/contraction/paths.h"
#include "tests/numerics/contraction_cases.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using contraction::Path;

class PathsTest : public ::testing::Test {
 protected:
  // Even the bits of a NaN must be the oracle's.
  ::testing::AssertionResult MatchesOracle(const Contraction& c) {
    const Tensor expected = Must(ContractPlainly(c));
    for (auto& count : counts_) count = 0;
    for (const Execution& execution : AllExecutions()) {
      const bool best = execution.isa == BestIsa();
      const Tensor actual = Must(contraction::ContractCounting(
          c, execution, best ? &counts_ : nullptr));
      ::testing::AssertionResult same = SameBits(actual, expected);
      if (!same || !std::ranges::equal(actual.span<std::byte>(),
                                       expected.span<std::byte>())) {
        return ::testing::AssertionFailure()
               << c.lhs.values.type().ToString() << " by "
               << c.rhs.values.type().ToString() << " on "
               << IsaName(execution.isa) << ": " << same.message();
      }
    }
    return ::testing::AssertionSuccess();
  }

  // How often the last MatchesOracle took `path` with the best instruction set.
  std::int64_t Count(Path path) const {
    return counts_[static_cast<int>(path)];
  }
  bool Took(Path path) const { return Count(path) > 0; }

  // The same, but true where this CPU has no kernel for the path.
  bool TookIntegers(Path path) const {
    return Took(path) || !contraction::HasIntegerKernels(BestIsa());
  }

  static int Rounds(int quick) {
    return LongTestsEnabled() ? 30 * quick : quick;
  }

  ContractionMaker make_{1};
  contraction::PathCounts counts_ = {};
};

TEST_F(PathsTest, AnyDimensionNumbersTypesAndPolicies) {
  for (int seed = 0; seed < Rounds(1500); ++seed) {
    ContractionMaker make(seed);
    const auto sizes = [&](std::int64_t largest) {
      Shape shape(make.Between(0, 2));
      for (std::int64_t& size : shape) {
        size = make.OneIn(25) ? 0 : make.Between(1, largest);
      }
      return shape;
    };
    const Shape groups[] = {sizes(4), sizes(4), sizes(4), sizes(5)};
    ASSERT_TRUE(
        MatchesOracle(make.Any(groups[0], groups[1], groups[2], groups[3])))
        << "seed " << seed;
  }
}

TEST_F(PathsTest, OddShapesAcrossTiles) {
  constexpr std::int64_t kSizes[][4] = {
      {1, 17, 33, 20}, {2, 16, 16, 7},  {1, 1, 70, 131}, {1, 270, 1, 35},
      {75, 2, 3, 37},  {130, 1, 1, 70}, {1, 1, 2, 2100}, {1, 67, 19, 3}};
  for (int seed = 0; seed < Rounds(160); ++seed) {
    const auto& [batch, rows, columns, depth] =
        kSizes[seed % std::size(kSizes)];
    ASSERT_TRUE(MatchesOracle(
        ContractionMaker(seed).Any({batch}, {rows}, {columns}, {depth})))
        << "seed " << seed;
  }
}

TEST_F(PathsTest, IntegerGemmsWithAnyResult) {
  int integer_gemms = 0;
  for (int seed = 0; seed < Rounds(20); ++seed) {
    ContractionMaker make(seed);
    const auto type = make.Pick<ElementType>(
        {kF4E2M1FN, kF6E2M3FN, kF8E4M3FN, kF8E5M2, kBF16, kI8, kU8});
    const Data data = make.Pick(
        {Data::kGaussian, Data::kOutliers, Data::kNonFinite, Data::kCoarse});
    Contraction c = make.Matmul(type, 48 + seed % 3, 49, 96 + seed % 7, data);
    if (type.is_float()) make.AddScales(c, kF8E8M0FNU, 32, 1);
    make.VaryResult(c);
    ASSERT_TRUE(MatchesOracle(c)) << "seed " << seed;
    if (Took(Path::kInt8) || TookIntegers(Path::kInt16)) ++integer_gemms;
  }
  EXPECT_GE(integer_gemms, Rounds(12));
}

TEST_F(PathsTest, Mxfp4TakesInt8AcrossGroups) {
  Contraction c = make_.Matmul(kF4E2M1FN, 195, 50, 131, Data::kGaussian);
  make_.AddScales(c, kF8E8M0FNU, 32, 1);
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(TookIntegers(Path::kInt8));
  EXPECT_TRUE(TookIntegers(Path::kF4Codes));
  EXPECT_FALSE(Took(Path::kRemainder));

  std::swap(c.lhs, c.rhs);
  c.lhs.scale->SetDouble(4, 0x1p-9);
  c.rhs.scale->SetDouble(193 * 5 + 4, 0x1p30);
  c.rhs.scale->SetDouble(7, NAN);
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(TookIntegers(Path::kInt8));
  EXPECT_TRUE(TookIntegers(Path::kRemainder));
}

// Scales of any size lie close together but for a few, which may be the
// smallest one or NaN. A partner of another type may need 16 bits.
TEST_F(PathsTest, Mxfp4IsPackedFromItsCodes) {
  int with_remainder = 0;
  for (int seed = 0; seed < Rounds(30); ++seed) {
    ContractionMaker make(seed);
    const std::int64_t depth = make.Between(96, 200);
    Contraction c =
        make.Matmul(kF4E2M1FN, 48 + seed % 3, 49, depth,
                    make.Pick({Data::kGaussian, Data::kRandomCodes}));
    if (make.OneIn(6)) {
      c.rhs.values = make.Make(kF8E4M3FN, {49, depth}, Data::kGaussian);
    }
    make.AddScales(c, kF8E8M0FNU, make.Pick({16, 32, 48, 64, 256}), 1);
    for (ScaledTensor* operand : {&c.lhs, &c.rhs}) {
      Tensor& scale = *operand->scale;
      const int lowest = make.Pick({0, 1, 100, 127, 252});
      const std::int64_t spread = make.Between(0, 2);
      for (std::int64_t i = 0; i < scale.size(); ++i) {
        scale.SetCode(i, lowest + make.Between(0, spread));
      }
      scale.SetCode(make.Between(0, scale.size() - 1),
                    make.Pick({0, 255, 90, lowest + 3, lowest}));
    }
    c.result_type = kF64;
    if (make.OneIn(2)) make.VaryResult(c);
    ASSERT_TRUE(MatchesOracle(c)) << "seed " << seed;
    if (TookIntegers(Path::kF4Codes) && TookIntegers(Path::kRemainder)) {
      ++with_remainder;
    }
  }
  EXPECT_GE(with_remainder, Rounds(8));
}

TEST_F(PathsTest, Mxfp4BlocksOfZerosLeaveNoRemainder) {
  Contraction c = make_.Matmul(kF4E2M1FN, 48, 48, 128, Data::kGaussian);
  make_.AddScales(c, kF8E8M0FNU, 32, 1);
  for (int block = 0; block < 48 * 4; block += 3) {
    c.lhs.scale->SetCode(block, 0);
    for (int i = 0; i < 32; ++i) c.lhs.values.SetCode(32 * block + i, i & 8);
  }
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(TookIntegers(Path::kF4Codes));
  EXPECT_FALSE(Took(Path::kRemainder));

  c.lhs.scale->SetDouble(3, NAN);
  EXPECT_TRUE(MatchesOracle(c));
}

TEST_F(PathsTest, F4WithAnyScalesIsSummedInRuns) {
  int in_runs = 0;
  int in_levels = 0;
  for (int seed = 0; seed < Rounds(60); ++seed) {
    ContractionMaker make(seed);
    const auto block = make.Pick<std::int64_t>({16, 32, 48, 128});
    const bool cancels = make.OneIn(3);
    Contraction c =
        make.Matmul(kF4E2M1FN, make.Between(5, 35), make.Between(5, 35),
                    cancels ? 4 * block : make.Between(1, 300), make.AnyData());
    make.AddScales(c, kF8E8M0FNU, block, make.Pick({3, 20, 120}));
    if (make.OneIn(3)) {
      c.rhs.scale = make.Make(make.Pick({kF8E8M0FNU, kF8E4M3FN, kF8E5M2}),
                              c.rhs.scale->shape(), make.AnyData());
    }
    if (cancels) ContractionMaker::Cancel(c, make.Between(0, 1));
    if (make.OneIn(2)) make.VaryResult(c);
    ASSERT_TRUE(MatchesOracle(c)) << "seed " << seed;
    if (!TookIntegers(Path::kF4Runs)) continue;
    ++in_runs;
    if (Took(Path::kLevelsOfRuns)) ++in_levels;
  }
  EXPECT_GE(in_runs, Rounds(30));
  EXPECT_GE(in_levels, Rounds(3));
}

// The sums of the bytes of 16-bit elements would overflow within this depth.
// All rows are equal, since the oracle would take too long for a whole result.
TEST_F(PathsTest, DeepInt16SumsAreCarried) {
  constexpr std::int64_t kDepth = 40000;
  for (const int sign : {1, -1}) {
    const auto matmul = [&](std::int64_t side) {
      const auto filled = [&](std::int16_t value) {
        Tensor x = Must(Tensor::Uninitialized(kI16, {side, kDepth}));
        for (std::int64_t i = 0; i < x.size(); ++i) x.SetInt(i, value);
        return x;
      };
      return Contraction{.lhs = {filled(sign > 0 ? 0x0fff : -0x0f01)},
                         .rhs = {filled(0x0fff)},
                         .dimensions = {{}, {}, {1}, {1}},
                         .result_type = kI64};
    };
    const std::int64_t expected = Must(ContractPlainly(matmul(1))).GetInt(0);
    const Contraction c = matmul(48);
    for (const Isa isa : SupportedIsas()) {
      for (auto& count : counts_) count = 0;
      const Tensor actual =
          Must(contraction::ContractCounting(c, {.isa = isa}, &counts_));
      EXPECT_EQ(Took(Path::kInt16), contraction::HasIntegerKernels(isa))
          << IsaName(isa);
      for (const std::int64_t sum : actual.span<std::int64_t>()) {
        ASSERT_EQ(sum, expected) << IsaName(isa);
      }
    }
  }
}

// In the rows' units, the product of the two outliers is beyond f64.
TEST_F(PathsTest, OutliersFarAboveTheirRowsStayFinite) {
  Contraction c = make_.Matmul(kF64, 48, 48, 400, Data::kGaussian);
  for (Tensor* x : {&c.lhs.values, &c.rhs.values}) {
    for (std::int64_t i = 0; i < x->size(); ++i) {
      x->SetDouble(i, std::ldexp(make_.Between(1, 20), -290));
    }
    x->SetDouble(5, 0x1p290);
  }
  c.result_type = kF64;
  EXPECT_TRUE(MatchesOracle(c));
}

TEST_F(PathsTest, AccumulatorsOfZeroCodes) {
  for (const ElementType type : {kF32, kF8E8M0FNU}) {
    for (const Rounding mode : {Rounding::kNearestEven, Rounding::kDownward}) {
      Contraction c = make_.Matmul(kF4E2M1FN, 9, 8, 2, Data::kCoarse);
      c.policy.rounding = mode;
      c.accumulator = Must(Tensor::Zeros(type, {9, 8}));
      EXPECT_TRUE(MatchesOracle(c));
      c.accumulator->SetDouble(71, 4);
      EXPECT_TRUE(MatchesOracle(c));
    }
  }
}

TEST_F(PathsTest, Int8ExtremesWrap) {
  Contraction c = make_.Matmul(kI8, 48, 48, 530, Data::kRandomCodes);
  for (int k = 0; k < 530; ++k) {
    c.lhs.values.SetInt(k, k == 0 ? 127 : -128);
    c.rhs.values.SetInt(k, k == 0 ? 127 : -128);
  }
  c.result_type = kI16;
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(
      TookIntegers(BestIsa() == Isa::kAvx2 ? Path::kInt16 : Path::kInt8));
}

// Equal and opposite rows make the sums as large as their norms allow. The
// magnitudes lie on both sides of those at which a run of 16, 32, 64 or 128
// leaves 16 bits.
TEST_F(PathsTest, ShortSumsAreCarriedInTime) {
  for (const int magnitude : {7, 15, 16, 22, 23, 31, 32, 45, 46, 63}) {
    const std::int64_t depth = 1100 + magnitude;
    Contraction c = make_.Matmul(kI8, 49, 50, depth, Data::kRandomCodes);
    for (Tensor* x : {&c.lhs.values, &c.rhs.values}) {
      for (std::int64_t i = 0; i < x->size(); ++i) {
        const std::int64_t row = i / depth;
        const std::int64_t k = i % depth;
        // A run that is too large by itself joins the remainder, which is
        // small.
        const bool is_large = row < 2 && (magnitude < 46 || k / 32 == 20);
        const std::int64_t small = k < 2 ? -64 : x->GetInt(i) % 8;
        x->SetInt(i, is_large ? magnitude * (1 - 2 * row) : small);
      }
    }
    c.result_type = kI32;
    EXPECT_TRUE(MatchesOracle(c)) << magnitude;
    EXPECT_TRUE(TookIntegers(Path::kInt8)) << magnitude;
  }
}

TEST_F(PathsTest, Bf16TakesInt16AndCarries) {
  Contraction c = make_.Matmul(kBF16, 48, 50, 600, Data::kOutliers);
  // Equal rows make the sums as large as their norms allow. One run is so large
  // that it would overflow all by itself.
  for (int k = 0; k < 16; ++k) c.lhs.values.SetDouble(32 + k, 6);
  for (int i = 0; i < 8 * 600; ++i) {
    c.rhs.values.SetCode(i, c.lhs.values.GetCode(i));
  }
  c.result_type = kF64;
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(TookIntegers(Path::kInt16));
  EXPECT_TRUE(TookIntegers(Path::kRemainder));
}

TEST_F(PathsTest, BatchesOfIntegerGemms) {
  const Contraction c = {
      .lhs = {make_.Make(kF8E4M3FN, {48, 6, 96}, Data::kGaussian)},
      .rhs = {make_.Make(kF8E4M3FN, {6, 96, 48}, Data::kNonFinite)},
      .dimensions = {{1}, {0}, {2}, {1}},
      .result_type = kBF16};
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(TookIntegers(Path::kInt16));
}

TEST_F(PathsTest, F32TakesF64AndIsMostlyDecided) {
  EXPECT_TRUE(MatchesOracle(make_.Matmul(kF32, 70, 48, 140, Data::kGaussian)));
  EXPECT_TRUE(Took(Path::kF64));
  EXPECT_FALSE(Took(Path::kLevels));
}

TEST_F(PathsTest, CancellationTakesLevels) {
  for (const int spread : {0, 12, 25, 120}) {
    for (const int survivors : {0, 1}) {
      Contraction c = make_.Matmul(kF32, 17, 30, 192, Data::kGaussian);
      make_.AddScales(c, kF8E8M0FNU, 8, spread);
      ContractionMaker::Cancel(c, survivors);
      if (survivors > 0) make_.VaryResult(c);
      EXPECT_TRUE(MatchesOracle(c)) << spread;
      if (survivors > 0) continue;
      EXPECT_TRUE(Took(Path::kLevels)) << spread;
      EXPECT_EQ(Took(Path::kExactDot), spread == 120) << spread;
    }
  }
}

// Blocks of 24 share scales over runs of 8 only, and E5M2 has no exact runs.
TEST_F(PathsTest, ProductsThatShareScalesEnterTheLevelsInRuns) {
  for (int seed = 0; seed < Rounds(40); ++seed) {
    ContractionMaker make(seed);
    const auto type =
        make.Pick<ElementType>({kF4E2M1FN, kF6E3M2FN, kF8E4M3FN, kF8E5M2});
    const auto block = make.Pick<std::int64_t>({16, 24, 32, 256});
    const Data data = make.Pick({Data::kGaussian, Data::kRandomCodes});
    const std::int64_t depth = 2 * block * (block < 256 ? 7 : 2);
    Contraction c = make.Matmul(type, 19, 30, depth, data);
    make.AddScales(c, make.Pick({kF8E8M0FNU, kBF16}), block,
                   make.Pick({20, 45, 120}));
    ContractionMaker::Cancel(c, make.Between(0, 1));
    if (make.OneIn(2)) make.VaryResult(c);
    ASSERT_TRUE(MatchesOracle(c)) << "seed " << seed;
    if (type == kF8E5M2) {
      EXPECT_FALSE(Took(Path::kLevelsOfRuns));
    }
  }
  Contraction c = make_.Matmul(kF8E4M3FN, 19, 30, 448, Data::kGaussian);
  make_.AddScales(c, kF8E8M0FNU, 32, 45);
  ContractionMaker::Cancel(c, 0);
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(Took(Path::kLevelsOfRuns));
  EXPECT_FALSE(Took(Path::kExactDot));
}

// The scale changes where the inner contracting axis ends, within a block.
TEST_F(PathsTest, RunsEndWhereScalesChange) {
  for (const std::int64_t inner : {20, 40, 64}) {
    for (const std::int64_t block : {32, 1000}) {
      const auto operand = [&] {
        return ScaledTensor{
            make_.Make(kF8E4M3FN, {20, 6, inner}, Data::kGaussian),
            make_.Make(kF8E8M0FNU, {20, 6, (inner + block - 1) / block},
                       Data::kSpread),
            {1, 1, block}};
      };
      EXPECT_TRUE(MatchesOracle({.lhs = operand(),
                                 .rhs = operand(),
                                 .dimensions = {{}, {}, {1, 2}, {1, 2}},
                                 .result_type = kF64}));
      EXPECT_TRUE(Took(inner == 20 ? Path::kLevels : Path::kLevelsOfRuns));
    }
  }
}

TEST_F(PathsTest, ManyBlocksShareTheirSummaries) {
  Contraction c = {.lhs = {make_.Make(kF32, {2, 515, 2}, Data::kSpread)},
                   .rhs = {make_.Make(kF16, {2, 520, 2}, Data::kCoarse)},
                   .dimensions = {{0}, {0}, {2}, {2}},
                   .result_type = kF32};
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(Took(Path::kF64));
}

TEST_F(PathsTest, AMatrixTimesFewVectorsInEveryLayout) {
  for (int seed = 0; seed < Rounds(64); ++seed) {
    ContractionMaker make(seed);
    const auto type =
        make.Pick<ElementType>({kF4E2M1FN, kF8E4M3FN, kBF16, kI8});
    const std::int64_t rows = make.Pick({37, 150});
    const std::int64_t depth = make.Pick({64, 70, 1030});
    const bool depth_last = seed % 2 == 0;
    Contraction c =
        make.Matmul(type, rows, make.Between(1, 4), depth, make.AnyData());
    if (type.is_float()) make.AddScales(c, kF8E8M0FNU, 32, make.Pick({1, 30}));
    if (!depth_last) {
      c.dimensions.lhs_contracting = {0};
      c.lhs.values = Must(c.lhs.values.Reshape({depth, rows}));
      if (std::optional<Tensor>& scale = c.lhs.scale) {
        scale = Must(scale->Reshape({scale->shape()[1], rows}));
        c.lhs.block = {32, 1};
      }
    }
    if (seed % 4 >= 2) {
      std::swap(c.lhs, c.rhs);
      std::swap(c.dimensions.lhs_contracting, c.dimensions.rhs_contracting);
    }
    if (make.OneIn(2)) make.VaryResult(c);
    ASSERT_TRUE(MatchesOracle(c)) << "seed " << seed;
    // A boolean result of signed integers has no quick path.
    EXPECT_TRUE(Took(Path::kThin) || (type == kI8 && Took(Path::kPlain)));
  }
}

TEST_F(PathsTest, SmallBatchesAddExactRunsWhole) {
  for (int seed = 0; seed < Rounds(30); ++seed) {
    ContractionMaker make(seed);
    const auto block = make.Pick<std::int64_t>({8, 32, 128});
    const std::int64_t depth = make.Between(60, 300);
    const auto operand = [&](std::int64_t rows) {
      return ScaledTensor{
          make.Make(make.Pick({kF4E2M1FN, kF8E4M3FN}), {37, rows, depth},
                    make.AnyData()),
          make.Make(kF8E8M0FNU, {37, rows, (depth + block - 1) / block},
                    make.AnyData()),
          {1, 1, block}};
    };
    Contraction c = {.lhs = operand(2),
                     .rhs = operand(3),
                     .dimensions = {{0}, {0}, {2}, {2}},
                     .result_type = kF64};
    if (make.OneIn(2)) make.VaryResult(c);
    ASSERT_TRUE(MatchesOracle(c)) << "seed " << seed;
    EXPECT_TRUE(Took(Path::kSmallBatches));
  }
}

TEST_F(PathsTest, RemaindersAcrossSlabsOfDepth) {
  Contraction c = make_.Matmul(kBF16, 49, 67, 2200, Data::kOutliers);
  c.result_type = kF64;
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(TookIntegers(Path::kRemainder));
}

TEST_F(PathsTest, LaterBlocksGoStraightToLevels) {
  Contraction c = make_.Matmul(kF32, 530, 16, 8, Data::kGaussian);
  ContractionMaker::Cancel(c, 0);
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_GT(Count(Path::kLevels), Count(Path::kF64));
}

TEST_F(PathsTest, F64ResultsTakeLevels) {
  Contraction c = make_.Matmul(kF64, 32, 31, 150, Data::kGaussian);
  c.result_type = kF64;
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_EQ(Took(Path::kLevels), contraction::FusesProducts(BestIsa()));
}

// Each sum is a tie or a value of the result type, give or take a tiny product.
TEST_F(PathsTest, NearTiesInEveryMode) {
  for (const ElementType type : {kF64, kF32, kBF16, kF8E4M3FN}) {
    for (int mode = 0; mode < 5; ++mode) {
      Contraction c = make_.Matmul(kF32, 20, 16, 3, Data::kGaussian);
      for (int row = 0; row < 20; ++row) {
        const int exponent = -type.format().precision();
        c.lhs.values.SetDouble(3 * row, make_.Pick({1, -1}));
        c.lhs.values.SetDouble(3 * row + 1, std::ldexp(row % 5 - 2, exponent));
        c.lhs.values.SetDouble(3 * row + 2, std::ldexp(1, -30 - 6 * row));
      }
      for (int i = 0; i < 16 * 3; ++i) {
        c.rhs.values.SetDouble(i, i % 3 < 2 ? 1 : make_.Between(-1, 1));
      }
      c.result_type = type;
      c.policy.rounding = static_cast<Rounding>(mode);
      EXPECT_TRUE(MatchesOracle(c)) << mode;
      EXPECT_TRUE(Took(Path::kLevels) || Took(Path::kExactDot));
    }
  }
}

TEST_F(PathsTest, SmallShapesHavePathsOfTheirOwn) {
  EXPECT_TRUE(MatchesOracle(make_.Matmul(kF32, 1, 1, 100000, Data::kSpread)));
  EXPECT_TRUE(Took(Path::kExactDot));
  EXPECT_TRUE(
      MatchesOracle({.lhs = {make_.Make(kF32, {9000, 9}, Data::kCoarse)},
                     .rhs = {make_.Make(kF16, {9000, 9}, Data::kSpread)},
                     .dimensions = {{0}, {0}, {1}, {1}},
                     .result_type = kF32}));
  EXPECT_TRUE(Took(Path::kSmallBatches));
}

TEST_F(PathsTest, OnlyWhatF64CannotHoldTakesThePlainLoop) {
  Contraction c = make_.Matmul(kI64, 5, 5, 5, Data::kGaussian);
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_FALSE(Took(Path::kPlain));
  c.lhs.values.SetInt(0, (std::int64_t{1} << 53) + 1);
  EXPECT_TRUE(MatchesOracle(c));
  EXPECT_TRUE(Took(Path::kPlain));
}

TEST_F(PathsTest, IgnoresTheCallersRoundingMode) {
  const Contraction c = make_.Matmul(kF32, 20, 20, 40, Data::kSpread);
  std::fesetround(FE_DOWNWARD);
  const auto same = MatchesOracle(c);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same);
}

// So deep that the operands are packed in sections, and that 8-bit sums come
// close to the end of an int32. The oracle checks a few rows and columns.
TEST_F(PathsTest, DeepGemmsGoInSectionsOfBoundedMemory) {
  constexpr std::int64_t kSide = 400;
  constexpr std::int64_t kDepth = 1 << 16;
  for (const ElementType type : {kI8, ElementType(kBF16)}) {
    Contraction c = make_.Matmul(type, kSide, kSide, kDepth, Data::kGaussian);
    for (std::int64_t k = 0; k < kDepth; ++k) {
      c.lhs.values.SetDouble(k, k == 0 ? 1 : -128);
      c.rhs.values.SetDouble(k, k == 0 ? 1 : -128);
    }
    c.result_type = kF64;
    ResetPeakMemory();
    const Tensor actual = Must(Contract(c));
    EXPECT_LT(PeakMemory() - LiveMemory(), 128 << 20);
    const auto row_of = [](const Tensor& matrix, std::int64_t row) {
      return Must(Tensor::Borrow(
          matrix.element_type(), {1, kDepth},
          matrix.data() + row * matrix.byte_size() / kSide, nullptr));
    };
    for (const std::int64_t row : {0, 191, 383, 384, 399}) {
      for (const std::int64_t column : {0, 192, 384, 399}) {
        Contraction one = c;
        one.lhs.values = row_of(c.lhs.values, row);
        one.rhs.values = row_of(c.rhs.values, column);
        EXPECT_EQ(actual.GetCode(row * kSide + column),
                  Must(ContractPlainly(one)).GetCode(0));
      }
    }
  }
}

TEST_F(PathsTest, WorksWithNoMemoryToPackIn) {
  const Contraction c = make_.Matmul(kF8E4M3FN, 48, 48, 128, Data::kGaussian);
  const std::int64_t limit = MemoryLimit();
  SetMemoryLimit(LiveMemory() + 3 * 48 * 48 * 4);
  const auto same = MatchesOracle(c);
  SetMemoryLimit(limit);
  EXPECT_TRUE(same);
  EXPECT_TRUE(Took(Path::kF64));
}

}  // namespace
}  // namespace mxref::testing
