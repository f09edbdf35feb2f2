#include "evaluator/problem/catalogue.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "evaluator/problem/domain.h"
#include "evaluator/problem/launcher_text.h"
#include "evaluator/problem/rule.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

constexpr const char* kPackExtensions[] = {".cu", ".cuh", ".py", ".toml", ".md", ".json"};

// A message repeats this much of a name that no problem has.
constexpr size_t kShownNameBytes = 100;

// The entries whose names do not start with a dot.
absl::StatusOr<std::vector<fs::directory_entry>> ListFolder(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  const fs::directory_iterator end;
  for (fs::directory_iterator at(folder, error); !error && at != end; at.increment(error)) {
    const std::string name = at->path().filename().string();
    if (!name.starts_with(".")) entries.push_back(*at);
  }

  if (error) return Invalid("cannot read the folder ", folder.string(), ": ", error.message());
  return entries;
}

// A file that was meant to be the pack's hidden cases or its definition would otherwise be passed
// over. Beside the real one, such a name is only a draft or a backup.
absl::Status CheckSpelling(const fs::path& folder) {
  ASSIGN_OR_RETURN(const auto entries, ListFolder(folder));

  for (const std::string meant : {"problem.toml", "hidden.toml"}) {
    if (Exists(folder / meant)) continue;

    for (const fs::directory_entry& entry : entries) {
      const std::string name = Printable(entry.path().filename().string());
      const bool is_text_copy = absl::AsciiStrToLower(name) == meant + ".txt";
      const bool is_other_kind = name.ends_with(".py") || name.ends_with(".md");
      const bool is_near = name.size() <= meant.size() + 1 && !Suggestion(name, {meant}).empty();

      if (is_text_copy || (is_near && !is_other_kind)) {
        return Invalid((folder / name).string(), " would not be read; call it ", meant);
      }
    }
  }
  return absl::OkStatus();
}

// `prefix` is the folder's own path within the pack.
absl::Status AddFiles(const fs::path& folder, const std::string& prefix, Pack& pack) {
  ASSIGN_OR_RETURN(const auto entries, ListFolder(folder));
  for (const fs::directory_entry& entry : entries) {
    const std::string name = prefix + entry.path().filename().string();
    if (name == "solutions" || name == "cheats") {
      RETURN_IF_ERROR(AddFiles(entry.path(), name + "/", pack));
    }

    const std::string extension = entry.path().extension().string();
    if (std::ranges::count(kPackExtensions, extension) == 0) continue;
    if (pack.size() == limits::kPackFiles) {
      return Invalid(folder.string(), ": a pack has at most ", limits::kPackFiles, " files");
    }

    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(entry.path(), limits::kPackFileBytes));
    pack[Printable(name)] = NormalizeText(bytes);
  }
  return absl::OkStatus();
}

absl::StatusOr<Problem> ParseFolder(const fs::path& folder, Pack pack) {
  absl::StatusOr<Problem> problem = ParseProblem(folder.filename(), std::move(pack));
  if (!problem.ok()) return WithContext(problem.status(), folder.string());
  return problem;
}

// Loads the problem that takes the place of `earlier`, which is an error if there was none.
absl::StatusOr<Problem> LoadInPlaceOf(const absl::StatusOr<Problem>& earlier,
                                      const fs::path& folder) {
  absl::StatusOr<Pack> pack = ReadPack(folder);
  if (!pack.ok()) return Invalid(pack.status().message());

  const bool only_adds_hidden_cases = earlier.ok() && !pack->contains("problem.toml");
  if (!only_adds_hidden_cases) return ParseFolder(folder, *std::move(pack));

  Pack merged = earlier->pack;
  merged["hidden.toml"] = pack->at("hidden.toml");
  return ParseFolder(folder, std::move(merged));
}

const char* DescribeBaseline(const Problem& problem) {
  if (problem.gemm) return "cuBLAS";
  if (!problem.pack.contains("baseline.py")) return "the problem's own kernel";
  return problem.compiles_baseline ? "PyTorch, under torch.compile" : "PyTorch";
}

std::string DescribeModuleCall(const ModuleCall& call) {
  return Printable(absl::StrCat("ModelNew(", call.init, ").forward(", call.forward, ")"));
}

void ShowTensor(const Tensor& tensor, v1::Problem::Tensor& shown) {
  shown.set_name(tensor.name);
  shown.set_role(kRoleNames[static_cast<int>(tensor.role)]);
  shown.set_type(NameOf(tensor.type));
  shown.set_hot(tensor.hot);
  shown.set_weight(tensor.weight);
  for (const Expression& length : tensor.shape) shown.add_shape(length.Text());
}

void ShowDimension(const Dimension& dimension, v1::Problem::Dimension& shown) {
  shown.set_name(dimension.name);
  shown.set_min(static_cast<int32_t>(dimension.min));
  shown.set_max(static_cast<int32_t>(dimension.max));
  shown.set_multiple_of(static_cast<int32_t>(dimension.multiple_of));
}

void ShowCase(const Case& shape, v1::Problem::Case& shown) {
  shown.set_name(shape.name);
  shown.set_scored(shape.scored);
  shown.set_emulation_only(shape.emulation_only);
  shown.mutable_dimensions()->insert(shape.dimensions.begin(), shape.dimensions.end());
}

}  // namespace

absl::StatusOr<Pack> ReadPack(const fs::path& folder) {
  RETURN_IF_ERROR(CheckSpelling(folder));

  Pack pack;
  RETURN_IF_ERROR(AddFiles(folder, "", pack));
  return pack;
}

absl::Status WritePack(const fs::path& folder, const Pack& pack) {
  for (const auto& [name, text] : pack) {
    const fs::path path = folder / name;
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) return Invalid("cannot create ", path.parent_path().string(), ": ", error.message());

    RETURN_IF_ERROR(ReplaceFile(path, text));
  }
  return absl::OkStatus();
}

absl::StatusOr<Problem> LoadProblem(const fs::path& folder) {
  ASSIGN_OR_RETURN(Pack pack, ReadPack(folder));
  return ParseFolder(RealPath(folder), std::move(pack));
}

absl::StatusOr<Catalogue> Catalogue::Load(const std::vector<fs::path>& folders) {
  Catalogue catalogue;
  for (const fs::path& folder : folders) {
    if (Exists(folder / "problem.toml")) {
      return Invalid(folder.string(), " is a pack; name the folder that holds it, ",
                     RealPath(folder).parent_path().string());
    }

    ASSIGN_OR_RETURN(const auto entries, ListFolder(folder));
    for (const fs::directory_entry& entry : entries) {
      const fs::path& path = entry.path();
      std::error_code ignored;
      const bool is_pack = Exists(path / "problem.toml") || Exists(path / "hidden.toml");
      const bool is_misspelt =
          entry.is_directory(ignored) && ListFolder(path).ok() && !CheckSpelling(path).ok();
      if (!is_pack && !is_misspelt) continue;

      const std::string name = Printable(path.filename().string());
      absl::StatusOr<Problem>& problem = catalogue.problems_[name];
      problem = LoadInPlaceOf(problem, path);
    }
  }
  return catalogue;
}

absl::StatusOr<const Problem*> Catalogue::Find(const std::string& name) const {
  const auto found = problems_.find(name);
  if (found != problems_.end()) {
    const absl::StatusOr<Problem>& problem = found->second;
    if (!problem.ok()) return problem.status();
    return &*problem;
  }

  std::vector<std::string> names;
  names.reserve(problems_.size());
  for (const auto& [known, problem] : problems_) names.push_back(known);

  std::string hint = Suggestion(name, names);
  if (hint.empty()) hint = " 'kernseal problems' lists them.";
  const std::string shown_name = Printable(name, kShownNameBytes);
  return absl::NotFoundError(absl::StrCat("there is no problem '", shown_name, "'.", hint));
}

v1::Problem::Libraries LibrariesOf(const Problem& problem) {
  const Libraries& libraries = problem.libraries;

  v1::Problem::Libraries shown;
  shown.set_all(libraries.all);
  shown.mutable_operators()->Assign(libraries.operators.begin(), libraries.operators.end());
  shown.set_min_own_share(libraries.min_own_share);
  return shown;
}

v1::Problem PublicView(const Problem& problem) {
  v1::Problem view;
  view.set_name(problem.name);
  view.set_title(problem.title);
  view.set_digest(problem.digest);

  view.set_statement(Printable(problem.pack.at("statement.md"), limits::kPackFileBytes));
  if (HasDomain(problem)) *view.mutable_statement() += "\n" + DescribeDomain(problem);
  if (problem.pack.contains("starter.cu")) {
    view.set_starter(Printable(problem.pack.at("starter.cu"), limits::kPackFileBytes));
  } else {
    view.set_skeleton(LauncherSkeleton(problem));
  }
  view.set_has_control(true);
  view.set_needs(problem.needs);

  view.set_precision(kPrecisionNames[static_cast<int>(problem.precision)]);
  view.set_rule(DescribeRule(problem));
  view.set_baseline(DescribeBaseline(problem));
  view.set_launcher(LauncherDeclarations(problem));
  view.set_listed_cases_only(problem.drawn_cases == 0);
  if (problem.module) view.set_module_call(DescribeModuleCall(*problem.module));
  if (problem.function) {
    const FunctionCall& call = *problem.function;
    view.set_function_call(Printable(absl::StrCat(call.name, "(", call.arguments, ")")));
  }
  *view.mutable_libraries() = LibrariesOf(problem);
  if (problem.requirement) view.set_requirement(problem.requirement->Text());

  view.mutable_scalars()->insert(problem.scalars.begin(), problem.scalars.end());
  for (const Tensor& tensor : problem.tensors) ShowTensor(tensor, *view.add_tensors());
  for (const Dimension& dimension : problem.dimensions) {
    ShowDimension(dimension, *view.add_dimensions());
  }
  for (const Case& shape : problem.cases) ShowCase(shape, *view.add_cases());
  for (const Profile& profile : problem.profiles) view.add_profiles(profile.name);
  return view;
}

}  // namespace kernseal
