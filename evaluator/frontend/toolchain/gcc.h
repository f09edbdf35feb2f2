// Finds the host's g++.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace kernseal {

// What the C library's start files would have given host code, as assembly. Nothing runs at its
// exit.
inline constexpr char kStartCode[] = R"(
  .data
  .globl __dso_handle
  .hidden __dso_handle
__dso_handle: .quad 0
  .text
  .globl atexit
  .hidden atexit
atexit: xorl %eax, %eax
  ret
)";

// The parts of g++. Its driver would start them as processes, which no confined child can, so the
// worker runs each itself.
struct Gcc {
  // FAILED_PRECONDITION if g++ or binutils is not installed.
  static absl::StatusOr<Gcc> Find();

  // These two are followed by the output and the inputs. The second makes a shared library.
  std::vector<std::string> Assemble() const { return {assembler, "--64", "-o"}; }
  std::vector<std::string> Link() const {
    return {linker, "-shared", "-Bsymbolic", "--eh-frame-hdr", "-z", "noexecstack",
            "-z",   "lazy",    "-o"};
  }

  fs::path driver;
  // With the options that the driver always gives it.
  std::vector<std::string> compiler;
  std::string assembler;
  std::string linker;
  // The folders of the system's headers.
  std::vector<std::string> headers;
};

}  // namespace kernseal
