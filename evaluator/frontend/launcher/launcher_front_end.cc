#include "evaluator/frontend/launcher/launcher_front_end.h"

#include <algorithm>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "evaluator/frontend/launcher/diagnostics.h"
#include "evaluator/frontend/launcher/recorded_list.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/host_compiler.h"
#include "evaluator/frontend/toolchain/nvcc.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

bool HasPlan(const wire::Source& file) {
  return std::ranges::any_of(FindComments(file.text()), &Comment::is_plan);
}

bool HasSolution(const wire::Source& file) { return NamesFunction(file.text(), "solution"); }

bool HasWeights(const BuildRequest& request) {
  if (request.scopes.empty()) return false;
  return std::ranges::any_of(request.scopes[0].tensors(), &wire::Scope::Tensor::weight);
}

// Every line of the files that could be an #include, one after another.
std::string IncludeLines(const std::vector<wire::Source>& files) {
  std::string lines;
  for (const wire::Source& file : files) {
    const std::string code = WithoutComments(file.text());

    for (const absl::string_view line : absl::StrSplit(code, '\n')) {
      const bool may_include = absl::StrContains(line, '#') && absl::StrContains(line, "include");
      if (may_include) absl::StrAppend(&lines, line);
    }
  }
  return lines;
}

// Whether a file of this name is included, from whichever folder.
bool IsIncluded(const std::string& name, const std::string& include_lines) {
  const std::string forms[] = {'"' + name + '"', '/' + name + '"', '<' + name + '>',
                               '/' + name + '>'};

  const auto appears = [&](const std::string& form) {
    return absl::StrContains(include_lines, form);
  };
  return std::ranges::any_of(forms, appears);
}

// The files to compile. Each is a .cu or .cpp file or has `solution`, and no file includes it.
std::vector<std::string> UnitsOf(const std::vector<wire::Source>& files) {
  const std::string include_lines = IncludeLines(files);

  std::vector<std::string> units;
  for (const wire::Source& file : files) {
    const std::string name = fs::path(file.name()).filename();
    if (IsIncluded(name, include_lines)) continue;

    const bool is_source = name.ends_with(".cu") || name.ends_with(".cpp");
    if (is_source || HasSolution(file)) units.push_back(file.name());
  }
  return units;
}

class LauncherFrontEnd : public FrontEnd {
 public:
  explicit LauncherFrontEnd(FrontEndSetting setting)
      : setting_(std::move(setting)), cache_(setting_.cache_folder) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override;

 private:
  absl::Status FindNvcc();

  // Gives a build that has no lists yet, and whose module has every kernel of the binary. Compiling
  // began at `start`.
  absl::StatusOr<Build> CompileAndSeal(const BuildRequest& request, absl::Time start,
                                       absl::Time deadline) const;

  // Gives a build with its lists, and with a module that has only what those use. A refused one has
  // the whole module.
  absl::StatusOr<Build> RecordAllCases(const BuildRequest& request,
                                       const std::shared_ptr<const wire::Module>& whole) const;
  // Appends the case's checked list to `lists`, and adds what that uses to `used`.
  MaybeFault RecordCase(const BuildRequest& request, const wire::Scope& scope,
                        const wire::Module& whole, wire::Module& used,
                        std::vector<wire::LaunchList>& lists) const;
  absl::StatusOr<wire::RecordReply> RunLauncher(const BuildRequest& request,
                                                const wire::Scope& scope,
                                                const wire::Module& whole) const;

  // Replaces the build's module by one that has a host library. `key` is the whole module's.
  absl::StatusOr<Build> CompileForEmulation(const BuildRequest& request, const std::string& key,
                                            absl::Time deadline, Build build);

  const FrontEndSetting setting_;
  ModuleCache cache_;

  // It is looked for on each use until it is found, and does not change after that.
  std::mutex nvcc_mutex_;
  std::unique_ptr<Nvcc> nvcc_;
};

absl::Status LauncherFrontEnd::FindNvcc() {
  const std::scoped_lock lock(nvcc_mutex_);
  if (nvcc_) return absl::OkStatus();

  ASSIGN_OR_RETURN(Nvcc found, Nvcc::Find(setting_));
  nvcc_ = std::make_unique<Nvcc>(std::move(found));
  return absl::OkStatus();
}

absl::StatusOr<Build> LauncherFrontEnd::Compile(const BuildRequest& request) {
  RETURN_IF_ERROR(FindNvcc());

  const absl::Time start = absl::Now();
  const absl::Time deadline = std::min(request.deadline, start + limits::kLauncherCompileTime);

  // With weights, the same source also exports `prepare`.
  const std::string compiler = absl::StrCat(nvcc_->Identity(), HasWeights(request));
  const std::string key = CacheKey(compiler, VersionOfHeaders(setting_), request);

  std::shared_ptr<const wire::Module> whole = cache_.Find(key);
  if (whole == nullptr) {
    ASSIGN_OR_RETURN(Build compiled, CompileAndSeal(request, start, deadline));
    if (compiled.refusal) return compiled;

    whole = compiled.module;
    cache_.Add(key, whole, request.origin);
  }

  ASSIGN_OR_RETURN(Build build, RecordAllCases(request, whole));
  if (build.refusal || !setting_.target.emulated()) return build;
  return CompileForEmulation(request, key, deadline, std::move(build));
}

absl::StatusOr<Build> LauncherFrontEnd::CompileAndSeal(const BuildRequest& request,
                                                       absl::Time start,
                                                       absl::Time deadline) const {
  const std::vector<std::string> units = UnitsOf(request.files);
  const bool with_prepare = HasWeights(request);
  const auto module = std::make_shared<wire::Module>();

  Build build;
  ASSIGN_OR_RETURN(build.refusal, nvcc_->Compile(request, units, with_prepare, deadline, *module));
  if (build.refusal) return build;

  build.module = module;
  build.refusal = Seal(*module);
  if (build.refusal) return build;

  module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  return build;
}

absl::StatusOr<Build> LauncherFrontEnd::RecordAllCases(
    const BuildRequest& request, const std::shared_ptr<const wire::Module>& whole) const {
  const auto used = std::make_shared<wire::Module>(*whole);
  used->clear_kernels();

  Build build{.module = used};
  for (const wire::Scope& scope : request.scopes) {
    const MaybeFault recorded = RecordCase(request, scope, *whole, *used, build.lists);
    ASSIGN_OR_RETURN(const std::optional<wire::Fault> fault,
                     FaultWithContext(recorded, "case " + scope.case_name()));
    if (fault) return Build{.refusal = fault, .module = whole};
  }
  return build;
}

MaybeFault LauncherFrontEnd::RecordCase(const BuildRequest& request, const wire::Scope& scope,
                                        const wire::Module& whole, wire::Module& used,
                                        std::vector<wire::LaunchList>& lists) const {
  ASSIGN_OR_RETURN(wire::RecordReply reply, RunLauncher(request, scope, whole));
  if (reply.has_fault()) return reply.fault();

  absl::StatusOr<wire::LaunchList> list = AdoptRecordedList(std::move(reply), whole, used);
  if (!list.ok()) return MakeFault(v1::INVALID_PLAN, Message(list.status()));

  const absl::Status status = CheckLaunchList(*list, used, scope, setting_.target);
  if (!status.ok()) return MakeFault(v1::INVALID_PLAN, Message(status));

  lists.push_back(*std::move(list));
  return kNoFault;
}

absl::StatusOr<wire::RecordReply> LauncherFrontEnd::RunLauncher(const BuildRequest& request,
                                                                const wire::Scope& scope,
                                                                const wire::Module& whole) const {
  wire::RecordRequest question;
  *question.add_scopes() = scope;
  *question.mutable_target() = setting_.target;
  *question.mutable_kernels() = whole.kernels();

  // A copy for each case, since a launcher can write to it.
  ASSIGN_OR_RETURN(const Fd launcher, MemoryFile(whole.launcher()));
  const sandbox::Policy policy{.fixed_addresses = true, .memory_bytes = limits::kLauncherMemory};
  const std::string program = setting_.sandbox.installation().Helper("kernseal-recorder");
  ASSIGN_OR_RETURN(RecorderProcess recorder,
                   RecorderProcess::Start(setting_.sandbox, policy, {program}, {launcher.get()}));

  ASSIGN_OR_RETURN(
      wire::RecordReply reply,
      recorder.Record(question, Encoding::kBinary, limits::kLauncherRecordTime, request.deadline));
  if (reply.has_fault()) {
    *reply.mutable_fault() = ExplainRecording(request.files, reply.fault(), recorder.Output());
  }
  return reply;
}

absl::StatusOr<Build> LauncherFrontEnd::CompileForEmulation(const BuildRequest& request,
                                                            const std::string& key,
                                                            absl::Time deadline, Build build) {
  ASSIGN_OR_RETURN(Gcc gcc, Gcc::Find());
  const HostCompiler compiler(setting_, std::move(gcc));

  // The library holds only the kernels that these cases use, so the key covers those too.
  Digest digest;
  digest.Add(key).Add(compiler.Identity()).Add(build.module->SerializeAsString());
  const std::string emulation_key = digest.Hex();

  const std::shared_ptr<const wire::Module> known = cache_.Find(emulation_key);
  if (known != nullptr) {
    build.module = known;
    return build;
  }

  const absl::Time start = absl::Now();
  const auto module = std::make_shared<wire::Module>(*build.module);
  const std::vector<std::string> units = UnitsOf(request.files);
  ASSIGN_OR_RETURN(build.refusal, compiler.Compile(request, units, deadline, *module));

  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  module->set_compile_seconds(module->compile_seconds() + seconds);

  build.module = module;
  if (!build.refusal) cache_.Add(emulation_key, module, request.origin);
  return build;
}

}  // namespace

bool IsLauncher(const BuildRequest& request) {
  if (!request.kernels.empty()) return false;
  if (std::ranges::any_of(request.files, HasPlan)) return false;
  return std::ranges::any_of(request.files, HasSolution);
}

absl::StatusOr<std::unique_ptr<FrontEnd>> MakeLauncherFrontEnd(const FrontEndSetting& setting) {
  return std::make_unique<LauncherFrontEnd>(setting);
}

}  // namespace kernseal
