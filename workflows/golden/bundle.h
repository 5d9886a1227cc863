// A bundle as it is found in its folder.

#ifndef MXREF_WORKFLOWS_GOLDEN_BUNDLE_H_
#define MXREF_WORKFLOWS_GOLDEN_BUNDLE_H_

#include <string>
#include <vector>

#include "workflows/golden/manifest.h"

namespace mxref::golden {

struct Bundle {
  Manifest manifest;
  Golden golden;
  // Those that lack their checksum, the program apart. With any, `golden` has
  // no tensors.
  std::vector<std::string> damaged_files;
  bool program_edited = false;
};

absl::StatusOr<Bundle> ReadBundle(const std::string& folder);

// As the manifest spells them: one for each key that is set, in a fixed order.
absl::StatusOr<std::vector<std::string>> CanonicalPolicies(
    const std::vector<std::string>& policies);

}  // namespace mxref::golden

#endif  // MXREF_WORKFLOWS_GOLDEN_BUNDLE_H_
