// The thread pool behind ParallelFor.

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/functional/function_ref.h"
#include "mxref/numerics/execution.h"
#include "mxref/numerics/status.h"

namespace mxref {
namespace {

// More ranges than threads, so that a thread that is held up delays little.
constexpr std::int64_t kRangesPerThread = 8;

class ThreadPool {
 public:
  // Runs `task` on the caller and on up to `helpers` other threads at once.
  void Run(int helpers, absl::FunctionRef<void()> task) {
    std::unique_lock lock(mutex_);
    if (task_ != nullptr) {
      lock.unlock();
      task();
      return;
    }
    Grow(helpers);
    task_ = &task;
    wanted_ = helpers;
    lock.unlock();
    work_.notify_all();
    task();
    lock.lock();
    wanted_ = 0;
    done_.wait(lock, [this] { return running_ == 0; });
    task_ = nullptr;
  }

 private:
  void Grow(int size) {
    try {
      for (; size_ < size; ++size_) std::thread([this] { Serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // The threads that exist share the work.
    }
  }

  void Serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      work_.wait(lock, [this] { return wanted_ > 0; });
      --wanted_;
      ++running_;
      lock.unlock();
      (*task_)();
      lock.lock();
      if (--running_ == 0) done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable done_;
  const absl::FunctionRef<void()>* task_ = nullptr;
  int size_ = 0;
  int wanted_ = 0;
  int running_ = 0;
};

// Never destroyed, since its threads run until the process ends. A forked child
// has none of them, and starts a pool of its own.
ThreadPool& Pool() {
  static ThreadPool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
    return new ThreadPool;
  }();
  return *pool;
}

int UsableCores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int Execution::thread_count() const {
  static const int cores = UsableCores();
  return threads > 0 ? threads : cores;
}

void ParallelFor(const Execution& execution, std::int64_t count,
                 std::int64_t grain,
                 absl::FunctionRef<void(std::int64_t, std::int64_t)> body) {
  if (count <= 0) return;
  grain = std::max<std::int64_t>(grain, 1);
  const std::int64_t grains = (count + grain - 1) / grain;
  const auto threads = std::min<std::int64_t>(execution.thread_count(), grains);
  if (threads == 1) {
    const DefaultFloatEnvironment environment;
    body(0, count);
    return;
  }
  const std::int64_t step =
      grain * std::max<std::int64_t>(1, grains / (threads * kRangesPerThread));
  std::atomic<std::int64_t> next = 0;
  Pool().Run(static_cast<int>(threads) - 1, [&] {
    const DefaultFloatEnvironment environment;
    for (std::int64_t begin = next.fetch_add(step); begin < count;
         begin = next.fetch_add(step)) {
      body(begin, std::min(count, begin + step));
    }
  });
}

absl::Status TryParallelFor(
    const Execution& execution, std::int64_t count, std::int64_t grain,
    absl::FunctionRef<absl::Status(std::int64_t, std::int64_t)> body) {
  std::mutex mutex;
  absl::Status first_error;
  std::atomic<std::int64_t> failed_at = count;
  ParallelFor(execution, count, grain,
              [&](std::int64_t begin, std::int64_t end) {
                if (begin > failed_at) return;
                absl::Status status = body(begin, end);
                if (status.ok()) return;
                const std::scoped_lock lock(mutex);
                if (begin < failed_at) {
                  failed_at = begin;
                  first_error = std::move(status);
                }
              });
  return first_error;
}

}  // namespace mxref
