#include "evaluator/frontend/launcher/launcher_front_end.h"

#include <algorithm>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/launcher/diagnostics.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/host_compiler.h"
#include "evaluator/frontend/toolchain/nvcc.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

// The .cu files that no other file includes. Failing any, the file that has `solution`.
std::vector<std::string> UnitsOf(const std::vector<wire::Source>& files) {
  std::string includes;
  for (const wire::Source& file : files) {
    const std::string code = WithoutComments(file.text());
    for (const absl::string_view line : absl::StrSplit(code, '\n')) {
      if (absl::StrContains(line, '#') && absl::StrContains(line, "include"))
        absl::StrAppend(&includes, line);
    }
  }
  std::vector<std::string> units;
  for (const wire::Source& file : files) {
    const std::string name = fs::path(file.name()).filename();
    const bool included = std::ranges::any_of(
        std::array{'"' + name + '"', '/' + name + '"', '<' + name + '>', '/' + name + '>'},
        [&](const std::string& form) { return absl::StrContains(includes, form); });
    if (!included &&
        (name.ends_with(".cu") || name.ends_with(".cpp") || NamesFunction(file.text(), "solution")))
      units.push_back(file.name());
  }
  return units;
}

// Gives each of `used` its index in `all`, to which new ones are added.
template <typename Named>
std::vector<uint32_t> Gather(const google::protobuf::RepeatedPtrField<Named>& used,
                             google::protobuf::RepeatedPtrField<Named>& all) {
  std::vector<uint32_t> indices;
  for (const Named& named : used) {
    indices.push_back(std::ranges::find(all, named.symbol(), &Named::symbol) - all.begin());
    if (std::cmp_less(indices.back(), all.size())) continue;
    *all.Add() = named;
    all.rbegin()->set_expression(Printable(named.expression(), 1000));
  }
  return indices;
}

// Adds what a reply uses to `module`, and gives its list in that module's numbers.
absl::StatusOr<wire::LaunchList> Adopt(wire::RecordReply reply, const wire::Module& whole,
                                       wire::Module& module) {
  if (std::max({reply.kernels_size(), reply.variables_size(), module.kernels_size(),
                module.variables_size()}) > limits::kKernels)
    return Invalid("more than ", limits::kKernels, " different kernels or variables");
  for (const wire::Variable& variable : reply.variables()) {
    if (variable.symbol().size() > limits::kSymbolBytes)
      return Invalid("a variable's name is too long");
  }
  // Only the name is the launcher's to give.
  for (wire::Kernel& kernel : *reply.mutable_kernels()) {
    if (std::ranges::count(reply.kernels(), kernel.symbol(), &wire::Kernel::symbol) > 1)
      return Invalid("a kernel is listed twice");
    const auto real = std::ranges::find(whole.kernels(), kernel.symbol(), &wire::Kernel::symbol);
    if (real == whole.kernels().end())
      return Invalid("a launch is not of one of the binary's kernels");
    const std::string name = kernel.expression();
    (kernel = *real).set_expression(name);
  }
  const std::vector<uint32_t> kernels = Gather(reply.kernels(), *module.mutable_kernels());
  const std::vector<uint32_t> variables = Gather(reply.variables(), *module.mutable_variables());
  const auto renumber = [](const std::vector<uint32_t>& indices, uint32_t index) {
    return index < indices.size() ? indices[index] : UINT32_MAX;
  };
  wire::LaunchList& list = *reply.mutable_lists(0);
  ForEachStep(list, [&](wire::Step& step) {
    if (const auto* launch = StepAs<wire::Launch>(step)) {
      step.mutable_launch()->set_kernel(renumber(kernels, launch->kernel()));
    }
  });
  ForEachPlace(list, [&](wire::Place& place) {
    if (place.space() == wire::SPACE_SYMBOL) place.set_index(renumber(variables, place.index()));
  });
  return std::move(list);
}

class LauncherFrontEnd : public FrontEnd {
 public:
  explicit LauncherFrontEnd(FrontEndSetting setting)
      : setting_(std::move(setting)), cache_(setting_.cache_folder) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    std::call_once(finding_, [this] { nvcc_ = Nvcc::Find(setting_); });
    // Not UNSUPPORTED, or a submitter could choose to go unjudged.
    if (!nvcc_.ok()) {
      return Build{.refusal = MakeFault(v1::COMPILE_ERROR,
                                        absl::StrCat("this worker takes plans but no launchers: ",
                                                     nvcc_.status().message()))};
    }
    const absl::Time start = absl::Now();
    const absl::Time deadline = std::min(request.deadline, start + limits::kLauncherCompileTime);
    const bool with_prepare =
        !request.scopes.empty() &&
        std::ranges::any_of(request.scopes[0].tensors(), &wire::Scope::Tensor::weight);
    const std::string key =
        CacheKey(setting_, absl::StrCat(nvcc_->Identity(), with_prepare), request);
    Build build{.module = cache_.Find(key)};
    if (build.module == nullptr) {
      const auto module = std::make_shared<wire::Module>();
      ASSIGN_OR_RETURN(build.refusal, nvcc_->Compile(request, UnitsOf(request.files), with_prepare,
                                                     deadline, *module));
      if (build.refusal) return build;
      build.module = module;
      build.refusal = Seal(*module);
      if (build.refusal) return build;
      module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
      cache_.Add(key, module, request.origin);
    }
    RETURN_IF_ERROR(RecordAll(request, build));
    if (!build.refusal && setting_.target.emulated())
      RETURN_IF_ERROR(Emulate(request, key, deadline, build));
    return build;
  }

 private:
  absl::StatusOr<wire::RecordReply> Record(const BuildRequest& request, const wire::Module& whole,
                                           const wire::Scope& scope) const {
    wire::RecordRequest question;
    *question.add_scopes() = scope;
    *question.mutable_target() = setting_.target;
    *question.mutable_kernels() = whole.kernels();
    // A copy for each case, since a launcher can write to it.
    ASSIGN_OR_RETURN(const Fd launcher, MemoryFile(whole.launcher()));
    const sandbox::Policy policy{.fixed_addresses = true, .memory_bytes = limits::kLauncherMemory};
    ASSIGN_OR_RETURN(
        RecorderProcess process,
        RecorderProcess::Start(setting_.sandbox, policy,
                               {setting_.sandbox.installation().Helper("kernseal-recorder")},
                               {launcher.get()}));
    wire::RecordReply reply =
        process.Record(question, Encoding::kBinary, limits::kLauncherRecordTime, request.deadline);
    if (reply.has_fault())
      *reply.mutable_fault() = ExplainRecording(request.files, reply.fault(), process.Output());
    return reply;
  }

  // Narrows the build's module to what its lists use.
  absl::Status RecordAll(const BuildRequest& request, Build& build) const {
    const auto module = std::make_shared<wire::Module>(*build.module);
    module->clear_kernels();
    for (const wire::Scope& scope : request.scopes) {
      ASSIGN_OR_RETURN(wire::RecordReply reply, Record(request, *build.module, scope));
      if (reply.has_fault()) {
        build.refusal = reply.fault();
      } else {
        absl::StatusOr<wire::LaunchList> list = Adopt(std::move(reply), *build.module, *module);
        const absl::Status status =
            list.ok() ? CheckLaunchList(*list, *module, scope, setting_.target) : list.status();
        if (status.ok()) {
          build.lists.push_back(*std::move(list));
          continue;
        }
        build.refusal = MakeFault(v1::INVALID_PLAN, Message(status));
      }
      build.lists.clear();
      build.refusal->set_message(
          absl::StrCat("case ", scope.case_name(), ": ", build.refusal->message()));
      return absl::OkStatus();
    }
    build.module = module;
    return absl::OkStatus();
  }

  absl::Status Emulate(const BuildRequest& request, const std::string& key, absl::Time deadline,
                       Build& build) {
    ASSIGN_OR_RETURN(Gcc gcc, Gcc::Find());
    const HostCompiler compiler(setting_, std::move(gcc));
    const std::string own_key =
        Digest().Add(key).Add(compiler.Identity()).Add(build.module->SerializeAsString()).Hex();
    if (const auto known = cache_.Find(own_key)) {
      build.module = known;
      return absl::OkStatus();
    }
    const absl::Time start = absl::Now();
    const auto module = std::make_shared<wire::Module>(*build.module);
    ASSIGN_OR_RETURN(build.refusal,
                     compiler.Compile(request, UnitsOf(request.files), deadline, *module));
    module->set_compile_seconds(module->compile_seconds() +
                                absl::ToDoubleSeconds(absl::Now() - start));
    build.module = module;
    if (!build.refusal) cache_.Add(own_key, module, request.origin);
    return absl::OkStatus();
  }

  const FrontEndSetting setting_;
  ModuleCache cache_;
  std::once_flag finding_;
  absl::StatusOr<Nvcc> nvcc_;
};

}  // namespace

bool IsLauncher(const BuildRequest& request) {
  const auto has_plan = [](const wire::Source& file) {
    return std::ranges::any_of(FindComments(file.text()), &Comment::is_plan);
  };
  const auto has_solution = [](const wire::Source& file) {
    return NamesFunction(file.text(), "solution");
  };

  return request.kernels.empty() && std::ranges::none_of(request.files, has_plan) &&
         std::ranges::any_of(request.files, has_solution);
}

absl::StatusOr<std::unique_ptr<FrontEnd>> MakeLauncherFrontEnd(const FrontEndSetting& setting) {
  return std::make_unique<LauncherFrontEnd>(setting);
}

}  // namespace kernseal
