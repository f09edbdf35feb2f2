#include "evaluator/importer/importer.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

using Json = nlohmann::json;

ImportResult Refused(const std::string& cause) { return {"refused", {cause}}; }

absl::Status Malformed(const Json::exception& error) {
  return Internal("the importer's answer is malformed: ", error.what());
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

Pack PackOf(const Json& answer) {
  Pack pack;
  for (const auto& [file, text] : answer.at("files").items()) {
    pack[file] = NormalizeText(text.get<std::string>());
  }
  return pack;
}

// A folder is no pack until it has its definition. That goes last, so that an import that was cut
// short can go on.
absl::Status WriteDefinitionLast(const fs::path& folder, Pack pack) {
  std::error_code ignored;
  for (const char* file : {"problem.toml", "generator.py", "checker.py"}) {
    fs::remove(folder / file, ignored);
  }

  Pack definition;
  definition.insert(pack.extract("problem.toml"));
  RETURN_IF_ERROR(WritePack(folder, pack));
  return WritePack(folder, definition);
}

}  // namespace

absl::StatusOr<std::vector<ImportSource>> Importer::ListSources() {
  try {
    ASSIGN_OR_RETURN(const Json listing, AskPython({{"list", options_.path}}));
    if (listing.contains("error")) {
      return Invalid(Printable(listing.at("error").get<std::string>()));
    }

    std::vector<ImportSource> sources;
    for (const Json& source : listing.at("sources")) {
      sources.push_back({.path = source.at("path"), .name = source.at("name")});
    }
    return sources;
  } catch (const Json::exception& error) {
    return Malformed(error);
  }
}

absl::StatusOr<ImportResult> Importer::Import(const ImportSource& source, const Control& control) {
  const fs::path folder = fs::path(options_.out) / source.name;
  if (Exists(folder / "problem.toml") && !options_.replace) return KeepExisting(folder);

  try {
    return ConvertAndAdmit(source, control);
  } catch (const Json::exception& error) {
    return Malformed(error);
  }
}

absl::StatusOr<ImportResult> Importer::ConvertAndAdmit(const ImportSource& source,
                                                       const Control& control) {
  Json question = {{"path", source.path},         {"name", source.name},
                   {"entry", options_.entry},     {"max_bytes", options_.max_bytes},
                   {"compile", options_.compile}, {"emulated", emulated()},
                   {"attempts", Json::array()}};

  for (int attempt = 1;; ++attempt) {
    control.progress("converting");
    const absl::StatusOr<Json> answer = AskPython(question);
    if (!answer.ok()) return Refused(Message(answer.status()));
    if (answer->contains("refusal")) return Refused(answer->at("refusal"));

    Pack pack = PackOf(*answer);
    const absl::StatusOr<Problem> problem = ParseProblem(source.name, pack);
    if (!problem.ok()) return Refused(Message(problem.status()));

    const absl::StatusOr<AdmissionReport> report = evaluator_.Admit(*problem, control);
    if (!evaluator_.healthy()) {
      return Internal("the device failed during ", source.name, ": ", report.status().message());
    }
    if (!report.ok()) return Refused(Message(report.status()));

    const std::vector<std::string>& objections = report->admission.objections;
    if (objections.empty()) {
      pack[kAdmissionFile] = ToJson(report->admission);
      RETURN_IF_ERROR(WriteDefinitionLast(fs::path(options_.out) / source.name, std::move(pack)));
      return ImportResult{"admitted", answer->value("notes", std::vector<std::string>())};
    }

    if (attempt == limits::kImportAttempts) return Refused(absl::StrJoin(objections, "; "));
    question["attempts"].push_back(Describe(*report));
  }
}

ImportResult Importer::KeepExisting(const fs::path& folder) const {
  const absl::StatusOr<Problem> problem = LoadProblem(folder);
  const absl::Status usable = problem.ok() ? CheckAdmitted(*problem, emulated()) : problem.status();

  if (usable.ok()) return {"kept"};
  return Refused(Message(usable) + ". It is in the folder already; see --replace");
}

absl::StatusOr<Json> Importer::AskPython(const Json& question) {
  if (child_ == nullptr) {
    const auto command = Installation::OfThisProgram().PythonCommand(python_, "importer.main");
    ASSIGN_OR_RETURN(child_, sandbox::Sandbox::StartTrusted(command));
  }

  const std::string text = question.dump(-1, ' ', false, Json::error_handler_t::replace);
  const absl::Time deadline = absl::Now() + limits::kConversionTime;
  const absl::StatusOr<sandbox::Packet> packet =
      child_->channel().Ask(text, limits::kImporterReplyBytes, deadline);
  if (packet.ok()) return Json::parse(packet->bytes);

  const std::unique_ptr<sandbox::Child> failed = std::move(child_);
  if (absl::IsDeadlineExceeded(packet.status())) {
    return Unmet("Python did not answer within ", absl::FormatDuration(limits::kConversionTime));
  }
  failed->Wait(absl::Now() + limits::kChildExitTime);
  return Unmet("Python ended with ", failed->Kill().Describe(), ". ", failed->Output(1000));
}

}  // namespace kernseal
