// Compiles CUDA source for the emulator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/frontend/front_end.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// Runs g++'s compiler, assembler and linker as three confined children, so that none needs to start a process or to
// create a file. Thread-safe.
class HostCompiler {
 public:
  static absl::StatusOr<HostCompiler> Find(const sandbox::Sandbox& sandbox, const Toolkit& toolkit);

  // Sets the module's host_library, which holds its kernels in order, or says why it cannot.
  absl::StatusOr<std::optional<wire::Fault>> Compile(const std::vector<wire::Source>& files, const std::string& main,
                                                     absl::Time deadline, wire::Module& module) const;

  // Changes when the same source could give another library.
  std::string Identity() const;

 private:
  struct Output {
    std::optional<wire::Fault> fault;
    std::string bytes;
  };

  explicit HostCompiler(sandbox::Sandbox sandbox) : sandbox_(std::move(sandbox)) {}
  // The tool reads `input` at /proc/self/fd/4 and writes to /proc/self/fd/5.
  absl::StatusOr<Output> Run(const std::vector<std::string>& command, const std::string& input,
                             const std::vector<std::string>& readable, absl::Time deadline) const;
  absl::StatusOr<Output> Assemble(std::string assembly, absl::Time deadline) const;

  sandbox::Sandbox sandbox_;
  std::vector<std::string> compiler_;
  std::vector<std::string> headers_;
  std::string assembler_;
  std::string linker_;
};

}  // namespace kernseal
