// Compiles CUDA source for the emulator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/frontend/setting.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/gcc.h"
#include "evaluator/launch/fault.h"

namespace kernseal {

// Makes a shared library of source that a CUDA compiler has already accepted. The compiler, the
// assembler and the linker each run as a confined child. It keeps copies of what it needs of the
// setting. Thread-safe.
class HostCompiler {
 public:
  HostCompiler(const FrontEndSetting& setting, Gcc gcc);

  // Compiles `units` as one, and leaves out any host code in them. Sets the module's host library,
  // which holds its kernels and variables in order.
  //
  // Source that only a GPU can run is UNSUPPORTED. Source that takes too long, or includes a file
  // that it may not read, is a COMPILE_ERROR.
  MaybeFault Compile(const BuildRequest& request, const std::vector<std::string>& units,
                     absl::Time deadline, wire::Module& module) const;

  // Changes when the same source could give another library.
  std::string Identity() const;

 private:
  // Each of these gives the result of the first tool that fails, or else of the last.
  absl::StatusOr<CompilerSandbox::Result> MakeLibrary(const CompilerSandbox& compilers,
                                                      const v1::CompilerOptions& options,
                                                      bool has_host_code) const;
  absl::StatusOr<CompilerSandbox::Result> Assemble(const CompilerSandbox& compilers) const;

  Command CompileCommand(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                         bool has_host_code) const;
  Command LinkCommand(const CompilerSandbox& compilers, bool has_host_code) const;

  sandbox::Sandbox sandbox_;
  // With the flags and the header folders of emulation added.
  Gcc gcc_;
};

}  // namespace kernseal
