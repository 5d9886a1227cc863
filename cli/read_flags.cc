#include "cli/read_flags.h"

namespace mxref::cli {

void ReadFlags::Declare(Flags& flags) {
  flags.Option("--type", "TYPE", &type_,
               "Element type to read, as in bf16 or f8E4M3FN");
  flags.Option("--shape", "SHAPE", &shape_,
               "Shape, as in 4x32, where a file has none or is packed");
  DeclareWithoutType(flags);
}

void ReadFlags::DeclareWithoutType(Flags& flags) {
  flags.Switch("--round", &round_,
               "Round values that the element type cannot hold exactly");
  flags.Option("--key", "NAME", &key_, "The tensor to take from a container");
  flags.Option("--format", "NAME", &format_,
               "raw, packed, text or hex, for input files with no header");
  flags.Switch("--high-nibble-first", &high_nibble_first_,
               "Packed 4-bit input has its first element in the high nibble");
  flags.Switch("--decimal-comma", &decimal_comma_,
               "In text input, 1,5 is one and a half");
}

absl::StatusOr<ReadOptions> ReadFlags::Options(
    const Execution& execution) const {
  ReadOptions options{.round = round_,
                      .high_nibble_first = high_nibble_first_,
                      .decimal_comma = decimal_comma_,
                      .execution = execution};
  if (type_) {
    const absl::StatusOr<ElementType> type = ElementType::Parse(*type_);
    if (!type.ok()) return WithContext(type.status(), "--type");
    options.type = *type;
  }
  if (shape_) {
    const absl::StatusOr<Shape> shape = ParseShape(*shape_);
    if (!shape.ok()) return WithContext(shape.status(), "--shape");
    options.shape = *shape;
  }
  return options;
}

absl::StatusOr<std::optional<FileFormat>> ReadFlags::Format() const {
  if (!format_) return std::nullopt;
  const absl::StatusOr<FileFormat> format = ParseFileFormat(*format_);
  if (!format.ok()) return WithContext(format.status(), "--format");
  return *format;
}

absl::StatusOr<TensorFile> ReadFlags::Open(const std::string& path) const {
  MXREF_ASSIGN_OR_RETURN(const std::optional<FileFormat> format, Format());
  return TensorFile::Open(path, format);
}

absl::StatusOr<Tensor> ReadFlags::Read(const std::string& path,
                                       const Execution& execution) const {
  MXREF_ASSIGN_OR_RETURN(const ReadOptions options, Options(execution));
  MXREF_ASSIGN_OR_RETURN(const TensorFile file, Open(path));
  MXREF_ASSIGN_OR_RETURN(const TensorEntry* entry, file.Select(key_));
  return file.Read(*entry, options);
}

}  // namespace mxref::cli
