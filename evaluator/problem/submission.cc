#include "evaluator/problem/submission.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/compiler_options.h"
#include "evaluator/problem/source_text.h"
#include "evaluator/problem/sweeps.h"

namespace kernseal {
namespace {

using SourceFiles = google::protobuf::RepeatedPtrField<v1::SourceFile>;

bool IsPlainPath(const std::string& path) {
  // Printable changes a path that is too long, too.
  if (Printable(path, limits::kFileNameBytes) != path) return false;
  if (path.find_first_of("\"\\\n\t") != std::string::npos) return false;

  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    if (part.empty() || part == "." || part == "..") return false;
  }
  return true;
}

// Whether the files of one side could all be written into a folder.
absl::Status CheckNames(const SourceFiles& files) {
  std::set<std::string> names;
  for (const v1::SourceFile& file : files) {
    RETURN_IF_ERROR(CheckPath("file name", file.name()));
    const bool is_new = names.insert(file.name()).second;
    if (!is_new) return Invalid("two files are called ", file.name());
  }

  for (const std::string& name : names) {
    const std::string folder = name + "/";
    const auto first_inside = names.lower_bound(folder);
    if (first_inside != names.end() && first_inside->starts_with(folder)) {
      return Invalid(name, " is both a file and a folder");
    }
  }
  return absl::OkStatus();
}

size_t ContentBytes(const SourceFiles& files) {
  size_t bytes = 0;
  for (const v1::SourceFile& file : files) bytes += file.content().size();
  return bytes;
}

absl::Status CheckCompileOnly(const v1::Submission& submission) {
  const bool inspects =
      submission.want_profile() || submission.want_profile_report() || submission.want_sanitizer();
  if (inspects && submission.compile_only()) {
    return Invalid("what is only compiled cannot be profiled or sanitized");
  }

  const bool names_architecture = !submission.architecture().empty();
  if (!submission.compile_only()) {
    if (!names_architecture) return absl::OkStatus();
    return Invalid("an architecture is for compiling only; to choose a GPU, name its model");
  }

  const bool asks_for_a_run = submission.control() || submission.cards() > 1;
  if (asks_for_a_run) return Invalid("compiling only takes neither a control nor several cards");
  return names_architecture ? CheckArchitecture(submission.architecture()) : absl::OkStatus();
}

absl::Status CheckChoices(const v1::Submission& submission) {
  const auto old_choices = std::ranges::count_if(submission.choices(), &v1::Choice::old);
  if (std::max(old_choices, submission.choices_size() - old_choices) > limits::kTunables) {
    return Invalid("more than ", limits::kTunables, " choices for a side");
  }

  const auto of_new = std::ssize(Combinations(SettingsOfSide(submission, /*is_old=*/false)));
  const auto of_old = std::ssize(Combinations(SettingsOfSide(submission, /*is_old=*/true)));

  for (const v1::Choice& choice : submission.choices()) {
    const int64_t combinations = choice.old() ? of_old : of_new;
    const std::string name = Printable(choice.name(), limits::kTunableNameBytes);
    const bool is_of_sweep = name == kSweepName && combinations > 0;
    const int64_t count = is_of_sweep ? combinations : limits::kConfigurations;
    if (name != choice.name() || choice.index() < 0 || choice.index() >= count) {
      return Invalid("'", name, "' has no configuration ", choice.index());
    }
  }
  return absl::OkStatus();
}

// Checks how the submission asks to be evaluated.
absl::Status CheckSettings(const v1::Submission& submission) {
  if (submission.nonce().size() > limits::kNonceBytes) {
    return Invalid("the nonce is over the limit of ", limits::kNonceBytes, " bytes");
  }
  if (!v1::DeviceKind_IsValid(submission.device())) {
    return Invalid("unknown device kind ", submission.device());
  }

  if (!v1::Effort_IsValid(submission.effort()))
    return Invalid("unknown effort ", submission.effort());

  const bool is_comparison = !submission.old_files().empty();
  const bool names_problem = !submission.problem().empty();
  if (submission.has_interface() && (names_problem || !is_comparison)) {
    return Invalid("tensors and shapes are for a comparison, in place of a problem");
  }

  if (submission.has_old_settings() && !is_comparison) {
    return Invalid("settings for an old side are for a comparison");
  }

  // 0 is a submission that does not say.
  if (submission.cards() < 0 || submission.cards() > limits::kCards) {
    return Invalid("cards must be 1 to ", limits::kCards);
  }

  RETURN_IF_ERROR(CheckCompileOnly(submission));
  for (const bool is_old : {false, true}) {
    const v1::BuildSettings settings = SettingsOfSide(submission, is_old);
    RETURN_IF_ERROR(CheckOptions(settings.options()));
    RETURN_IF_ERROR(CheckSweeps(settings));
  }
  return CheckChoices(submission);
}

// Each side of a match was within the limits as a submission of its own.
absl::Status CheckSize(const v1::Submission& submission) {
  const int submissions = submission.match() ? 2 : 1;

  const int files = submission.files_size() + submission.old_files_size();
  if (files > submissions * limits::kSubmissionFiles) {
    return Invalid("the submission has more than ", limits::kSubmissionFiles, " files");
  }

  const size_t bytes = ContentBytes(submission.files()) + ContentBytes(submission.old_files());
  if (bytes > submissions * limits::kSubmissionBytes) {
    return Invalid("the submission has ", bytes, " bytes, over the limit of ",
                   SizeText(limits::kSubmissionBytes));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPath(const std::string& what, const std::string& path) {
  if (IsPlainPath(path)) return absl::OkStatus();

  const std::string shown = Printable(path, limits::kFileNameBytes);
  return Invalid("the ", what, " '", shown, "' must be a relative path of at most ",
                 limits::kFileNameBytes, " bytes, without '..', quotes or backslashes");
}

bool BuildsCudaFiles(const std::string& python) {
  const auto has = [&](const char* text) { return absl::StrContains(python, text); };
  const char* const entry_points[] = {"class ModelNew", "def custom_kernel", "def run(",
                                      "def solution"};
  return has("cpp_extension") && std::ranges::any_of(entry_points, has);
}

bool IsBareExtension(const std::vector<std::string>& texts) {
  const auto binds = [](const std::string& text) {
    return absl::StrContains(text, "PYBIND11_MODULE") && NamesFunction(text, "PYBIND11_MODULE");
  };
  const auto launches = [](const std::string& text) {
    return NamesFunction(text, "solution") ||
           std::ranges::any_of(FindComments(text), &Comment::is_plan);
  };
  return std::ranges::any_of(texts, binds) && std::ranges::none_of(texts, launches);
}

absl::Status CheckSubmission(const v1::Submission& submission) {
  const bool has_files = !submission.files().empty();
  if (submission.control() && (has_files || !submission.old_files().empty())) {
    return Invalid("a control checks the problem's own code, and takes no files");
  }
  if (!submission.control() && !has_files) return Invalid("the submission has no files");

  RETURN_IF_ERROR(CheckSize(submission));
  RETURN_IF_ERROR(CheckSettings(submission));
  RETURN_IF_ERROR(CheckNames(submission.files()));
  return CheckNames(submission.old_files());
}

}  // namespace kernseal
