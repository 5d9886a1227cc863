#include "io/element_rules.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <string>

#include "io/stored_tensor.h"
#include "mxref/io/internal/bytes.h"
#include "mxref/numerics/convert.h"

namespace mxref::io {
namespace {

constexpr std::int64_t kGrain = 1 << 16;

std::string ElementName(const PiecePosition& position, std::int64_t offset) {
  return "element " +
         IndexToString(Unravel(position.begin + offset, position.shape));
}

std::uint64_t StoredBits(const Tensor& piece, std::int64_t i) {
  const int width = piece.element_type().bytes();
  return LittleEndian(BytesOf(piece).substr(i * width, width));
}

absl::Status CheckHighBitsClear(const Tensor& piece, ElementType type,
                                const PiecePosition& position,
                                const Execution& execution) {
  const std::uint64_t high = ~LowBits(type.bits());
  if (type.bytes() == 1) {
    std::atomic<std::uint8_t> seen = 0;
    ParallelFor(execution, piece.size(), 16 * kGrain,
                [&](std::int64_t begin, std::int64_t end) {
                  const auto* bytes = piece.span<std::uint8_t>().data();
                  seen |= std::accumulate(bytes + begin, bytes + end,
                                          std::uint8_t{0},
                                          std::bit_or<std::uint8_t>());
                });
    if ((seen & high) == 0) return absl::OkStatus();
  }
  for (std::int64_t i = 0; i < piece.size(); ++i) {
    if ((StoredBits(piece, i) & high) == 0) continue;
    return Invalid("%s is 0x%x, but a code of %s has %d bits%s",
                   ElementName(position, i), StoredBits(piece, i), type.name(),
                   type.bits(),
                   CanPack(type, 8) ? "; if the bytes are packed, give the "
                                      "unpacked shape with --shape"
                                    : "");
  }
  return absl::OkStatus();
}

// The bits of `piece` as valid elements of `type`.
absl::StatusOr<Tensor> Reinterpret(const Tensor& piece, ElementType type,
                                   const PiecePosition& position,
                                   const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(Tensor result, piece.Reinterpret(type));
  if (type.bits() == 8 * type.bytes()) return result;
  if (!type.is_signed()) {
    MXREF_RETURN_IF_ERROR(CheckHighBitsClear(piece, type, position, execution));
    return result;
  }
  // A narrow signed integer comes with its sign extended or with zeros above.
  MXREF_ASSIGN_OR_RETURN(Tensor extended, result.Clone());
  for (std::int64_t i = 0; i < piece.size(); ++i) {
    const std::uint64_t bits = StoredBits(piece, i);
    extended.SetCode(i, bits);
    if (bits != StoredBits(extended, i) && bits != extended.GetCode(i)) {
      return Invalid("%s is 0x%x, which does not fit in %s",
                     ElementName(position, i), bits, type.name());
    }
  }
  return extended;
}

absl::Status CheckSameIntegers(const Tensor& stored, const Tensor& result,
                               const PiecePosition& position) {
  for (std::int64_t i = 0; i < stored.size(); ++i) {
    const std::int64_t value = stored.GetInt(i);
    const bool sign_kept = value >= 0 || stored.element_type().is_signed() ==
                                             result.element_type().is_signed();
    if (value == result.GetInt(i) && sign_kept) continue;
    return Invalid("%s is %.0f, which does not fit in %s",
                   ElementName(position, i), stored.GetDouble(i),
                   result.element_type().name());
  }
  return absl::OkStatus();
}

// Checks the parts [begin, end), a block at a time: most blocks convert back to
// the same bytes, and need no look at their elements.
absl::Status CheckSameFloats(const Tensor& stored, const Tensor& result,
                             std::int64_t begin, std::int64_t end,
                             const PiecePosition& position, Isa isa) {
  constexpr std::int64_t kBlock = 1024;
  const ElementType from = PartType(stored.element_type());
  const ElementType to = PartType(result.element_type());
  alignas(64) std::array<std::byte, kBlock * sizeof(double)> back;
  for (; begin < end; begin += kBlock) {
    const std::int64_t count = std::min(kBlock, end - begin);
    ConvertElements(result.data() + begin * to.bytes(), to, back.data(), from,
                    count, {}, isa);
    if (std::memcmp(back.data(), stored.data() + begin * from.bytes(),
                    count * from.bytes()) == 0) {
      continue;
    }
    for (std::int64_t i = begin; i < begin + count; ++i) {
      const double value = stored.GetDouble(i);
      const double rounded = result.GetDouble(i);
      if (value == rounded || (std::isnan(value) && std::isnan(rounded))) {
        continue;
      }
      return Invalid(
          "%s is %.*g, which %s cannot hold exactly; --round rounds it",
          ElementName(position, stored.element_type().is_complex() ? i / 2 : i),
          from == kF64 ? 17 : 9, value, to.name());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ElementRule> ChooseRule(ElementType stored, bool opaque,
                                       ElementType wanted, bool round) {
  if (stored == wanted) return ElementRule{wanted, wanted};
  const bool storage_width =
      stored.bits() == 8 * wanted.bytes() ||
      (wanted.is_integer() && stored.bits() == wanted.bits());
  // MLIR's integers have no sign, so unsigned data may stand for signed.
  if (storage_width && (opaque || (stored.is_integer() && wanted.is_float()) ||
                        (stored.is_unsigned() && wanted.is_signed()))) {
    return ElementRule{StorageType(wanted), wanted, round};
  }
  if (opaque || (stored.is_integer() && wanted.is_float())) {
    return Invalid(
        "it holds %s, but the bit patterns of %s take %d byte%s each",
        opaque ? absl::StrFormat("%d-byte elements", stored.bytes())
               : stored.name(),
        wanted.name(), wanted.bytes(), wanted.bytes() == 1 ? "" : "s");
  }
  if (stored.is_integer() && (wanted.is_integer() || wanted.is_bool())) {
    return ElementRule{stored, wanted};
  }
  const bool convertible = stored.kind() == wanted.kind();
  if (convertible && (round || stored.bits() > wanted.bits())) {
    return ElementRule{stored, wanted, round};
  }
  return Invalid("the type is %s, but %s is expected%s", stored.name(),
                 wanted.name(),
                 convertible ? "; --round converts the values" : "");
}

absl::StatusOr<Tensor> ApplyRule(const ElementRule& rule, const Tensor& piece,
                                 const PiecePosition& position,
                                 const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(Tensor stored,
                         Reinterpret(piece, rule.meaning, position, execution));
  if (rule.meaning == rule.result) return stored;
  MXREF_ASSIGN_OR_RETURN(Tensor result,
                         Convert(stored, rule.result, {}, execution));
  if (rule.meaning.is_integer()) {
    MXREF_RETURN_IF_ERROR(CheckSameIntegers(stored, result, position));
  } else if (!rule.round) {
    MXREF_RETURN_IF_ERROR(
        TryParallelFor(execution, stored.part_count(), kGrain,
                       [&](std::int64_t begin, std::int64_t end) {
                         return CheckSameFloats(stored, result, begin, end,
                                                position, execution.isa);
                       }));
  }
  return result;
}

}  // namespace mxref::io
