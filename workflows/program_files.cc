#include "mxref/workflows/program_files.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"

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

absl::StatusOr<Tensor> ReadEntry(const TensorFile& file,
                                 const TensorEntry& entry, const Port& port,
                                 ReadOptions options) {
  options.type = port.type.element;
  options.shape.reset();
  if (!port.any_shape) options.shape = port.type.shape;
  return file.Read(entry, options);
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

// By the numbers after one common stem; nothing for other names.
std::optional<Entries> InNumberedOrder(std::span<const TensorEntry> entries) {
  std::map<int, const TensorEntry*> numbered;
  std::optional<std::string> stem;
  for (const TensorEntry& entry : entries) {
    const std::size_t digits = entry.name.find_last_not_of("0123456789") + 1;
    if (!stem) stem = entry.name.substr(0, digits);
    int number = 0;
    if (entry.name.substr(0, digits) != stem ||
        !absl::SimpleAtoi(entry.name.substr(digits), &number) ||
        !numbered.emplace(number, &entry).second) {
      return std::nullopt;
    }
  }
  Entries ordered;
  for (const auto& [number, entry] : numbered) ordered.push_back(entry);
  return ordered;
}

// The safetensors library sorts what it saves, so the stored order says little:
// each port takes the first tensor left that it could be.
Entries InFittingOrder(std::span<const TensorEntry> entries,
                       std::span<const Port> ports) {
  Entries ordered;
  for (const TensorEntry& entry : entries) ordered.push_back(&entry);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const auto next = ordered.begin() + static_cast<std::ptrdiff_t>(i);
    const auto fit =
        std::find_if(next, ordered.end(), [&](const TensorEntry* entry) {
          const bool typed = entry->type && entry->type->is_float();
          return ports[i].Accepts({typed ? *entry->type : ports[i].type.element,
                                   entry->shape.value_or(ports[i].type.shape)});
        });
    if (fit != ordered.end()) std::rotate(next, fit, fit + 1);
  }
  return ordered;
}

absl::StatusOr<Entries> MatchEntries(const TensorFile& file,
                                     std::span<const Port> ports,
                                     const PortReadOptions& options) {
  if (file.entries().size() != ports.size()) {
    return WrongCount(
        ports, options.noun,
        absl::StrFormat("%s holds %d", file.path(), file.entries().size()));
  }
  if (auto numbered = InNumberedOrder(file.entries())) return *numbered;
  Entries ordered = InFittingOrder(file.entries(), ports);
  if (options.on_warning) {
    const auto append = [](std::string* out, const TensorEntry* entry) {
      *out += entry->name;
    };
    options.on_warning(absl::StrFormat(
        "%s: taking the %ss in the order %s; to choose, give each as FILE:KEY",
        file.path(), options.noun, absl::StrJoin(ordered, ", ", append)));
  }
  return ordered;
}

}  // namespace

absl::StatusOr<Program> LoadProgram(const std::string& path,
                                    const std::string& entry) {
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
