#include "mxref/numerics/status.h"

#include <string_view>

namespace mxref {

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrFormat("%s: %s", context, status.message())};
}

}  // namespace mxref
