// One of the importer's two Python processes.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <utility>

#include "sandbox/sandbox.h"

namespace kernseal {

// Asks a process questions in JSON. It starts the process at the first question, and another if
// that one ends. Not thread-safe.
class PythonChild {
 public:
  using Starter = std::function<absl::StatusOr<std::unique_ptr<sandbox::Child>>()>;
  // Gets each message with a "step" that comes before the answer.
  using Listener = std::function<void(const nlohmann::ordered_json&)>;

  explicit PythonChild(Starter start) : start_(std::move(start)) {}

  // DEADLINE_EXCEEDED if the answer is late, and ABORTED if the process ends or makes no sense.
  // Either way the process is gone. Any other error means that none could be started.
  absl::StatusOr<nlohmann::ordered_json> Ask(const nlohmann::ordered_json& question,
                                             absl::Time deadline, const Listener& listener);

 private:
  absl::StatusOr<nlohmann::ordered_json> Converse(const nlohmann::ordered_json& question,
                                                  absl::Time deadline, const Listener& listener);

  const Starter start_;
  std::unique_ptr<sandbox::Child> child_;
};

}  // namespace kernseal
