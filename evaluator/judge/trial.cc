#include "evaluator/judge/trial.h"

#include <algorithm>
#include <future>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/problem/digest.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

BuildRequest PackFiles(const Problem& problem, const std::string& file) {
  BuildRequest request{.files = {MakeSource(file, problem.pack.at(file))}};
  for (const auto& [path, text] : problem.pack) {
    if (path.ends_with(".cuh") && path.find('/') == std::string::npos)
      request.files.push_back(MakeSource(path, text));
  }
  return request;
}

ModulePointer PyTorchModule() {
  auto module = std::make_shared<wire::Module>();
  module->set_pytorch(true);
  return module;
}

wire::LaunchList ScriptList(const Problem& problem, const std::string& file, wire::Scope scope,
                            bool compile = false) {
  wire::LaunchList list;
  wire::Script& script = *list.add_steps()->mutable_script();
  *script.add_files() = MakeSource(file, problem.pack.at(file));
  for (const auto& [path, text] : problem.pack) {
    if (path != file && path.ends_with(".py") && IsTrustedSource(path))
      *script.add_files() = MakeSource(path, text);
  }
  *script.mutable_scope() = std::move(scope);
  script.set_precision(kPrecisionNames[static_cast<size_t>(problem.precision)]);
  script.set_compile(compile);
  return list;
}

struct Use {
  PackKernel kernel;
  Routine PreparedCase::* routine;
  bool sampled_only = false;
};

absl::Status CompilePackFile(FrontEnd& front_end, const Problem& problem, const std::string& file,
                             const std::vector<Use>& uses, std::vector<PreparedCase>& cases) {
  if (!problem.pack.contains(file)) return absl::OkStatus();
  BuildRequest request = PackFiles(problem, file);
  std::vector<Routine*> routines;
  for (PreparedCase& prepared : cases) {
    for (const Use& use : uses) {
      if (use.sampled_only && !IsSampled(problem, prepared.shape)) continue;
      request.scopes.push_back(PackScope(problem, prepared.shape, use.kernel));
      routines.push_back(&(prepared.*use.routine));
    }
  }
  if (routines.empty()) return absl::OkStatus();
  if (file.ends_with(".py")) {
    for (size_t i = 0; i < routines.size(); ++i)
      *routines[i] = {PyTorchModule(), ScriptList(problem, file, request.scopes[i])};
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Build build, CompileTrusted(front_end, std::move(request)));
  for (size_t i = 0; i < routines.size(); ++i)
    *routines[i] = {build.module, std::move(build.lists[i])};
  return absl::OkStatus();
}

wire::LaunchList GemmList(const Problem& problem, const GemmBaseline& baseline, const Case& shape) {
  wire::LaunchList list;
  wire::Gemm& gemm = *list.add_steps()->mutable_gemm();
  gemm.set_a(baseline.a);
  gemm.set_b(baseline.b);
  gemm.set_c(baseline.c);
  gemm.set_m(static_cast<int32_t>(shape.extents[baseline.c].shape[0]));
  gemm.set_n(static_cast<int32_t>(shape.extents[baseline.c].shape[1]));
  gemm.set_k(static_cast<int32_t>(shape.extents[baseline.a].shape[1]));
  gemm.set_transpose_b(baseline.transpose_b);
  gemm.set_operand_type(NameOf(problem.tensors[baseline.a].type));
  gemm.set_result_type(NameOf(problem.tensors[baseline.c].type));
  return list;
}

}  // namespace

absl::StatusOr<std::vector<PreparedCase>> PrepareCases(FrontEnd& front_end, const Problem& problem,
                                                       const std::vector<Case>& cases) {
  std::vector<PreparedCase> prepared;
  prepared.reserve(cases.size());
  for (const Case& shape : cases) prepared.push_back({shape});
  const std::pair<std::string, std::vector<Use>> files[] = {
      {FileOf(problem, "reference"),
       {{PackKernel::kReference, &PreparedCase::reference},
        {PackKernel::kSampledReference, &PreparedCase::sampled_reference, true}}},
      {FileOf(problem, "generator"), {{PackKernel::kGenerator, &PreparedCase::generator}}},
      {FileOf(problem, "checker"), {{PackKernel::kChecker, &PreparedCase::checker}}},
      {"projection.cu", {{PackKernel::kProjection, &PreparedCase::projection, true}}}};
  std::vector<std::future<absl::Status>> compilations;
  for (const auto& file : files) {
    compilations.push_back(std::async(std::launch::async, [&] {
      return CompilePackFile(front_end, problem, file.first, file.second, prepared);
    }));
  }
  absl::Status status;
  for (auto& compilation : compilations) status.Update(compilation.get());
  RETURN_IF_ERROR(status);
  return prepared;
}

absl::StatusOr<Entrant> BuildBaseline(FrontEnd& front_end, const Problem& problem,
                                      const std::vector<Case>& cases) {
  Entrant baseline{.name = "baseline", .trusted = true};
  if (problem.gemm) {
    baseline.build.module = std::make_shared<wire::Module>();
    for (const Case& shape : cases)
      baseline.build.lists.push_back(GemmList(problem, *problem.gemm, shape));
    return baseline;
  }
  if (problem.pack.contains("baseline.py")) {
    baseline.build.module = PyTorchModule();
    for (const Case& shape : cases) {
      baseline.build.lists.push_back(ScriptList(problem, "baseline.py",
                                                SubmissionScope(problem, shape),
                                                problem.compiles_baseline && shape.scored));
    }
    return baseline;
  }
  BuildRequest request = PackFiles(problem, "baseline.cu");
  for (const Case& shape : cases) request.scopes.push_back(SubmissionScope(problem, shape));
  ASSIGN_OR_RETURN(baseline.build, CompileTrusted(front_end, std::move(request)));
  return baseline;
}

absl::StatusOr<Entrant> BuildEntrant(FrontEnd& front_end, const Problem& problem,
                                     const std::vector<Case>& cases, std::string name,
                                     BuildRequest request) {
  for (const Case& shape : cases) request.scopes.push_back(SubmissionScope(problem, shape));
  ASSIGN_OR_RETURN(Build build, front_end.Compile(request));
  return Entrant{.name = std::move(name), .build = std::move(build)};
}

absl::Duration TurnLimit(const Problem& problem, bool emulated) {
  return emulated ? std::max(problem.turn_limit, absl::Seconds(5)) : problem.turn_limit;
}

}  // namespace kernseal
