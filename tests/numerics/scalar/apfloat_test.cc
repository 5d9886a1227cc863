// Codes and status flags against LLVM's APFloat.

#include <llvm/ADT/APFloat.h>

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "mxref/numerics/scalar.h"
#include "tests/numerics/scalar/oracle.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using llvm::APFloat;

struct Peer {
  FloatFormat format;
  const llvm::fltSemantics& semantics;

  APFloat Value(std::uint64_t code) const {
    return {semantics, llvm::APInt(format.bits(), code)};
  }
};

std::vector<Peer> Peers() {
  return {{kF64, APFloat::IEEEdouble()},
          {kF32, APFloat::IEEEsingle()},
          {kTF32, APFloat::FloatTF32()},
          {kF16, APFloat::IEEEhalf()},
          {kBF16, APFloat::BFloat()},
          {kF8E5M2, APFloat::Float8E5M2()},
          {kF8E4M3, APFloat::Float8E4M3()},
          {kF8E3M4, APFloat::Float8E3M4()},
          {kF8E4M3FN, APFloat::Float8E4M3FN()},
          {kF8E5M2FNUZ, APFloat::Float8E5M2FNUZ()},
          {kF8E4M3FNUZ, APFloat::Float8E4M3FNUZ()},
          {kF8E4M3B11FNUZ, APFloat::Float8E4M3B11FNUZ()},
          {kF8E8M0FNU, APFloat::Float8E8M0FNU()},
          {kF6E3M2FN, APFloat::Float6E3M2FN()},
          {kF6E2M3FN, APFloat::Float6E2M3FN()},
          {kF4E2M1FN, APFloat::Float4E2M1FN()}};
}

llvm::RoundingMode PeerMode(Rounding mode) {
  // clang-format off
  switch (mode) {
    case Rounding::kNearestAway: return APFloat::rmNearestTiesToAway;
    case Rounding::kTowardZero: return APFloat::rmTowardZero;
    case Rounding::kUpward: return APFloat::rmTowardPositive;
    case Rounding::kDownward: return APFloat::rmTowardNegative;
    default: return APFloat::rmNearestTiesToEven;
  }
  // clang-format on
}

// One operation, as both did it.
struct Trial {
  FloatFormat format;
  Unrounded exact;
  Rounded ours;
  std::uint64_t code;
  unsigned status;
};

unsigned StatusOf(StatusFlags flags) {
  return (flags.overflow ? APFloat::opOverflow : 0) |
         (flags.underflow ? APFloat::opUnderflow : 0) |
         (flags.inexact ? APFloat::opInexact : 0);
}

// Empty where the two agree. Otherwise why they are meant not to, or "?".
// The invalid and divide-by-zero flags are checked in scalar_test.cc.
std::string_view Disagreement(const Trial& trial) {
  const FloatFormat format = trial.format;
  const bool same_code =
      trial.ours.code == trial.code ||
      (format.IsNan(trial.ours.code) && format.IsNan(trial.code));
  const unsigned ours = StatusOf(trial.ours.flags);
  const unsigned theirs =
      trial.status & ~(APFloat::opInvalidOp | APFloat::opDivByZero);
  if (same_code && ours == theirs) return "";

  if (trial.exact.category != Category::kFinite) {
    if (!format.has_nan()) return "Inf and NaN into f4 and f6 are not the max";
    if (same_code) return "Inf and NaN raise other flags";
  }
  if (!format.has_sign && trial.exact.negative) {
    return "a negative E8M0 is not NaN";
  }
  if (!format.has_zero && trial.ours.code == 0 &&
      (trial.exact.is_zero() || trial.ours.flags.underflow)) {
    return "zero and underflow in E8M0";
  }
  if (same_code && trial.ours.flags.overflow && theirs == APFloat::opInexact) {
    return "an overflow that stops at the max is only inexact";
  }
  if (same_code && trial.ours.flags.underflow && theirs == APFloat::opInexact &&
      (trial.code & format.magnitude_mask()) ==
          LowBits(format.mantissa_bits) + 1) {
    return "tininess is detected after rounding";
  }
  if (same_code && trial.exact.is_zero() && trial.exact.negative &&
      theirs == APFloat::opInexact) {
    return "-0 into FNUZ is inexact";
  }
  return "?";
}

class ApFloat : public ::testing::Test {
 protected:
  void Check(const Peer& peer, Unrounded exact, Rounding mode,
             const APFloat& value, unsigned status, std::string_view what,
             std::uint64_t a, std::uint64_t b = 0) {
    const Trial trial = {peer.format, exact,
                         Round(peer.format, exact, {.rounding = mode}),
                         value.bitcastToAPInt().getZExtValue(), status};
    const std::string_view reason = Disagreement(trial);
    if (reason.empty() || !reasons_.insert(reason).second || reason != "?")
      return;
    ADD_FAILURE() << absl::StrFormat(
        "%s of %#x, %#x to %s in mode %d: %#x (flags %d); APFloat %#x (%d)",
        what, a, b, ElementType(peer.format).name(), static_cast<int>(mode),
        trial.ours.code, StatusOf(trial.ours.flags), trial.code, status);
  }

  const std::set<std::string_view>& reasons() const { return reasons_; }

 private:
  std::set<std::string_view> reasons_;
};

TEST_F(ApFloat, Arithmetic) {
  for (const Peer& peer : Peers()) {
    const std::vector<Tensor> in = Operands(peer.format, 2, 8000, 1 << 16);
    for (std::int64_t i = 0; i < in[0].size(); ++i) {
      const std::uint64_t a = in[0].GetCode(i);
      const std::uint64_t b = in[1].GetCode(i);
      const Unrounded x = Decode(peer.format, a);
      const Unrounded y = Decode(peer.format, b);
      const APFloat left = peer.Value(a);
      const APFloat right = peer.Value(b);
      for (const Rounding mode : kModes) {
        const auto check = [&](std::string_view what, Unrounded exact,
                               auto method) {
          APFloat value = left;
          const unsigned status = (value.*method)(right, PeerMode(mode));
          Check(peer, exact, mode, value, status, what, a, b);
        };
        check("add", ExactAdd(x, y, mode), &APFloat::add);
        check("subtract", ExactSubtract(x, y, mode), &APFloat::subtract);
        check("multiply", ExactMultiply(x, y), &APFloat::multiply);
        check("divide", ExactDivide(x, y), &APFloat::divide);
      }
      const APFloat::cmpResult order = left.compare(right);
      ASSERT_EQ(ExactCompare(x, y) == Order::kLess,
                order == APFloat::cmpLessThan);
      ASSERT_EQ(ExactCompare(x, y) == Order::kEqual,
                order == APFloat::cmpEqual);
    }
  }
}

TEST_F(ApFloat, Fma) {
  for (const Peer& peer : Peers()) {
    const std::vector<Tensor> in = Operands(peer.format, 3, 8000, 1 << 12);
    for (std::int64_t i = 0; i < in[0].size(); ++i) {
      const std::uint64_t a = in[0].GetCode(i);
      const std::uint64_t b = in[1].GetCode(i);
      const std::uint64_t c = in[2].GetCode(i);
      for (const Rounding mode : kModes) {
        APFloat value = peer.Value(a);
        const unsigned status = value.fusedMultiplyAdd(
            peer.Value(b), peer.Value(c), PeerMode(mode));
        Check(peer,
              ExactFma(Decode(peer.format, a), Decode(peer.format, b),
                       Decode(peer.format, c), mode),
              mode, value, status, "fma", a, b);
      }
    }
  }
}

TEST_F(ApFloat, Conversion) {
  for (const Peer& from : Peers()) {
    const Tensor in = Operands(from.format, 1, 4000, 1 << 8)[0];
    const std::string name = in.element_type().name();
    for (const Peer& to : Peers()) {
      for (std::int64_t i = 0; i < in.size(); ++i) {
        const std::uint64_t code = in.GetCode(i);
        // APFloat turns this NaN into Inf.
        if (from.format == kF8E8M0FNU && from.format.IsNan(code)) continue;
        for (const Rounding mode : kModes) {
          APFloat value = from.Value(code);
          bool lost = false;
          const unsigned status =
              value.convert(to.semantics, PeerMode(mode), &lost);
          Check(to, Decode(from.format, code), mode, value, status, name, code);
        }
      }
    }
  }
  // Conversion meets every one that is listed, so none is stale.
  EXPECT_EQ(reasons().size(), 7U) << ::testing::PrintToString(reasons());
}

TEST_F(ApFloat, Integers) {
  const Tensor in = Operands(kI64, 1, 2000)[0];
  for (const Peer& to : Peers()) {
    for (std::int64_t i = 0; i < in.size(); ++i) {
      const std::int64_t integer = in.GetInt(i) >> (i % 64);
      for (const Rounding mode : kModes) {
        APFloat value = to.Value(0);
        const unsigned status = value.convertFromAPInt(
            llvm::APInt(64, integer), /*IsSigned=*/true, PeerMode(mode));
        Check(to, ExactInteger(integer), mode, value, status, "i64", integer);
      }
    }
  }
}

}  // namespace
}  // namespace mxref::testing
