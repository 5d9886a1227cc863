// Select, and the float ops that only look at or change bits of the code.

#include <cstdint>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/elementwise.h"
#include "numerics/elementwise/kernel.h"
#include "numerics/elementwise/loop.h"

namespace mxref::elementwise {
namespace {

using enum Elementwise;

template <typename T>
void SelectKernel(const Application& call, const Chunk& chunk) {
  Map<std::uint8_t, T>(call.isa, chunk,
                       [](std::uint8_t condition, T a, T b)
                           MXREF_KERNEL { return condition != 0 ? a : b; });
}

template <typename T>
void SignKernel(const Application& call, const Chunk& chunk) {
  const auto sign = static_cast<T>(call.result.format().sign_mask());
  const T cleared = call.op == kNegate ? 0 : sign;
  const T flipped = call.op == kNegate ? sign : 0;
  const T copied = call.op == kCopySign ? sign : 0;
  Map<T>(call.isa, chunk, [=](T a, T b, T) MXREF_KERNEL {
    return static_cast<T>(((a & ~cleared) ^ flipped) | (b & copied));
  });
}

// Where the code of -0 is NaN, neither it nor zero has another sign.
template <typename T>
void UnsignedZeroSignKernel(const Application& call, const Chunk& chunk) {
  const auto sign = static_cast<T>(call.result.format().sign_mask());
  const T cleared = call.op == kNegate ? 0 : sign;
  const T flipped = call.op == kNegate ? sign : 0;
  Map<T>(call.isa, chunk, [=](T a, T, T) MXREF_KERNEL {
    return static_cast<T>(
        static_cast<T>(a & ~sign) == 0 ? a : (a & ~cleared) ^ flipped);
  });
}

// A class of values is the codes whose masked bits lie in [begin, end).
struct CodeRange {
  std::uint64_t mask;
  std::uint64_t begin;
  std::uint64_t end;
};

CodeRange RangeOf(Elementwise op, FloatFormat format) {
  const std::uint64_t mask = format.magnitude_mask();
  const std::uint64_t sign = format.sign_mask();
  const std::uint64_t finite_end = format.max_finite_code() + 1;
  const std::uint64_t nan_begin = finite_end + (format.has_infinity() ? 1 : 0);
  // clang-format off
  switch (op) {
    case kIsNan: return {mask, nan_begin, mask + 1};
    case kIsInf: return {mask, finite_end, nan_begin};
    case kIsPositiveInf: return {mask | sign, finite_end, nan_begin};
    case kIsNegativeInf: return {mask | sign, sign + finite_end, sign + nan_begin};
    case kIsFinite: return {mask, 0, finite_end};
    default: return {mask, LowBits(format.mantissa_bits) + 1, finite_end};
  }
  // clang-format on
}

template <typename T>
void ClassifyKernel(const Application& call, const Chunk& chunk) {
  const CodeRange range = RangeOf(call.op, call.operands[0].format());
  const auto mask = static_cast<T>(range.mask);
  const auto begin = static_cast<T>(range.begin);
  const auto length = static_cast<T>(range.end - range.begin);
  Map<T>(call.isa, chunk, [=](T a, T, T) MXREF_KERNEL -> std::uint8_t {
    return static_cast<T>((a & mask) - begin) < length;
  });
}

template <typename T>
void TotalOrderKernel(const Application& call, const Chunk& chunk) {
  const auto sign = static_cast<T>(call.operands[0].format().sign_mask());
  const bool less = call.op == kTotalOrderLess;
  Map<T>(call.isa, chunk, [=](T a, T b, T) MXREF_KERNEL -> std::uint8_t {
    // Codes with the sign bit come first, and in reverse.
    const bool before = ((a | b) & sign) != 0 ? a > b : a < b;
    return less ? before : a == b;
  });
}

}  // namespace

Kernel ChooseBitKernel(const Application& call) {
  const ElementType type = call.operands[call.op == kSelect ? 1 : 0];
  if ((call.op == kNegate || call.op == kAbs) && type.is_float() &&
      type.format().non_finite == NonFinite::kNanNegativeZero &&
      type.format().has_sign) {
    return ChooseByWidth(type.bytes(), []<typename T>(T) -> Kernel {
      return UnsignedZeroSignKernel<T>;
    });
  }
  if (call.op != kSelect &&
      !(type.is_float() && type.format().has_negative_zero())) {
    return nullptr;
  }
  return ChooseByWidth(type.bytes(), [op = call.op]<typename T>(T) -> Kernel {
    if (op == kSelect) return SelectKernel<T>;
    if (op == kNegate || op == kAbs || op == kCopySign) return SignKernel<T>;
    if (op == kTotalOrderEqual || op == kTotalOrderLess) {
      return TotalOrderKernel<T>;
    }
    if (IsIn(op, {OpFamily::kClassification})) return ClassifyKernel<T>;
    return nullptr;
  });
}

}  // namespace mxref::elementwise
