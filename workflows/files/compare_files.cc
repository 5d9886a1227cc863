#include "mxref/workflows/compare_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "mxref/numerics/memory.h"
#include "workflows/files/folder.h"
#include "workflows/files/tensor_pair.h"

namespace mxref {
namespace {

namespace fs = std::filesystem;
using workflows::TensorSource;

// All the tensors of a file or a folder.
struct Side {
  std::string path;
  bool named = false;
  std::vector<std::pair<std::string, TensorSource>> tensors;
  std::set<std::string> skipped;
};

absl::Status AddFolder(const CompareFilesOptions& options, Side& side) {
  MXREF_ASSIGN_OR_RETURN(const workflows::FolderContents found,
                         workflows::ListFolder(side.path));
  side.skipped = found.documents;
  for (const auto& [stem, path] : found.tensor_files) {
    MXREF_ASSIGN_OR_RETURN(const TensorFile file,
                           TensorFile::Open(path, options.format));
    const std::string name = found.tensor_files.count(stem) == 1
                                 ? stem
                                 : stem + path.extension().string();
    for (const TensorEntry& entry : file.entries()) {
      side.tensors.emplace_back(
          file.is_container() ? name + "/" + entry.name : name,
          TensorSource{file, &entry});
    }
  }
  std::ranges::sort(side.tensors, {},
                    [](const auto& tensor) -> auto& { return tensor.first; });
  return absl::OkStatus();
}

absl::StatusOr<Side> SelectTensors(Side side,
                                   const CompareFilesOptions& options) {
  if (options.key && side.named) {
    std::erase_if(side.tensors, [&](const auto& tensor) {
      return tensor.first != *options.key;
    });
  }
  if (!side.tensors.empty()) return side;
  return Invalid("%s: it holds no tensor%s", side.path,
                 options.key ? " named '" + *options.key + "'" : "");
}

absl::StatusOr<Side> SideOf(const TensorFile& file,
                            const CompareFilesOptions& options) {
  Side side{file.path(), file.is_container()};
  if (options.key) MXREF_RETURN_IF_ERROR(file.Select(options.key).status());
  for (const TensorEntry& entry : file.entries()) {
    side.tensors.emplace_back(entry.name, TensorSource{file, &entry});
  }
  return SelectTensors(std::move(side), options);
}

absl::StatusOr<Side> OpenSide(const std::string& path,
                              const CompareFilesOptions& options) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    Side side{path, true};
    MXREF_RETURN_IF_ERROR(AddFolder(options, side));
    return SelectTensors(std::move(side), options);
  }
  MXREF_ASSIGN_OR_RETURN(const TensorFile file,
                         TensorFile::Open(path, options.format));
  return SideOf(file, options);
}

// Large enough to keep every thread busy, and small enough that pieces which
// need decoding take little memory.
std::int64_t PieceSize(ElementType type) {
  constexpr std::int64_t kLargestPiece = 32 << 20;
  constexpr std::int64_t kAlignment = 4096;
  // A file may hold f64 values for any type.
  const std::int64_t bytes = std::max(type.bytes(), 8);
  const std::int64_t count = std::min(kLargestPiece, MemoryLimit() / 8) / bytes;
  return std::max(kAlignment, count - count % kAlignment);
}

absl::Status ComparePair(const std::string& name, const TensorSource& actual,
                         const TensorSource& expected,
                         const CompareFilesOptions& options, Report& report) {
  const Tolerance& tolerance = options.compare.tolerance;
  MXREF_ASSIGN_OR_RETURN(
      const workflows::TensorPair pair,
      OpenPair(actual, expected, options.read, !tolerance.is_equality()));
  const TensorType& type = pair.expected->type();
  // Bounds are also judged by the values that they surround.
  if (tolerance.bounds) MXREF_RETURN_IF_ERROR(pair.doubt);
  MXREF_ASSIGN_OR_RETURN(const auto comparator,
                         Comparator::Create(type, options.compare));
  const std::int64_t size = ElementCount(type.shape);
  // Threads wait for each other after each piece.
  const std::int64_t step =
      pair.actual->is_in_memory() && pair.expected->is_in_memory()
          ? size
          : PieceSize(type.element);
  for (std::int64_t begin = 0; begin < size; begin += step) {
    const std::int64_t count = std::min(step, size - begin);
    MXREF_ASSIGN_OR_RETURN(const Tensor actual_piece,
                           pair.actual->Read(begin, count));
    MXREF_ASSIGN_OR_RETURN(const Tensor expected_piece,
                           pair.expected->Read(begin, count));
    MXREF_RETURN_IF_ERROR(comparator->Add(actual_piece, expected_piece));
  }
  MXREF_ASSIGN_OR_RETURN(Comparison comparison, comparator->Finish());
  // Equal integers are equal whatever they stand for.
  if (comparison.differing > 0) MXREF_RETURN_IF_ERROR(pair.doubt);
  const bool moot = comparison.differing == 0 && type.element.is_integer();
  if (!pair.note.empty() && !moot &&
      std::ranges::count(report.notes, pair.note) == 0) {
    report.notes.push_back(pair.note);
  }
  report.tensors.push_back({name, std::move(comparison)});
  return absl::OkStatus();
}

absl::Status CompareByName(const Side& actual, const Side& expected,
                           const CompareFilesOptions& options, Report& report) {
  for (const Side* side : {&actual, &expected}) {
    const Side& other = side == &actual ? expected : actual;
    if (side->named) continue;
    return Invalid(
        "%s holds one tensor, but %s holds %d, such as '%s'; pick one with "
        "--key",
        side->path, other.path, other.tensors.size(), other.tensors[0].first);
  }
  std::multimap<std::string, TensorSource> unmatched(actual.tensors.begin(),
                                                     actual.tensors.end());
  for (const auto& [name, source] : expected.tensors) {
    const auto partner = unmatched.extract(name);
    if (partner.empty()) {
      report.only_in_expected.push_back(name);
    } else {
      MXREF_RETURN_IF_ERROR(
          ComparePair(name, partner.mapped(), source, options, report));
    }
  }
  for (const auto& [name, source] : unmatched) {
    report.only_in_actual.push_back(name);
  }
  if (!report.tensors.empty()) return absl::OkStatus();
  return Invalid("%s and %s share no name: one has '%s', the other '%s'",
                 actual.path, expected.path, report.only_in_actual[0],
                 report.only_in_expected[0]);
}

absl::StatusOr<Report> CompareSides(const Side& actual_side,
                                    const Side& expected_side,
                                    const CompareFilesOptions& options) {
  Report report{actual_side.path, expected_side.path};
  std::set<std::string> skipped = actual_side.skipped;
  skipped.insert(expected_side.skipped.begin(), expected_side.skipped.end());
  if (!skipped.empty() && !options.key) {
    report.notes.push_back(
        absl::StrFormat("Note: these hold no tensor, and are not compared: %s.",
                        absl::StrJoin(skipped, ", ")));
  }
  if (actual_side.tensors.size() > 1 || expected_side.tensors.size() > 1) {
    if (options.compare.tolerance.bounds) {
      return Invalid("bounds are for one tensor; pick it with --key");
    }
    MXREF_RETURN_IF_ERROR(
        CompareByName(actual_side, expected_side, options, report));
    return report;
  }
  const auto& [actual_name, actual_source] = actual_side.tensors[0];
  const auto& [expected_name, expected_source] = expected_side.tensors[0];
  if (actual_side.named && expected_side.named &&
      actual_name != expected_name) {
    report.notes.push_back(absl::StrFormat(
        "Note: '%s' is compared with '%s', as each side has only one tensor.",
        actual_name, expected_name));
  }
  MXREF_RETURN_IF_ERROR(
      ComparePair(expected_side.named ? expected_name : actual_name,
                  actual_source, expected_source, options, report));
  return report;
}

}  // namespace

absl::StatusOr<Report> CompareFiles(const std::string& actual,
                                    const std::string& expected,
                                    const CompareFilesOptions& options) {
  MXREF_ASSIGN_OR_RETURN(const Side actual_side, OpenSide(actual, options));
  MXREF_ASSIGN_OR_RETURN(const Side expected_side, OpenSide(expected, options));
  return CompareSides(actual_side, expected_side, options);
}

absl::StatusOr<Report> CompareFiles(const TensorFile& actual,
                                    const TensorFile& expected,
                                    const CompareFilesOptions& options) {
  MXREF_ASSIGN_OR_RETURN(const Side actual_side, SideOf(actual, options));
  MXREF_ASSIGN_OR_RETURN(const Side expected_side, SideOf(expected, options));
  return CompareSides(actual_side, expected_side, options);
}

}  // namespace mxref
