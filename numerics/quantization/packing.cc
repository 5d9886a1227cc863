#include "mxref/numerics/packing.h"

#include <cstddef>
#include <cstdint>
#include <numeric>

#include "mxref/numerics/dispatch.h"

namespace mxref {
namespace {

constexpr std::int64_t kGroupsPerThread = 1 << 17;
constexpr std::int64_t kTileRows = 128;
constexpr std::int64_t kTileColumns = 4;
constexpr std::int64_t kBandRows = 32;

// Cuts a stream of `kFrom`-bit fields into `kTo`-bit ones, one in each byte. A
// group is the shortest stretch that both fill. `sign` is the bit to extend.
template <int kFrom, int kTo, bool kHighFirst>
MXREF_INLINE void RegroupLoop(const std::uint8_t* __restrict in,
                              std::uint8_t* __restrict out, std::int64_t begin,
                              std::int64_t end, std::uint8_t sign) {
  constexpr int kBits = std::lcm(kFrom, kTo);
  constexpr int kIn = kBits / kFrom;
  constexpr int kOut = kBits / kTo;
  for (std::int64_t group = begin; group < end; ++group) {
    std::uint32_t word = 0;
    for (int i = 0; i < kIn; ++i) {
      word |= (in[group * kIn + i] & ((1U << kFrom) - 1))
              << (kFrom * (kHighFirst ? kIn - 1 - i : i));
    }
    for (int i = 0; i < kOut; ++i) {
      const std::uint32_t field =
          (word >> (kTo * (kHighFirst ? kOut - 1 - i : i))) & ((1U << kTo) - 1);
      out[group * kOut + i] = kTo == 8 ? field : (field ^ sign) - sign;
    }
  }
}

template <int kFrom, int kTo>
void Regroup(const Tensor& x, Tensor& result, PackOrder order,
             const Execution& execution) {
  const std::uint8_t* in = x.span<std::uint8_t>().data();
  std::uint8_t* out = result.mutable_span<std::uint8_t>().data();
  const std::uint8_t sign =
      result.element_type().is_signed() ? 1 << (kTo - 1) : 0;
  ParallelFor(execution, x.size() * kFrom / std::lcm(kFrom, kTo),
              kGroupsPerThread, [&](std::int64_t begin, std::int64_t end) {
                Dispatch(execution.isa, [=]() MXREF_KERNEL {
                  if (order == PackOrder::kHighFirst) {
                    RegroupLoop<kFrom, kTo, true>(in, out, begin, end, sign);
                  } else {
                    RegroupLoop<kFrom, kTo, false>(in, out, begin, end, sign);
                  }
                });
              });
}

// `shape`, whose last axis counts `from`-bit fields, counting `to`-bit ones.
absl::StatusOr<Shape> Recount(Shape shape, ElementType element, int from,
                              int to) {
  if (element.bits() != 4 && element.bits() != 6) {
    return Invalid("only types of 4 or 6 bits are packed, not %s",
                   element.name());
  }
  if (shape.empty() || shape.back() * from % to != 0) {
    return Invalid(
        "packed %s needs a last axis that is a multiple of %d; the shape is %s",
        element.name(), to / std::gcd(from, to), ShapeToString(shape));
  }
  shape.back() = shape.back() * from / to;
  return shape;
}

std::int64_t TileCount(std::int64_t size, std::int64_t tile) {
  return (size + tile - 1) / tile;
}

// Calls copy(plain, tiled) with the two positions of each scale.
template <typename Copy>
void ForEachScale(const Shape& shape, Copy copy) {
  const std::int64_t rows = shape[shape.size() - 2];
  const std::int64_t columns = shape.back();
  const std::int64_t count = ElementCount(shape);
  for (std::int64_t line = 0; line * columns < count; ++line) {
    const std::int64_t row = line % rows;
    const std::int64_t tile_row =
        line / rows * TileCount(rows, kTileRows) + row / kTileRows;
    // A tile interleaves four bands of rows.
    const std::int64_t slot =
        row % kBandRows * (kTileRows / kBandRows) + row % kTileRows / kBandRows;
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t tile =
          tile_row * TileCount(columns, kTileColumns) + column / kTileColumns;
      copy(line * columns + column,
           (tile * kTileRows + slot) * kTileColumns + column % kTileColumns);
    }
  }
}

}  // namespace

absl::StatusOr<TensorType> PackedType(const TensorType& type) {
  MXREF_RETURN_IF_ERROR(CheckedElementCount(type.shape).status());
  MXREF_ASSIGN_OR_RETURN(const Shape shape, Recount(type.shape, type.element,
                                                    type.element.bits(), 8));
  return TensorType{kU8, shape};
}

absl::StatusOr<Tensor> Pack(const Tensor& x, PackOrder order,
                            const Execution& execution) {
  MXREF_ASSIGN_OR_RETURN(const TensorType type, PackedType(x.type()));
  MXREF_ASSIGN_OR_RETURN(Tensor bytes, Tensor::Uninitialized(kU8, type.shape));
  (x.element_type().bits() == 4 ? Regroup<4, 8>
                                : Regroup<6, 8>)(x, bytes, order, execution);
  return bytes;
}

absl::StatusOr<Tensor> Unpack(const Tensor& bytes, ElementType element,
                              PackOrder order, const Execution& execution) {
  if (bytes.element_type().bits() != 8) {
    return Invalid("packed data is bytes, not %s", bytes.element_type().name());
  }
  MXREF_ASSIGN_OR_RETURN(const Shape shape,
                         Recount(bytes.shape(), element, 8, element.bits()));
  MXREF_ASSIGN_OR_RETURN(Tensor x, Tensor::Uninitialized(element, shape));
  (element.bits() == 4 ? Regroup<8, 4> : Regroup<8, 6>)(bytes, x, order,
                                                        execution);
  return x;
}

absl::StatusOr<TensorType> CublasScaleType(const TensorType& scales) {
  MXREF_RETURN_IF_ERROR(CheckedElementCount(scales.shape).status());
  if (scales.element.bits() != 8 || scales.shape.size() < 2) {
    return Invalid("the cuBLAS layout holds a matrix of 8-bit scales, not %s",
                   scales.ToString());
  }
  Shape shape = scales.shape;
  const std::int64_t columns =
      TileCount(shape.back(), kTileColumns) * kTileColumns;
  shape.pop_back();
  const std::int64_t rows = TileCount(shape.back(), kTileRows) * kTileRows;
  MXREF_ASSIGN_OR_RETURN(shape.back(), CheckedElementCount({rows, columns}));
  MXREF_RETURN_IF_ERROR(CheckedElementCount(shape).status());
  return TensorType{scales.element, shape};
}

absl::StatusOr<Tensor> ToCublasScaleLayout(const Tensor& scales) {
  MXREF_ASSIGN_OR_RETURN(const TensorType type, CublasScaleType(scales.type()));
  MXREF_ASSIGN_OR_RETURN(Tensor tiled, Tensor::Zeros(type.element, type.shape));
  ForEachScale(scales.shape(),
               [in = scales.data(), out = tiled.mutable_data()](
                   std::int64_t from, std::int64_t to) { out[to] = in[from]; });
  return tiled;
}

absl::StatusOr<Tensor> FromCublasScaleLayout(const Tensor& tiled,
                                             const Shape& shape) {
  MXREF_ASSIGN_OR_RETURN(const TensorType type,
                         CublasScaleType({tiled.element_type(), shape}));
  if (tiled.size() != ElementCount(type.shape)) {
    return Invalid("%s scales take %d bytes in the cuBLAS layout, not %d",
                   ShapeToString(shape), ElementCount(type.shape),
                   tiled.size());
  }
  MXREF_ASSIGN_OR_RETURN(Tensor scales,
                         Tensor::Uninitialized(type.element, shape));
  ForEachScale(shape,
               [in = tiled.data(), out = scales.mutable_data()](
                   std::int64_t to, std::int64_t from) { out[to] = in[from]; });
  return scales;
}

}  // namespace mxref
