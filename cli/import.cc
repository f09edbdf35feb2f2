// kernseal problem import.

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/importer/importer.h"

namespace kernseal {
namespace {

using Json = nlohmann::json;

void PrintResult(const ImportSource& source, const ImportResult& result) {
  Print(absl::StrCat(absl::AsciiStrToUpper(result.state), "  ", source.name, "\n"));
  for (const std::string& note : result.notes) Print("- " + Printable(note, 2000) + "\n");
}

}  // namespace

ExitCode ImportProblems(const ImportOptions& options, bool json, const Machine& machine) {
  std::error_code error;
  fs::create_directories(options.out, error);
  if (error) return Invalid("cannot create ", options.out, ": ", error.message());

  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  RETURN_IF_ERROR(evaluator->info().pytorch);
  Importer importer(options, machine.Interpreter(), *evaluator);
  ASSIGN_OR_RETURN(const std::vector<ImportSource> sources, importer.ListSources());

  Json rows = Json::array();
  std::map<std::string, int> counts;
  for (const ImportSource& source : sources) {
    ProgressLine progress;
    const auto show_progress = [&](const std::string& text) {
      progress.Show(
          absl::StrCat(rows.size() + 1, " of ", sources.size(), ", ", source.name, ": ", text));
    };
    ASSIGN_OR_RETURN(const ImportResult result,
                     importer.Import(source, {.progress = show_progress}));
    progress.Show("");

    ++counts[result.state];
    rows.push_back({{"name", source.name},
                    {"source", source.path},
                    {"result", result.state},
                    {"notes", result.notes}});
    if (!json) PrintResult(source, result);
  }

  const std::string& device = evaluator->info().description.name();
  if (json) {
    const Json report = {{"device", device}, {"problems", rows}};
    Print(report.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  } else {
    const bool needs_gpu = evaluator->info().target.emulated() && counts["admitted"] > 0;
    Print(absl::StrCat("\nOn ", device, ": ", counts["admitted"], " admitted, ", counts["kept"],
                       " there already, ", counts["refused"], " refused\n"));
    if (needs_gpu) Print("To be scored, they must be admitted on a GPU too.\n");
  }
  return counts["refused"] == 0 ? kExitPassed : kExitRejected;
}

}  // namespace kernseal
