// Elementwise ops, and the reductions that fold with one. Narrow floats are
// widened to f32 and narrowed again, as kernels for these cards do.

#include <cstdint>

#include "gpu/kernels/codecs.cuh"
#include "gpu/kernels/common.cuh"

namespace mxref::gpu {
namespace {

using Op = Operation;

template <typename T>
MXREF_DEVICE bool Compare(Op op, T x, T y) {
  // clang-format off
  switch (op) {
    case Op::kEqual: return x == y;
    case Op::kNotEqual: return x != y;
    case Op::kLess: return x < y;
    case Op::kLessEqual: return x <= y;
    case Op::kGreater: return x > y;
    default: return x >= y;
  }
  // clang-format on
}

MXREF_DEVICE bool IsComparison(Op op) {
  return op >= Op::kEqual && op <= Op::kGreaterEqual;
}

MXREF_DEVICE Code IntegerOp(Op op, const Type& type, Code a, Code b) {
  const bool is_signed = type.kind == Kind::kSigned;
  const std::int64_t x = SignExtended(a, type.bits);
  const std::int64_t y = SignExtended(b, type.bits);
  if (IsComparison(op))
    return is_signed ? Compare(op, x, y) : Compare(op, a, b);
  const bool x_negative = is_signed && x < 0;
  const bool y_negative = is_signed && y < 0;
  const Code x_size = x_negative ? 0 - static_cast<Code>(x) : a;
  const Code y_size = y_negative ? 0 - static_cast<Code>(y) : b;
  const bool less = is_signed ? x < y : a < b;
  const bool shifts_out = b >= static_cast<Code>(type.bits);
  // clang-format off
  switch (op) {
    case Op::kAdd: return type.kind == Kind::kBool ? a | b : a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kDivide:
      if (b == 0) return LowBits(64);
      return x_negative != y_negative ? 0 - x_size / y_size : x_size / y_size;
    case Op::kRemainder:
      if (b == 0) return a;
      return x_negative ? 0 - x_size % y_size : x_size % y_size;
    case Op::kNegate: return 0 - a;
    case Op::kAbs: return x_size;
    case Op::kSign: return x_negative ? LowBits(64) : a != 0;
    case Op::kMaximum: case Op::kMaximumNumber: return less ? b : a;
    case Op::kMinimum: case Op::kMinimumNumber: return less ? a : b;
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kNot: return ~a;
    case Op::kShiftLeft: return shifts_out ? 0 : a << b;
    case Op::kShiftRightLogical: return shifts_out ? 0 : a >> b;
    case Op::kShiftRightArithmetic: return x >> (shifts_out ? 63 : b);
    default: return a == 0 ? type.bits : CountLeadingZeros(a) - (64 - type.bits);
  }
  // clang-format on
}

// The overloads that CUDA has and that HIP lacks without its headers.
#ifdef __HIP__
#define MXREF_BUILTIN(name, ...) __builtin_elementwise_##name(__VA_ARGS__)
#else
#define MXREF_BUILTIN(name, ...) name(__VA_ARGS__)

template <typename Real>
MXREF_DEVICE Real Logistic(Real x) {
  const Real small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}
#endif

template <typename Real>
MXREF_DEVICE Real Extremum(Op op, Real x, Real y) {
  if (x != x || y != y) {
    const bool nan_wins = op == Op::kMaximum || op == Op::kMinimum;
    return (x != x) == nan_wins ? x : y;
  }
  const bool less = x == y ? MXREF_BUILTIN(copysign, Real{1}, x) < 0 : x < y;
  return less == (op == Op::kMinimum || op == Op::kMinimumNumber) ? x : y;
}

template <typename Real>
MXREF_DEVICE Real RealOp(Op op, Real x, Real y, Real z) {
  // clang-format off
  switch (op) {
    case Op::kAdd: return x + y;
    case Op::kSubtract: return x - y;
    case Op::kMultiply: return x * y;
    case Op::kDivide: return x / y;
    case Op::kFma: return MXREF_BUILTIN(fma, x, y, z);
    case Op::kSqrt: return MXREF_BUILTIN(sqrt, x);
    case Op::kSign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Op::kCeil: return MXREF_BUILTIN(ceil, x);
    case Op::kFloor: return MXREF_BUILTIN(floor, x);
    case Op::kTrunc: return MXREF_BUILTIN(trunc, x);
    case Op::kRoundHalfAway: return MXREF_BUILTIN(round, x);
    case Op::kRoundHalfEven: return MXREF_BUILTIN(rint, x);
#ifndef __HIP__
#define MXREF_CASE(name, call) case Op::name: return call;
    MXREF_GPU_LIBRARY_OPERATIONS(MXREF_CASE)
#endif
    default: return Extremum(op, x, y);
  }
  // clang-format on
}

MXREF_OUTLINED Code Recode(FloatFormat from, Code code, Policy reading,
                           FloatFormat to, Policy writing) {
  return Round(to, Decode(from, code, reading), writing).code;
}

// `Bits` has the size of `Real`, whose format is `working`.
template <typename Real, typename Bits>
MXREF_DEVICE Code InReals(const Arithmetic& how, FloatFormat working, Code a,
                          Code b, Code c) {
  const FloatFormat& format = how.type.format;
  const auto widen = [&](Code code) -> Real {
    if (how.codec == Codec::kGeneral) {
      code = Recode(format, code, how.policy, working, {});
    } else if (sizeof(Real) == 4) {
      return WidenInHardware(how.codec, code);
    }
    return BitCast<Real>(static_cast<Bits>(code));
  };
  const Real x = widen(a);
  const Real y = widen(b);
  if (IsComparison(how.operation)) return Compare(how.operation, x, y);
  const Real result = RealOp(how.operation, x, y, widen(c));
  if (result != result) return Round(format, {Category::kNan}, how.policy).code;
  if (how.codec == Codec::kGeneral) {
    return Recode(working, BitCast<Bits>(result), {}, format, how.policy);
  }
  return sizeof(Real) == 4 ? NarrowInHardware(how.codec, result)
                           : BitCast<Bits>(result);
}

MXREF_DEVICE Code WithSignBit(const FloatFormat& format, Code code, Code sign) {
  const Code magnitude = code & format.magnitude_mask();
  if (magnitude == 0 && !format.has_negative_zero()) return code;
  return magnitude | (sign & format.sign_mask());
}

MXREF_DEVICE Code Evaluate(const Arithmetic& how, Code a, Code b, Code c) {
  const Op op = how.operation;
  if (op == Op::kSelect) return a != 0 ? b : c;
  if (how.type.kind != Kind::kFloat) return IntegerOp(op, how.type, a, b);
  const FloatFormat& format = how.type.format;
  // clang-format off
  switch (op) {
    case Op::kNegate: return WithSignBit(format, a, ~a);
    case Op::kAbs: return WithSignBit(format, a, 0);
    case Op::kCopySign:
      return WithSignBit(format, a, Decode(format, b).negative ? b : 0);
    case Op::kUnordered: return format.IsNan(a) || format.IsNan(b);
    case Op::kIsNan: return format.IsNan(a);
    case Op::kIsInf: return format.IsInfinity(a);
    case Op::kIsFinite: return !format.IsNan(a) && !format.IsInfinity(a);
    default: break;
  }
  // clang-format on
  constexpr FloatFormat kSingle = kF32;
  constexpr FloatFormat kDouble = kF64;
  if (how.type.bytes == 8) {
    return InReals<double, std::uint64_t>(how, kDouble, a, b, c);
  }
  if (op == Op::kFma && how.type.bytes < 4) {  // f32 would round it twice.
    const Policy& policy = how.policy;
    const Unrounded exact =
        ExactFma(Decode(format, a, policy), Decode(format, b, policy),
                 Decode(format, c, policy));
    return Round(format, exact, policy).code;
  }
  return InReals<float, std::uint32_t>(how, kSingle, a, b, c);
}

}  // namespace

MXREF_GPU_KERNEL(map, MapArguments) {
  const std::int64_t i = GlobalIndex();
  if (i >= a.count) return;
  Store(a.result, i,
        Evaluate(a.arithmetic, Load(a.operands[0], i), Load(a.operands[1], i),
                 Load(a.operands[2], i)));
}

// The host gives no block more threads than a row has elements.
MXREF_GPU_KERNEL(fold, FoldArguments) {
  MXREF_SHARED Code partials[kBlockThreads];
  const Arithmetic& how = a.arithmetic;
  const auto join = [&](Code x, Code y) {
    Code joined;
    if (how.type.kind != Kind::kFloat) {
      joined = IntegerOp(how.operation, how.type, x, y);
    } else {
      constexpr FloatFormat kDouble = kF64;
      const FloatFormat& format = how.type.format;
      const double kept =
          Extremum(how.operation,
                   BitCast<double>(Recode(format, x, how.policy, kDouble, {})),
                   BitCast<double>(Recode(format, y, how.policy, kDouble, {})));
      joined = kept != kept ? format.nan_code()
                            : Recode(kDouble, BitCast<Code>(kept), {}, format,
                                     how.policy);
    }
    return joined & LowBits(how.type.bits);
  };
  const MatrixRow row(a.x.values, BlockIndex(), 0);
  const int thread = ThreadIndex();
  Code partial = row.CodeAt(thread);
  for (std::int64_t k = thread + a.threads; k < a.x.depth; k += a.threads) {
    partial = join(partial, row.CodeAt(k));
  }
  for (int half = a.threads / 2; half > 0; half /= 2) {
    if (thread >= half && thread < 2 * half) partials[thread] = partial;
    Barrier();
    if (thread < half) partial = join(partial, partials[thread + half]);
  }
  if (thread != 0) return;
  Store(a.result, BlockIndex(), join(Load(a.initial, BlockIndex()), partial));
}

}  // namespace mxref::gpu
