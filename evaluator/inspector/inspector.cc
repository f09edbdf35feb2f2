#include "evaluator/inspector/inspector.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/inspector/advice.h"
#include "evaluator/inspector/findings.h"
#include "evaluator/inspector/tool.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

constexpr char kReportFile[] = "profile.ncu-rep";
constexpr char kLogFile[] = "log.txt";
constexpr char kSourceFolder[] = "source";

constexpr size_t kShownComplaintBytes = 600;

// For a run in which the runner or the tool failed.
absl::Status ExplainToolFailure(const Tool& tool, const Tool::Ending& ending) {
  const std::string said =
      absl::StrReplaceAll(tool.Read(kLogFile).value_or("") + ending.output, {{tool.Path(""), ""}});
  if (absl::StrContains(said, "ERR_NVGPUCTRPERM")) {
    return Unmet(
        "the driver keeps its counters for administrators. To open them, load it with "
        "NVreg_RestrictProfilingToAdminUsers=0");
  }
  return Unmet("it failed: ", Printable(absl::StripAsciiWhitespace(said), kShownComplaintBytes));
}

// The profiler prints the lines only of files that it finds. Gives their paths, between commas.
absl::StatusOr<std::string> WriteSources(const Tool& tool, const SourceLines& sources) {
  std::vector<std::string> paths;
  for (const wire::Source& file : sources.files()) {
    RETURN_IF_ERROR(CheckPath("file name", file.name()));
    const fs::path path = fs::path(tool.Path(kSourceFolder)) / file.name();
    RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
    RETURN_IF_ERROR(WriteFile(path, file.text()));
    paths.push_back(path);
  }
  return absl::StrJoin(paths, ",");
}

// It must not import sources into its report, since a #line directive can name any file.
std::vector<std::string> ProfilerArguments(const Tool& tool) {
  std::vector<std::string> arguments = {"--export", tool.Path(kReportFile)};
  arguments.insert(arguments.end(), {"--log-file", tool.Path(kLogFile)});
  arguments.insert(arguments.end(), {"--apply-rules", "no"});
  // By default it would lock the GPU's clocks.
  arguments.insert(arguments.end(), {"--clock-control", "none"});

  // The first launch of each kernel.
  arguments.insert(arguments.end(), {"--kernel-name-base", "mangled", "--kernel-id", ":::1"});
  arguments.insert(arguments.end(), {"--launch-count", absl::StrCat(limits::kProfiledKernels)});

  for (const char* section : kProfilerSections)
    arguments.insert(arguments.end(), {"--section", section});
  return arguments;
}

// `arguments` say which page of the report.
absl::StatusOr<std::string> PrintPage(const Tool& tool, std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--import", tool.Path(kReportFile), "--csv"});
  arguments.insert(arguments.end(), {"--print-units", "base", "--print-kernel-base", "mangled"});
  arguments.insert(arguments.end(), {"--log-file", tool.Path(kLogFile)});

  ASSIGN_OR_RETURN(const Tool::Ending ending, tool.Run(arguments));
  if (!ending.ok) return ExplainToolFailure(tool, ending);
  return tool.Read(kLogFile);
}

// Null for a kernel that only prepares.
const wire::Kernel* FindTimedKernel(const wire::SoloRun& run, const std::string& symbol) {
  for (const wire::Step& step : run.bind().list().steps()) {
    const auto* launch = StepAs<wire::Launch>(step);
    if (launch == nullptr) continue;

    const wire::Kernel& kernel = run.module().kernels(static_cast<int>(launch->kernel()));
    if (kernel.symbol() == symbol) return &kernel;
  }
  return nullptr;
}

std::vector<std::string> SanitizerArguments(const Tool& tool, const std::string& check) {
  std::vector<std::string> arguments = {"--tool", check, "--log-file", tool.Path(kLogFile)};
  arguments.insert(arguments.end(), {"--show-backtrace", "device", "--strip-paths", "no"});

  // Without it, a write just past one tensor could land in the next.
  if (check == "memcheck") arguments.insert(arguments.end(), {"--padding", "65536"});
  // The runner's copy of the inputs reads memory that the tool did not see written.
  if (check == "initcheck") arguments.insert(arguments.end(), {"--check-api-memory-access", "no"});
  return arguments;
}

}  // namespace

absl::StatusOr<ProfilerResult> Inspector::Profile(const Specimen& specimen) const {
  ASSIGN_OR_RETURN(const Tool tool, Tool::Open("ncu", toolkit_, sandbox_, recipe_, specimen));
  ASSIGN_OR_RETURN(const std::string source_files, WriteSources(tool, *specimen.sources));

  ASSIGN_OR_RETURN(const Tool::Ending ending, tool.RunOverSpecimen(ProfilerArguments(tool)));
  if (!ending.ok) return ExplainToolFailure(tool, ending);

  ProfilerResult result;
  ASSIGN_OR_RETURN(result.report, tool.Read(kReportFile));
  ASSIGN_OR_RETURN(const std::string raw_page, PrintPage(tool, {"--page", "raw"}));

  // Submitted PTX may have no lines.
  const std::string source_page =
      PrintPage(tool, {"--page", "source", "--print-source", "cuda,sass", "--resolve-source-file",
                       source_files})
          .value_or("");

  for (const KernelCounters& counters : ReadCounters(raw_page, source_page, *specimen.sources)) {
    const wire::Kernel* kernel = FindTimedKernel(specimen.run, counters.symbol);
    if (kernel != nullptr) result.profiles.push_back(Summarize(counters, *kernel));
  }

  if (result.profiles.empty()) return Unmet("it saw none of the timed kernels");
  return result;
}

absl::StatusOr<std::vector<v1::SanitizerFinding>> Inspector::Sanitize(
    const Specimen& specimen, const std::string& check) const {
  ASSIGN_OR_RETURN(const Tool tool,
                   Tool::Open("compute-sanitizer", toolkit_, sandbox_, recipe_, specimen));
  ASSIGN_OR_RETURN(const Tool::Ending ending,
                   tool.RunOverSpecimen(SanitizerArguments(tool, check)));

  const std::string log = tool.Read(kLogFile).value_or("");
  std::vector<v1::SanitizerFinding> findings = ReadFindings(log, ending.tensors, *specimen.sources);
  for (v1::SanitizerFinding& finding : findings) finding.set_tool(check);

  // No finding must not pass for a clean run where the tool did not watch.
  const bool has_watched = ending.ok && !absl::StrContains(log, "Internal Sanitizer Error");
  if (findings.empty() && !has_watched) return ExplainToolFailure(tool, ending);
  return findings;
}

}  // namespace kernseal
