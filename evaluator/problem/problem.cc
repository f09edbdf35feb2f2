#include "evaluator/problem/problem.h"

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/problem_toml.h"

namespace kernseal {
namespace {

absl::Status CheckOneLanguageForEachPart(const Pack& pack) {
  for (const std::string part : {"generator", "reference", "checker", "baseline"}) {
    if (pack.contains(part + ".cu") && pack.contains(part + ".py")) {
      return Invalid("there is both ", part, ".cu and ", part, ".py");
    }
  }
  return absl::OkStatus();
}

absl::Status RequirePart(const Problem& problem, const std::string& part) {
  if (!FileOf(problem, part).empty()) return absl::OkStatus();
  return Invalid(part, ".cu is missing, and there is no ", part, ".py");
}

absl::Status CheckNoFileIsMissing(const Problem& problem) {
  const Pack& pack = problem.pack;
  const bool has_pytorch_baseline = pack.contains("baseline.py");
  if (!pack.contains("statement.md")) return Invalid("statement.md is missing");
  if (!pack.contains("starter.cu") && !has_pytorch_baseline) {
    return Invalid("starter.cu is missing");
  }

  const bool uses_checker = problem.rule.kind == RuleKind::kChecker;
  RETURN_IF_ERROR(RequirePart(problem, uses_checker ? "checker" : "reference"));
  if (!problem.gemm) RETURN_IF_ERROR(RequirePart(problem, "baseline"));

  if (problem.compiles_baseline && !has_pytorch_baseline) {
    return Invalid("[baseline.pytorch] needs baseline.py");
  }
  if (problem.sampled_rows > 0 && pack.contains("reference.py")) {
    return Invalid("sampled_rows needs reference.cu");
  }
  if (problem.rule.choices && (uses_checker || !pack.contains("reference.py"))) {
    return Invalid("choices = true needs reference.py, and a rule that is not a checker");
  }
  if (!problem.variants.empty() && !(pack.contains("variants.py") && HasPyTorchOracle(problem))) {
    return Invalid("variants need variants.py, and a reference or a checker in Python");
  }
  return absl::OkStatus();
}

absl::Status CheckNoPartIsUnused(const Problem& problem) {
  const std::string checker = FileOf(problem, "checker");
  if (!checker.empty() && problem.rule.kind != RuleKind::kChecker) {
    return Invalid(checker, " would never run: it needs kind = \"checker\" under [rule]");
  }

  const std::string baseline = FileOf(problem, "baseline");
  if (!baseline.empty() && problem.gemm) {
    return Invalid("there is both ", baseline, " and [baseline.cublas]");
  }
  return absl::OkStatus();
}

}  // namespace

std::string FileOf(const Problem& problem, const std::string& part) {
  for (const char* extension : {".cu", ".py"}) {
    if (problem.pack.contains(part + extension)) return part + extension;
  }
  return "";
}

bool HasPyTorchOracle(const Problem& problem) {
  const Pack& pack = problem.pack;
  return pack.contains("generator.py") || pack.contains("reference.py") ||
         pack.contains("checker.py");
}

bool NeedsPyTorch(const Problem& problem) {
  return HasPyTorchOracle(problem) || problem.pack.contains("baseline.py");
}

std::vector<size_t> Outputs(const Problem& problem) {
  std::vector<size_t> outputs;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    if (problem.tensors[i].is_output()) outputs.push_back(i);
  }
  return outputs;
}

absl::StatusOr<Problem> ParseDefinition(const std::string& name, const std::string& text) {
  Problem problem{.name = name};
  RETURN_IF_ERROR(ReadProblemToml(text, problem));
  return problem;
}

absl::StatusOr<Problem> ParseProblem(const std::string& name, Pack pack) {
  if (!IsPlainName(name)) {
    return Invalid("a problem's name has up to ", limits::kNameBytes,
                   " letters, digits, '_', '-' and '.'");
  }
  if (!pack.contains("problem.toml")) return Invalid("problem.toml is missing");

  ASSIGN_OR_RETURN(Problem problem, ParseDefinition(name, pack.at("problem.toml")));
  problem.pack = std::move(pack);

  RETURN_IF_ERROR(CheckOneLanguageForEachPart(problem.pack));
  RETURN_IF_ERROR(CheckNoFileIsMissing(problem));
  RETURN_IF_ERROR(CheckNoPartIsUnused(problem));

  std::string salt;
  if (problem.pack.contains("hidden.toml")) {
    ASSIGN_OR_RETURN(salt, ReadHiddenToml(problem.pack.at("hidden.toml"), problem));
  }
  if (problem.pack.contains(kAdmissionFile)) {
    ASSIGN_OR_RETURN(problem.admission, ParseAdmission(problem.pack.at(kAdmissionFile)));
  }

  problem.definition = DefinitionDigest(problem);
  problem.digest = ScoreDigest(problem, salt);
  return problem;
}

}  // namespace kernseal
