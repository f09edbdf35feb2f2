// Compiles CUDA source with its host code, as nvcc does.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/frontend/setting.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/gcc.h"
#include "evaluator/launch/fault.h"

namespace kernseal {

// nvcc itself only lists its commands, and never sees a submission. Each command then runs as a
// confined child, so that none needs to start a process or to create a file. It keeps a copy of the
// setting. Thread-safe.
class Nvcc {
 public:
  // FAILED_PRECONDITION if the toolkit has no nvcc that works, or there is no g++.
  static absl::StatusOr<Nvcc> Find(const FrontEndSetting& setting);

  // Compiles `units` as one. The module gets every kernel of the binary, and the host code as its
  // `launcher`, which exports `solution` and, `with_prepare`, also `prepare`. The module is not yet
  // sealed.
  //
  // Source that does not compile by the deadline is a fault. CANCELLED if the request is cancelled,
  // and INTERNAL if this nvcc has other commands than we know.
  MaybeFault Compile(const BuildRequest& request, const std::vector<std::string>& units,
                     bool with_prepare, absl::Time deadline, wire::Module& module) const;

  // Compiles one unit of an extension, which may include the folder `headers`. `number` is how the
  // stand-in runtime knows it. If the result is ok, the module gets the unit's cubin and kernels,
  // and an object file as its `launcher`.
  absl::StatusOr<CompilerSandbox::Result> CompileObject(const BuildRequest& request,
                                                        const std::string& unit, int number,
                                                        const fs::path& headers,
                                                        absl::Time deadline,
                                                        wire::Module& module) const;

  const Gcc& gcc() const { return gcc_; }
  // Such as "nvcc 13.0.88".
  const std::string& version() const { return version_; }

  // Changes when the same source could give another module.
  std::string Identity() const;

 private:
  // The commands of one compilation. Those of a phase run in order.
  struct Phases {
    // These two can run side by side.
    std::vector<Command> device;
    std::vector<Command> host;
    // After both. It ends with the host code as assembly.
    std::vector<Command> last;
  };

  Nvcc(FrontEndSetting setting, Gcc gcc)
      : setting_(std::move(setting)),
        gcc_(std::move(gcc)),
        headers_(setting_.sandbox.installation().Data("recorder")) {}

  absl::StatusOr<CompilerSandbox> CreateSandbox(absl::Time deadline) const;

  absl::StatusOr<Phases> ListPhases(const CompilerSandbox& compilers,
                                    const v1::CompilerOptions& options) const;
  // What nvcc would run, with its files in the sandbox's folder.
  absl::StatusOr<std::vector<Command>> DryRun(const CompilerSandbox& compilers,
                                              const v1::CompilerOptions& options) const;
  // Leaves out a command that nothing here needs.
  void AddToItsPhase(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                     Command command, Phases& phases) const;
  // Turns a command for g++'s driver into one for the compiler proper, which stops at assembly.
  Command ForGcc(const CompilerSandbox& compilers, const v1::CompilerOptions& options,
                 const Command& driver_command) const;

  // Gives the result of the command that failed, or else that of the device's phase, whose log has
  // ptxas's report.
  static absl::StatusOr<CompilerSandbox::Result> RunPhases(const CompilerSandbox& compilers,
                                                           const Phases& phases,
                                                           const BuildRequest& request);

  FrontEndSetting setting_;
  Gcc gcc_;
  std::string version_;
  // The folder of our own headers.
  fs::path headers_;
};

}  // namespace kernseal
