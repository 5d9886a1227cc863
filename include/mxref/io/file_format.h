// The kinds of tensor file.

#ifndef MXREF_IO_FILE_FORMAT_H_
#define MXREF_IO_FILE_FORMAT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "mxref/numerics/status.h"

namespace mxref {

enum class FileFormat : std::uint8_t {
  kNpy,
  kNpz,
  kSafetensors,
  kTorch,   // torch.save; read only.
  kRaw,     // Little-endian codes and nothing else.
  kPacked,  // The same, with no padding between elements narrower than a byte.
  kText,    // Decimal values, 0x codes, an xxd dump or an XLA literal.
  kHex,     // Hexadecimal codes, with or without 0x.
};

// "npy", "npz", "safetensors", "torch", "raw", "packed", "text" or "hex".
std::string_view FileFormatName(FileFormat format);
absl::StatusOr<FileFormat> ParseFileFormat(std::string_view name);

// What the extension of `path` stands for, if anything.
std::optional<FileFormat> FormatOfExtension(std::string_view path);

// Whether the format holds several tensors, by name.
bool IsContainerFormat(FileFormat format);

using Metadata = std::map<std::string, std::string>;

}  // namespace mxref

#endif  // MXREF_IO_FILE_FORMAT_H_
