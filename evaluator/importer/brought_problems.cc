#include "evaluator/importer/brought_problems.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

ImportOptions OptionsOf(const v1::ProblemSource& source, const fs::path& out) {
  return {.out = out,
          .entry = source.entry(),
          .max_bytes = source.max_bytes(),
          .shapes = source.shapes(),
          .precision = source.precision(),
          .libraries = source.libraries(),
          .min_own_share = source.min_own_share(),
          .seconds = source.time_limit_seconds(),
          .compile = source.compile(),
          .replace = true};
}

}  // namespace

absl::StatusOr<Pack> BroughtProblems::Import(const v1::ProblemSource& source,
                                             const std::string& name,
                                             const Importer::Progress& progress) {
  const absl::StatusOr<Problem> kept = LoadProblem(folder_ / name);
  const bool emulated = evaluator_.info().target.emulated();
  if (kept.ok() && CheckAdmitted(*kept, emulated).ok()) return kept->pack;

  // It lies alone in its folder, so that it can name no file of the operator's as a neighbour.
  ASSIGN_OR_RETURN(const TemporaryFolder alone, TemporaryFolder::Create());
  const fs::path file = alone.path() / source.file().name();
  RETURN_IF_ERROR(WriteFile(file, source.file().content()));
  RETURN_IF_ERROR(MakePrivateFolder(folder_));

  ASSIGN_OR_RETURN(std::unique_ptr<Importer> importer, TakeImporter());
  const absl::StatusOr<ImportResult> result =
      importer->Import({.path = file, .name = name}, OptionsOf(source, folder_), progress);
  if (!result.ok()) return Internal(result.status().message());
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(importer));
  }

  if (result->state == "admitted") return ReadPack(folder_ / name);
  const std::string cause = absl::StrJoin(result->notes, "; ");
  return Invalid(absl::StrReplaceAll(cause, {{alone.path().string() + "/", ""}}),
                 ". It gave up while ", result->step);
}

absl::StatusOr<std::unique_ptr<Importer>> BroughtProblems::TakeImporter() {
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      std::unique_ptr<Importer> importer = std::move(idle_.back());
      idle_.pop_back();
      return importer;
    }
  }

  // The converter gets no cache, in which it could leave code for other problems' baselines.
  const PyTorchSetting pytorch = FindPyTorch(sandbox_.installation(), python_, /*cache_folder=*/{});
  RETURN_IF_ERROR(pytorch.found);
  return std::make_unique<Importer>(sandbox_, pytorch, evaluator_);
}

}  // namespace kernseal
