// A vendor's shared library, loaded at run time and never unloaded.

#ifndef MXREF_GPU_RUNTIME_LIBRARY_H_
#define MXREF_GPU_RUNTIME_LIBRARY_H_

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "mxref/numerics/status.h"

namespace mxref::gpu {

class Library {
 public:
  // Loads the first of `files` that can be. `what` names it in errors.
  Library(const std::string& what, std::initializer_list<const char*> files) {
    std::string cause;
    for (const char* file : files) {
      handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (cause.empty()) cause = dlerror();
    }
    status_ = absl::UnavailableError("no " + what + ": " + cause);
  }

  template <typename Function>
  void Bind(Function*& function, const char* name) {
    if (!status_.ok()) return;
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function == nullptr) status_ = absl::UnavailableError(dlerror());
  }

  // The first failure to load or to bind.
  const absl::Status& status() const { return status_; }

 private:
  void* handle_ = nullptr;
  absl::Status status_;
};

}  // namespace mxref::gpu

#endif  // MXREF_GPU_RUNTIME_LIBRARY_H_
