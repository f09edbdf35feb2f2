// The confined Python interpreters in which Triton submissions are recorded.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/setting.h"

namespace kernseal {

// Importing PyTorch takes seconds, so from the first Take on some interpreters are always started
// ahead of need. The pool owns these spares. When it is destroyed, it waits for those that are
// still starting, and kills them all. Thread-safe.
class InterpreterPool {
 public:
  // Asks the setting's Python about itself, and starts no spare yet. Fails if there is no such
  // Python, if it cannot answer, or if the toolkit has no ptxas for what it would compile.
  static absl::StatusOr<std::unique_ptr<InterpreterPool>> Create(const FrontEndSetting& setting);

  // An interpreter that is ready, and has seen no submission. Fails if none starts.
  absl::StatusOr<RecorderProcess> Take();

  // What a module names as its compiler.
  const std::string& version() const { return interpreter_.version; }

 private:
  struct Interpreter {
    sandbox::Policy policy;
    std::vector<std::string> command;
    std::string version;
  };

  using Spare = std::future<absl::StatusOr<RecorderProcess>>;

  InterpreterPool(sandbox::Sandbox sandbox, Interpreter interpreter)
      : sandbox_(std::move(sandbox)), interpreter_(std::move(interpreter)) {}

  // `description` is what probe.py printed.
  static absl::StatusOr<Interpreter> ReadDescription(const FrontEndSetting& setting,
                                                     const std::string& description);

  absl::StatusOr<RecorderProcess> Start() const;
  // The oldest spare, which is not valid if there was none.
  Spare TakeSpareAndRefill();

  const sandbox::Sandbox sandbox_;
  const Interpreter interpreter_;

  std::mutex mutex_;
  // They come last, so that their tasks have ended before any other member is destroyed.
  std::deque<Spare> spares_;
};

}  // namespace kernseal
