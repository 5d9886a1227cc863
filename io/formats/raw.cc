// Codes with no header, one to a storage unit or packed.

#include <algorithm>

#include "io/formats/formats.h"

namespace mxref::io {

absl::StatusOr<StoredTensor> LoadRaw(const Bytes& bytes, FileFormat format,
                                     const ReadOptions& options) {
  if (!options.type) {
    return Invalid("raw bytes have no type; give --type, and --shape");
  }
  const ElementType type = *options.type;
  const Shape wanted = options.shape.value_or(Shape{kDynamicSize});
  const std::int64_t packed_count = 8 * bytes.size() / type.bits();
  const bool can_be_packed = CanPack(type, packed_count) &&
                             packed_count * type.bits() == 8 * bytes.size();
  const bool fixed = std::ranges::count(wanted, kDynamicSize) == 0;
  const bool packed =
      format == FileFormat::kPacked
          ? CanPack(type, 8)
          : can_be_packed && fixed && ShapeForCount(wanted, packed_count).ok();
  if (packed ? !can_be_packed : bytes.size() % type.bytes() != 0) {
    return Invalid("%d bytes are not a whole number of %s elements",
                   bytes.size(), type.name());
  }
  const absl::StatusOr<Shape> shape = ShapeForCount(
      wanted, packed ? packed_count : bytes.size() / type.bytes());
  if (!shape.ok()) {
    return WithContext(
        shape.status(),
        absl::StrFormat("%d bytes of %s", bytes.size(), type.name()));
  }
  return StoredTensor{bytes, {StorageType(type), *shape}, false, packed};
}

absl::StatusOr<Listing> ListRaw(const Bytes& bytes, FileFormat format) {
  Listing listing{format};
  listing.Add({}, [bytes, format](const ReadOptions& options) {
    return LoadRaw(bytes, format, options);
  });
  return listing;
}

absl::Status WriteRaw(OutputFile& file, const Tensor& tensor,
                      FileFormat format) {
  const ElementType type = tensor.element_type();
  const bool packed = format == FileFormat::kPacked && CanPack(type, 8);
  if (packed && !CanPack(type, tensor.size())) {
    return Invalid("%s: %s does not pack into whole bytes", file.path(),
                   tensor.type().ToString());
  }
  MXREF_ASSIGN_OR_RETURN(const Tensor encoded, EncodeElements(tensor, packed));
  return file.Append(BytesOf(encoded));
}

}  // namespace mxref::io
