#include "evaluator/judge/compile.h"

#include <algorithm>
#include <future>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/text_file.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/sweeps.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

BuildRequest WithFiles(BuildRequest request,
                       const google::protobuf::RepeatedPtrField<v1::SourceFile>& files) {
  for (const v1::SourceFile& file : files) {
    request.files.push_back(MakeSource(file.name(), NormalizeText(file.content())));
  }
  return request;
}

// One of the pack's CUDA files, with the headers that it may include.
BuildRequest PackFiles(const Problem& problem, const std::string& file) {
  BuildRequest request{.files = {MakeSource(file, problem.pack.at(file))}};
  for (const auto& [path, text] : problem.pack) {
    if (path.ends_with(".cuh") && IsTrustedSource(path))
      request.files.push_back(MakeSource(path, text));
  }
  return request;
}

ModulePointer PyTorchModule() {
  auto module = std::make_shared<wire::Module>();
  module->set_pytorch(true);
  return module;
}

// A list whose one step calls one of the pack's Python files, which may import the others.
wire::LaunchList ScriptList(const Problem& problem, const Case& shape, const std::string& file,
                            wire::Scope scope, bool compile = false) {
  wire::LaunchList list;
  wire::Script& script = *list.add_steps()->mutable_script();

  *script.add_files() = MakeSource(file, problem.pack.at(file));
  for (const auto& [path, text] : problem.pack) {
    const bool importable = path.ends_with(".py") && IsTrustedSource(path);
    if (importable && path != file) *script.add_files() = MakeSource(path, text);
  }

  *script.mutable_scope() = std::move(scope);
  script.set_precision(kPrecisionNames[static_cast<size_t>(problem.precision)]);
  script.set_compile(compile);
  script.set_pieces(shape.pieces);
  script.set_choices(problem.rule.choices);

  const wire::Scope whole = SubmissionScope(problem, shape);
  for (const wire::Scope::Tensor& tensor : whole.tensors()) {
    if (tensor.writable()) *script.add_outputs() = tensor;
  }
  return list;
}

wire::LaunchList GemmList(const Problem& problem, const GemmBaseline& baseline, const Case& shape) {
  wire::LaunchList list;
  wire::Gemm& gemm = *list.add_steps()->mutable_gemm();

  gemm.set_a(baseline.a);
  gemm.set_b(baseline.b);
  gemm.set_c(baseline.c);
  gemm.set_transpose_b(baseline.transpose_b);
  gemm.set_operand_type(NameOf(problem.tensors[baseline.a].type));
  gemm.set_result_type(NameOf(problem.tensors[baseline.c].type));

  const std::vector<int64_t>& a_shape = shape.extents[baseline.a].shape;
  const std::vector<int64_t>& c_shape = shape.extents[baseline.c].shape;
  gemm.set_m(static_cast<int32_t>(c_shape[0]));
  gemm.set_n(static_cast<int32_t>(c_shape[1]));
  gemm.set_k(static_cast<int32_t>(a_shape[1]));
  return list;
}

// One use that the oracle makes of a pack's file, and where a case keeps the routine for it.
struct Use {
  PackKernel kernel;
  Routine CompiledCase::* routine;
  bool sampled_only = false;
};

struct PackFile {
  std::string name;
  std::vector<Use> uses;
};

// Sets the file's routines in every case. No two files share a routine, so they can be compiled
// side by side.
absl::Status CompilePackFile(FrontEnd& front_end, const Problem& problem, const PackFile& file,
                             std::vector<CompiledCase>& cases) {
  if (!problem.pack.contains(file.name)) return absl::OkStatus();

  BuildRequest request = PackFiles(problem, file.name);
  std::vector<Routine*> routines;
  std::vector<const Case*> shapes;
  for (CompiledCase& compiled : cases) {
    for (const Use& use : file.uses) {
      if (use.sampled_only && !IsSampled(problem, compiled.shape)) continue;
      request.scopes.push_back(PackScope(problem, compiled.shape, use.kernel));
      routines.push_back(&(compiled.*use.routine));
      shapes.push_back(&compiled.shape);
    }
  }
  if (routines.empty()) return absl::OkStatus();

  if (file.name.ends_with(".py")) {
    for (size_t i = 0; i < routines.size(); ++i) {
      *routines[i] = {PyTorchModule(),
                      ScriptList(problem, *shapes[i], file.name, request.scopes[i])};
    }
    return absl::OkStatus();
  }

  ASSIGN_OR_RETURN(Build build, CompileTrusted(front_end, std::move(request)));
  for (size_t i = 0; i < routines.size(); ++i) {
    *routines[i] = {build.module, std::move(build.lists[i])};
  }
  return absl::OkStatus();
}

// The starter, or else the baseline. A pack has the one, or the other in PyTorch.
absl::StatusOr<CompiledSide> CompileControl(FrontEnd& front_end, const Problem& problem,
                                            const std::vector<Case>& cases, BuildRequest settings) {
  if (problem.pack.contains("starter.cu")) {
    settings.files = {MakeSource("starter.cu", problem.pack.at("starter.cu"))};
    return CompileSide(front_end, problem, cases, kSubmissionSide, std::move(settings));
  }

  ASSIGN_OR_RETURN(CompiledSide control, CompileBaseline(front_end, problem, cases));
  control.name = kSubmissionSide;
  return control;
}

}  // namespace

absl::StatusOr<CompiledEvaluation> CompileEvaluation(FrontEnd& front_end, const Problem& problem,
                                                     const v1::Submission& submission,
                                                     const std::vector<Case>& cases,
                                                     BuildRequest settings, bool timed,
                                                     bool emulated, const std::string& side) {
  auto pack =
      std::async(std::launch::async, [&] { return CompileCases(front_end, problem, cases); });
  std::future<absl::StatusOr<CompiledSide>> baseline;
  if (timed && submission.old_files().empty()) {
    baseline =
        std::async(std::launch::async, [&] { return CompileBaseline(front_end, problem, cases); });
  }

  ASSIGN_OR_RETURN(CompiledEvaluation compiled, CompileSubmitted(front_end, problem, submission,
                                                                 cases, std::move(settings), side));
  compiled.timed = timed;
  compiled.turn_limit = TurnLimit(problem, emulated);
  compiled.total_limit = limits::kTurnLimitsInAll * compiled.turn_limit;

  ASSIGN_OR_RETURN(compiled.cases, pack.get());
  if (baseline.valid()) {
    ASSIGN_OR_RETURN(compiled.opponent, baseline.get());
  }
  return compiled;
}

absl::StatusOr<CompiledEvaluation> CompileSubmitted(FrontEnd& front_end, const Problem& problem,
                                                    const v1::Submission& submission,
                                                    const std::vector<Case>& cases,
                                                    BuildRequest settings,
                                                    const std::string& side) {
  settings.options = submission.options();
  const auto compile_files = [&](bool is_old, const std::string& name) {
    return CompileFiles(front_end, problem, submission, is_old, cases, name, settings);
  };

  std::future<absl::StatusOr<CompiledSide>> old;
  if (!submission.old_files().empty()) {
    old = std::async(std::launch::async, [&] { return compile_files(/*is_old=*/true, kOldSide); });
  }

  CompiledEvaluation compiled{.problem = &problem};
  if (submission.control()) {
    ASSIGN_OR_RETURN(compiled.submission, CompileControl(front_end, problem, cases, settings));
  } else {
    ASSIGN_OR_RETURN(compiled.submission, compile_files(/*is_old=*/false, side));
  }

  if (old.valid()) {
    ASSIGN_OR_RETURN(compiled.opponent, old.get());
  }
  return compiled;
}

absl::StatusOr<CompiledSide> CompileFiles(FrontEnd& front_end, const Problem& problem,
                                          const v1::Submission& submission, bool is_old,
                                          const std::vector<Case>& cases, const std::string& name,
                                          BuildRequest settings) {
  BuildRequest request =
      WithFiles(std::move(settings), is_old ? submission.old_files() : submission.files());
  const v1::BuildSettings of_side = SettingsOfSide(submission, is_old);
  request.options = of_side.options();
  for (const v1::Choice& choice : submission.choices()) {
    if (choice.old() == is_old) request.choices[choice.name()] = choice.index();
  }

  // The old side of a comparison earns nothing, unless it plays a match.
  const bool may_call_anything = name == kOldSide && !submission.match();
  const auto compile = [&] {
    return CompileSide(front_end, problem, cases, name, std::move(request), may_call_anything);
  };

  const std::vector<std::vector<std::string>> combinations = Combinations(of_side);
  if (combinations.empty()) return compile();

  wire::Tunable sweep;
  sweep.set_name(kSweepName);
  sweep.set_chosen(request.choices[kSweepName]);
  for (const auto& defines : combinations) sweep.add_configurations(absl::StrJoin(defines, ", "));

  const std::vector<std::string>& chosen = combinations[sweep.chosen()];
  request.options.mutable_defines()->Add(chosen.begin(), chosen.end());
  ASSIGN_OR_RETURN(CompiledSide side, compile());

  for (int scope = 0; scope < std::ssize(cases); ++scope) {
    side.build.tunables.emplace_back(sweep).set_scope(scope);
  }
  return side;
}

absl::StatusOr<std::vector<CompiledCase>> CompileCases(FrontEnd& front_end, const Problem& problem,
                                                       const std::vector<Case>& cases) {
  std::vector<CompiledCase> compiled;
  compiled.reserve(cases.size());
  for (const Case& shape : cases) compiled.push_back({shape});

  const Use reference{PackKernel::kReference, &CompiledCase::reference};
  const Use sampled{PackKernel::kSampledReference, &CompiledCase::sampled_reference, true};
  const Use generator{PackKernel::kGenerator, &CompiledCase::generator};
  const Use checker{PackKernel::kChecker, &CompiledCase::checker};
  const Use variants{PackKernel::kVariant, &CompiledCase::variants};
  const Use projection{PackKernel::kProjection, &CompiledCase::projection, true};
  const PackFile files[] = {
      {FileOf(problem, "reference"), {reference, sampled}},
      {FileOf(problem, "generator"), {generator}},
      {FileOf(problem, "checker"), {checker}},
      {"projection.cu", {projection}},
      {problem.variants.empty() ? "" : "variants.py", {variants}},
  };

  std::vector<std::future<absl::Status>> compilations;
  for (const PackFile& file : files) {
    const auto compile = [&] { return CompilePackFile(front_end, problem, file, compiled); };
    compilations.push_back(std::async(std::launch::async, compile));
  }

  absl::Status status;
  for (std::future<absl::Status>& compilation : compilations) status.Update(compilation.get());
  RETURN_IF_ERROR(status);
  return compiled;
}

absl::StatusOr<CompiledSide> CompileBaseline(FrontEnd& front_end, const Problem& problem,
                                             const std::vector<Case>& cases) {
  CompiledSide baseline{.name = kBaselineSide, .trusted = true};
  Build& build = baseline.build;

  if (problem.gemm) {
    build.module = std::make_shared<wire::Module>();
    for (const Case& shape : cases) build.lists.push_back(GemmList(problem, *problem.gemm, shape));
    return baseline;
  }

  if (problem.pack.contains("baseline.py")) {
    build.module = PyTorchModule();
    for (const Case& shape : cases) {
      const bool compile = problem.compiles_baseline && shape.scored;
      build.lists.push_back(
          ScriptList(problem, shape, "baseline.py", SubmissionScope(problem, shape), compile));
    }
    return baseline;
  }

  BuildRequest request = PackFiles(problem, "baseline.cu");
  for (const Case& shape : cases) request.scopes.push_back(SubmissionScope(problem, shape));
  ASSIGN_OR_RETURN(build, CompileTrusted(front_end, std::move(request)));
  return baseline;
}

absl::StatusOr<CompiledSide> CompileSide(FrontEnd& front_end, const Problem& problem,
                                         const std::vector<Case>& cases, std::string name,
                                         BuildRequest request, bool may_call_anything) {
  for (const Case& shape : cases) {
    wire::Scope& scope = request.scopes.emplace_back(SubmissionScope(problem, shape));

    // Without a pack, nobody has set a rule.
    if (may_call_anything || problem.judged_by_old) scope.mutable_libraries()->set_all(true);
  }

  ASSIGN_OR_RETURN(Build build, front_end.Compile(request));
  return CompiledSide{.name = std::move(name), .build = std::move(build)};
}

absl::Duration TurnLimit(const Problem& problem, bool emulated) {
  return emulated ? std::max(problem.turn_limit, limits::kEmulatedTurnTime) : problem.turn_limit;
}

}  // namespace kernseal
