#include "evaluator/frontend/plan/memory_files.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdio>
#include <string_view>

namespace {

// The stream gets a copy of the descriptor, since fclose closes it.
FILE* OpenDescriptor(int fd, const char* mode) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  return fdopen(copy, mode);
}

}  // namespace

extern "C" FILE* fopen(const char* path, const char* mode) {
  static const auto real_fopen = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"));
  const bool writes = *mode == 'w';
  if (!writes) return real_fopen(path, mode);

  const std::string_view name = path;
  if (name == kernseal::kPrecompiledOutput) {
    return OpenDescriptor(kernseal::kPrecompiledOutputFd, mode);
  }
  if (name.starts_with(kernseal::kTemporaryFolder)) {
    return OpenDescriptor(kernseal::kTemporaryFd, mode);
  }
  return real_fopen(path, mode);
}

// Nothing can be removed here, and NVRTC gives up if it hears so.
extern "C" int remove(const char* /*path*/) noexcept { return 0; }
