// Makes admitted packs of PyTorch code. docs/importing.md says what it takes.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "evaluator/device/pytorch_setting.h"
#include "evaluator/importer/options.h"
#include "evaluator/importer/python_child.h"
#include "evaluator/judge/evaluator.h"

namespace kernseal {

struct ImportSource {
  std::string path;
  // Of the pack that it becomes.
  std::string name;
};

// All that lies under the path that was named.
struct ImportListing {
  std::vector<ImportSource> sources;
  // The files that are no part of any source, by the cause.
  std::map<std::string, std::vector<std::string>> skipped;
};

struct ImportResult {
  // "admitted", "kept" or "refused".
  std::string state;
  // What was changed, or why it is refused.
  std::vector<std::string> notes;
  // For a refusal, what was being done, such as "tracing it at its own sizes".
  std::string step;
};

// Turns each source into a pack, and repairs the pack for as long as admission objects.
//
// It owns two Python processes. The reader sees the user's files, and runs none of their code. The
// converter runs that code, confined as a pack's Python is.
//
// A source that cannot be imported is a result; a Status is what would fail the next source too.
// Not thread-safe.
class Importer {
 public:
  // Gets each step as it begins, and roughly what share of the source's import is done.
  using Progress = std::function<void(const std::string& step, double share)>;

  // PyTorch must have been found. The evaluator must outlive the importer.
  Importer(const sandbox::Sandbox& sandbox, const PyTorchSetting& pytorch, Evaluator& evaluator);

  absl::StatusOr<ImportListing> ListSources(const std::string& path);
  absl::StatusOr<ImportResult> Import(const ImportSource& source, const ImportOptions& options,
                                      const Progress& progress);

 private:
  class Run;

  bool emulated() const { return evaluator_.info().target.emulated(); }
  ImportResult KeepExisting(const fs::path& folder) const;

  Evaluator& evaluator_;
  PythonChild reader_;
  PythonChild converter_;
};

}  // namespace kernseal
