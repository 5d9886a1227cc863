// The memory of a Triton launch.
//
// A pointer is an i64 address, so a tensor of pointers moves through ops like
// any other. Each buffer lies far from all the others, and every
// access is checked against the buffer that its address is nearest to.

#ifndef MXREF_INTERPRETER_OPS_TRITON_MEMORY_H_
#define MXREF_INTERPRETER_OPS_TRITON_MEMORY_H_

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interpreter/evaluation/call.h"
#include "interpreter/ops/triton/history.h"
#include "mxref/interpreter/launch.h"

namespace mxref::interpreter::triton {

// The address of a lane that is masked off.
inline constexpr std::int64_t kMaskedOff =
    std::numeric_limits<std::int64_t>::min();

// `address + count * step`, wrapping as a GPU's would.
inline std::int64_t Advance(std::int64_t address, std::int64_t count,
                            std::int64_t step) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(address) +
                                   static_cast<std::uint64_t>(count) *
                                       static_cast<std::uint64_t>(step));
}

// Zeros outside a launch.
std::array<std::int64_t, 3> ProgramId(RunState& state);

// "lane [2, 5] of program (1, 0, 0)".
std::string DescribeLane(const Call& call, const Shape& shape,
                         std::int64_t lane);

// How an access takes part in ordering the programs.
enum class Access : std::uint8_t {
  kPlain,
  // It does not race with other atomics, and publishes what came before it.
  kAtomic,
  // Also, the program sees the value, and so can wait for another program.
  kWaiting,
};

// The `addresses` that these take are i64 tensors on the host.
class Memory {
 public:
  // How races are looked for.
  enum class Watch : std::uint8_t {
    kNothing,
    kAddresses,  // Only has_overlap() is found.
    kValues,     // A race is an error. The values must be on the host.
    // So is any access that may depend on the programs of another Memory.
    kPartOfGrid,
  };

  explicit Memory(Watch watch) : watch_(watch) {}

  // Fails outside a launch.
  static absl::StatusOr<Memory*> Of(const Call& call);

  absl::Status Add(const Compute& compute, int number,
                   const LaunchBuffer& source);
  // Gives the address of an argument, whose buffer has been added.
  std::int64_t Point(const LaunchPointer& pointer);
  void BeginProgram(const std::array<std::int64_t, 3>& id) {
    history_.BeginProgram(id);
  }

  // A masked lane gives zero.
  absl::StatusOr<Tensor> Load(Call& call, const Tensor& addresses,
                              ElementType type, Access access = Access::kPlain);
  // Where lanes have one address, the last one wins.
  absl::Status Store(Call& call, const Tensor& addresses, Tensor values,
                     Access access = Access::kPlain);

  // Gives new values from the old ones and the operands' elements.
  using Update = std::function<absl::StatusOr<Tensor>(
      Call& call, const Tensor& old, const std::vector<Tensor>& operands)>;
  // Updates each lane's element atomically, in the order of the lanes, and
  // gives the values that they found. `operands` is not empty.
  absl::StatusOr<Tensor> Modify(Call& call, const Tensor& addresses,
                                const std::vector<Tensor>& operands,
                                const Update& update,
                                Access access = Access::kAtomic);

  // What the buffer holds now, in the type and shape that it was added with.
  absl::StatusOr<Tensor> Contents(const Compute& compute, int number);
  // Fails if a buffer holds an undefined value.
  absl::Status Fetch(Backend& backend) const;
  // Nothing for a buffer that was not watched. Fetch comes first.
  absl::StatusOr<std::optional<BufferUse>> Use(int number) const;
  // Null if nothing has stored to the buffer.
  const ir::Operation* LastStore(int number) const {
    return buffers_.at(number).last_store;
  }
  // Says what the kernel left of a buffer that it only stores to, if anything.
  std::optional<std::string> Unwritten(int number) const;
  // Whether programs shared an element in a way that may be a race.
  bool has_overlap() const { return has_overlap_; }
  // Takes over the stores of another part of the grid, or fails if the parts
  // overlap. No program may run on it afterwards.
  absl::Status Absorb(const Memory& other);

 private:
  struct Buffer {
    std::int64_t unit() const { return contents.element_type().bytes(); }
    // The argument by which a message names that byte.
    const LaunchPointer& PointerAt(std::int64_t offset) const;

    TensorType declared;
    // Flat. Booleans are held as bytes, and so is a buffer that has been
    // accessed through a narrower type than its own.
    Tensor contents;
    Tensor initial;
    std::vector<LaunchPointer> pointers;
    // The bytes from the first that an argument stands for to the last.
    std::int64_t begin = std::numeric_limits<std::int64_t>::max();
    std::int64_t end = 0;
    bool has_strayed = false;
    const ir::Operation* last_store = nullptr;
    std::optional<Shadow> shadow;
  };

  // For each buffer that is accessed: the positions in it of each lane's parts,
  // or -1 for lanes that go elsewhere.
  absl::StatusOr<std::map<int, Tensor>> Locate(Call& call,
                                               const Tensor& addresses,
                                               ElementType type);
  std::string DescribeBadAccess(const Call& call, const Tensor& addresses,
                                std::int64_t lane, ElementType type) const;

  static absl::Status NeedsOrder() {
    return absl::AbortedError("the programs must run in order");
  }
  absl::Status WatchLoad(const Call& call, Buffer& buffer,
                         const Tensor& positions, Access access);
  // Before the `values` are stored.
  absl::Status WatchStore(const Call& call, Buffer& buffer,
                          const Tensor& positions, const Tensor& values,
                          Access access);
  absl::Status Race(const Call& call, const Buffer& buffer,
                    std::int64_t position, std::string_view does, Stamp other,
                    std::string_view other_does) const;

  Watch watch_;
  std::map<int, Buffer> buffers_;
  History history_;
  bool has_overlap_ = false;
};

// What the pointers of the running kernel point into.
struct CurrentMemory {
  Memory* memory = nullptr;
};

// A block pointer or a tensor descriptor: a window on a strided tensor.
struct Window : Object {
  std::int64_t base = 0;
  Shape shape;
  Strides strides;
  Index offsets;
  bool pads_with_nan = false;
};

// Whether values of `type` are a Window, on blocks of `type.shape`.
inline bool IsWindow(const ir::Type& type) {
  return type.is_pointer && type.kind == ir::Type::Kind::kScalar &&
         !type.shape.empty();
}

// What tt.atomic_rmw and tt.descriptor_reduce call `kind`.
absl::StatusOr<Memory::Update> AtomicUpdate(std::string_view kind);

}  // namespace mxref::interpreter::triton

#endif  // MXREF_INTERPRETER_OPS_TRITON_MEMORY_H_
