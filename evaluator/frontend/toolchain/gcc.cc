#include "evaluator/frontend/toolchain/gcc.h"

#include "base/installation.h"
#include "base/limits.h"
#include "sandbox/process.h"

namespace kernseal {

absl::StatusOr<Gcc> Gcc::Find() {
  const fs::path driver = FindProgram("g++");
  const fs::path linker = FindProgram("ld.bfd");
  if (driver.empty() || linker.empty()) return Unmet("g++ and binutils are not installed");

  const auto ask = [&](const char* option) {
    return sandbox::OutputOf({driver, option}, limits::kToolQueryTime);
  };
  ASSIGN_OR_RETURN(const std::string compiler, ask("-print-prog-name=cc1plus"));
  ASSIGN_OR_RETURN(const std::string multiarch, ask("-print-multiarch"));
  ASSIGN_OR_RETURN(const std::string builtin_headers, ask("-print-file-name=include"));

  return Gcc{
      .driver = driver,
      .compiler = {RealPath(compiler), "-quiet", "-imultiarch", multiarch.empty() ? "." : multiarch,
                   "-D_GNU_SOURCE"},
      .assembler = RealPath(FindProgram("as")),
      .linker = RealPath(linker),
      .headers = {"/usr/include", RealPath(builtin_headers)},
  };
}

}  // namespace kernseal
