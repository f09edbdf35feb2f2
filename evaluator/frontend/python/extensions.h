// The extensions of one Python answer, from the recorder's requests to their place in its module.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluator/frontend/python/extension_compiler.h"
#include "evaluator/frontend/recorder_process.h"

namespace kernseal {

// All that the recorder says may be hostile. It chooses what is compiled and which kernels are
// launched, but the device code itself never passes through it. Not thread-safe.
class Extensions {
 public:
  // `compiler` holds the reason if the worker has none. It and the request must outlive this.
  Extensions(absl::StatusOr<ExtensionCompiler*> compiler, const BuildRequest& request);

  // For RecorderProcess. An extension that is asked for again keeps its cubins' numbers.
  absl::StatusOr<BuiltExtension> Build(const wire::ExtensionRequest& wanted);

  // These give the module a kernel or a variable that the reply names, and its cubin unless it has
  // that. INVALID_ARGUMENT if no extension has it.
  absl::Status AddKernel(const wire::RecordReply::Compiled& kernel, wire::Module& module);
  absl::Status AddVariable(const wire::Variable& variable, wire::Module& module);

  // Adds the compiler's name, options, log and PTX.
  void Describe(wire::Module& module) const;

  // Gives a module whose cubins all come from here their host libraries.
  MaybeFault CompileForEmulation(wire::Module& module) const;

  // How much longer the work would have taken if nothing had been kept from earlier builds.
  double seconds_saved() const { return seconds_saved_; }

 private:
  struct Built {
    std::string request;
    BuildRequest sources;
    std::shared_ptr<const wire::Module> module;
    uint32_t first_cubin = 0;
  };

  // One CUDA unit. Its number is its position among those of all extensions.
  struct Cubin {
    size_t extension = 0;
    std::string unit;
    // Its index in the answer's module, once a kernel or a variable of it is used.
    std::optional<uint32_t> index;
  };

  absl::StatusOr<BuiltExtension> BuildAnew(const wire::ExtensionRequest& wanted);
  absl::StatusOr<uint32_t> UseCubin(uint32_t number, wire::Module& module);

  const absl::StatusOr<ExtensionCompiler*> compiler_;
  const BuildRequest& request_;
  const absl::Time deadline_;

  std::vector<Built> built_;
  std::vector<Cubin> cubins_;
  double seconds_saved_ = 0;
};

}  // namespace kernseal
