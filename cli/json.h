// What --json prints.

#ifndef MXREF_CLI_JSON_H_
#define MXREF_CLI_JSON_H_

#include <nlohmann/json.hpp>  // IWYU pragma: export

#include "absl/strings/str_format.h"

namespace mxref::cli {

// Keeps keys in the order in which they were set.
using Json = nlohmann::ordered_json;

// Invalid UTF-8 becomes U+FFFD, and NaN and infinities become null.
inline void PrintJson(const Json& json) {
  absl::PrintF("%s\n",
               json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace mxref::cli

#endif  // MXREF_CLI_JSON_H_
