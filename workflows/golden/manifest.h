// manifest.json: how a bundle was made, and what its files must hold.

#ifndef MXREF_WORKFLOWS_GOLDEN_MANIFEST_H_
#define MXREF_WORKFLOWS_GOLDEN_MANIFEST_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "mxref/workflows/golden.h"

namespace mxref::golden {

inline constexpr const char* kManifestName = "manifest.json";

struct Manifest {
  int semantics_version = kSemanticsVersion;
  GoldenOptions options;
  SaveGoldenOptions save;
  std::string program_file;
  std::string program_checksum;
  std::vector<TensorType> arguments;
  std::vector<TensorType> results;
  // The checksum of each file of tensors, by its name.
  std::map<std::string, std::string> files;
  // Whether what it says has the checksum that it states. Only read.
  bool is_intact = true;
};

absl::StatusOr<std::string> ManifestToText(const Manifest& manifest);

// Accepts only the file names that a bundle of its form has, so that none can
// be a path, or a neighbour's.
absl::StatusOr<Manifest> ParseManifest(std::string_view text);

}  // namespace mxref::golden

#endif  // MXREF_WORKFLOWS_GOLDEN_MANIFEST_H_
