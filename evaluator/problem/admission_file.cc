#include "evaluator/problem/admission_file.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/str_join.h"

namespace kernseal {
namespace {

constexpr int kFormat = 1;

// Throws if a key is missing or has another type.
absl::StatusOr<Admission> FromJson(const nlohmann::json& json) {
  if (json.at("format") != kFormat) {
    return Invalid(kAdmissionFile, " is of a format that needs a newer kernseal");
  }

  Admission admission{json.at("definition"), json.at("device"), json.at("emulated"),
                      json.at("objections")};

  for (const auto& [key, limits] : json.at("tolerances").items()) {
    const Tolerance tolerance{limits.at("element"), limits.at("row"), limits.at("bias")};
    if (tolerance.element <= 0) {
      return Invalid(kAdmissionFile, ": the element limit of ", key, " is not positive");
    }
    admission.tolerances[key] = tolerance;
  }
  return admission;
}

// As a JSON string. Bytes that are not UTF-8 are replaced.
std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// What stands between the brackets of a list or an object, with one item on each line.
std::string OnePerLine(const std::vector<std::string>& items) {
  if (items.empty()) return "";
  return absl::StrCat("\n    ", absl::StrJoin(items, ",\n    "), "\n  ");
}

std::string ToleranceJson(const Tolerance& tolerance) {
  return absl::StrCat(R"({"element": )", tolerance.element, R"(, "row": )", tolerance.row,
                      R"(, "bias": )", tolerance.bias, "}");
}

}  // namespace

absl::StatusOr<Admission> ParseAdmission(const std::string& text) {
  try {
    return FromJson(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    return Invalid(kAdmissionFile, " is damaged; delete it and admit the pack again (",
                   error.what(), ")");
  }
}

std::string ToJson(const Admission& admission) {
  std::vector<std::string> objections;
  objections.reserve(admission.objections.size());
  for (const std::string& objection : admission.objections) {
    objections.push_back(Quoted(objection));
  }

  std::vector<std::string> tolerances;
  tolerances.reserve(admission.tolerances.size());
  for (const auto& [key, tolerance] : admission.tolerances) {
    tolerances.push_back(Quoted(key) + ": " + ToleranceJson(tolerance));
  }

  std::string json = "{\n";
  absl::StrAppend(&json, "  \"format\": ", kFormat, ",\n");
  absl::StrAppend(&json, "  \"definition\": ", Quoted(admission.definition), ",\n");
  absl::StrAppend(&json, "  \"device\": ", Quoted(admission.device), ",\n");
  absl::StrAppend(&json, "  \"emulated\": ", admission.emulated ? "true" : "false", ",\n");
  absl::StrAppend(&json, "  \"objections\": [", OnePerLine(objections), "],\n");
  absl::StrAppend(&json, "  \"tolerances\": {", OnePerLine(tolerances), "}\n");
  return json + "}\n";
}

std::string ToleranceKey(const Case& shape, const Profile& profile, const Tensor& output) {
  const std::string case_name = shape.scored ? shape.name : "*";
  return absl::StrCat(case_name, "/", profile.name, "/", output.name);
}

absl::Status CheckAdmitted(const Problem& problem, bool emulated) {
  const auto refuse = [&](const std::string& reason) {
    return Unmet("problem ", problem.name, " is not admitted: ", reason);
  };
  const std::string remedy = "; run 'kernseal problem admit' on its folder";

  if (!problem.admission) return refuse("it has no admission.json" + remedy);

  const Admission& admission = *problem.admission;
  if (admission.definition != problem.definition) {
    return refuse("it has changed since its admission" + remedy);
  }
  if (!admission.objections.empty()) {
    return refuse(absl::StrJoin(admission.objections, "; "));
  }
  if (admission.emulated && !emulated) {
    return refuse("it was admitted under emulation only" + remedy + " on a GPU");
  }
  return absl::OkStatus();
}

}  // namespace kernseal
