// Compiles what a Python answer gives to load_inline or load.
#pragma once

#include <memory>
#include <string>

#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/toolchain/nvcc.h"

namespace kernseal {

// One extension, or why there is none.
struct Extension {
  // Null after a failure. It has a cubin for each CUDA unit, all their kernels, and the shared
  // library as its `launcher`. It is not sealed.
  std::shared_ptr<const wire::Module> module;
  // What the tool that failed printed.
  std::string failure;
};

// Runs nvcc's phases and g++ as confined children, against the light headers in extension/include.
// The library links the stand-in runtime. It keeps what it has built. Thread-safe.
class ExtensionCompiler {
 public:
  ExtensionCompiler(FrontEndSetting setting, Nvcc nvcc);

  // `sources` has the files and the options, and `units` names those files that are compiled. Both
  // must have been checked.
  absl::StatusOr<Extension> Compile(const BuildRequest& sources,
                                    const std::vector<std::string>& units);

  // Gives `used`, which has some kernels and variables of one CUDA unit, a host library of those.
  MaybeFault CompileForEmulation(BuildRequest sources, const std::string& unit, wire::Module& used);

  const std::string& version() const { return nvcc_.version(); }

 private:
  using Result = absl::StatusOr<CompilerSandbox::Result>;

  // Each puts the file that it makes into `module.launcher`.
  Result CompileHostUnit(const BuildRequest& sources, const std::string& unit,
                         wire::Module& module) const;
  Result Link(const std::vector<wire::Module>& objects, absl::Time deadline,
              wire::Module& module) const;

  absl::StatusOr<Extension> CompileAnew(const BuildRequest& sources,
                                        const std::vector<std::string>& units) const;

  const FrontEndSetting setting_;
  const Nvcc nvcc_;
  const fs::path headers_;
  ModuleCache cache_;
};

// Whether nvcc compiles a unit of this name, and not g++.
inline bool IsCudaUnit(const std::string& name) { return name.ends_with(".cu"); }

}  // namespace kernseal
