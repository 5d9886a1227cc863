// Reads arbitrary bytes as a golden bundle, whatever its checksums are. An
// input is a manifest and then a file of tensors, as from `cat manifest.json
// golden.h`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "mxref/numerics/memory.h"
#include "workflows/golden/bundle.h"
#include "workflows/golden/forms.h"

namespace mxref::golden {
namespace {

// A tensor that was read has its stated type, and only valid codes.
bool Fits(const Tensor& tensor, const TensorType& type) {
  const auto is_valid = [&](std::uint8_t code) {
    return code <= LowBits(type.element.bits());
  };
  return tensor.type() == type &&
         (type.element.is_signed() || type.element.bits() >= 8 ||
          std::ranges::all_of(tensor.span<std::uint8_t>(), is_valid));
}

absl::Status Read(std::string_view text) {
  const std::size_t end = std::min(text.find("\n}\n"), text.size() - 3) + 3;
  MXREF_ASSIGN_OR_RETURN(const Manifest manifest,
                         ParseManifest(CanonicalText(text.substr(0, end))));
  MXREF_RETURN_IF_ERROR(CanonicalPolicies(manifest.options.policies).status());
  MXREF_RETURN_IF_ERROR(manifest.options.target.Check());
  Files files;
  for (const std::string& name : FileNames(manifest)) {
    files[name] = text.substr(end);
  }
  Golden golden;
  MXREF_RETURN_IF_ERROR(ReadForm(manifest, std::move(files), golden));
  if (!std::ranges::equal(golden.inputs, manifest.arguments, Fits) ||
      !std::ranges::equal(golden.expected, manifest.results, Fits)) {
    std::abort();
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace mxref::golden

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  if (size < 3) return 0;
  mxref::SetMemoryLimit(1 << 20);
  mxref::golden::Read({reinterpret_cast<const char*>(data), size})
      .IgnoreError();
  return 0;
}
