// Parses and evaluates a program: upstream MLIR, StableHLO, HLO text or Triton
// IR. No MLIR header is needed to use it.
//
//   MXREF_ASSIGN_OR_RETURN(const Program program, Program::Parse(text));
//   MXREF_ASSIGN_OR_RETURN(std::vector<Tensor> results, program.Run({a, b}));

#ifndef MXREF_INTERPRETER_PROGRAM_H_
#define MXREF_INTERPRETER_PROGRAM_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mxref/numerics/backend.h"
#include "mxref/numerics/semantics.h"
#include "mxref/numerics/tensor.h"

namespace mxref {

struct ParseOptions {
  // For messages.
  std::string file_name = "<program>";
  // Empty: HLO's ENTRY, else @main, else the only public function.
  std::string entry = {};
};

// An argument or a result of the entry function. Tuples are flattened.
struct Port {
  // What the program uses an argument for, so that inputs can be made up.
  enum class Role : std::uint8_t { kData, kScale, kIndex };

  // Its shape may hold kDynamicSize.
  TensorType type;
  // What a Triton pointer points into: a tensor of any shape.
  bool any_shape = false;
  Role role = Role::kData;

  bool Accepts(const TensorType& actual) const;
  std::string ToString() const;
};

// One op that has just been evaluated. Only its tensors are listed.
struct OpEvent {
  std::string_view name;
  std::string_view location;  // In the program's text.
  std::string_view origin;    // What its loc(...) says; may be empty.
  std::span<const Tensor> operands;
  std::span<const Tensor> results;
};

struct RunOptions {
  static constexpr int kMaxDepthLimit = 2000;
  using Grid = std::array<std::int64_t, 3>;
  static constexpr Grid kNoGrid = {kDynamicSize, kDynamicSize, kDynamicSize};

  // Null: the golden semantics on all cores of the CPU.
  Backend* backend = nullptr;
  Semantics semantics = {};
  // The launch grid of a Triton kernel. Without one, a kernel runs once, and
  // fails if it asks for its place in the grid.
  Grid grid = kNoGrid;
  // Bounds the run's loop trips, calls and launched threads, all together.
  std::int64_t max_iterations = 10'000'000;
  // Bounds the calls and regions that are open at once.
  int max_depth = 500;
  // Called at most once for each distinct message.
  std::function<void(std::string_view message)> on_warning = {};
  // Is given what the program prints, piece by piece. Null: nothing is printed.
  std::function<void(std::string_view text)> on_print = {};
  // Is given each tensor that the program prints or verifies.
  std::function<void(const Tensor& tensor)> on_shown = {};
  // Called after each op, except inside a body that is applied to every
  // element. An error stops the run.
  std::function<absl::Status(const OpEvent& event)> on_op = {};
  // If false, results that are on a device stay there, for the caller to fetch.
  bool fetch_results = true;
  // Whether to look for races between the programs of a Triton kernel, and for
  // results that it leaves unwritten. A run that repeats another need not, but
  // its programs then share one core.
  bool watch_memory = true;

  // `grid`, with 1 for each size that is not set.
  Grid GridSizes() const;
};

class Program {
 public:
  // Fails, listing them all, if the entry can reach unsupported ops.
  static absl::StatusOr<Program> Parse(std::string_view text,
                                       const ParseOptions& options = {});

  const std::string& file_name() const;
  const std::vector<Port>& arguments() const;
  // A function that returns nothing gives the buffers that it stores to.
  const std::vector<Port>& results() const;

  // Never changes `inputs`. Move them in to have them freed after their last
  // use. Several threads may run one program at once.
  absl::StatusOr<std::vector<Tensor>> Run(std::vector<Tensor> inputs,
                                          const RunOptions& options = {}) const;

  struct Impl;  // Opaque to users.

 private:
  explicit Program(std::shared_ptr<const Impl> impl);

  std::shared_ptr<const Impl> impl_;
};

struct OpInfo {
  std::string name;    // "stablehlo.add".
  std::string family;  // "elementwise".
};

// Every op that can be evaluated, sorted by name.
std::vector<OpInfo> SupportedOps();

}  // namespace mxref

#endif  // MXREF_INTERPRETER_PROGRAM_H_
