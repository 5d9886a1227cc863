// The layouts in which kernels keep narrow elements and their scales.
//
//   Pack(f4_tensor);                  // (0.5, 6) becomes the byte 0x71.
//   ToCublasScaleLayout(mx_scales);   // Tiles of 128 rows by 4 blocks.

#ifndef MXREF_NUMERICS_PACKING_H_
#define MXREF_NUMERICS_PACKING_H_

#include <cstdint>

#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

// Where the first element of a byte goes. Two f4 fill a byte, and four f6 fill
// three bytes that are read as one number: little-endian for kLowFirst, and
// big-endian for kHighFirst.
enum class PackOrder : std::uint8_t {
  kLowFirst,  // PyTorch, XLA, MLIR and safetensors.
  kHighFirst,
};

// What Pack gives: ui8, with the last axis counting bytes. Fails unless the
// elements have 4 or 6 bits and each row fills whole bytes.
absl::StatusOr<TensorType> PackedType(const TensorType& type);

absl::StatusOr<Tensor> Pack(const Tensor& x,
                            PackOrder order = PackOrder::kLowFirst,
                            const Execution& execution = {});
// The inverse. `bytes` may have any type of 8 bits.
absl::StatusOr<Tensor> Unpack(const Tensor& bytes, ElementType element,
                              PackOrder order = PackOrder::kLowFirst,
                              const Execution& execution = {});

// What ToCublasScaleLayout gives. The last two axes of `scales`, rows and
// blocks, are padded to multiples of 128 and 4 and become one axis; any others
// are batch axes. Fails unless the scales have 8 bits.
absl::StatusOr<TensorType> CublasScaleType(const TensorType& scales);

// The padding is zero bytes.
absl::StatusOr<Tensor> ToCublasScaleLayout(const Tensor& scales);
// The inverse: scales of `shape`. Only the size of `tiled` matters, not its
// shape.
absl::StatusOr<Tensor> FromCublasScaleLayout(const Tensor& tiled,
                                             const Shape& shape);

}  // namespace mxref

#endif  // MXREF_NUMERICS_PACKING_H_
