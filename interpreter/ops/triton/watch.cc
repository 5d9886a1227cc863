// The part of Memory that watches for what a GPU hides: races between programs,
// and results that are left unwritten.

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "interpreter/ops/triton/memory.h"

namespace mxref::interpreter::triton {
namespace {

bool SameBits(const Tensor& a, std::int64_t i, const Tensor& b, std::int64_t j,
              std::int64_t width) {
  return std::memcmp(a.data() + i * width, b.data() + j * width, width) == 0;
}

}  // namespace

absl::Status Memory::Race(const Call& call, const Buffer& buffer,
                          std::int64_t position, std::string_view does,
                          Stamp other, std::string_view other_does) const {
  const std::int64_t offset = position * buffer.unit();
  const LaunchPointer& pointer = buffer.PointerAt(offset);
  const ir::Operation& operation = history_.OperationOf(other);
  return Invalid(
      "race on element %d of %s: %s %s%s, and %s %s at %s%s, with no atomic to "
      "order them",
      (offset - pointer.begin) / buffer.declared.element.bytes(), pointer.name,
      DescribeLane(call, {}, 0), does, DescribeOrigin(call.operation()),
      history_.DescribeProgram(other), other_does, operation.location,
      DescribeOrigin(operation));
}

absl::Status Memory::WatchLoad(const Call& call, Buffer& buffer,
                               const Tensor& positions, Access access) {
  if (!buffer.shadow) return absl::OkStatus();
  if (watch_ == Watch::kPartOfGrid && access != Access::kPlain) {
    return NeedsOrder();
  }
  if (access == Access::kAtomic) return absl::OkStatus();
  MXREF_ASSIGN_OR_RETURN(const Stamp now, history_.Record(call.operation()));
  for (const std::int64_t position : positions.span<std::int64_t>()) {
    if (position < 0) continue;
    Marks& marks = (*buffer.shadow)[position];
    history_.Acquire(marks.atomic);
    if (access == Access::kWaiting) {
      history_.Acquire(marks.store);
      continue;
    }
    if (history_.IsConcurrent(marks.store)) {
      has_overlap_ = true;
      if (watch_ != Watch::kAddresses &&
          !SameBits(buffer.contents, position, buffer.initial, position,
                    buffer.unit())) {
        return Race(call, buffer, position, "loads it", marks.store,
                    "stores to it");
      }
    }
    // A store of this program's would race with the older load, not with this.
    if (!history_.IsConcurrent(marks.load)) marks.load = now;
  }
  return absl::OkStatus();
}

absl::Status Memory::WatchStore(const Call& call, Buffer& buffer,
                                const Tensor& positions, const Tensor& values,
                                Access access) {
  if (watch_ == Watch::kNothing) return absl::OkStatus();
  const bool is_plain = access == Access::kPlain;
  if (watch_ == Watch::kPartOfGrid && !(is_plain && buffer.shadow)) {
    return NeedsOrder();
  }
  if (!buffer.shadow) buffer.shadow.emplace(buffer.contents.size());
  MXREF_ASSIGN_OR_RETURN(const Stamp now, history_.Record(call.operation()));
  if (!is_plain) history_.Release(now);
  const std::span<const std::int64_t> targets = positions.span<std::int64_t>();
  // Where lanes have one address the last wins, so it alone is compared.
  for (std::int64_t i = std::ssize(targets) - 1; i >= 0; --i) {
    const std::int64_t position = targets[i];
    if (position < 0) continue;
    Marks& marks = (*buffer.shadow)[position];
    Stamp& own = is_plain ? marks.store : marks.atomic;
    if (own == now) continue;
    // A peek at what atomics update is an idiom, as in "raise it if it is low".
    Stamp other = marks.store;
    if (is_plain && !history_.IsConcurrent(other)) other = marks.load;
    if (is_plain && !history_.IsConcurrent(other)) other = marks.atomic;
    if (history_.IsConcurrent(other)) {
      has_overlap_ = true;
      if (watch_ != Watch::kAddresses &&
          !SameBits(buffer.contents, position, values, i, buffer.unit())) {
        return Race(call, buffer, position,
                    is_plain ? "stores to it" : "updates it", other,
                    other == marks.load ? "loads it" : "stores another value");
      }
    }
    own = now;
  }
  return absl::OkStatus();
}

std::optional<std::string> Memory::Unwritten(int number) const {
  const Buffer& buffer = buffers_.at(number);
  if (!buffer.shadow) return std::nullopt;
  bool is_updated = false;
  std::int64_t written = 0;
  std::int64_t first_gap = 0;
  buffer.shadow->ForEach([&](std::int64_t position, const Marks& marks) {
    is_updated |= (marks.load | marks.atomic) != 0;
    if (position == first_gap) ++first_gap;
    ++written;
  });
  // What a kernel reads is not only an output, and may well keep some values.
  if (is_updated || written == buffer.contents.size()) return std::nullopt;
  const std::int64_t parts = buffer.declared.element.bytes() / buffer.unit();
  const std::int64_t size = buffer.contents.size() / parts;
  return absl::StrFormat(
      "leaves %d of the %d elements of %s unwritten, first element %d%s",
      size - written / parts, size, buffer.pointers[0].name, first_gap / parts,
      buffer.last_store == nullptr ? "" : DescribeOrigin(*buffer.last_store));
}

absl::StatusOr<std::optional<BufferUse>> Memory::Use(int number) const {
  const Buffer& buffer = buffers_.at(number);
  if (!buffer.shadow) return std::nullopt;
  MXREF_ASSIGN_OR_RETURN(Tensor accesses,
                         Tensor::Zeros(kU8, buffer.contents.shape()));
  const std::span<std::uint8_t> flags = accesses.mutable_span<std::uint8_t>();
  buffer.shadow->ForEach([&](std::int64_t position, const Marks& marks) {
    if (marks.load != 0) flags[position] |= BufferUse::kLoaded;
    if ((marks.store | marks.atomic) != 0)
      flags[position] |= BufferUse::kStored;
  });
  return BufferUse{buffer.contents, std::move(accesses)};
}

absl::Status Memory::Absorb(const Memory& other) {
  for (auto& entry : buffers_) {
    Buffer& buffer = entry.second;
    const Buffer& theirs = other.buffers_.at(entry.first);
    if (!buffer.shadow || !theirs.shadow) continue;
    if (theirs.last_store != nullptr) buffer.last_store = theirs.last_store;
    const std::int64_t unit = buffer.unit();
    if (theirs.unit() != unit) return NeedsOrder();
    if (!buffer.contents.is_unique()) {
      MXREF_ASSIGN_OR_RETURN(buffer.contents, buffer.contents.Clone());
    }
    bool overlaps = false;
    theirs.shadow->ForEach([&](std::int64_t position, const Marks& marks) {
      Marks& own = (*buffer.shadow)[position];
      overlaps |= own.store != 0 || (own.load != 0 && marks.store != 0);
      own = marks;
      if (marks.store == 0) return;
      std::memcpy(buffer.contents.mutable_data() + position * unit,
                  theirs.contents.data() + position * unit, unit);
    });
    if (overlaps) return NeedsOrder();
  }
  return absl::OkStatus();
}

}  // namespace mxref::interpreter::triton
