#include "evaluator/importer/importer.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/operators.h"

namespace kernseal {
namespace {

// The order of a source's sizes and outputs matters.
using Json = nlohmann::ordered_json;

constexpr size_t kStepBytes = 100;
constexpr char kStartingPyTorch[] = "starting PyTorch";

// For the progress bar. Admission takes the rest.
constexpr double kShareOfConverting = 0.6;

PythonChild::Starter ReaderStarter(const sandbox::Sandbox& sandbox, const PyTorchSetting& pytorch) {
  const auto command = sandbox.installation().PythonCommand(pytorch.python, "importer.reader_main");
  return [command] { return sandbox::Sandbox::StartTrusted(command); };
}

PythonChild::Starter ConverterStarter(const sandbox::Sandbox& sandbox, PyTorchSetting pytorch) {
  pytorch.policy.private_bytes = limits::kConverterMemory;
  const auto command = sandbox.installation().PythonCommand(pytorch.python, "importer.main");
  return [sandbox, pytorch, command] { return sandbox.Start(pytorch.policy, command); };
}

// A failed admission, as repairs.py reads it.
Json Describe(const AdmissionReport& report) {
  constexpr double kInPlaceOfInfinity = 1e300;  // JSON has none.

  Json margins = Json::array();
  for (const Margin& margin : report.margins) {
    const double share = margin.share < kInPlaceOfInfinity ? margin.share : kInPlaceOfInfinity;
    margins.push_back({{"case", margin.case_name},
                       {"profile", margin.profile},
                       {"member", margin.member},
                       {"honest", margin.honest},
                       {"share", share}});
  }
  return {{"objections", report.admission.objections}, {"margins", margins}};
}

// The converter has run a stranger's code, so its file names could lead anywhere.
absl::StatusOr<Pack> PackOf(const Json& answer) {
  Pack pack;
  for (const auto& [file, text] : answer.at("files").items()) {
    if (!IsPlainName(file)) return Invalid("a pack cannot have the file ", Printable(file));

    pack[file] = NormalizeText(text.get<std::string>());
    if (pack[file].size() > limits::kPackFileBytes) {
      return Invalid(file, " would be over the limit of ", SizeText(limits::kPackFileBytes));
    }
  }
  return pack;
}

// A folder is no pack until it has its definition. That goes last, so that an import that was cut
// short can go on.
absl::Status WriteDefinitionLast(const fs::path& folder, Pack pack) {
  std::error_code ignored;
  for (const char* file : {"problem.toml", "generator.py", "checker.py", "variants.py"}) {
    fs::remove(folder / file, ignored);
  }

  Pack definition;
  definition.insert(pack.extract("problem.toml"));
  RETURN_IF_ERROR(WritePack(folder, pack));
  return WritePack(folder, definition);
}

}  // namespace

// The import of one source, within its time limit. What it is given must outlive it.
class Importer::Run {
 public:
  Run(Importer& importer, const ImportSource& source, const ImportOptions& options,
      const Progress& progress)
      : importer_(importer),
        options_(options),
        source_(source),
        progress_(progress),
        deadline_(absl::Now() + absl::Seconds(options_.seconds)) {}

  absl::StatusOr<ImportResult> Perform() {
    const absl::Status status = RetryIfDisturbed([this] { return ReadAndAdmit(); });
    if (IsDisturbed(status)) return status;
    if (!importer_.evaluator_.healthy()) {
      return Internal("the device failed during ", source_.name, ": ", status.message());
    }

    if (status.ok()) {
      RETURN_IF_ERROR(WriteDefinitionLast(fs::path(options_.out) / source_.name, std::move(pack_)));
      return ImportResult{.state = "admitted", .notes = notes_};
    }

    // None of the source's code has run by then, so the next one would fare no better.
    if (step_ == kStartingPyTorch && !IsLate()) {
      return WithContext(Internal(status.message()), "PyTorch does not start confined");
    }

    const std::string cause =
        IsLate() ? absl::StrCat("it took more than ", options_.seconds, " s; see --time-limit")
                 : Message(status);
    return ImportResult{.state = "refused", .notes = {cause}, .step = step_};
  }

 private:
  bool IsLate() const { return absl::Now() >= deadline_; }

  void Begin(const std::string& step, double share) {
    step_ = Printable(step, kStepBytes);
    share_ = std::max(share_, share);
    progress_(step_, share_);
  }

  // A refusal is an error.
  absl::StatusOr<Json> Ask(PythonChild& child, const Json& question) {
    const auto listen = [this](const Json& message) {
      const double share = std::clamp(message.value("share", 0.0), 0.0, 1.0);
      Begin(message.at("step"), share * kShareOfConverting);
    };

    ASSIGN_OR_RETURN(Json answer, child.Ask(question, deadline_, listen));
    if (answer.contains("refusal")) return Invalid(answer.at("refusal").get<std::string>());
    return answer;
  }

  absl::Status ReadAndAdmit() {
    try {
      Begin("reading it", 0);
      const Json wanted = {{"read", source_.path}, {"entry", options_.entry}};
      ASSIGN_OR_RETURN(const Json read, Ask(importer_.reader_, wanted));
      return ConvertUntilAdmitted(read.at("source"));
    } catch (const Json::exception& error) {
      return Internal("the importer's answer is malformed: ", error.what());
    }
  }

  absl::Status ConvertUntilAdmitted(const Json& source) {
    ASSIGN_OR_RETURN(const v1::Problem::Libraries libraries, ParseLibraries(options_.libraries));
    const std::vector<std::string> operators(libraries.operators().begin(),
                                             libraries.operators().end());

    const Json options = {{"max_bytes", options_.max_bytes},
                          {"shapes", options_.shapes},
                          {"precision", options_.precision},
                          {"compile", options_.compile},
                          {"all_operators", libraries.all()},
                          {"operators", operators},
                          {"min_own_share", options_.min_own_share},
                          {"emulated", importer_.emulated()},
                          {"card_bytes", importer_.evaluator_.info().target.memory_bytes()}};
    Json question = {{"source", source}, {"options", options}, {"attempts", Json::array()}};

    for (int attempt = 1;; ++attempt) {
      if (attempt == 1) Begin(kStartingPyTorch, 0);
      ASSIGN_OR_RETURN(const Json answer, Ask(importer_.converter_, question));
      ASSIGN_OR_RETURN(pack_, PackOf(answer));
      notes_ = answer.value("notes", std::vector<std::string>());

      ASSIGN_OR_RETURN(const AdmissionReport report, Admit());
      const std::vector<std::string>& objections = report.admission.objections;
      if (objections.empty()) {
        pack_[kAdmissionFile] = ToJson(report.admission);
        return absl::OkStatus();
      }

      if (attempt == limits::kImportAttempts) return Invalid(absl::StrJoin(objections, "; "));
      question["attempts"].push_back(Describe(report));
    }
  }

  absl::StatusOr<AdmissionReport> Admit() {
    Begin("admitting it", kShareOfConverting);
    ASSIGN_OR_RETURN(const Problem problem, ParseProblem(source_.name, pack_));

    const auto show = [this](const std::string& text) {
      Begin("admitting it (" + text + ")", std::midpoint(share_, 1.0));
    };
    const Control control{.progress = show, .cancelled = [this] { return IsLate(); }};
    return importer_.evaluator_.Admit(problem, control);
  }

  Importer& importer_;
  const ImportOptions& options_;
  const ImportSource& source_;
  const Progress& progress_;
  const absl::Time deadline_;

  std::string step_;
  double share_ = 0;

  // Of the latest attempt.
  Pack pack_;
  std::vector<std::string> notes_;
};

Importer::Importer(const sandbox::Sandbox& sandbox, const PyTorchSetting& pytorch,
                   Evaluator& evaluator)
    : evaluator_(evaluator),
      reader_(ReaderStarter(sandbox, pytorch)),
      converter_(ConverterStarter(sandbox, pytorch)) {}

absl::StatusOr<ImportListing> Importer::ListSources(const std::string& path) {
  const absl::Time deadline = absl::Now() + absl::Seconds(limits::kImportSeconds);
  const auto ignore_steps = [](const Json&) {};
  ASSIGN_OR_RETURN(const Json answer, reader_.Ask({{"list", path}}, deadline, ignore_steps));

  try {
    if (answer.contains("error")) return Invalid(Printable(answer.at("error").get<std::string>()));

    ImportListing listing;
    for (const Json& source : answer.at("sources")) {
      listing.sources.push_back({.path = source.at("path"), .name = source.at("name")});
    }
    for (const Json& file : answer.at("skipped")) {
      listing.skipped[file.at("cause")].push_back(file.at("path"));
    }
    return listing;
  } catch (const Json::exception& error) {
    return Internal("the importer's listing is malformed: ", error.what());
  }
}

absl::StatusOr<ImportResult> Importer::Import(const ImportSource& source,
                                              const ImportOptions& options,
                                              const Progress& progress) {
  const fs::path folder = fs::path(options.out) / source.name;
  if (Exists(folder / "problem.toml") && !options.replace) return KeepExisting(folder);

  return Run(*this, source, options, progress).Perform();
}

ImportResult Importer::KeepExisting(const fs::path& folder) const {
  const absl::StatusOr<Problem> problem = LoadProblem(folder);
  const absl::Status usable = problem.ok() ? CheckAdmitted(*problem, emulated()) : problem.status();
  if (usable.ok()) return {.state = "kept"};

  const std::string cause = Message(usable) + ". It is in the folder already; see --replace";
  return {.state = "refused", .notes = {cause}, .step = "looking for an earlier import"};
}

}  // namespace kernseal
