// kernseal problem import. Python turns each source into a pack, and repairs it for as long as admission objects.

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/device/pytorch.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"
#include "sandbox/sandbox.h"

namespace kernseal {
namespace {

using Json = nlohmann::json;

constexpr int kAttempts = 6;
constexpr absl::Duration kConversionLimit = absl::Minutes(5);
constexpr size_t kReplyLimit = 16 << 20;

std::string Text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// The process of python/pytorch_packs/importer. One that ends is started again for the next question.
class Converter {
 public:
  explicit Converter(fs::path python) : python_(std::move(python)) {}

  absl::StatusOr<Json> Ask(const Json& question) {
    if (child_ == nullptr) {
      const fs::path script = PyTorchScript(Installation::OfThisProgram());
      ASSIGN_OR_RETURN(child_, sandbox::Sandbox::StartTrusted({python_, "-I", script, "import"}));
    }
    const absl::Time deadline = absl::Now() + kConversionLimit;
    const absl::Status sent = child_->channel().Send(Text(question), deadline);
    const absl::StatusOr<sandbox::Packet> packet = sent.ok() ? child_->channel().Receive(kReplyLimit, deadline) : sent;
    if (packet.ok()) return Json::parse(packet->bytes);
    const auto child = std::move(child_);
    if (absl::IsDeadlineExceeded(packet.status()))
      return Unmet("Python did not answer within ", absl::FormatDuration(kConversionLimit));
    child->Wait(absl::Now() + absl::Seconds(1));
    return Unmet("Python ended with ", child->Kill().Describe(), ". ", child->Output(1000));
  }

 private:
  const fs::path python_;
  std::unique_ptr<sandbox::Child> child_;
};

struct Result {
  // "admitted", "kept" or "refused".
  std::string state;
  // What was changed, or why it is refused.
  std::vector<std::string> notes;
};

Result Refused(const std::string& cause) { return {"refused", {cause}}; }

Json Describe(const AdmissionReport& report) {
  Json margins = Json::array();
  for (const Margin& margin : report.margins) {
    // JSON has no infinity.
    const double share = margin.share < 1e300 ? margin.share : 1e300;
    margins.push_back({{"case", margin.case_name},
                       {"profile", margin.profile},
                       {"member", margin.member},
                       {"honest", margin.honest},
                       {"share", share}});
  }
  return {{"objections", report.admission.objections}, {"margins", margins}};
}

class Importer {
 public:
  Importer(const ImportOptions& options, Converter& converter, Evaluator& evaluator)
      : options_(options), converter_(converter), evaluator_(evaluator) {}

  // Fails only for what would fail the next source too.
  absl::StatusOr<Result> Import(const std::string& path, const std::string& name, const Control& control) {
    const fs::path folder = fs::path(options_.out) / name;
    if (Exists(folder / "problem.toml") && !options_.replace) return Keep(folder);
    Json question = {{"path", path},
                     {"name", name},
                     {"entry", options_.entry},
                     {"max_bytes", options_.max_bytes},
                     {"compile", options_.compile},
                     {"emulated", emulated()},
                     {"attempts", Json::array()}};
    for (int attempt = 1;; ++attempt) {
      control.progress("converting");
      const absl::StatusOr<Json> answer = converter_.Ask(question);
      if (!answer.ok()) return Refused(Message(answer.status()));
      if (answer->contains("refusal")) return Refused(answer->at("refusal"));
      Pack pack;
      for (const auto& [file, text] : answer->at("files").items()) pack[file] = NormalizeText(text.get<std::string>());
      const absl::StatusOr<Problem> problem = ParseProblem(name, pack);
      if (!problem.ok()) return Refused(Message(problem.status()));
      const absl::StatusOr<AdmissionReport> report = evaluator_.Admit(*problem, control);
      if (!evaluator_.healthy()) return Internal("the device failed during ", name, ": ", report.status().message());
      if (!report.ok()) return Refused(Message(report.status()));
      if (report->admission.objections.empty()) {
        pack[kAdmissionFile] = ToJson(report->admission);
        RETURN_IF_ERROR(Write(folder, std::move(pack)));
        return Result{"admitted", answer->value("notes", std::vector<std::string>())};
      }
      if (attempt == kAttempts) return Refused(absl::StrJoin(report->admission.objections, "; "));
      question["attempts"].push_back(Describe(*report));
    }
  }

 private:
  bool emulated() const { return evaluator_.info().target.emulated(); }

  Result Keep(const fs::path& folder) const {
    const absl::StatusOr<Problem> problem = LoadProblem(folder);
    const absl::Status status = problem.ok() ? CheckAdmitted(*problem, emulated()) : problem.status();
    return status.ok() ? Result{"kept"} : Refused(Message(status) + ". It is in the folder already; see --replace");
  }

  // A folder is no pack until it has its definition, so that goes last, and an import that is cut short can go on.
  static absl::Status Write(const fs::path& folder, Pack pack) {
    std::error_code ignored;
    for (const char* file : {"problem.toml", "generator.py", "checker.py"}) fs::remove(folder / file, ignored);
    Pack definition;
    definition.insert(pack.extract("problem.toml"));
    RETURN_IF_ERROR(WritePack(folder, pack));
    return WritePack(folder, definition);
  }

  const ImportOptions& options_;
  Converter& converter_;
  Evaluator& evaluator_;
};

absl::StatusOr<int> ImportAll(const ImportOptions& options, bool json, const Machine& machine) {
  std::error_code error;
  fs::create_directories(options.out, error);
  if (error) return Invalid("cannot create ", options.out, ": ", error.message());
  ASSIGN_OR_RETURN(const auto evaluator, machine.OpenEvaluator());
  RETURN_IF_ERROR(evaluator->info().pytorch);
  Converter converter(machine.Interpreter());
  ASSIGN_OR_RETURN(const Json listing, converter.Ask({{"list", options.path}}));
  if (listing.contains("error")) return Invalid(Printable(listing.at("error").get<std::string>()));
  const Json& sources = listing.at("sources");
  Importer importer(options, converter, *evaluator);
  Json rows = Json::array();
  std::map<std::string, int> counts;
  for (const Json& source : sources) {
    const std::string name = source.at("name");
    ProgressLine progress;
    const Control control{[&](const std::string& text) {
      progress.Show(absl::StrCat(rows.size() + 1, " of ", sources.size(), ", ", name, ": ", text));
    }};
    ASSIGN_OR_RETURN(const Result result, importer.Import(source.at("path"), name, control));
    progress.Show("");
    ++counts[result.state];
    rows.push_back({{"name", name}, {"source", source.at("path")}, {"result", result.state}, {"notes", result.notes}});
    if (json) continue;
    Print(absl::StrCat(absl::AsciiStrToUpper(result.state), "  ", name, "\n"));
    for (const std::string& note : result.notes) Print("- " + Printable(note, 2000) + "\n");
  }
  const std::string& device = evaluator->info().description.name();
  const bool needs_gpu = evaluator->info().target.emulated() && counts["admitted"] > 0;
  Print(json ? Text({{"device", device}, {"problems", rows}}) + "\n"
             : absl::StrCat("\nOn ", device, ": ", counts["admitted"], " admitted, ", counts["kept"],
                            " there already, ", counts["refused"], " refused\n",
                            needs_gpu ? "To be scored, they must be admitted on a GPU too.\n" : ""));
  return counts["refused"] == 0 ? kExitPassed : kExitRejected;
}

}  // namespace

ExitCode ImportProblems(const ImportOptions& options, bool json, const Machine& machine) {
  try {
    return ImportAll(options, json, machine);
  } catch (const Json::exception& error) {
    return Internal("the importer's answer is malformed: ", error.what());
  }
}

}  // namespace kernseal
