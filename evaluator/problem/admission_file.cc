#include "evaluator/problem/admission_file.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"

namespace kernseal {
namespace {

constexpr int kFormat = 1;

std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

absl::StatusOr<Admission> ParseAdmission(const std::string& text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") != kFormat)
      return Invalid(kAdmissionFile, " is of a format that needs a newer kernseal");
    Admission admission{json.at("definition"), json.at("device"), json.at("emulated"),
                        json.at("objections")};
    for (const auto& [key, limits] : json.at("tolerances").items()) {
      const Tolerance tolerance{limits.at("element"), limits.at("row"), limits.at("bias")};
      if (tolerance.element <= 0)
        return Invalid(kAdmissionFile, ": the element limit of ", key, " is not positive");
      admission.tolerances[key] = tolerance;
    }
    return admission;
  } catch (const nlohmann::json::exception& error) {
    return Invalid(kAdmissionFile, " is damaged; delete it and admit the pack again (",
                   error.what(), ")");
  }
}

std::string ToJson(const Admission& admission) {
  std::vector<std::string> objections;
  objections.reserve(admission.objections.size());
  for (const std::string& objection : admission.objections)
    objections.push_back("\n    " + Quoted(objection));
  std::vector<std::string> tolerances;
  tolerances.reserve(admission.tolerances.size());
  for (const auto& [key, limits] : admission.tolerances) {
    tolerances.push_back(absl::StrCat("\n    ", Quoted(key), R"(: {"element": )", limits.element,
                                      R"(, "row": )", limits.row, R"(, "bias": )", limits.bias,
                                      "}"));
  }
  const auto block = [](const std::vector<std::string>& lines) {
    return absl::StrJoin(lines, ",") + (lines.empty() ? "" : "\n  ");
  };
  return absl::StrCat(
      "{\n  \"format\": ", kFormat, ",\n  \"definition\": ", Quoted(admission.definition),
      ",\n  \"device\": ", Quoted(admission.device),
      ",\n  \"emulated\": ", admission.emulated ? "true" : "false", ",\n  \"objections\": [",
      block(objections), "],\n  \"tolerances\": {", block(tolerances), "}\n}\n");
}

std::string ToleranceKey(const Case& shape, const Profile& profile, const Tensor& output) {
  return absl::StrCat(shape.scored ? shape.name : "*", "/", profile.name, "/", output.name);
}

absl::Status CheckAdmitted(const Problem& problem, bool emulated) {
  const auto refuse = [&](const std::string& reason) {
    return Unmet("problem ", problem.name, " is not admitted: ", reason);
  };
  const std::string remedy = "; run 'kernseal problem admit' on its folder";
  if (!problem.admission) return refuse("it has no admission.json" + remedy);
  const Admission& admission = *problem.admission;
  if (admission.definition != problem.definition)
    return refuse("it has changed since its admission" + remedy);
  if (!admission.objections.empty()) return refuse(absl::StrJoin(admission.objections, "; "));
  if (admission.emulated && !emulated)
    return refuse("it was admitted under emulation only" + remedy + " on a GPU");
  return absl::OkStatus();
}

}  // namespace kernseal
