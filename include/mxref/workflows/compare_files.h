// Compares two tensor files, containers or folders, as `mxref compare` does.
//
//   MXREF_ASSIGN_OR_RETURN(
//       Report report,
//       CompareFiles("gpu.bin", "golden.npy", {.read = {.type = kBF16}}));
//   std::cout << ReportToText(report);
//
// A file that lacks a type or a shape takes the other's. Tensors are read a
// piece at a time, so they need not fit in memory. Works without MLIR.

#ifndef MXREF_WORKFLOWS_COMPARE_FILES_H_
#define MXREF_WORKFLOWS_COMPARE_FILES_H_

#include <optional>
#include <string>

#include "mxref/compare/report.h"  // IWYU pragma: export
#include "mxref/io/read.h"         // IWYU pragma: export

namespace mxref {

struct CompareFilesOptions {
  // For both sides.
  ReadOptions read = {};
  // For files that have no header.
  std::optional<FileFormat> format;
  // Compares only the tensor of this name.
  std::optional<std::string> key;
  CompareOptions compare = {};
};

// Containers and folders are matched by name. Fails where two tensors cannot be
// given one type and shape, and where there is nothing to compare.
absl::StatusOr<Report> CompareFiles(const std::string& actual,
                                    const std::string& expected,
                                    const CompareFilesOptions& options = {});
// The same for files that are open, or tensors in memory.
absl::StatusOr<Report> CompareFiles(const TensorFile& actual,
                                    const TensorFile& expected,
                                    const CompareFilesOptions& options = {});

}  // namespace mxref

#endif  // MXREF_WORKFLOWS_COMPARE_FILES_H_
