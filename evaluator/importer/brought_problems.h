// Imports the problems that submitters bring to a worker.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "evaluator/importer/importer.h"

namespace kernseal {

// Keeps each admitted pack in a folder, under its name, and imports none twice. Thread-safe:
// several imports convert side by side, and take turns on the device.
class BroughtProblems {
 public:
  // The evaluator must outlive it. Nothing is started or created before the first import.
  BroughtProblems(fs::path folder, sandbox::Sandbox sandbox, fs::path python, Evaluator& evaluator)
      : folder_(std::move(folder)),
        sandbox_(std::move(sandbox)),
        python_(std::move(python)),
        evaluator_(evaluator) {}

  // `source` must be complete, and `name` its name. INVALID_ARGUMENT, with the cause, if the source
  // cannot be a problem. Any other error is not the source's.
  absl::StatusOr<Pack> Import(const v1::ProblemSource& source, const std::string& name,
                              const Importer::Progress& progress);

 private:
  absl::StatusOr<std::unique_ptr<Importer>> TakeImporter();

  const fs::path folder_;
  const sandbox::Sandbox sandbox_;
  const fs::path python_;
  Evaluator& evaluator_;

  std::mutex mutex_;
  // Their Python has started, which takes seconds.
  std::vector<std::unique_ptr<Importer>> idle_;
};

}  // namespace kernseal
