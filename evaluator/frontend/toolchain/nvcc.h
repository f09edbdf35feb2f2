// Compiles a launcher as nvcc does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evaluator/frontend/setting.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/gcc.h"

namespace kernseal {

// nvcc itself only lists its commands, and never sees a submission. Each command then runs as a
// confined child, so that none needs to start a process or to create a file. Thread-safe.
class Nvcc {
 public:
  static absl::StatusOr<Nvcc> Find(const FrontEndSetting& setting);

  // Compiles `units` as one. The module gets every kernel of the binary, and the host code as its
  // `launcher`.
  absl::StatusOr<std::optional<wire::Fault>> Compile(const BuildRequest& request,
                                                     const std::vector<std::string>& units,
                                                     bool with_prepare, absl::Time deadline,
                                                     wire::Module& module) const;

  // Changes when the same source could give another module.
  std::string Identity() const;

 private:
  using Command = std::vector<std::string>;
  struct Phases {
    // These two can run side by side.
    std::vector<Command> device;
    std::vector<Command> host;
    // After both.
    std::vector<Command> last;
  };

  Nvcc(FrontEndSetting setting, Gcc gcc) : setting_(std::move(setting)), gcc_(std::move(gcc)) {}
  absl::StatusOr<Phases> ListPhases(const CompilerSandbox& compilers,
                                    const v1::CompilerOptions& options,
                                    const std::vector<std::string>& flags) const;
  Command ForGcc(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                 const Command& arguments) const;

  FrontEndSetting setting_;
  Gcc gcc_;
  std::string version_;
};

}  // namespace kernseal
