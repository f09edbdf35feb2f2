// kernseal problem import.

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/importer/importer.h"
#include "evaluator/judge/open.h"

namespace kernseal {
namespace {

using Json = nlohmann::json;

constexpr size_t kBarWidth = 20;
constexpr size_t kNoteBytes = 2000;

// For each cause. --json names them all.
constexpr size_t kSkippedFilesShown = 10;

std::string Bar(double share) {
  const auto filled = static_cast<size_t>(share * kBarWidth);
  return "[" + std::string(filled, '#') + std::string(kBarWidth - filled, '.') + "]";
}

// Gathers the results, and prints them as text while they come, or as JSON at the end.
class ImportReport {
 public:
  explicit ImportReport(bool json) : json_(json) {}

  int count(const std::string& state) { return counts_[state]; }

  void AddSkipped(const std::string& cause, std::vector<std::string> paths) {
    for (const std::string& path : paths) skipped_.push_back({{"path", path}, {"cause", cause}});
    if (json_) return;

    const size_t count = paths.size();
    if (count > kSkippedFilesShown) {
      paths.resize(kSkippedFilesShown);
      paths.push_back(absl::StrCat("and ", count - kSkippedFilesShown, " more; see --json"));
    }
    Print(absl::StrCat("SKIPPED  ", cause, "\n- ", absl::StrJoin(paths, "\n- "), "\n"));
  }

  void Add(const ImportSource& source, const ImportResult& result) {
    ++counts_[result.state];
    problems_.push_back({{"name", source.name},
                         {"source", source.path},
                         {"result", result.state},
                         {"notes", result.notes}});
    if (!result.step.empty()) problems_.back()["step"] = result.step;
    if (json_) return;

    Print(absl::StrCat(absl::AsciiStrToUpper(result.state), "  ", source.name, "\n"));
    for (const std::string& note : result.notes) Print("- " + Printable(note, kNoteBytes) + "\n");
    if (!result.step.empty()) Print("- It gave up while " + result.step + ".\n");
  }

  void Finish(const DeviceInfo& info) {
    const std::string& device = info.description.name();
    if (json_) {
      const Json report = {{"device", device}, {"problems", problems_}, {"skipped", skipped_}};
      Print(report.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
      return;
    }

    Print(absl::StrCat("\nOn ", device, ": ", count("admitted"), " admitted, ", count("kept"),
                       " there already, ", count("refused"), " refused\n"));
    const bool needs_gpu = info.target.emulated() && count("admitted") > 0;
    if (needs_gpu) Print("To be scored, they must be admitted on a GPU too.\n");
  }

 private:
  const bool json_;
  std::map<std::string, int> counts_;
  Json problems_ = Json::array();
  Json skipped_ = Json::array();
};

absl::StatusOr<ImportResult> ImportWithBar(Importer& importer, const ImportOptions& options,
                                           const std::vector<ImportSource>& sources, size_t index) {
  const ImportSource& source = sources[index];
  const std::string place = absl::StrCat(index + 1, "/", sources.size());

  ProgressLine line;
  const auto show = [&](const std::string& step, double share) {
    const double done = (static_cast<double>(index) + share) / static_cast<double>(sources.size());
    line.Show(absl::StrCat(Bar(done), " ", place, " ", step, ": ", source.name));
  };
  return importer.Import(source, options, show);
}

}  // namespace

ExitCode ImportProblems(const ImportOptions& options, bool json, const Machine& machine) {
  std::error_code error;
  fs::create_directories(options.out, error);
  if (error) return Invalid("cannot create ", options.out, ": ", error.message());

  ASSIGN_OR_RETURN(EvaluatorOptions evaluator_options, machine.ForOneUser().ForEvaluator());
  // A stranger's source could leave code in the cache, which other packs' baselines would load.
  evaluator_options.keeps_python_files = false;

  ASSIGN_OR_RETURN(EvaluatorParts parts, OpenParts(evaluator_options));
  const sandbox::Sandbox sandbox = parts.sandbox;
  const PyTorchSetting pytorch = parts.pytorch;
  RETURN_IF_ERROR(pytorch.found);

  ASSIGN_OR_RETURN(const auto evaluator, Assemble(std::move(parts)));
  Importer importer(sandbox, pytorch, *evaluator);
  ASSIGN_OR_RETURN(const ImportListing listing, importer.ListSources(options.path));

  ImportReport report(json);
  for (const auto& [cause, paths] : listing.skipped) report.AddSkipped(cause, paths);

  for (size_t i = 0; i < listing.sources.size(); ++i) {
    ASSIGN_OR_RETURN(const ImportResult result,
                     ImportWithBar(importer, options, listing.sources, i));
    report.Add(listing.sources[i], result);
  }

  report.Finish(evaluator->info());
  return report.count("refused") == 0 ? kExitPassed : kExitRejected;
}

}  // namespace kernseal
