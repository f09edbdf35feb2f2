// The confined Python interpreters in which answers are recorded.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/setting.h"
#include "evaluator/launch/library_step.h"
#include "sandbox/fork_server.h"

namespace kernseal {

// Importing PyTorch takes seconds, so each interpreter is a fork of one that has done so, and that
// never sees a submission. Thread-safe.
class Interpreters {
 public:
  // Asks the setting's Python about itself, and starts nothing yet. Fails if there is no such
  // Python, if it cannot answer, or if the toolkit has no ptxas for what it would compile.
  static absl::StatusOr<std::unique_ptr<Interpreters>> Create(const FrontEndSetting& setting);

  // One that is ready, and has seen no submission. Fails if none starts.
  absl::StatusOr<RecorderProcess> Take();

  // What this PyTorch has of the listed operators. It lasts as long as this object does.
  absl::StatusOr<const Operators*> GetOperators();

  // What a module names as its compiler.
  const std::string& version() const { return version_; }

  // The folders that code from TileLang includes from. Empty if this Python lacks it.
  const std::vector<std::string>& tilelang_headers() const { return tilelang_headers_; }

 private:
  Interpreters(sandbox::Sandbox sandbox, sandbox::Policy policy, std::vector<std::string> command,
               std::string version)
      : forks_(std::move(sandbox), std::move(policy), std::move(command)),
        version_(std::move(version)) {}

  sandbox::ForkServer forks_;
  const std::string version_;
  std::vector<std::string> tilelang_headers_;

  std::mutex operators_mutex_;
  std::optional<Operators> operators_;
};

}  // namespace kernseal
