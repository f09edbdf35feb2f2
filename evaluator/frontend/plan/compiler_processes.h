// The confined processes that compile plans. Each answers one question.
#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "evaluator/frontend/setting.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// Starts those processes, and keeps one ready, since confining it and loading NVRTC take a third as
// long as all of a small kernel's compilation. Destroying it ends that spare. Thread-safe.
class CompilerProcesses {
 public:
  using Started = absl::StatusOr<std::unique_ptr<sandbox::Child>>;

  static constexpr char kProgram[] = "kernseal-frontend";

  // They may read the `precompiled` folder.
  CompilerProcesses(const FrontEndSetting& setting, const fs::path& precompiled);

  // A new one. With `output`, it may write a precompiled header there.
  Started Start(const Fd* output = nullptr) const;

  // The spare, or else a new one, and begins to start the next spare. A sandbox goes on showing a
  // folder that has been replaced, so a spare serves only the version of the headers that it saw.
  Started Take(const std::string& headers_version);

 private:
  // A spare loads NVRTC while it waits. Another process loads it only if it has to compile.
  Started StartSpare() const;
  Started StartCommand(const std::vector<std::string>& command, const Fd* output) const;

  const sandbox::Sandbox sandbox_;
  const sandbox::Policy policy_;
  const std::string program_;
  const std::string nvrtc_library_;

  std::mutex mutex_;
  std::string version_of_spare_;
  // It comes last, so that its task has ended before any other member is destroyed.
  std::future<Started> spare_;
};

}  // namespace kernseal
