#include "numerics/math/f64/estimate.h"

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/format.h"
#include "mxref/numerics/rounding.h"
#include "numerics/math/f64/double_double.h"
#include "numerics/math/f64/lane.h"

namespace mxref::math::f64 {
namespace {

constexpr std::uint64_t kMinNormalCode = std::uint64_t{1} << 52;
constexpr std::uint64_t kMaxCode = kF64.max_finite_code();
constexpr std::uint64_t kInfinityCode = kF64.infinity_code();
constexpr std::uint64_t kNanCode = kF64.nan_code();

// A policy, as a lane needs it.
struct Rule {
  explicit Rule(const Policy& policy)
      : truncates_positive(
            rounding_internal::Truncates(policy.rounding, false)),
        truncates_negative(rounding_internal::Truncates(policy.rounding, true)),
        ties_away(policy.rounding == Rounding::kNearestAway),
        largest(policy.overflow == Overflow::kSaturate ? kMaxCode
                                                       : kInfinityCode),
        least(policy.subnormals == Subnormals::kFlush ? kMinNormalCode : 0) {}

  bool truncates_positive;
  bool truncates_negative;
  bool ties_away;
  std::uint64_t largest;  // The magnitude that an infinity gets.
  std::uint64_t least;    // Any magnitude below it becomes zero.
};

template <bool kDirected>
MXREF_INLINE std::uint64_t RoundOne(Rule rule, Estimate x) {
  const std::uint64_t sign = Bits(x.value.high) & kSignBit;
  const DoubleDouble magnitude = FlipSign(x.value, sign);
  const std::uint64_t scale = static_cast<std::uint64_t>(x.scale) << 52;

  // Adding the least normal number gives a subnormal one its last place. With a
  // scale above 0 this pattern is not positive, and nothing is tiny.
  const double min_normal = FromBits(kMinNormalCode - scale);
  const bool tiny = magnitude.high < min_normal;
  const DoubleDouble raised = OrderedSum(tiny ? min_normal : 0, magnitude.high);
  const double low = raised.low + magnitude.low;
  const auto [nearest, rest] = OrderedSum(raised.high, low);
  // That rounded `low` if tiny. The allowance also leaves any tie undecided,
  // which the host would break to even.
  const double error =
      x.error + ((tiny | rule.ties_away) ? Abs(low) * 0x1p-51 : 0);

  std::uint64_t code = Bits(nearest) + scale - (tiny ? kMinNormalCode : 0);
  std::uint64_t largest = rule.largest;
  bool decided = nearest + (rest + error) == nearest + (rest - error);
  if constexpr (kDirected) {
    const bool truncates = ((sign != 0) & rule.truncates_negative) |
                           ((sign == 0) & rule.truncates_positive);
    code += (!truncates & (rest > 0)) ? 1 : 0;
    code -= (truncates & (rest < 0)) ? 1 : 0;
    largest = truncates ? kMaxCode : largest;
    decided = (Abs(rest) > error) | (error == 0);
  }
  code = (code < rule.least ? 0 : AtMost(code, largest)) | sign;

  const bool finite = magnitude.high < kInfinity;
  const std::uint64_t edge =
      IsNan(magnitude.high) ? kNanCode : rule.largest | sign;
  decided = (finite & decided) | (!finite & (x.error == 0));
  return decided ? (finite ? code : edge) : kUndecided;
}

template <bool kDirected>
MXREF_INLINE bool RoundAll(Rule rule, const Estimates& estimates,
                           std::int64_t count,
                           std::uint64_t* __restrict codes) {
  std::int64_t undecided = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    codes[i] = RoundOne<kDirected>(rule, {{estimates.high[i], estimates.low[i]},
                                          estimates.scale[i],
                                          estimates.error[i]});
    undecided += codes[i] == kUndecided ? 1 : 0;
  }
  return undecided == 0;
}

// The usual case in a third of the work: to nearest even, with normal results.
// Unless all are such and decided, it returns false and the codes mean nothing.
MXREF_INLINE bool RoundNormals(const Estimates& estimates, std::int64_t count,
                               std::uint64_t* __restrict codes) {
  std::uint64_t failures = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double high = estimates.high[i];
    const std::uint64_t above =
        Bits(high + (estimates.low[i] + estimates.error[i]));
    const std::uint64_t below =
        Bits(high + (estimates.low[i] - estimates.error[i]));
    const std::uint64_t scale = static_cast<std::uint64_t>(estimates.scale[i])
                                << 52;
    const std::uint64_t magnitude = (above & ~kSignBit) + scale;
    // Any other exponent sets the top bit of one of these.
    const std::uint64_t outside =
        (magnitude - kMinNormalCode) | (magnitude + kMinNormalCode);
    failures |= (above ^ below) | (outside & kSignBit);
    codes[i] = above + scale;
  }
  return failures == 0;
}

}  // namespace

Estimator FindEstimator(Elementwise op) {
  for (const auto find :
       {FindExponential, FindLogarithm, FindPower, FindTrigonometric,
        FindInverseTrigonometric, FindErrorFunction}) {
    if (const Estimator estimator = find(op)) return estimator;
  }
  return nullptr;
}

bool RoundEstimates(Isa isa, const Policy& policy, const Estimates& estimates,
                    std::int64_t count, std::uint64_t* codes) {
  const Rule rule(policy);
  const bool usual = policy.rounding == Rounding::kNearestEven;
  return Dispatch(isa, [=, &estimates]() MXREF_KERNEL {
    if (usual && RoundNormals(estimates, count, codes)) return true;
    return rule.truncates_positive || rule.truncates_negative
               ? RoundAll<true>(rule, estimates, count, codes)
               : RoundAll<false>(rule, estimates, count, codes);
  });
}

}  // namespace mxref::math::f64
