#include "evaluator/problem/catalogue.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/rule.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

absl::StatusOr<std::vector<fs::directory_entry>> List(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    if (!at->path().filename().string().starts_with(".")) entries.push_back(*at);
  }
  if (error) return Invalid("cannot read the folder ", folder.string(), ": ", error.message());
  return entries;
}

absl::Status ReadInto(const fs::path& folder, const std::string& prefix, Pack& pack) {
  constexpr const char* kExtensions[] = {".cu", ".cuh", ".py", ".toml", ".md", ".json"};
  ASSIGN_OR_RETURN(const auto entries, List(folder));
  for (const fs::directory_entry& entry : entries) {
    const std::string name = prefix + entry.path().filename().string();
    if (name == "solutions" || name == "cheats")
      RETURN_IF_ERROR(ReadInto(entry.path(), name + "/", pack));
    if (std::ranges::count(kExtensions, entry.path().extension().string()) == 0) continue;
    if (pack.size() == limits::kPackFiles)
      return Invalid(folder.string(), ": a pack has at most ", limits::kPackFiles, " files");
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(entry.path(), limits::kPackFileBytes));
    pack[Printable(name)] = NormalizeText(bytes);
  }
  return absl::OkStatus();
}

absl::StatusOr<Problem> Parse(const fs::path& folder, Pack pack) {
  absl::StatusOr<Problem> problem = ParseProblem(folder.filename(), std::move(pack));
  return problem.ok() ? problem : WithContext(problem.status(), folder.string());
}

const char* DescribeBaseline(const Problem& problem) {
  if (problem.gemm) return "cuBLAS";
  if (!problem.pack.contains("baseline.py")) return "the problem's own kernel";
  return problem.compiles_baseline ? "PyTorch, under torch.compile" : "PyTorch";
}

std::string Declaration(const Problem& problem, const std::string& function) {
  std::vector<std::string> parameters;
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.weight || function == "solution")
      parameters.push_back(absl::StrCat(tensor.is_output() ? "" : "const ", CudaNameOf(tensor.type),
                                        "* ", tensor.name));
  }
  for (const Dimension& dimension : problem.dimensions)
    parameters.push_back("int " + dimension.name);
  for (const auto& [name, value] : problem.scalars) parameters.push_back("float " + name);
  return absl::StrCat("void ", function, "(", absl::StrJoin(parameters, ", "), ");\n");
}

}  // namespace

absl::StatusOr<Pack> ReadPack(const fs::path& folder) {
  Pack pack;
  RETURN_IF_ERROR(ReadInto(folder, "", pack));
  return pack;
}

absl::Status WritePack(const fs::path& folder, const Pack& pack) {
  std::error_code error;
  for (const auto& [name, text] : pack) {
    const fs::path path = folder / name;
    fs::create_directories(path.parent_path(), error);
    if (error) return Invalid("cannot create ", path.parent_path().string(), ": ", error.message());
    RETURN_IF_ERROR(ReplaceFile(path, text));
  }
  return absl::OkStatus();
}

absl::StatusOr<Problem> LoadProblem(const fs::path& folder) {
  ASSIGN_OR_RETURN(Pack pack, ReadPack(folder));
  return Parse(RealPath(folder), std::move(pack));
}

absl::StatusOr<Catalogue> Catalogue::Load(const std::vector<fs::path>& folders) {
  Catalogue catalogue;
  for (const fs::path& folder : folders) {
    if (Exists(folder / "problem.toml")) {
      return Invalid(folder.string(), " is a pack; name the folder that holds it, ",
                     RealPath(folder).parent_path().string());
    }
    ASSIGN_OR_RETURN(const auto entries, List(folder));
    for (const fs::directory_entry& entry : entries) {
      if (!Exists(entry.path() / "problem.toml") && !Exists(entry.path() / "hidden.toml")) continue;
      absl::StatusOr<Problem>& problem =
          catalogue.problems_[Printable(entry.path().filename().string())];
      absl::StatusOr<Pack> pack = ReadPack(entry.path());
      if (pack.ok() && problem.ok() && !pack->contains("problem.toml")) {
        problem->pack["hidden.toml"] = pack->at("hidden.toml");
        pack = problem->pack;
      }
      problem =
          pack.ok() ? Parse(entry.path(), *std::move(pack)) : Invalid(pack.status().message());
    }
  }
  return catalogue;
}

absl::StatusOr<const Problem*> Catalogue::Find(const std::string& name) const {
  if (const auto found = problems_.find(name); found != problems_.end()) {
    if (!found->second.ok()) return found->second.status();
    return &*found->second;
  }
  std::vector<std::string> names;
  names.reserve(problems_.size());
  for (const auto& [known, problem] : problems_) names.push_back(known);
  const std::string hint = Suggestion(name, names);
  return absl::NotFoundError(
      absl::StrCat("there is no problem '", Printable(name, 100), "'.",
                   hint.empty() ? " 'kernseal problems' lists them." : hint));
}

v1::Problem PublicView(const Problem& problem) {
  v1::Problem view;
  view.set_name(problem.name);
  view.set_title(problem.title);
  view.set_digest(problem.digest);
  view.set_statement(Printable(problem.pack.at("statement.md"), limits::kPackFileBytes));
  if (problem.pack.contains("starter.cu"))
    view.set_starter(Printable(problem.pack.at("starter.cu"), limits::kPackFileBytes));
  view.set_precision(kPrecisionNames[static_cast<int>(problem.precision)]);
  view.set_rule(DescribeRule(problem));
  view.set_baseline(DescribeBaseline(problem));
  view.set_launcher(Declaration(problem, "solution") +
                    (std::ranges::any_of(problem.tensors, &Tensor::weight)
                         ? Declaration(problem, "prepare")
                         : ""));
  view.set_listed_cases_only(problem.drawn_cases == 0);
  if (const auto& call = problem.module)
    view.set_module_call(
        Printable(absl::StrCat("ModelNew(", call->init, ").forward(", call->forward, ")")));
  if (problem.requirement) view.set_requirement(problem.requirement->Text());
  view.mutable_scalars()->insert(problem.scalars.begin(), problem.scalars.end());
  for (const Tensor& tensor : problem.tensors) {
    v1::Problem::Tensor& shown = *view.add_tensors();
    shown.set_name(tensor.name);
    shown.set_role(kRoleNames[static_cast<int>(tensor.role)]);
    shown.set_type(NameOf(tensor.type));
    shown.set_hot(tensor.hot);
    shown.set_weight(tensor.weight);
    for (const Expression& length : tensor.shape) shown.add_shape(length.Text());
  }
  for (const Dimension& dimension : problem.dimensions) {
    v1::Problem::Dimension& shown = *view.add_dimensions();
    shown.set_name(dimension.name);
    shown.set_min(static_cast<int32_t>(dimension.min));
    shown.set_max(static_cast<int32_t>(dimension.max));
    shown.set_multiple_of(static_cast<int32_t>(dimension.multiple_of));
  }
  for (const Case& shape : problem.cases) {
    v1::Problem::Case& shown = *view.add_cases();
    shown.set_name(shape.name);
    shown.set_scored(shape.scored);
    shown.mutable_dimensions()->insert(shape.dimensions.begin(), shape.dimensions.end());
  }
  for (const Profile& profile : problem.profiles) view.add_profiles(profile.name);
  return view;
}

}  // namespace kernseal
