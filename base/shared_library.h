// Libraries that are loaded at run time, so that one build serves machines with and without them.
#pragma once

#include <dlfcn.h>

#include <string>

#include "base/status.h"

#define KERNSEAL_QUOTE_(name) #name
// The name after macro expansion, which is how CUDA's headers choose a function's version.
#define KERNSEAL_QUOTE(name) KERNSEAL_QUOTE_(name)

namespace kernseal {

// A library that stays loaded for the life of the process, so what is found in it outlives this
// object. Cheap to copy, and thread-safe.
class SharedLibrary {
 public:
  // `name` is a path, or a name for the loader to search for. Any failure is NOT_FOUND.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name) {
    void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) return absl::NotFoundError(dlerror());
    return SharedLibrary(handle);
  }

  // Sets `pointer` to the symbol's address, without checking its type. If the library lacks the
  // symbol, sets it to null and fails with FAILED_PRECONDITION.
  template <typename Pointer>
  absl::Status Find(const char* symbol, Pointer& pointer) const {
    pointer = reinterpret_cast<Pointer>(dlsym(handle_, symbol));
    if (pointer == nullptr) return Unmet(dlerror());
    return absl::OkStatus();
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace kernseal
