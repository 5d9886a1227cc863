// The bytes of an input file, or of a part of one.

#ifndef MXREF_IO_INTERNAL_BYTES_H_
#define MXREF_IO_INTERNAL_BYTES_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "mxref/numerics/tensor.h"

namespace mxref::io {

struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  bool mapped = false;

  static Bytes Of(std::string contents);
  static Bytes Of(const Tensor& tensor);

  std::int64_t size() const { return std::ssize(view); }
  // The range must lie inside.
  Bytes Slice(std::int64_t offset, std::int64_t count) const {
    return {view.substr(offset, count), owner, mapped};
  }
  // The same bytes, whose mapped pages leave the resident set with their last
  // user.
  Bytes Transient() const;
};

// Maps a regular file, and reads anything else to its end.
absl::StatusOr<Bytes> LoadFile(const std::string& path);

bool IsAligned(const Bytes& bytes, ElementType element);

// `bytes`, which have the right size, as a tensor; copied only if misaligned.
absl::StatusOr<Tensor> AsTensor(const Bytes& bytes, ElementType element,
                                Shape shape);

inline std::string_view BytesOf(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()),
          static_cast<std::size_t>(tensor.byte_size())};
}

// Up to 8 bytes as a little-endian number.
inline std::uint64_t LittleEndian(std::string_view bytes) {
  std::uint64_t value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

// The low `count` bytes of `value`.
inline std::string ToLittleEndian(std::uint64_t value, int count) {
  return {reinterpret_cast<const char*>(&value),
          static_cast<std::size_t>(count)};
}

std::string_view WithoutByteOrderMark(std::string_view text);

// Text from a file, shortened and escaped for a message.
std::string Excerpt(std::string_view text);

// "cannot <action>: <what errno says>".
absl::Status SystemError(std::string_view action);

enum class Access : std::uint8_t { kRead, kWrite };

// Waits until `folder` has no writer, or for kWrite no reader either, and keeps
// it so while the result lives. Does nothing on a file system without locks.
std::shared_ptr<const void> LockFolder(const std::string& folder,
                                       Access access);

class Descriptor {
 public:
  explicit Descriptor(int value) : value_(value) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return value_; }
  // Some file systems report a failed write only here.
  bool Close();

 private:
  int value_;
};

}  // namespace mxref::io

#endif  // MXREF_IO_INTERNAL_BYTES_H_
