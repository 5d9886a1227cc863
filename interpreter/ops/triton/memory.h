// The memory of a Triton launch.
//
// A pointer is an i64 address, so a tensor of pointers moves through ops like
// any other. Each argument's buffer lies far from all the others, and every
// access is checked against the buffer that its address is nearest to.

#ifndef MXREF_INTERPRETER_OPS_TRITON_MEMORY_H_
#define MXREF_INTERPRETER_OPS_TRITON_MEMORY_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "interpreter/call.h"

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

// "lane [2, 5] of program (1, 0, 0)".
std::string DescribeLane(const Call& call, const Shape& shape,
                         std::int64_t lane);

// The `addresses` that these take are i64 tensors on the host.
class Memory {
 public:
  // Fails outside a launch.
  static absl::StatusOr<Memory*> Of(const Call& call);

  // Makes `contents` the buffer of that argument, and gives its address.
  absl::StatusOr<std::int64_t> Add(const Compute& compute, int argument,
                                   Tensor contents, bool is_output);
  // What the buffer holds now, in the type and shape that it was added with.
  absl::StatusOr<Tensor> Contents(const Compute& compute, int argument);

  // A masked lane gives zero.
  absl::StatusOr<Tensor> Load(Call& call, const Tensor& addresses,
                              ElementType type);
  // Where lanes have one address, the last one wins.
  absl::Status Store(Call& call, const Tensor& addresses, Tensor values);

  // Gives new values from the old ones and the operands' elements.
  using Update = std::function<absl::StatusOr<Tensor>(
      Call& call, const Tensor& old, const std::vector<Tensor>& operands)>;
  // Updates each lane's element atomically, in the order of the lanes, and
  // gives the values that they found. `operands` is not empty.
  absl::StatusOr<Tensor> Modify(Call& call, const Tensor& addresses,
                                const std::vector<Tensor>& operands,
                                const Update& update);

 private:
  struct Buffer {
    TensorType declared;
    // Flat. Booleans are held as bytes, and so is a buffer that has been
    // accessed through a narrower type than its own.
    Tensor contents;
    bool is_output = false;
  };

  // For each buffer that is accessed: the positions in it of each lane's parts,
  // or -1 for lanes that go elsewhere.
  absl::StatusOr<std::map<int, Tensor>> Locate(Call& call,
                                               const Tensor& addresses,
                                               ElementType type);
  absl::Status BadAccess(const Call& call, const Tensor& addresses,
                         std::int64_t lane, ElementType type) const;

  std::map<int, Buffer> buffers_;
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
