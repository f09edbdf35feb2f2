// Makes admitted packs of PyTorch code. docs/importing.md says what it takes.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "evaluator/importer/options.h"
#include "evaluator/judge/evaluator.h"
#include "sandbox/sandbox.h"

namespace kernseal {

struct ImportSource {
  std::string path;
  // Of the pack that it becomes.
  std::string name;
};

struct ImportResult {
  // "admitted", "kept" or "refused".
  std::string state;
  // What was changed, or why it is refused.
  std::vector<std::string> notes;
};

// Has the Python in this folder turn each source into a pack, and repair the pack for as long as
// admission objects. It owns that Python process, and starts another if it ends. A source that
// cannot be imported is a result; a Status is what would fail the next source too. Not thread-safe.
class Importer {
 public:
  // `python` must have PyTorch. The evaluator must outlive the importer.
  Importer(ImportOptions options, fs::path python, Evaluator& evaluator)
      : options_(std::move(options)), python_(std::move(python)), evaluator_(evaluator) {}

  absl::StatusOr<std::vector<ImportSource>> ListSources();
  absl::StatusOr<ImportResult> Import(const ImportSource& source, const Control& control);

 private:
  bool emulated() const { return evaluator_.info().target.emulated(); }

  absl::StatusOr<nlohmann::json> AskPython(const nlohmann::json& question);
  absl::StatusOr<ImportResult> ConvertAndAdmit(const ImportSource& source, const Control& control);
  ImportResult KeepExisting(const fs::path& folder) const;

  const ImportOptions options_;
  const fs::path python_;
  Evaluator& evaluator_;
  std::unique_ptr<sandbox::Child> child_;
};

}  // namespace kernseal
