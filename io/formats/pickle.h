// Python's pickle format, read as inert data: a call that the pickle asks for
// is recorded, never made.

#ifndef MXREF_IO_FORMATS_PICKLE_H_
#define MXREF_IO_FORMATS_PICKLE_H_

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "mxref/numerics/status.h"

namespace mxref::io {

struct PickleValue {
  enum class Kind : std::uint8_t {
    kOther,         // None, a float, a huge integer.
    kInteger,       // Also a boolean.
    kText,          // Also bytes.
    kSequence,      // A tuple, a list or a set.
    kDict,          // `items` alternate between keys and values.
    kGlobal,        // `text` is a name in `module`.
    kCall,          // Of the global `module`.`text`; `items` are the arguments.
    kPersistentId,  // `items` are the fields of the id.
  };

  Kind kind = Kind::kOther;
  std::int64_t integer = 0;
  std::string_view text;
  std::string_view module;
  // Values may be shared, and may even contain themselves.
  std::vector<const PickleValue*> items;
};

// Returns the root, which lives in `values` and points into `pickle`. An
// OrderedDict becomes a kDict, and the state of an object is dropped.
absl::StatusOr<const PickleValue*> ParsePickle(std::string_view pickle,
                                               std::deque<PickleValue>& values);

}  // namespace mxref::io

#endif  // MXREF_IO_FORMATS_PICKLE_H_
