// What a contraction means, and the oracle against MPFR.

#include "mxref/numerics/contraction.h"

#include <mpfr.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "tests/numerics/contraction_cases.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

Contraction Dot(const Tensor& lhs, const Tensor& rhs, ElementType result) {
  return {.lhs = {lhs},
          .rhs = {rhs},
          .dimensions = {.lhs_contracting = {0}, .rhs_contracting = {0}},
          .result_type = result};
}

Contraction Dot(const std::vector<double>& lhs,
                const std::vector<double>& rhs) {
  return Dot(Floats(kF32, {std::ssize(lhs)}, lhs),
             Floats(kF32, {std::ssize(rhs)}, rhs), kF32);
}

Tensor Scalar(double value) { return Floats(kF32, {}, {value}); }

::testing::AssertionResult Gives(const Contraction& c, const Tensor& expected) {
  const auto plain = SameBits(Must(ContractPlainly(c)), expected);
  return plain ? SameBits(Must(Contract(c)), expected) : plain;
}

TEST(Contraction, RoundsOnce) {
  EXPECT_TRUE(Gives(Dot({0x1p100, 1, -0x1p100}, {1, 1, 1}), Scalar(1)));
  Contraction c = Dot({1, 0x1p-24, 0x1p-100}, {1, 1, 0x1p-100});
  EXPECT_TRUE(Gives(c, Scalar(1 + 0x1p-23)));
  c.accumulator_type = kF64;  // Which loses the term that breaks the tie.
  EXPECT_TRUE(Gives(c, Scalar(1)));
}

TEST(Contraction, ZerosHaveTheSignOfAnIeeeSum) {
  Contraction c = Dot({-0.0, 0}, {1, -1});
  EXPECT_TRUE(Gives(c, Scalar(0)));
  c.accumulator = Scalar(-0.0);
  EXPECT_TRUE(Gives(c, Scalar(-0.0)));
  c = Dot({1, 1}, {1, -1});
  c.policy.rounding = Rounding::kDownward;
  EXPECT_TRUE(Gives(c, Scalar(-0.0)));
  EXPECT_TRUE(Gives(Dot({-0x1p-100}, {0x1p-100}), Scalar(-0.0)));
  EXPECT_TRUE(Gives(Dot({}, {}), Scalar(0)));
}

TEST(Contraction, NanAndInfinityPassThroughScales) {
  EXPECT_TRUE(Gives(Dot({INFINITY, 1}, {-1, 5}), Scalar(-INFINITY)));
  EXPECT_TRUE(Gives(Dot({INFINITY, INFINITY}, {1, -1}), Scalar(NAN)));
  Contraction c = Dot({0, 1}, {1, 1});
  c.lhs.scale = Floats(kF32, {2}, {INFINITY, 1});
  EXPECT_TRUE(Gives(c, Scalar(NAN)));
  c.lhs.scale = Floats(kF32, {2}, {1, INFINITY});
  EXPECT_TRUE(Gives(c, Scalar(INFINITY)));
}

TEST(Contraction, AppliesItsEpilogueBeforeRounding) {
  Contraction c = Dot({1, 0x1p-40}, {1, 1});
  c.epilogue = {.alpha = Scalar(3),
                .beta = Scalar(-2),
                .addend = Scalar(1),
                .bias = Scalar(-1),
                .relu = true,
                .output_scale = Scalar(0x1p40)};
  EXPECT_TRUE(Gives(c, Scalar(3)));
  c.epilogue.bias = Scalar(-2);
  EXPECT_TRUE(Gives(c, Scalar(0)));
}

TEST(Contraction, TakesIntegersBooleansAndComplexNumbers) {
  const Tensor a = Ints(kI8, {2}, {100, -100});
  EXPECT_TRUE(Gives(Dot(a, a, kI8), Ints(kI8, {}, {32})));
  const Tensor big = Ints(kU64, {1}, {-1});
  EXPECT_TRUE(Gives(Dot(big, big, kU64), Ints(kU64, {}, {1})));
  const Tensor yes = Ints(kBool, {2}, {1, 1});
  EXPECT_TRUE(Gives(Dot(yes, yes, kBool), Ints(kBool, {}, {1})));
  EXPECT_TRUE(Gives(Dot(a, yes, kBool), Ints(kBool, {}, {1})));
  EXPECT_TRUE(
      Gives(Dot(Floats(kC64, {1}, {1, 2}), Floats(kC64, {1}, {3, 4}), kC64),
            Floats(kC64, {}, {-5, 10})));
}

TEST(Contraction, SaysWhatIsWrong) {
  EXPECT_TRUE(FailsWith(Contract(Dot({1, 2}, {1})),
                        "the contracting dimensions differ"));
  const Contraction good = Dot({1, 2, 3}, {1, 2, 3});
  Contraction c = good;
  c.dimensions.rhs_contracting = {1};
  EXPECT_TRUE(FailsWith(Contract(c), "rhs: the batch and contracting"));
  c = good;
  c.lhs.scale = Floats(kF32, {2}, {1, 1});
  EXPECT_TRUE(FailsWith(Contract(c), "2 does not divide 3"));
  c.lhs.block = {1};
  EXPECT_TRUE(FailsWith(Contract(c), "take 3 scales, not 2"));
  c.lhs.block = {0};
  EXPECT_TRUE(FailsWith(Contract(c), "must be positive"));
  c.lhs.scale = Ints(kI8, {}, {1});
  EXPECT_TRUE(FailsWith(Contract(c), "must be of a float type"));
  c = good;
  c.accumulator = good.lhs.values;
  EXPECT_TRUE(FailsWith(Contract(c), "the result's shape is scalar"));
  c = good;
  c.epilogue.bias = good.lhs.values;
  EXPECT_TRUE(FailsWith(Contract(c), "the epilogue's bias is 3xf32"));
  c = good;
  c.result_type = kI32;
  EXPECT_TRUE(FailsWith(Contract(c), "into i32 cannot take an operand"));
}

// Long enough for any sum here to be exact.
class Real {
 public:
  Real(double value, mpfr_rnd_t mode) : mode_(mode) {
    mpfr_init2(value_, 13000);
    mpfr_set_d(value_, value, mode);
  }
  ~Real() { mpfr_clear(value_); }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;

  void Add(const Real& term) { mpfr_add(value_, value_, term.value_, mode_); }
  void Multiply(double factor) { mpfr_mul_d(value_, value_, factor, mode_); }
  void Rectify() {
    if (mpfr_nan_p(value_) == 0 && mpfr_signbit(value_) != 0) {
      mpfr_set_zero(value_, 1);
    }
  }
  double As(const ElementType& type) const {
    return type == kF64 ? mpfr_get_d(value_, mode_)
                        : mpfr_get_flt(value_, mode_);
  }

 private:
  mpfr_rnd_t mode_;
  mpfr_t value_;
};

double At(const Tensor& tensor, const Index& index) {
  std::int64_t position = 0;
  for (std::int64_t axis = 0; axis < tensor.rank(); ++axis) {
    const std::int64_t size = tensor.shape()[axis];
    position = position * size + (size == 1 ? 0 : index[axis]);
  }
  return tensor.GetDouble(position);
}

// Multiplies `product` by an element and its scale. `next` is where this
// operand's free axes start in `result`, and moves past them.
void MultiplyByElement(const ScaledTensor& operand, const Axes& batch,
                       const Axes& contracting, const Index& result,
                       std::int64_t& next, const Index& depth, Real& product) {
  Index index(operand.values.rank(), -1);
  for (int i = 0; i < std::ssize(batch); ++i) index[batch[i]] = result[i];
  for (int i = 0; i < std::ssize(depth); ++i) index[contracting[i]] = depth[i];
  for (std::int64_t& i : index) i = i < 0 ? result[next++] : i;
  product.Multiply(At(operand.values, index));
  if (!operand.scale) return;
  for (int i = 0; i < operand.scale->rank(); ++i) index[i] /= operand.block[i];
  product.Multiply(At(*operand.scale, index));
}

double ByMpfr(const Contraction& c, const Index& at, mpfr_rnd_t mode) {
  const auto read = [&](const std::optional<Tensor>& tensor, double absent) {
    return tensor ? At(*tensor, at) : absent;
  };
  const DotDimensions& axes = c.dimensions;
  Real sum(read(c.accumulator, 0), mode);
  const Shape depth = Select(c.lhs.values.shape(), axes.lhs_contracting);
  for (std::int64_t k = 0; k < ElementCount(depth); ++k) {
    Real product(1, mode);
    std::int64_t next = std::ssize(axes.lhs_batch);
    MultiplyByElement(c.lhs, axes.lhs_batch, axes.lhs_contracting, at, next,
                      Unravel(k, depth), product);
    MultiplyByElement(c.rhs, axes.rhs_batch, axes.rhs_contracting, at, next,
                      Unravel(k, depth), product);
    sum.Add(product);
  }
  sum.Multiply(read(c.epilogue.alpha, 1));
  Real addend(read(c.epilogue.addend, 0), mode);
  addend.Multiply(read(c.epilogue.beta, 1));
  if (c.epilogue.addend) sum.Add(addend);
  if (c.epilogue.bias) sum.Add(Real(read(c.epilogue.bias, 0), mode));
  if (c.epilogue.relu) sum.Rectify();
  sum.Multiply(read(c.epilogue.output_scale, 1));
  return sum.As(c.result_type);
}

// Whether GetDouble reads all of a contraction's tensors exactly.
bool IsRealInF64(const Contraction& c) {
  const Epilogue& e = c.epilogue;
  for (const std::optional<Tensor>& tensor :
       {std::optional(c.lhs.values), std::optional(c.rhs.values), c.accumulator,
        e.alpha, e.beta, e.addend, e.bias, e.output_scale}) {
    if (!tensor) continue;
    const ElementType& type = tensor->element_type();
    if (type.is_complex() || type == kI64 || type == kU64) return false;
  }
  return true;
}

TEST(ContractPlainly, AgreesWithMpfr) {
  constexpr std::pair<Rounding, mpfr_rnd_t> kModes[] = {
      {Rounding::kNearestEven, MPFR_RNDN},
      {Rounding::kTowardZero, MPFR_RNDZ},
      {Rounding::kUpward, MPFR_RNDU},
      {Rounding::kDownward, MPFR_RNDD}};
  int checked = 0;
  for (int seed = 0; seed < 500; ++seed) {
    ContractionMaker make(seed);
    Contraction c = make.Any({2}, {3, 1 + seed % 2}, {2}, {seed % 5, 2});
    if (!IsRealInF64(c)) continue;
    const auto [rounding, mode] = kModes[seed % 4];
    c.result_type = make.Pick({kF32, kF64});
    c.accumulator_type.reset();
    c.policy = {.rounding = rounding};
    const Tensor actual = Must(ContractPlainly(c));
    std::vector<double> expected(actual.size());
    for (std::int64_t i = 0; i < actual.size(); ++i) {
      expected[i] = ByMpfr(c, Unravel(i, actual.shape()), mode);
    }
    ASSERT_TRUE(
        SameBits(actual, Floats(c.result_type, actual.shape(), expected)))
        << "seed " << seed;
    ++checked;
  }
  EXPECT_GT(checked, 300);
}

}  // namespace
}  // namespace mxref::testing
