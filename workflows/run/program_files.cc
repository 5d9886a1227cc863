#include "mxref/workflows/program_files.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "mxref/interpreter/internal/program_text.h"
#include "mxref/interpreter/reprint.h"

namespace mxref {
namespace {

using Entries = std::vector<const TensorEntry*>;

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

absl::Status WrongCount(std::span<const Port> ports, std::string_view noun,
                        std::string_view given) {
  const auto append = [](std::string* out, const Port& port) {
    *out += port.ToString();
  };
  return Invalid("the program has %d %s%s (%s), but %s", ports.size(), noun,
                 ports.size() == 1 ? "" : "s",
                 absl::StrJoin(ports, ", ", append), given);
}

std::string Given(std::size_t count) {
  return absl::StrFormat("%d %s given", count, count == 1 ? "is" : "are");
}

ReadOptions OptionsFor(const Port& port, ReadOptions options) {
  options.type = port.type.element;
  options.shape.reset();
  if (!port.any_shape) options.shape = port.type.shape;
  return options;
}

absl::StatusOr<Tensor> ReadEntry(const TensorFile& file,
                                 const TensorEntry& entry, const Port& port,
                                 const ReadOptions& options) {
  const std::string type = port.type.element.name();
  if (entry.IsAmbiguousAs(port.type.element)) {
    return Invalid(
        "%s: it holds %s, which may be values of %s or its bit patterns; "
        "convert values to %s, and view bit patterns as unsigned integers "
        "('mxref convert' with --to=%s or --type=%s)",
        file.path(), entry.type->name(), type, type, type, type);
  }
  if (port.any_shape && !entry.is_row_major) {
    return Invalid(
        "%s: it is not row-major, and a kernel addresses memory by strides of "
        "its own; save the buffer as it lies in memory, such as x.T for a "
        "transposed x",
        file.path());
  }
  return file.Read(entry, OptionsFor(port, options));
}

absl::StatusOr<TensorFile> OpenSource(const std::string& source,
                                      const Port& port,
                                      std::optional<FileFormat> format,
                                      std::optional<std::string>& key) {
  if (Exists(source)) return TensorFile::Open(source, format);
  double number = 0;
  if (port.type.shape.empty() && !port.any_shape &&
      absl::SimpleAtod(source, &number)) {
    return TensorFile::FromBytes(source, source, FileFormat::kText);
  }
  for (std::size_t colon = source.find(':'); colon != std::string::npos;
       colon = source.find(':', colon + 1)) {
    if (!Exists(source.substr(0, colon))) continue;
    key = source.substr(colon + 1);
    return TensorFile::Open(source.substr(0, colon), format);
  }
  return TensorFile::Open(source, format);
}

absl::StatusOr<Tensor> ReadSource(const std::string& source, const Port& port,
                                  const PortReadOptions& options) {
  std::optional<std::string> key = options.key;
  MXREF_ASSIGN_OR_RETURN(const TensorFile file,
                         OpenSource(source, port, options.format, key));
  MXREF_ASSIGN_OR_RETURN(const TensorEntry* entry, file.Select(key));
  return ReadEntry(file, *entry, port, options.read);
}

// By the numbers 0, 1, ... after one common stem. Other numbers, as in an MLP's
// w1, w3 and w2, are only names.
std::optional<Entries> InNumberedOrder(std::span<const TensorEntry> entries) {
  Entries ordered(entries.size());
  std::optional<std::string> stem;
  for (const TensorEntry& entry : entries) {
    const std::size_t digits = entry.name.find_last_not_of("0123456789") + 1;
    if (!stem) stem = entry.name.substr(0, digits);
    std::size_t number = 0;
    if (entry.name.substr(0, digits) != stem ||
        !absl::SimpleAtoi(entry.name.substr(digits), &number) ||
        number >= ordered.size() || ordered[number] != nullptr) {
      return std::nullopt;
    }
    ordered[number] = &entry;
  }
  return ordered;
}

bool Fits(const TensorFile& file, const TensorEntry& entry, const Port& port,
          const ReadOptions& options) {
  const ElementType type = port.type.element;
  // Opening a tensor may inflate it, so the shape is looked at first.
  const bool may_be_packed = type.bits() < 8;
  return (may_be_packed ||
          port.Accepts({type, entry.shape.value_or(port.type.shape)})) &&
         !entry.IsAmbiguousAs(type) &&
         file.Stream(entry, OptionsFor(port, options)).ok();
}

// The stored order is no guide, since the safetensors library sorts by name.
absl::StatusOr<Entries> MatchEntries(const TensorFile& file,
                                     std::span<const Port> ports,
                                     const PortReadOptions& options) {
  if (file.entries().size() != ports.size()) {
    return WrongCount(
        ports, options.noun,
        absl::StrFormat("%s holds %d", file.path(), file.entries().size()));
  }
  if (auto numbered = InNumberedOrder(file.entries())) return *numbered;
  Entries matched;
  for (const Port& port : ports) {
    Entries fitting;
    for (const TensorEntry& entry : file.entries()) {
      if (fitting.size() < 2 && Fits(file, entry, port, options.read)) {
        fitting.push_back(&entry);
      }
    }
    std::string problem;
    if (fitting.empty()) {
      problem = "no tensor can be";
    } else if (fitting.size() > 1) {
      problem = absl::StrFormat("both '%s' and '%s' can be", fitting[0]->name,
                                fitting[1]->name);
    } else if (std::ranges::count(matched, fitting[0]) > 0) {
      problem = absl::StrFormat("only '%s', which is taken, can be",
                                fitting[0]->name);
    } else {
      matched.push_back(fitting[0]);
      continue;
    }
    return Invalid("%s: %s %s %d (%s); give each %s in order, as %s:KEY",
                   file.path(), problem, options.noun, matched.size(),
                   port.ToString(), options.noun, file.path());
  }
  return matched;
}

}  // namespace

absl::StatusOr<std::string> ReadProgramText(const std::string& path) {
  MXREF_ASSIGN_OR_RETURN(std::string text, ReadTextFile(path));
  if (IsMlirBytecode(text)) return ReprintMlir(text, path);
  return text;
}

absl::StatusOr<Program> LoadProgram(const std::string& path,
                                    const std::string& entry) {
  if (path.ends_with(".py")) {
    return Invalid(
        "%s: the command does not read Python; write the reference to a file "
        "with mxref.Program(reference, inputs).save(\"reference.mlir\")",
        path);
  }
  MXREF_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  return Program::Parse(text, {path == "-" ? "<stdin>" : path, entry});
}

absl::StatusOr<std::vector<Tensor>> ReadPorts(
    std::span<const Port> ports, const std::vector<std::string>& sources,
    const PortReadOptions& options) {
  std::optional<TensorFile> container;
  Entries entries;
  if (sources.size() == 1 && ports.size() > 1) {
    MXREF_ASSIGN_OR_RETURN(container,
                           TensorFile::Open(sources[0], options.format));
    MXREF_ASSIGN_OR_RETURN(entries, MatchEntries(*container, ports, options));
  } else if (sources.size() != ports.size()) {
    return WrongCount(ports, options.noun, Given(sources.size()));
  }
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    absl::StatusOr<Tensor> tensor =
        container ? ReadEntry(*container, *entries[i], ports[i], options.read)
                  : ReadSource(sources[i], ports[i], options);
    MXREF_RETURN_IF_ERROR(WithContext(
        tensor.status(),
        absl::StrFormat("%s %d (%s)", options.noun, i, ports[i].ToString())));
    tensors.push_back(*std::move(tensor));
  }
  return tensors;
}

absl::StatusOr<std::vector<Tensor>> ReadEachPort(
    std::span<const Port> ports, std::span<const TensorFile> files,
    const PortReadOptions& options) {
  if (files.size() != ports.size()) {
    return WrongCount(ports, options.noun, Given(files.size()));
  }
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    MXREF_ASSIGN_OR_RETURN(const TensorEntry* entry,
                           files[i].Select(options.key));
    MXREF_ASSIGN_OR_RETURN(tensors.emplace_back(),
                           ReadEntry(files[i], *entry, ports[i], options.read));
  }
  return tensors;
}

absl::StatusOr<PortFiles> PortFiles::Open(Outputs& outputs,
                                          const std::vector<std::string>& paths,
                                          std::size_t count, std::string stem) {
  PortFiles files;
  for (const std::string& path : paths) {
    MXREF_ASSIGN_OR_RETURN(const FileFormat format, OutputFormat(path));
    if (paths.size() != count &&
        (paths.size() != 1 || !IsContainerFormat(format))) {
      return Invalid(
          "the program has %d %ss, but %d files are named for them; name one "
          "for each, or one .safetensors or .npz for all",
          count, stem, paths.size());
    }
    MXREF_ASSIGN_OR_RETURN(files.files_.emplace_back(), outputs.Add(path));
  }
  files.stem_ = std::move(stem);
  return files;
}

absl::Status PortFiles::Write(std::span<const Tensor> tensors) const {
  std::vector<NamedTensor> named;
  for (const Tensor& tensor : tensors) {
    named.push_back({stem_ + std::to_string(named.size()), tensor});
  }
  if (files_.size() == 1) return WriteTensors(*files_[0], named);
  for (std::size_t i = 0; i < std::min(files_.size(), named.size()); ++i) {
    MXREF_RETURN_IF_ERROR(WriteTensors(*files_[i], {&named[i], 1}));
  }
  return absl::OkStatus();
}

}  // namespace mxref
