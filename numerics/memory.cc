#include "mxref/numerics/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/config.h"
#include "absl/strings/ascii.h"
#include "mxref/numerics/status.h"

namespace mxref {
namespace {

constexpr std::int64_t kHugePageBytes = std::int64_t{2} << 20;
// A process may have only some 65,000 mappings.
constexpr std::int64_t kLeastMappedBytes = std::int64_t{256} << 10;
constexpr std::string_view kUnits = "KMGTPE";

std::atomic<std::int64_t> live_bytes = 0;
std::atomic<std::int64_t> peak_bytes = 0;

std::atomic<std::int64_t>& Limit() {
  static std::atomic<std::int64_t> limit =
      sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE);
  return limit;
}

// Faulting in small pages costs more than most elementwise ops do.
void PreferHugePages(void* data, std::int64_t bytes) {
  if (bytes >= kHugePageBytes) madvise(data, bytes, MADV_HUGEPAGE);
}

// The length of the mapping that serves a request, or 0 if malloc does.
std::int64_t MappedLength([[maybe_unused]] std::int64_t bytes) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER)
  return 0;  // It watches only malloc's blocks, and must see each released.
#else
  // The limit does not count the unused end of a huge page, so blocks have one
  // only while little is in use. A short run spends its time on those.
  constexpr std::int64_t kLittleInUse = std::int64_t{32} << 20;
  const bool fills_up = live_bytes < kLittleInUse;
  if (bytes < kHugePageBytes / (fills_up ? 2 : 1)) return 0;
  const std::int64_t page = fills_up ? kHugePageBytes : sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
#endif
}

// malloc may give memory that the process has used before, whose small pages
// stay small. Null if the system refuses.
void* MapHugePages(std::int64_t length) {
  std::size_t space = length + kHugePageBytes;
  void* const first = mmap(nullptr, space, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (first == MAP_FAILED) return nullptr;
  void* data = first;
  std::align(kHugePageBytes, length, data, space);
  if (data != first) munmap(first, length + kHugePageBytes - space);
  munmap(static_cast<std::byte*>(data) + length, space - length);
  PreferHugePages(data, length);
  return data;
}

// Large blocks that were released, kept for the next request of their size. The
// system clears each page that it hands out, which takes as long as a
// conversion does.
//
// A request that finds no block frees as much as it asks for, so that large
// blocks take little more together than they once did while all were in use.
// Nobody waits for the lock, which a forked child may have inherited as taken.
class SpareBlocks {
 public:
  // Releasing a block must not throw.
  SpareBlocks() { blocks_.reserve(kMostBytes / kHugePageBytes); }

  // Null if there is none.
  void* Take(std::int64_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return nullptr;
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) {
      ShrinkTo(std::max(total_bytes_ - bytes, kSlackBytes));
      return nullptr;
    }
    void* data = found->data;
    total_bytes_ -= bytes;
    blocks_.erase(found);
    return data;
  }

  void KeepOrFree(void* data, std::int64_t bytes) {
    const std::int64_t room = std::min(kMostBytes, MemoryLimit() / 8) - bytes;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || room < 0) {
      munmap(data, bytes);
      return;
    }
    ShrinkTo(room);
    // The system may take these pages back whenever it needs them.
    madvise(data, bytes / kHugePageBytes * kHugePageBytes, MADV_FREE);
    blocks_.insert(blocks_.begin(), {data, bytes});
    total_bytes_ += bytes;
  }

 private:
  struct Block {
    void* data;
    std::int64_t bytes;
  };

  static constexpr std::int64_t kMostBytes = std::int64_t{1} << 30;
  // Without it, a repeated call's small blocks would drive out its result.
  static constexpr std::int64_t kSlackBytes = std::int64_t{32} << 20;

  void ShrinkTo(std::int64_t bytes) {
    for (; total_bytes_ > bytes && !blocks_.empty(); blocks_.pop_back()) {
      munmap(blocks_.back().data, blocks_.back().bytes);
      total_bytes_ -= blocks_.back().bytes;
    }
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;  // The latest first.
  std::int64_t total_bytes_ = 0;
};

// Never destroyed, since a static tensor may be released at any time.
SpareBlocks& Spares() {
  static auto* spares = new SpareBlocks;
  return *spares;
}

void* AllocateSmall(std::int64_t bytes) {
  if (bytes < 256) return std::malloc(bytes + 1);
  void* data = nullptr;
  return posix_memalign(&data, 64, bytes) == 0 ? data : nullptr;
}

void* AllocateLarge(std::int64_t length) {
  void* data = Spares().Take(length);
  return data != nullptr ? data : MapHugePages(length);
}

absl::Status CheckRoomFor(std::int64_t bytes) {
  const std::int64_t before = live_bytes;
  if (bytes >= 0 && bytes <= MemoryLimit() - before) return absl::OkStatus();
  return OverLimit(
      "%s more, with %s in use, is beyond the memory limit of %s "
      "(--max-memory)",
      ByteSizeToString(bytes), ByteSizeToString(before),
      ByteSizeToString(MemoryLimit()));
}

absl::Status Refused(std::int64_t bytes) {
  return OverLimit("the system refused %s of memory", ByteSizeToString(bytes));
}

void Count(std::int64_t bytes) {
  const std::int64_t live = live_bytes += bytes;
  std::int64_t peak = peak_bytes;
  while (live > peak && !peak_bytes.compare_exchange_weak(peak, live)) {
  }
}

}  // namespace

std::int64_t MemoryLimit() { return Limit(); }
void SetMemoryLimit(std::int64_t bytes) { Limit() = bytes; }
std::int64_t LiveMemory() { return live_bytes; }
std::int64_t PeakMemory() { return peak_bytes; }
void ResetPeakMemory() { peak_bytes = LiveMemory(); }

void ReleaseMemory::operator()(std::byte* data) const {
  if (mapped > 0) {
    munmap(data, mapped);
  } else if (kept > 0) {
    Spares().KeepOrFree(data, kept);
  } else {
    std::free(data);
  }
  live_bytes -= bytes;
}

absl::StatusOr<Allocation> AllocateMemory(std::int64_t bytes) {
  MXREF_RETURN_IF_ERROR(CheckRoomFor(bytes));
  const std::int64_t length = MappedLength(bytes);
  void* data = length > 0 ? AllocateLarge(length) : AllocateSmall(bytes);
  if (data == nullptr) return Refused(bytes);
  Count(bytes);
  return Allocation(static_cast<std::byte*>(data),
                    ReleaseMemory{.bytes = bytes, .kept = length});
}

absl::StatusOr<Allocation> ReserveMemory(std::int64_t bytes) {
  if (bytes < kLeastMappedBytes) {
    auto* data = static_cast<std::byte*>(AllocateSmall(bytes));
    if (data == nullptr) return Refused(bytes);
    std::memset(data, 0, bytes);
    return Allocation(data, ReleaseMemory{});
  }
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return Refused(bytes);
  return Allocation(static_cast<std::byte*>(data), ReleaseMemory{0, bytes});
}

absl::Status CommitMemory(Allocation& reserved, std::int64_t bytes) {
  MXREF_RETURN_IF_ERROR(CheckRoomFor(bytes));
  Count(bytes);
  reserved.get_deleter().bytes = bytes;
  PreferHugePages(reserved.get(), bytes);
  return absl::OkStatus();
}

std::string ByteSizeToString(std::int64_t bytes) {
  if (bytes < 1024) return absl::StrFormat("%d bytes", bytes);
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return absl::StrFormat("%.4g %ciB", size, kUnits[unit]);
}

absl::StatusOr<std::int64_t> ParseByteSize(std::string_view text) {
  double size = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), size);
  std::string unit = absl::AsciiStrToUpper(
      absl::StripAsciiWhitespace(std::string(parsed.ptr, text.end())));
  if (const auto power = kUnits.find(unit[0]); power != std::string::npos) {
    size = std::ldexp(size, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.ends_with("IB") ? 2 : 1);
  }
  if ((unit.empty() || unit == "B") && size >= 1 && size < 0x1p62) {
    return static_cast<std::int64_t>(size);
  }
  return Invalid("'%s' is not a size; write it like 512M or 4G", text);
}

}  // namespace mxref
