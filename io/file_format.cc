#include "mxref/io/file_format.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

namespace mxref {
namespace {

struct Spelling {
  std::string_view text;
  FileFormat format;
};

constexpr auto kNames = std::to_array<Spelling>({
    {"npy", FileFormat::kNpy},
    {"npz", FileFormat::kNpz},
    {"safetensors", FileFormat::kSafetensors},
    {"torch", FileFormat::kTorch},
    {"raw", FileFormat::kRaw},
    {"packed", FileFormat::kPacked},
    {"text", FileFormat::kText},
    {"hex", FileFormat::kHex},
});

constexpr auto kExtensions = std::to_array<Spelling>({
    {".npy", FileFormat::kNpy},
    {".npz", FileFormat::kNpz},
    {".safetensors", FileFormat::kSafetensors},
    {".pt", FileFormat::kTorch},
    {".pth", FileFormat::kTorch},
    {".bin", FileFormat::kRaw},
    {".raw", FileFormat::kRaw},
    {".txt", FileFormat::kText},
    {".csv", FileFormat::kText},
    {".tsv", FileFormat::kText},
    {".hex", FileFormat::kHex},
});

}  // namespace

std::string_view FileFormatName(FileFormat format) {
  for (const Spelling& name : kNames) {
    if (name.format == format) return name.text;
  }
  return {};
}

absl::StatusOr<FileFormat> ParseFileFormat(std::string_view name) {
  std::string valid;
  for (const Spelling& row : kNames) {
    if (row.text == name) return row.format;
    absl::StrAppendFormat(&valid, "%s%s", valid.empty() ? "" : ", ", row.text);
  }
  return Invalid("unknown file format '%s'; valid formats: %s", name, valid);
}

std::optional<FileFormat> FormatOfExtension(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(std::string(path));
  for (const Spelling& extension : kExtensions) {
    if (lower.ends_with(extension.text)) return extension.format;
  }
  return std::nullopt;
}

bool IsContainerFormat(FileFormat format) {
  return format == FileFormat::kNpz || format == FileFormat::kSafetensors ||
         format == FileFormat::kTorch;
}

}  // namespace mxref
