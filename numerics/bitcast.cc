// Bitcast, which unlike other movement may regroup the bits of elements.

#include <algorithm>
#include <cstdint>
#include <span>

#include "mxref/numerics/dispatch.h"
#include "mxref/numerics/movement.h"
#include "mxref/numerics/packing.h"

namespace mxref {
namespace {

constexpr std::int64_t kGrain = 1 << 16;

bool FillsItsBytes(ElementType type) { return type.bits() == 8 * type.bytes(); }

bool IsPackable(ElementType type) {
  return type.bits() == 4 || type.bits() == 6;
}

int PartBits(ElementType type) {
  return type.is_complex() ? type.bits() / 2 : type.bits();
}

// Between one-byte types of one width, only the bits above it can differ.
void ExtendBytes(const Tensor& x, Tensor& result, const Execution& execution) {
  const ElementType to = result.element_type();
  const auto mask = static_cast<std::uint8_t>(LowBits(to.bits()));
  const std::uint8_t sign = to.is_signed() ? 1U << (to.bits() - 1) : 0U;
  const std::uint8_t* from = x.span<std::uint8_t>().data();
  std::uint8_t* out = result.mutable_span<std::uint8_t>().data();
  ParallelFor(execution, x.size(), kGrain,
              [&](std::int64_t begin, std::int64_t end) {
                Dispatch(execution.isa, [=]() MXREF_KERNEL {
                  for (std::int64_t i = begin; i < end; ++i) {
                    out[i] = ((from[i] & mask) ^ sign) - sign;
                  }
                });
              });
}

void Regroup(const Tensor& x, Tensor& result, const Execution& execution) {
  const int from_bits = PartBits(x.element_type());
  const int to_bits = PartBits(result.element_type());
  const auto assemble = [&](std::int64_t position) {
    std::uint64_t code = 0;
    for (int filled = 0; filled < to_bits;) {
      const std::int64_t bit = position * to_bits + filled;
      const int skipped = static_cast<int>(bit % from_bits);
      code |= x.GetCode(bit / from_bits) >> skipped << filled;
      filled += from_bits - skipped;
    }
    return code;
  };
  ParallelFor(execution, result.part_count(), kGrain,
              [&](std::int64_t begin, std::int64_t end) {
                for (std::int64_t i = begin; i < end; ++i) {
                  result.SetCode(i, assemble(i));
                }
              });
}

}  // namespace

absl::StatusOr<Tensor> Bitcast(const Tensor& x, const TensorType& type,
                               const Execution& execution) {
  const ElementType from = x.element_type();
  const ElementType to = type.element;
  MXREF_ASSIGN_OR_RETURN(const std::int64_t count,
                         CheckedElementCount(type.shape));
  if (x.size() * from.bits() != count * to.bits()) {
    return Invalid("cannot bitcast %s to %s: they differ in bits",
                   x.type().ToString(), type.ToString());
  }
  const bool whole_bytes = FillsItsBytes(from) && FillsItsBytes(to);
  const bool same_bytes = whole_bytes || (!from.is_signed() && !to.is_signed());
  if (from.bits() == to.bits() && PartBits(from) == PartBits(to) &&
      same_bytes) {
    MXREF_ASSIGN_OR_RETURN(const Tensor shared, x.Reinterpret(to));
    return shared.Reshape(type.shape);
  }
  if ((IsPackable(from) && to == kU8) || (from == kU8 && IsPackable(to))) {
    MXREF_ASSIGN_OR_RETURN(const Tensor flat, x.Reshape({x.size()}));
    constexpr PackOrder kOrder = PackOrder::kLowFirst;
    MXREF_ASSIGN_OR_RETURN(const Tensor regrouped,
                           to == kU8 ? Pack(flat, kOrder, execution)
                                     : Unpack(flat, to, kOrder, execution));
    return regrouped.Reshape(type.shape);
  }
  MXREF_ASSIGN_OR_RETURN(Tensor result, Tensor::Uninitialized(to, type.shape));
  if (whole_bytes) {
    std::copy_n(x.data(), x.byte_size(), result.mutable_data());
  } else if (from.bits() == to.bits() && to.bytes() == 1) {
    ExtendBytes(x, result, execution);
  } else {
    Regroup(x, result, execution);
  }
  return result;
}

}  // namespace mxref
