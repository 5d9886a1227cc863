// Reads arbitrary bytes as a tensor file. Any tensor files make a corpus.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "mxref/io/read.h"
#include "mxref/numerics/memory.h"

namespace mxref {
namespace {

// A tensor that was read has what was asked for, and only valid codes.
void Check(const Tensor& tensor, const ReadOptions& options) {
  if (options.type && tensor.element_type() != *options.type) std::abort();
  if (options.shape && tensor.shape() != *options.shape) std::abort();
  const ElementType type = tensor.element_type();
  if (type.is_signed() || type.bits() >= 8) return;
  for (const std::uint8_t code : tensor.span<std::uint8_t>()) {
    if (code > LowBits(type.bits())) std::abort();
  }
}

void ReadEveryWay(const std::string& bytes, std::optional<FileFormat> format) {
  const Shape shape = {4, 32};
  const std::vector<ReadOptions> ways = {
      {},
      {.type = kF4E2M1FN, .shape = shape, .high_nibble_first = true},
      {.type = kBF16, .shape = shape},
      {.type = kF6E2M3FN, .round = true},
      {.type = kTF32, .decimal_comma = true},
      {.type = ElementType::Signed(4)},
      {.type = kC64},
  };
  const absl::StatusOr<TensorFile> file =
      TensorFile::FromBytes("input", bytes, format);
  if (!file.ok()) return;
  for (const TensorEntry& entry : file->entries()) {
    for (const ReadOptions& options : ways) {
      const absl::StatusOr<Tensor> tensor = file->Read(entry, options);
      if (tensor.ok()) Check(*tensor, options);
    }
  }
}

}  // namespace
}  // namespace mxref

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  using mxref::FileFormat;
  mxref::SetMemoryLimit(1 << 20);
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  // The format counts only where the bytes have no header.
  mxref::ReadEveryWay(bytes, size % 8 == 7   ? FileFormat::kHex
                             : size % 8 == 3 ? FileFormat::kPacked
                                             : FileFormat::kText);
  return 0;
}
