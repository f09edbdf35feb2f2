#include "evaluator/frontend/plan/memory_files.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdio>
#include <string_view>

extern "C" FILE* fopen(const char* path, const char* mode) {
  static const auto real = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"));
  const std::string_view name = path;
  const bool is_output = name == kernseal::kPrecompiledOutput;
  if (*mode != 'w' || !(is_output || name.starts_with(kernseal::kTemporaryFolder)))
    return real(path, mode);
  return fdopen(fcntl(is_output ? kernseal::kPrecompiledOutputFd : kernseal::kTemporaryFd,
                      F_DUPFD_CLOEXEC, 0),
                mode);
}

// Nothing can be removed here, and NVRTC gives up if it hears so.
extern "C" int remove(const char* /*path*/) noexcept { return 0; }
