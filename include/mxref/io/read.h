// Reads tensors from files, in the forms that people save them (docs/files.md).
//
//   MXREF_ASSIGN_OR_RETURN(Tensor x, ReadTensor("x.npy", {.type = kBF16}));
//
//   MXREF_ASSIGN_OR_RETURN(TensorFile file, TensorFile::Open("w.safetensors"));
//   for (const TensorEntry& entry : file.entries()) {
//     MXREF_ASSIGN_OR_RETURN(Tensor weight, file.Read(entry));
//   }
//
// Files are mapped, and a tensor shares the mapping where it can. Such a tensor
// may outlive its TensorFile, but the file must not be rewritten in place
// meanwhile. Every error names the file.

#ifndef MXREF_IO_READ_H_
#define MXREF_IO_READ_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "mxref/io/file_format.h"  // IWYU pragma: export
#include "mxref/numerics/execution.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

// What the caller wants. The result has this type and shape, or reading fails.
struct ReadOptions {
  // For a float type, integers of its storage width are bit patterns, and wider
  // floats are values, which must be exact unless `round` is set.
  std::optional<ElementType> type;
  // A size may be kDynamicSize. Bytes that are too few for one element each,
  // and just enough for packed elements, are unpacked.
  std::optional<Shape> shape;
  // Takes floats of any other type, and rounds them to nearest even.
  bool round = false;
  // In plain bytes that pack 4-bit elements, the first is the high nibble.
  bool high_nibble_first = false;
  // In a table, a comma between digits is a decimal point.
  bool decimal_comma = false;
  Execution execution = {};
};

// What a file says about one of its tensors.
struct TensorEntry {
  std::string name;  // Empty where the format has no names.
  std::optional<ElementType> type;
  std::optional<Shape> shape;
  // mxref wrote the file, and noted in it that this is the true type.
  bool type_is_noted = false;
  // Whether the elements are stored in that order, with no gaps. Reading gives
  // that order in any case.
  bool is_row_major = true;

  // Whether it holds ui8 or ui16 that may be the bit patterns of narrow floats,
  // since that is how those are stored where a library lacks them.
  bool MayBeBits() const;
  // Whether it holds signed integers of the width of `wanted`, a float type
  // that every library has. Those may be its values or its bit patterns.
  bool IsAmbiguousAs(ElementType wanted) const;
};

// One tensor, decoded a piece at a time so that it need not fit in memory.
class TensorReader {
 public:
  virtual ~TensorReader() = default;
  virtual const TensorType& type() const = 0;
  // `count` elements from the row-major position `begin`, in one dimension.
  virtual absl::StatusOr<Tensor> Read(std::int64_t begin,
                                      std::int64_t count) const = 0;
  // Whether Read only shares elements that are in memory already, so that small
  // pieces would save none.
  virtual bool is_in_memory() const { return false; }
};

class TensorFile {
 public:
  // Reads only the list of tensors. `path` may be a pipe, or "-" for standard
  // input. A header decides the format; else `format`, else the extension.
  static absl::StatusOr<TensorFile> Open(const std::string& path,
                                         std::optional<FileFormat> format = {});
  // The same for a file's bytes; `path` only names it.
  static absl::StatusOr<TensorFile> FromBytes(
      const std::string& path, std::string bytes,
      std::optional<FileFormat> format = {});
  // A tensor in memory, to be read by the rules for an npy file that holds it.
  // Its elements are shared, and are taken as valid.
  static TensorFile FromTensor(const std::string& path, const Tensor& tensor);

  const std::string& path() const;
  FileFormat format() const;
  // Whether the tensors have names.
  bool is_container() const;
  // In the order in which they are stored.
  std::span<const TensorEntry> entries() const;
  // What a safetensors file has under "__metadata__".
  const Metadata& metadata() const;

  // Null if no tensor has that name.
  const TensorEntry* Find(std::string_view name) const;
  // The tensor named `key`, or with no key the only one. A file that is not a
  // container ignores `key`. The error lists the names.
  absl::StatusOr<const TensorEntry*> Select(
      const std::optional<std::string>& key) const;

  // `entry` is one of entries(), not a copy.
  absl::StatusOr<Tensor> Read(const TensorEntry& entry,
                              const ReadOptions& options = {}) const;
  absl::StatusOr<std::unique_ptr<TensorReader>> Stream(
      const TensorEntry& entry, const ReadOptions& options = {}) const;

 private:
  struct State;

  explicit TensorFile(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

// The only tensor of a file, or the one named `key`.
absl::StatusOr<Tensor> ReadTensor(const std::string& path,
                                  const ReadOptions& options = {},
                                  const std::optional<std::string>& key = {});

// A whole file, pipe or "-", less any UTF-8 byte-order mark.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

}  // namespace mxref

#endif  // MXREF_IO_READ_H_
