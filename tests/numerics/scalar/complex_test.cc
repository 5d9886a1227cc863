#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "mxref/numerics/elementwise.h"
#include "tests/numerics/scalar/oracle.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using enum Elementwise;
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Case {
  Elementwise op;
  std::vector<std::vector<double>> arguments;
  std::vector<double> expected;
};

void ExpectCases(const std::vector<Case>& cases) {
  for (const auto& [op, arguments, expected] : cases) {
    std::vector<Tensor> operands;
    operands.reserve(arguments.size());
    for (const auto& parts : arguments) {
      operands.push_back(Floats(kC128, {}, parts));
    }
    const Tensor result = Must(ApplyElementwise(op, operands));
    EXPECT_TRUE(SameBits(result, Floats(result.element_type(), {}, expected)))
        << ElementwiseName(op) << ::testing::PrintToString(arguments);
  }
}

TEST(Complex, MatchesMpmath) {
  ExpectCases({
      {kSqrt, {{-0.7, 1.3}}, {0.6230900039413809, 1.0431879758757143}},
      {kRsqrt, {{-0.7, 1.3}}, {0.4220098008621386, -0.706536049649906}},
      {kCbrt, {{-0.7, 1.3}}, {0.8794880942021847, 0.7232834500600585}},
      {kExp, {{-0.7, 1.3}}, {0.1328359870763869, 0.4784888342260961}},
      {kExpm1, {{-0.7, 1.3}}, {-0.8671640129236131, 0.4784888342260961}},
      {kLog, {{-0.7, 1.3}}, {0.38966243840049886, 2.0647376957144776}},
      {kLog1p, {{-0.7, 1.3}}, {0.28830668215199695, 1.3439974787410107}},
      {kLogistic, {{-0.7, 1.3}}, {0.2509030910177387, 0.31640459059421194}},
      {kSin, {{-0.7, 1.3}}, {-1.2696978072048746, 1.298994538184445}},
      {kCos, {{-0.7, 1.3}}, {1.5074383508731426, 1.0941280057977618}},
      {kTan, {{-0.7, 1.3}}, {-0.14201665536948033, 0.9648016035093661}},
      {kAsin, {{-0.7, 1.3}}, {-0.4147526070737909, 1.1497994455842555}},
      {kAcos, {{-0.7, 1.3}}, {1.9855489338686876, -1.1497994455842555}},
      {kAtan, {{-0.7, 1.3}}, {-1.13556447511185, 0.5747827145314895}},
      {kSinh, {{-0.7, 1.3}}, {-0.20292025165577843, 1.209428369457654}},
      {kCosh, {{-0.7, 1.3}}, {0.33575623873216537, -0.7309395352315579}},
      {kTanh, {{-0.7, 1.3}}, {-1.47162844587362, 0.3983751953569775}},
      {kAsinh, {{-0.7, 1.3}}, {-1.0331308903624445, 0.9636735189630229}},
      {kAcosh, {{-0.7, 1.3}}, {1.1497994455842555, 1.9855489338686876}},
      {kAtanh, {{-0.7, 1.3}}, {-0.23627140845552494, 0.9984220549208925}},
      {kMultiply, {{-0.7, 1.3}, {2.1, -0.4}}, {-0.95, 3.0100000000000002}},
      {kDivide,
       {{-0.7, 1.3}, {2.1, -0.4}},
       {-0.43544857768052514, 0.5361050328227571}},
      {kPow,
       {{-0.7, 1.3}, {2.1, -0.4}},
       {-2.6273302100232994, -4.460531992507173}},
      {kAtan2,
       {{-0.7, 1.3}, {2.1, -0.4}},
       {-0.5150037069536022, 0.46003013523036906}},
      {kExpm1, {{1e-200, 1e-100}}, {5e-201, 1e-100}},
      {kLog1p, {{-5e-21, 1e-10}}, {6.385681158839296e-37, 1e-10}},
      {kLogistic,
       {{-300, 1e-20}},
       {5.148200222412013e-131, 5.148200222412014e-151}},
      {kRsqrt, {{1e+100, 1e-100}}, {1e-50, -5e-251}},
  });
}

TEST(Complex, ExactResultsAreExact) {
  ExpectCases({{kAdd, {{1, 2}, {3, -4}}, {4, -2}},
               {kNegate, {{0, 2}}, {-0.0, -2}},
               {kConjugate, {{1, 2}}, {1, -2}},
               {kAbs, {{3, -4}}, {5}},
               {kImag, {{3, -4}}, {-4}},
               {kLess, {{1, 5}, {2, 0}}, {1}},
               {kNotEqual, {{1, kNan}, {1, kNan}}, {1}},
               {kMaximum, {{1, 5}, {1, 6}}, {1, 6}},
               {kPow, {{1, 1}, {2, 0}}, {0, 2}},
               {kPow, {{-2, 0}, {3, 0}}, {-8, 0}},
               {kCbrt, {{8, 0}}, {2, 0}},
               {kRsqrt, {{-4, 0}}, {0, -0.5}},
               {kSign, {{0, -3}}, {0, -1}}});
}

TEST(Complex, SpecialValues) {
  ExpectCases({{kSqrt, {{-4, -0.0}}, {0, -2}},
               {kSqrt, {{kNan, kInf}}, {kInf, kInf}},
               {kExp, {{-kInf, 1}}, {0, 0}},
               {kLog, {{0, 0}}, {-kInf, 0}},
               {kLog1p, {{-1, 0}}, {-kInf, 0}},
               {kAbs, {{kNan, -kInf}}, {kInf}},
               {kDivide, {{1, 1}, {kInf, 0}}, {0, 0}},
               {kPow, {{kNan, 1}, {0, 0}}, {1, 0}},
               {kPow, {{0, 0}, {2, 0}}, {0, 0}},
               {kSign, {{0, 0}}, {0, 0}},
               {kSign, {{kNan, 1}}, {kNan, kNan}}});
}

// MPC alone would run for ever on some of these.
TEST(Complex, HugeArguments) {
  ExpectCases({{kTanh, {{1e300, 1}}, {1, 0}},
               {kTan, {{1, -1e300}}, {0, -1}},
               {kExp, {{1e300, 2}}, {-kInf, kInf}},
               {kExpm1, {{-1e300, 1}}, {-1, 0}},
               {kLogistic, {{1e300, 1}}, {1, 0}},
               {kPow, {{0, 2}, {1e300, 0}}, {kInf, 0}}});
}

TEST(Complex, SignIsOnTheUnitCircle) {
  const Tensor z = Operands(kC128, 1, 100)[0];
  const Tensor sign = Must(ApplyElementwise(kSign, {{z}}));
  for (std::int64_t i = 0; i < z.size(); ++i) {
    const std::complex<double> value = z.span<std::complex<double>>()[i];
    if (!std::isnormal(std::abs(value))) continue;
    const std::complex<double> expected = std::polar(1.0, std::arg(value));
    EXPECT_LT(std::abs(sign.span<std::complex<double>>()[i] - expected), 1e-15);
  }
}

}  // namespace
}  // namespace mxref::testing
