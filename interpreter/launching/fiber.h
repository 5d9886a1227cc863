// A function with a stack of its own, which can pause and be resumed. It runs
// on the thread that resumes it, so backends and callbacks need no locks.

#ifndef MXREF_INTERPRETER_LAUNCHING_FIBER_H_
#define MXREF_INTERPRETER_LAUNCHING_FIBER_H_

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>

#include "mxref/numerics/status.h"

namespace mxref::interpreter {

class Fiber {
 public:
  // Only the pages of the stack that are used take memory.
  static absl::StatusOr<std::unique_ptr<Fiber>> Make(std::size_t stack_bytes);
  // Nothing on the stack is destroyed, so the last job should have ended.
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // These return when the job pauses or ends. A job must not throw.
  void Start(std::function<void()> job);
  void Resume();
  // For the job to call.
  void Pause();

  bool is_idle() const { return !job_; }

 private:
  Fiber(void* stack, std::size_t size) : stack_(stack), size_(size) {}
  static void Main();

  void* stack_;
  std::size_t size_;
  std::function<void()> job_;
  ucontext_t own_ = {};
  ucontext_t caller_ = {};
  // For the sanitizers, which have to be told of each change of stack.
  const void* caller_stack_ = nullptr;
  std::size_t caller_size_ = 0;
  void* own_thread_ = nullptr;
  void* caller_thread_ = nullptr;
};

}  // namespace mxref::interpreter

#endif  // MXREF_INTERPRETER_LAUNCHING_FIBER_H_
