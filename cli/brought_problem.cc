#include "cli/brought_problem.h"

#include "base/limits.h"
#include "base/text.h"
#include "cli/source_folder.h"
#include "cli/sources.h"
#include "evaluator/problem/problem_source.h"

namespace kernseal {
namespace {

constexpr absl::Duration kImportPollTime = absl::Milliseconds(100);

}  // namespace

absl::StatusOr<std::optional<v1::ProblemSource>> ReadProblemSource(const EvalOptions& options) {
  const fs::path path = options.problem;
  if (ExtensionOf(path) != ".py") {
    if (options.has_import_options) {
      return Invalid("the options of an import are for a problem that is a Python file");
    }

    const bool is_other_source = path.extension() == ".yml" || path.extension() == ".json";
    if (!is_other_source || !Exists(path)) return std::nullopt;
    return Invalid(options.problem,
                   " needs the files beside it, so 'kernseal problem import' it first");
  }

  v1::ProblemSource source;
  source.mutable_file()->set_name(Printable(path.stem().string()) + ".py");
  ASSIGN_OR_RETURN(*source.mutable_file()->mutable_content(),
                   ReadNamedFile(path, limits::kPackFileBytes));

  const ImportOptions& import = options.import;
  source.set_entry(Printable(import.entry));
  source.set_shapes(import.shapes);
  source.set_precision(import.precision);
  source.set_libraries(import.libraries);
  source.set_min_own_share(import.min_own_share);
  source.set_max_bytes(import.max_bytes);
  source.set_compile(import.compile);
  source.set_time_limit_seconds(import.seconds);

  ASSIGN_OR_RETURN(source, CompleteSource(std::move(source)));
  return source;
}

absl::StatusOr<std::string> BringProblem(Client& client, const v1::ProblemSource& source,
                                         const absl::Notification& interrupted,
                                         ProgressLine& progress) {
  v1::ImportProblemRequest request;
  *request.mutable_source() = source;
  request.set_no_wait(true);

  do {
    const auto response = client.Call<v1::ImportProblemResponse>(request);
    if (absl::IsUnimplemented(response.status())) {
      return Unmet("this server is too old to take a problem as a file");
    }
    RETURN_IF_ERROR(response.status());

    if (response->has_problem()) return response->problem().name();
    progress.Show("importing " + source.file().name() + ": " + response->progress());
  } while (!interrupted.WaitForNotificationWithTimeout(kImportPollTime));

  return absl::CancelledError("the wait for the import was cancelled");
}

}  // namespace kernseal
