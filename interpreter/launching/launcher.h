// Runs one piece of code as the threads of a grid of blocks: a gpu.launch, the
// programs of a Triton kernel (blocks of one thread), or an AMD wave (one
// block of 64).
//
// Blocks run one after another, x fastest. So do the threads of a block, each
// until it ends or has to meet others, as at a barrier or a shuffle.

#ifndef MXREF_INTERPRETER_LAUNCHING_LAUNCHER_H_
#define MXREF_INTERPRETER_LAUNCHING_LAUNCHER_H_

#include <array>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "interpreter/evaluation/call.h"

namespace mxref::interpreter {

class Fiber;

using Dim3 = std::array<std::int64_t, 3>;

// "(1, 0, 0)".
std::string ToString(const Dim3& position);

// Of the block or thread that has `number`, counting with x fastest.
inline Dim3 Coordinates(std::int64_t number, const Dim3& sizes) {
  return {number % sizes[0], number / sizes[0] % sizes[1],
          number / sizes[0] / sizes[1]};
}

class Launcher {
 public:
  static constexpr std::int64_t kMaxThreads = 4096;  // In a block.

  using Body = absl::FunctionRef<absl::Status()>;
  // The tensors of each member of a meeting, in the order of the threads.
  using Members = std::vector<std::vector<Tensor>>;
  // Replaces what the members brought with what they take away.
  using Exchange = absl::FunctionRef<absl::Status(Members& members)>;

  // `count` threads of the block, of which number `first` is the lowest.
  struct Group {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };

  Launcher(RunState& state, const Dim3& grid, const Dim3& block = {1, 1, 1});
  ~Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  // In all the blocks. Fails for sizes that no launch can have.
  static absl::StatusOr<std::int64_t> CountThreads(const Dim3& grid,
                                                   const Dim3& block);

  // The innermost launcher that is running; null if there is none.
  static Launcher* Of(RunState& state);

  // Calls `body` for each thread of the blocks from `begin` up to `end`, or of
  // all. Each call counts as one iteration against the run's limit.
  absl::Status Run(Body body, std::int64_t begin = 0,
                   std::optional<std::int64_t> end = std::nullopt);

  const Dim3& block_size() const { return block_size_; }
  std::int64_t thread_count() const {
    return block_size_[0] * block_size_[1] * block_size_[2];
  }
  // Of the thread that is running: as numbers, and as coordinates.
  std::int64_t block() const { return block_; }
  std::int64_t thread() const { return thread_; }
  Dim3 block_id() const;
  Dim3 thread_id() const;

  // What the threads of this block share for `site`. It starts empty.
  Value& Shared(const ir::Operation& site) { return shared_[&site]; }

  // Waits until every thread of `group`, which holds this one, has come to the
  // op of `call`. The last to come runs `exchange`. Gives this thread's share.
  absl::StatusOr<std::vector<Tensor>> Meet(Call& call, Group group,
                                           std::vector<Tensor> brought,
                                           Exchange exchange);

 private:
  struct Waiter {
    Fiber* fiber = nullptr;
    std::vector<Tensor>* tensors = nullptr;
  };
  // By op, first thread and count: who is there, by thread.
  using Meetings =
      std::map<std::tuple<const ir::Operation*, std::int64_t, std::int64_t>,
               std::map<std::int64_t, Waiter>>;

  absl::Status RunBlock(Body body);
  absl::Status StartThreads(Body body);
  absl::Status DescribeDeadlock() const;

  RunState& state_;
  Dim3 grid_size_;
  Dim3 block_size_;
  std::int64_t block_ = 0;
  std::int64_t thread_ = 0;
  std::map<const ir::Operation*, Value> shared_;

  std::int64_t started_ = 0;  // Of the block's threads.
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;
  std::deque<Fiber*> ready_;
  Fiber* running_ = nullptr;
  Meetings meetings_;
  absl::Status failure_;
  std::exception_ptr exception_;
};

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_LAUNCHING_LAUNCHER_H_
