#include "interpreter/launching/fiber.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "absl/base/config.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif
#ifdef ABSL_HAVE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace mxref::interpreter {
namespace {

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr auto kBeforeSwitch = __sanitizer_start_switch_fiber;
constexpr auto kAfterSwitch = __sanitizer_finish_switch_fiber;
#else
constexpr auto kBeforeSwitch = [](auto... /*stacks*/) {};
constexpr auto kAfterSwitch = kBeforeSwitch;
#endif

// ThreadSanitizer counts a fiber as a thread, and a switch as an ordering.
#ifdef ABSL_HAVE_THREAD_SANITIZER
constexpr auto kNewThread = __tsan_create_fiber;
constexpr auto kCurrentThread = __tsan_get_current_fiber;
constexpr auto kSwitchThread = __tsan_switch_to_fiber;
constexpr auto kEndThread = __tsan_destroy_fiber;
#else
constexpr auto kNewThread = [](auto... /*any*/) -> void* { return nullptr; };
constexpr auto kCurrentThread = kNewThread;
constexpr auto kSwitchThread = kNewThread;
constexpr auto kEndThread = kNewThread;
#endif

// makecontext can pass no pointer.
thread_local Fiber* resumed = nullptr;

}  // namespace

absl::StatusOr<std::unique_ptr<Fiber>> Fiber::Make(std::size_t stack_bytes) {
  void* stack =
      mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) {
    return OverLimit("there is no memory for the stack of another thread");
  }
  std::unique_ptr<Fiber> fiber(new Fiber(stack, stack_bytes));
  madvise(stack, stack_bytes, MADV_NOHUGEPAGE);
  mprotect(stack, getpagesize(), PROT_NONE);
  getcontext(&fiber->own_);
  fiber->own_.uc_stack.ss_sp = stack;
  fiber->own_.uc_stack.ss_size = stack_bytes;
  makecontext(&fiber->own_, Main, 0);
  fiber->own_thread_ = kNewThread(0);
  return fiber;
}

Fiber::~Fiber() {
  kEndThread(own_thread_);
  munmap(stack_, size_);
}

void Fiber::Main() {
  Fiber& fiber = *resumed;
  kAfterSwitch(nullptr, &fiber.caller_stack_, &fiber.caller_size_);
  while (true) {
    fiber.job_();
    fiber.job_ = nullptr;
    fiber.Pause();
  }
}

void Fiber::Start(std::function<void()> job) {
  job_ = std::move(job);
  Resume();
}

void Fiber::Resume() {
  void* saved = nullptr;
  resumed = this;
  kBeforeSwitch(&saved, stack_, size_);
  caller_thread_ = kCurrentThread();
  kSwitchThread(own_thread_, 0);
  swapcontext(&caller_, &own_);
  kAfterSwitch(saved, nullptr, nullptr);
}

void Fiber::Pause() {
  void* saved = nullptr;
  kBeforeSwitch(&saved, caller_stack_, caller_size_);
  kSwitchThread(caller_thread_, 0);
  swapcontext(&own_, &caller_);
  kAfterSwitch(saved, &caller_stack_, &caller_size_);
}

}  // namespace mxref::interpreter
