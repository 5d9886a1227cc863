// The machine in registers against the elementwise kernels, on any codes.

#include "mxref/numerics/internal/recurrence.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mxref/numerics/elementwise_traits.h"
#include "numerics/recurrence/paths.h"
#include "tests/support/testing.h"

namespace mxref::testing {
namespace {

using enum Elementwise;

// One trip of `step` on streams of `type`. An accumulator of `word`, which
// stays zero, sets the width of the machine's words.
void ExpectRegistersAgree(const Primitive& step, int arity, ElementType type,
                          ElementType result, ElementType word, Isa isa) {
  SCOPED_TRACE(type.name() + " to " + result.name() + " in " + word.name() +
               " on " + std::string(IsaName(isa)));
  const Shape lanes = {5, 1000};
  Recurrence recurrence{.lanes = lanes};
  for (const ElementType kept : {result, word}) {
    recurrence.nodes.push_back(
        {.type = kept, .values = Must(Tensor::Zeros(kept, lanes))});
  }
  std::vector<int> operands;
  for (int i = 0; i < arity; ++i) {
    operands.push_back(std::ssize(recurrence.nodes));
    Tensor codes = RandomCodes(type, {5, 1, 1000}, i + 1);
    if (type.is_float()) {
      const FloatFormat format = type.format();
      // A cast keeps the sign of a NaN, and so leaves the registers.
      for (std::int64_t k = 0; k < codes.size(); ++k) {
        if (arity == 1 && format.IsNan(codes.GetCode(k))) codes.SetCode(k, 0);
      }
      const std::uint64_t edges[] = {0, 1, format.max_finite_code(),
                                     format.infinity_code()};
      for (int k = 0; k < 64; ++k) {
        const int choice = i == 0 ? k % 8 : k / 8;
        codes.SetCode(k, edges[choice / 2] | choice % 2 * format.sign_mask());
      }
    }
    recurrence.nodes.push_back({.type = type, .values = codes});
  }
  recurrence.yields = {static_cast<int>(recurrence.nodes.size()), 1};
  recurrence.nodes.push_back({result, step, operands});
  const auto got = Must(recurrence::RunInRegisters(recurrence, {.isa = isa}));
  ASSERT_TRUE(got.has_value());
  const Tensor want = Must(recurrence::RunInCache(recurrence, {}))[0];
  EXPECT_TRUE(std::ranges::equal((*got)[0].span<std::uint8_t>(),
                                 want.span<std::uint8_t>()))
      << SameBits((*got)[0], want).message();
}

void ExpectOpsAgree(const std::vector<Elementwise>& ops, ElementType type,
                    ElementType word, Isa isa) {
  for (const Elementwise op : ops) {
    SCOPED_TRACE(ElementwiseName(op));
    ExpectRegistersAgree(primitive::Map{op}, TraitsOf(op).arity, type,
                         IsComparison(op) ? kBool : type, word, isa);
  }
}

TEST(Recurrence, FloatsRunInRegisters) {
  const std::vector<ElementType> types = {kF64, kF32, kF16, kBF16, kF8E5M2};
  for (const Isa isa : SupportedIsas()) {
    for (const ElementType word : {kI32, kI64}) {
      for (const ElementType type : types) {
        ExpectOpsAgree(
            {kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum,
             kMaximumNumber, kMinimumNumber, kNegate, kAbs, kEqual, kNotEqual,
             kLess, kLessEqual, kGreater, kGreaterEqual, kUnordered},
            type, word, isa);
        for (const ElementType to : types) {
          ExpectRegistersAgree(primitive::Convert{to}, 1, type, to, word, isa);
        }
        ExpectRegistersAgree(primitive::Convert{type}, 1, kI16, type, word,
                             isa);
      }
    }
    if (isa == Isa::kPortable) continue;
    ExpectOpsAgree({kFma}, kF32, kI32, isa);
    ExpectOpsAgree({kFma}, kF64, kI64, isa);
  }
}

TEST(Recurrence, IntegersRunInRegisters) {
  const std::vector<ElementType> types = {kI64, kI32, kU16, kI8,
                                          ElementType::Signed(4)};
  for (const Isa isa : SupportedIsas()) {
    for (const ElementType word : {kI32, kI64}) {
      for (const ElementType type : types) {
        ExpectOpsAgree({kAdd, kSubtract, kMultiply, kMaximum, kMinimum, kAnd,
                        kOr, kXor, kNot, kEqual, kNotEqual, kLess, kLessEqual,
                        kGreater, kGreaterEqual},
                       type, word, isa);
        if (type.is_signed()) ExpectOpsAgree({kAbs}, type, word, isa);
        for (const ElementType to : types) {
          ExpectRegistersAgree(primitive::Convert{to}, 1, type, to, word, isa);
        }
      }
    }
  }
}

}  // namespace
}  // namespace mxref::testing
