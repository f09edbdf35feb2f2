// The front end for CUDA source with a plan.
#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "evaluator/frontend/front_end.h"
#include "evaluator/frontend/host_compiler.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/setting.h"

namespace kernseal {

// Parses and compiles in a confined child, then audits the binary and checks the launch lists that the child gave.
class PlanFrontEnd : public FrontEnd {
 public:
  static absl::StatusOr<std::unique_ptr<FrontEnd>> Create(const FrontEndSetting& setting);
  absl::StatusOr<Build> Compile(const BuildRequest& request) override;

 private:
  PlanFrontEnd(FrontEndSetting setting, std::optional<HostCompiler> host, TemporaryFolder precompiled);

  // With `output`, the child may write a precompiled header there.
  absl::StatusOr<wire::FrontEndReply> Ask(wire::FrontEndRequest request, absl::Time deadline,
                                          const Fd* output = nullptr) const;
  // Audits a new module and builds it for emulation.
  absl::StatusOr<std::optional<wire::Fault>> Complete(const BuildRequest& request, const std::string& main,
                                                      absl::Time deadline, wire::Module& module) const;
  void PrecompileInBackground(std::vector<std::string> headers);
  absl::Status Precompile(const std::vector<std::string>& headers);

  const FrontEndSetting setting_;
  const std::optional<HostCompiler> host_;
  const TemporaryFolder precompiled_;
  std::string identity_;
  ModuleCache cache_;
  std::list<fs::path> precompiled_files_;  // Used only by the background task.
  std::mutex background_mutex_;
  std::future<absl::Status> background_;
};

}  // namespace kernseal
