// Compiles CUDA source for the emulator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/frontend/setting.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/gcc.h"

namespace kernseal {

// Thread-safe.
class HostCompiler {
 public:
  HostCompiler(const FrontEndSetting& setting, Gcc gcc);

  // Compiles `units` as one, and leaves out any host code in them. Sets the module's host_library,
  // which holds its kernels and variables in order, or says why it cannot.
  absl::StatusOr<std::optional<wire::Fault>> Compile(const BuildRequest& request,
                                                     const std::vector<std::string>& units,
                                                     absl::Time deadline,
                                                     wire::Module& module) const;

  // Changes when the same source could give another library.
  std::string Identity() const;

 private:
  absl::StatusOr<CompilerSandbox::Result> Assemble(const CompilerSandbox& compilers) const;

  sandbox::Sandbox sandbox_;
  Gcc gcc_;
};

}  // namespace kernseal
