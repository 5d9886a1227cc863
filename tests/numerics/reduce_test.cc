#include "mxref/numerics/reduce.h"

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "mxref/numerics/contraction.h"
#include "mxref/numerics/movement.h"
#include "tests/numerics/contraction_cases.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

struct Reduction {
  Reduction(ContractionMaker& make, ElementType type) {
    const auto shape = make.Pick<Shape>({{},
                                         {0, 3},
                                         {7},
                                         {5, 3, 4},
                                         {70, 35},
                                         {2, 9, 17},
                                         {130, 3},
                                         {2, 300},
                                         {3, 1100},
                                         {67, 53}});
    x = make.Make(type, shape, make.AnyData());
    for (std::int64_t axis = x.rank(); axis-- > 0;) {
      if (make.OneIn(2)) axes.push_back(axis);
    }
    kept = OtherAxes(axes, x.rank());
    start = make.Make(type, Select(shape, kept), make.AnyData());
    initial = start;
    if (make.OneIn(2)) {
      initial = make.Make(type, {}, make.AnyData());
      for (std::int64_t i = 0; i < start.size(); ++i) {
        start.SetCode(i, initial.GetCode(0));
      }
    }
  }

  Tensor x;
  Tensor initial;
  Tensor start;  // `initial` in the result's shape.
  Axes axes;
  Axes kept;
};

// Applies `op` to one slice of x after another.
Tensor FoldInOrder(Elementwise op, const Reduction& r) {
  const Strides strides = RowMajorStrides(r.x.shape());
  const auto offsets = [&](const Axes& axes) {
    const Shape shape = Select(r.x.shape(), axes);
    std::vector<std::int64_t> all(ElementCount(shape));
    for (std::int64_t i = 0; i < std::ssize(all); ++i) {
      const Index index = Unravel(i, shape);
      for (int j = 0; j < std::ssize(axes); ++j) {
        all[i] += index[j] * strides[axes[j]];
      }
    }
    return all;
  };
  const std::vector<std::int64_t> rows = offsets(r.kept);
  Tensor total = r.start;
  for (const std::int64_t depth : offsets(r.axes)) {
    Tensor slice = Must(total.Clone());
    for (std::int64_t i = 0; i < slice.size(); ++i) {
      slice.SetCode(i, r.x.GetCode(rows[i] + depth));
    }
    total = Must(ApplyElementwise(op, {{total, slice}}));
  }
  return total;
}

TEST(Reduce, FloatSumsAreDotsWithOnes) {
  for (int seed = 0; seed < 300; ++seed) {
    ContractionMaker make(seed);
    const Reduction r(make, make.AnyFloat());
    const Shape depth = Select(r.x.shape(), r.axes);
    const Policy policy = make.AnyPolicy();
    const Tensor expected = Must(ContractPlainly(
        {.lhs = {r.x},
         .rhs = {Floats(kF32, depth,
                        std::vector<double>(ElementCount(depth), 1))},
         .dimensions = {.lhs_contracting = r.axes,
                        .rhs_contracting = OtherAxes({}, std::ssize(depth))},
         .result_type = r.x.element_type(),
         .accumulator = r.start,
         .policy = policy}));
    for (const Execution& execution : AllExecutions()) {
      ASSERT_TRUE(SameBits(Must(Reduce(Elementwise::kAdd, r.x, r.initial,
                                       r.axes, policy, execution)),
                           expected))
          << "seed " << seed;
    }
  }
}

TEST(Reduce, OthersEqualAFoldInOrder) {
  using enum Elementwise;
  for (int seed = 0; seed < 400; ++seed) {
    ContractionMaker make(seed);
    const bool floats = seed % 2 == 0;
    const Reduction r(make, floats ? make.AnyFloat() : make.AnyInteger());
    const Elementwise op =
        floats
            ? make.Pick({kMaximum, kMinimum, kMaximumNumber, kMinimumNumber})
            : make.Pick({kMaximum, kMinimum, kAdd, kMultiply, kAnd, kOr, kXor});
    const Tensor expected = FoldInOrder(op, r);
    for (const Execution& execution : AllExecutions()) {
      ASSERT_TRUE(SameBits(
          Must(Reduce(op, r.x, r.initial, r.axes, {}, execution)), expected))
          << ElementwiseName(op) << ", seed " << seed;
    }
  }
}

TEST(Scan, EachElementIsTheReductionOfItsPrefix) {
  using enum Elementwise;
  for (int seed = 0; seed < 400; ++seed) {
    ContractionMaker make(seed);
    const bool floats = seed % 4 != 0;
    const ElementType type = floats ? make.AnyFloat() : make.AnyInteger();
    const Elementwise op =
        floats ? make.Pick({kAdd, kAdd, kMaximum, kMinimumNumber})
               : make.Pick({kMaximum, kAdd, kMultiply, kAnd, kXor});
    const Policy policy = make.AnyPolicy();
    const std::int64_t length = 1 + seed % 37;
    const Tensor x = make.Make(type, {3, length}, make.AnyData());
    const Tensor initial =
        make.Make(type, make.OneIn(2) ? Shape{} : Shape{3}, make.AnyData());
    const Tensor all = Must(Scan(op, x, initial, policy));
    for (std::int64_t i = 0; i < length; ++i) {
      const Tensor prefix = Must(Read(x, {{3, i + 1}, {length, 1}}));
      ASSERT_TRUE(SameBits(Must(Read(all, {{3}, {length}, i})),
                           Must(Reduce(op, prefix, initial, {1}, policy))))
          << ElementwiseName(op) << ", seed " << seed << ", element " << i;
    }
  }
}

// Here no subnormal arises, so flushing only chooses the long accumulator.
TEST(Scan, SumsInF64EqualTheLongAccumulators) {
  constexpr std::int64_t kLength = 2500;
  std::mt19937_64 random(1);
  for (const ElementType type : {kF64, kF32, kBF16}) {
    // Powers of two make ties, which only the sum's last bits break.
    for (const int binades : {4, 30, 60, 90, 130}) {
      std::vector<double> values(2 * kLength, -0.0);
      for (std::int64_t i = 3; i < std::ssize(values); ++i) {
        values[i] = random() % 3 == 0
                        ? -values[i - 1]
                        : std::ldexp(random() % 2 == 0 ? 1 : -1,
                                     static_cast<int>(random() % binades) - 60);
      }
      const Tensor x = Floats(type, {2, kLength}, values);
      const Tensor initial = Floats(type, {2}, {-0.0, 1});
      const Tensor expected = Must(Scan(Elementwise::kAdd, x, initial,
                                        {.subnormals = Subnormals::kFlush}));
      for (const Execution& execution : AllExecutions()) {
        EXPECT_TRUE(SameBits(
            Must(Scan(Elementwise::kAdd, x, initial, {}, execution)), expected))
            << type.name() << " over " << binades << " binades";
      }
    }
  }
}

TEST(Scan, SumsComplexPartsApart) {
  const Tensor x = Floats(kC64, {2, 2}, {1, INFINITY, 2, 3, 4, 5, 6, 7});
  EXPECT_TRUE(SameBits(
      Must(Scan(Elementwise::kAdd, x, Floats(kC64, {2}, {10, 20, 30, 40}))),
      Floats(kC64, {2, 2}, {11, INFINITY, 13, INFINITY, 34, 45, 40, 52})));
}

TEST(Reduce, ThreadsShareOneLongRow) {
  constexpr std::int64_t kSize = 200000;
  Tensor x = Must(Tensor::Uninitialized(kI64, {kSize}));
  for (std::int64_t i = 0; i < kSize; ++i) x.SetInt(i, i);
  EXPECT_EQ(Must(Reduce(Elementwise::kAdd, x, Ints(kI64, {}, {1}), {0}, {},
                        {.threads = 3}))
                .GetInt(0),
            kSize * (kSize - 1) / 2 + 1);
}

TEST(Reduce, SumsComplexPartsApart) {
  const Tensor x = Floats(kC64, {2, 2}, {1, INFINITY, 2, 3, 4, 5, 6, 7});
  EXPECT_TRUE(SameBits(
      Must(Reduce(Elementwise::kAdd, x, Floats(kC64, {}, {10, 20}), {1})),
      Floats(kC64, {2}, {13, INFINITY, 20, 32})));
}

TEST(Reduce, SaysWhatIsWrong) {
  const Tensor x = Floats(kF32, {2}, {1, 2});
  const Tensor zero = Floats(kF32, {}, {0});
  EXPECT_TRUE(FailsWith(Reduce(Elementwise::kMultiply, x, zero, {0}),
                        "depends on the order"));
  EXPECT_TRUE(FailsWith(Reduce(Elementwise::kAdd, x, zero, {1}), "axis 1"));
  EXPECT_TRUE(FailsWith(Reduce(Elementwise::kAdd, x, x, {0}),
                        "the initial value is 2xf32"));
}

}  // namespace
}  // namespace mxref::testing
