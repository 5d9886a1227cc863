#include "mxref/io/internal/bytes.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/escaping.h"
#include "mxref/numerics/memory.h"

namespace mxref::io {
namespace {

absl::StatusOr<Bytes> Map(int descriptor, std::size_t size) {
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return SystemError("map the file");
  return Bytes{
      {static_cast<const char*>(data), size},
      std::shared_ptr<void>(data, [size](void* start) { munmap(start, size); }),
      true};
}

absl::StatusOr<Bytes> ReadToEnd(int descriptor) {
  constexpr std::int64_t kFirstCapacity = 4096;
  Tensor buffer;
  std::int64_t size = 0;
  while (true) {
    if (size == buffer.byte_size()) {
      absl::StatusOr<Tensor> larger =
          Tensor::Uninitialized(kU8, {std::max(kFirstCapacity, 2 * size)});
      if (!larger.ok()) return WithContext(larger.status(), "reading a pipe");
      std::copy_n(buffer.data(), size, larger->mutable_data());
      buffer = *std::move(larger);
    }
    const ssize_t count = read(descriptor, buffer.mutable_data() + size,
                               buffer.byte_size() - size);
    if (count == 0) return Bytes::Of(buffer).Slice(0, size);
    if (count < 0 && errno != EINTR) return SystemError("read the file");
    size += std::max<ssize_t>(count, 0);
  }
}

}  // namespace

Bytes Bytes::Of(std::string contents) {
  auto owner = std::make_shared<std::string>(std::move(contents));
  return {*owner, owner};
}

Bytes Bytes::Of(const Tensor& tensor) {
  return {BytesOf(tensor), std::make_shared<Tensor>(tensor)};
}

Bytes Bytes::Transient() const {
  if (!mapped) return *this;
  const auto release = [whole = *this](const void*) {
    const char* start = whole.view.data();
    const std::size_t lead =
        reinterpret_cast<std::uintptr_t>(start) % sysconf(_SC_PAGESIZE);
    madvise(const_cast<char*>(start - lead), lead + whole.view.size(),
            MADV_DONTNEED);
  };
  return {view, std::shared_ptr<const void>(nullptr, release), true};
}

absl::StatusOr<Bytes> LoadFile(const std::string& path) {
  if (path == "-") return ReadToEnd(STDIN_FILENO);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) {
    return SystemError("open the file");
  }
  if (S_ISDIR(info.st_mode)) return Invalid("this is a folder, not a file");
  if (S_ISREG(info.st_mode) && info.st_size > 0) {
    return Map(file.get(), info.st_size);
  }
  return ReadToEnd(file.get());
}

bool IsAligned(const Bytes& bytes, ElementType element) {
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.view.data());
  return address != 0 && address % element.bytes() == 0;
}

absl::StatusOr<Tensor> AsTensor(const Bytes& bytes, ElementType element,
                                Shape shape) {
  if (IsAligned(bytes, element)) {
    return Tensor::Borrow(element, std::move(shape), bytes.view.data(),
                          bytes.owner);
  }
  MXREF_ASSIGN_OR_RETURN(Tensor copy,
                         Tensor::Uninitialized(element, std::move(shape)));
  bytes.view.copy(reinterpret_cast<char*>(copy.mutable_data()),
                  copy.byte_size());
  return copy;
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string Excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  return absl::Utf8SafeCHexEscape(std::string(text.substr(0, kLongest))) +
         (text.size() > kLongest ? "..." : "");
}

absl::Status SystemError(std::string_view action) {
  return Invalid("cannot %s: %s", action,
                 std::generic_category().message(errno));
}

std::shared_ptr<const void> LockFolder(const std::string& folder,
                                       Access access) {
  auto lock = std::make_shared<Descriptor>(
      open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const int kind = access == Access::kWrite ? LOCK_EX : LOCK_SH;
  while (flock(lock->get(), kind) != 0 && errno == EINTR) {
  }
  return lock;
}

Descriptor::~Descriptor() { Close(); }

bool Descriptor::Close() {
  return value_ < 0 || close(std::exchange(value_, -1)) == 0;
}

}  // namespace mxref::io
