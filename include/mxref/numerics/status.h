// Errors are values: every function that can fail returns absl::Status or
// absl::StatusOr, and none ends its caller's process.

#ifndef MXREF_NUMERICS_STATUS_H_
#define MXREF_NUMERICS_STATUS_H_

#include <string_view>
#include <utility>

#include "absl/status/status.h"       // IWYU pragma: export
#include "absl/status/statusor.h"     // IWYU pragma: export
#include "absl/strings/str_format.h"  // IWYU pragma: export

namespace mxref {

// Input that is wrong, with a printf-style message.
template <typename... Args>
absl::Status Invalid(const absl::FormatSpec<Args...>& format,
                     const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

// Input that may be right but that mxref does not evaluate.
template <typename... Args>
absl::Status Unsupported(const absl::FormatSpec<Args...>& format,
                         const Args&... args) {
  return absl::UnimplementedError(absl::StrFormat(format, args...));
}

// Input beyond a stated limit.
template <typename... Args>
absl::Status OverLimit(const absl::FormatSpec<Args...>& format,
                       const Args&... args) {
  return absl::ResourceExhaustedError(absl::StrFormat(format, args...));
}

// `status` with "context: " before its message. OK stays OK.
absl::Status WithContext(const absl::Status& status, std::string_view context);

}  // namespace mxref

#define MXREF_RETURN_IF_ERROR(...)                                       \
  do {                                                                   \
    if (absl::Status mxref_status = (__VA_ARGS__); !mxref_status.ok()) { \
      return mxref_status;                                               \
    }                                                                    \
  } while (false)

#define MXREF_CONCAT_INNER(a, b) a##b
#define MXREF_CONCAT(a, b) MXREF_CONCAT_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define MXREF_ASSIGN_OR_RETURN_INNER(result, target, ...) \
  auto result = (__VA_ARGS__);                            \
  if (!result.ok()) return std::move(result).status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

// MXREF_ASSIGN_OR_RETURN(const Tensor sum, Add(a, b));
#define MXREF_ASSIGN_OR_RETURN(target, ...)                                   \
  MXREF_ASSIGN_OR_RETURN_INNER(MXREF_CONCAT(mxref_result_, __LINE__), target, \
                               __VA_ARGS__)

#endif  // MXREF_NUMERICS_STATUS_H_
