#include "server/equipment.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/demands.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

bool NeedsPython(const google::protobuf::RepeatedPtrField<v1::SourceFile>& files) {
  std::vector<std::string> texts;
  for (const v1::SourceFile& file : files) {
    if (file.name().ends_with(".py")) return true;
    texts.push_back(file.content());
  }
  return IsBareExtension(texts);
}

int64_t BitOfNeed(size_t index) { return kFirstNeedBit << index; }

}  // namespace

Equipment NeedsOf(const Problem& problem, const v1::Submission& submission) {
  const bool has_python = NeedsPython(submission.files()) || NeedsPython(submission.old_files());

  Equipment needs;
  // Controls came with format 2.
  if (problem.format >= 2 || submission.control()) needs.features |= kHasFormat2;
  if (NeedsPyTorch(problem)) needs.features |= kHasPyTorch;
  if (has_python) needs.features |= kHasTriton | kHasLibraries;

  const Libraries& libraries = problem.libraries;
  const bool has_new_tables = problem.function || libraries.all || !libraries.operators.empty() ||
                              libraries.min_own_share > 0;
  if (has_new_tables) needs.features |= kHasLibraries;

  if (!submission.sweeps().empty()) needs.features |= kHasTuning;
  if (submission.has_old_settings()) needs.features |= kHasOldSettings;

  // What is only compiled asks nothing of the card.
  if (submission.compile_only()) {
    needs.features |= kHasCompileOnly;
    return needs;
  }

  for (size_t i = 0; i < kNeeds.size(); ++i) {
    if (problem.needs == kNeeds[i]) needs.features |= BitOfNeed(i);
  }
  for (const Case& shape : problem.cases) {
    needs.memory_bytes = std::max(needs.memory_bytes, LeastBytes(problem, shape));
  }
  return needs;
}

Equipment EquipmentOf(const v1::RegisterRequest& worker) {
  const auto has = [&](const char* name) {
    return std::ranges::count(worker.features(), name) > 0;
  };

  Equipment equipment{.memory_bytes = static_cast<int64_t>(worker.memory_bytes())};
  if (has("format-2")) equipment.features |= kHasFormat2;
  if (has("pytorch")) equipment.features |= kHasPyTorch;
  if (has("libraries")) equipment.features |= kHasLibraries;
  if (has("triton")) equipment.features |= kHasTriton;
  if (has("compile-only")) equipment.features |= kHasCompileOnly;
  if (has("tuning")) equipment.features |= kHasTuning;
  if (has("old-settings")) equipment.features |= kHasOldSettings;

  for (size_t i = 0; i < kNeeds.size(); ++i) {
    if (Meets(worker.device().architecture(), kNeeds[i])) equipment.features |= BitOfNeed(i);
  }

  // A worker of the first release lists no features.
  const bool names_pytorch = absl::StrContains(worker.device().software(), "PyTorch");
  if (worker.features().empty() && names_pytorch) equipment.features |= kHasPyTorch | kHasTriton;
  return equipment;
}

std::vector<std::string> LanguagesThatAllLack(std::vector<KnownWorker> workers, absl::Time now) {
  std::erase_if(workers, [&](const KnownWorker& worker) { return !worker.serves(now); });
  if (workers.empty()) return {};

  const auto& of_first = workers[0].registration.missing_languages();
  std::vector<std::string> languages(of_first.begin(), of_first.end());
  for (const KnownWorker& worker : workers) {
    std::erase_if(languages, [&](const std::string& language) {
      return std::ranges::count(worker.registration.missing_languages(), language) == 0;
    });
  }
  return languages;
}

}  // namespace kernseal
