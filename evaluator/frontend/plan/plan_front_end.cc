#include "evaluator/frontend/plan/plan_front_end.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <list>
#include <mutex>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/plan/compiler_processes.h"
#include "evaluator/frontend/plan/ptx_source.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/host_compiler.h"
#include "evaluator/frontend/toolchain/precompiled.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal {
namespace {

constexpr mode_t kOwnerMayOnlyRead = 0400;

void AddIntegerDefines(const v1::CompilerOptions& options, wire::Scope& scope) {
  for (const std::string& define : options.defines()) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(define, absl::MaxSplits('=', 1));
    int64_t value = 0;
    if (absl::SimpleAtoi(parts.second, &value)) (*scope.mutable_defines())[parts.first] = value;
  }
}

// `known` is from an earlier build of the same files, or null.
wire::FrontEndRequest QuestionFor(const BuildRequest& request, const wire::Module* known) {
  wire::FrontEndRequest question;
  question.mutable_files()->Assign(request.files.begin(), request.files.end());
  question.mutable_scopes()->Assign(request.scopes.begin(), request.scopes.end());
  question.mutable_kernels()->Assign(request.kernels.begin(), request.kernels.end());
  *question.mutable_options() = request.options;
  for (wire::Scope& scope : *question.mutable_scopes()) AddIntegerDefines(request.options, scope);

  if (known != nullptr) *question.mutable_known_kernels() = known->kernels();
  return question;
}

wire::FrontEndReply Refusal(const std::string& message) {
  wire::FrontEndReply reply;
  *reply.mutable_fault() = MakeFault(v1::COMPILE_ERROR, message);
  return reply;
}

// For a child that closed its channel, or whose reply cannot be read.
absl::StatusOr<wire::FrontEndReply> ExplainMissingReply(sandbox::Child& child,
                                                        const absl::Status& failure) {
  ASSIGN_OR_RETURN(const sandbox::Exit exit, child.Explain(failure));
  if (DidNotStart(exit)) return Internal("the front end did not start: ", child.Output());

  const std::string ending = exit.Describe();
  const std::string limit = SizeText(limits::kPlanCompilerMemory);
  return Refusal(absl::StrCat("the compiler stopped with ", ending,
                              ", most likely at the limit of ", limit, " of memory"));
}

// A child that meets one of its limits gives a reply too, which holds only a fault.
absl::StatusOr<wire::FrontEndReply> AskChild(sandbox::Child& child,
                                             const wire::FrontEndRequest& question,
                                             absl::Time deadline) {
  const absl::StatusOr<sandbox::Packet> packet =
      child.channel().Ask(question.SerializeAsString(), limits::kPlanReplyBytes, deadline);

  if (absl::IsDeadlineExceeded(packet.status())) {
    const int64_t seconds = absl::ToInt64Seconds(limits::kPlanCompileTime);
    return Refusal(absl::StrCat("compilation took longer than the limit of ", seconds, " s"));
  }
  if (absl::IsOutOfRange(packet.status())) {
    return Refusal("the binary is over the limit of " + SizeText(limits::kBinaryBytes));
  }

  wire::FrontEndReply reply;
  const bool is_readable = packet.ok() && reply.ParseFromString(packet->bytes);
  if (!is_readable) return ExplainMissingReply(child, packet.status());
  return reply;
}

absl::StatusOr<Build> AcceptRefusal(const wire::Fault& fault) {
  ASSIGN_OR_RETURN(wire::Fault accepted, AcceptFault(fault, {v1::COMPILE_ERROR, v1::INVALID_PLAN}));
  return Build{.refusal = std::move(accepted)};
}

class PlanFrontEnd : public FrontEnd {
 public:
  PlanFrontEnd(FrontEndSetting setting, std::optional<HostCompiler> host_compiler,
               TemporaryFolder precompiled);

  absl::StatusOr<Build> Compile(const BuildRequest& request) override;

 private:
  absl::StatusOr<Build> CompilePtx(const BuildRequest& request, const wire::Source& ptx,
                                   absl::Time deadline) const;

  // Null if there is none that is worth using again.
  std::shared_ptr<const wire::Module> FindKnownModule(const std::string& key);

  // Puts the question to the child, and then ends it.
  absl::StatusOr<wire::FrontEndReply> Ask(CompilerProcesses::Started child,
                                          wire::FrontEndRequest question,
                                          absl::Time deadline) const;
  void AddSetting(wire::FrontEndRequest& question) const;

  // Moves the reply's new module into a build that has no lists yet. Compiling began at `start`.
  absl::StatusOr<Build> TakeModule(const BuildRequest& request, wire::FrontEndReply& reply,
                                   absl::Time start, absl::Time deadline) const;
  // Audits a new module, and builds it for emulation.
  MaybeFault CompleteModule(const BuildRequest& request, const std::string& main_file,
                            absl::Time deadline, wire::Module& module) const;
  // Checks the reply's lists, and moves them into the build.
  absl::StatusOr<Build> TakeLists(const BuildRequest& request, wire::FrontEndReply& reply,
                                  Build build) const;

  // A precompiled header may hold some of the operator's, so each version of those has a folder.
  fs::path PrecompiledFolder(const std::string& version) const {
    return precompiled_.path() / version;
  }
  // Starts on the headers that the reply asks for, unless others are still being precompiled.
  void PrecompileInBackground(const wire::FrontEndReply& reply);
  absl::Status Precompile(const std::vector<std::string>& headers);
  absl::Status KeepPrecompiled(const fs::path& path, const std::string& bytes);

  const FrontEndSetting setting_;
  // Set if the target is emulated.
  const std::optional<HostCompiler> host_compiler_;
  const TemporaryFolder precompiled_;
  CompilerProcesses compilers_;

  // Changes when the same source could give another module.
  std::string identity_;
  ModuleCache cache_;

  // The oldest first. Only the background task uses it.
  std::list<fs::path> precompiled_files_;
  std::mutex background_mutex_;
  // It comes last, so that the task has ended before any other member is destroyed.
  std::future<absl::Status> background_;
};

PlanFrontEnd::PlanFrontEnd(FrontEndSetting setting, std::optional<HostCompiler> host_compiler,
                           TemporaryFolder precompiled)
    : setting_(std::move(setting)),
      host_compiler_(std::move(host_compiler)),
      precompiled_(std::move(precompiled)),
      compilers_(setting_, precompiled_.path()),
      cache_(setting_.cache_folder) {
  identity_ = setting_.target.architecture();
  if (host_compiler_) identity_ += host_compiler_->Identity();

  const Installation& installation = setting_.sandbox.installation();
  identity_ += VersionOf(setting_.toolkit.Nvrtc());
  identity_ += VersionOf(installation.Helper(CompilerProcesses::kProgram));
  identity_ += VersionOf(installation.Data("nvrtc"));
}

absl::StatusOr<Build> PlanFrontEnd::Compile(const BuildRequest& request) {
  const absl::Time start = absl::Now();
  const absl::Time deadline = std::min(request.deadline, start + limits::kPlanCompileTime);

  if (auto refusal = RefuseBinaries(request)) return Build{.refusal = std::move(refusal)};
  if (const wire::Source* ptx = FindPtx(request)) return CompilePtx(request, *ptx, deadline);

  const std::string headers_version = VersionOfHeaders(setting_);
  const std::string key = CacheKey(identity_, headers_version, request);
  Build build{.module = FindKnownModule(key)};

  wire::FrontEndRequest question = QuestionFor(request, build.module.get());
  question.set_precompiled_folder(PrecompiledFolder(headers_version));

  // An evaluation waits for its submission. The pack's files are known, and are done sooner.
  CompilerProcesses::Started child =
      request.origin == Origin::kTrusted ? compilers_.Start() : compilers_.Take(headers_version);
  ASSIGN_OR_RETURN(wire::FrontEndReply reply, Ask(std::move(child), std::move(question), deadline));
  if (reply.has_fault()) return AcceptRefusal(reply.fault());

  // The reply has no module if the known one has every kernel that the plan needs.
  if (reply.has_module()) {
    const absl::Time next_deadline =
        std::min(request.deadline, absl::Now() + limits::kPlanCompileTime);
    ASSIGN_OR_RETURN(build, TakeModule(request, reply, start, next_deadline));
    if (build.refusal) return build;

    cache_.Add(key, build.module, request.origin);
    if (request.origin != Origin::kSubmittedForHiddenCases) PrecompileInBackground(reply);
  }

  return TakeLists(request, reply, std::move(build));
}

absl::StatusOr<Build> PlanFrontEnd::CompilePtx(const BuildRequest& request, const wire::Source& ptx,
                                               absl::Time deadline) const {
  ASSIGN_OR_RETURN(Build build, AssemblePtx(setting_, request, ptx, deadline));
  if (build.refusal) return build;

  wire::FrontEndRequest question = QuestionFor(request, build.module.get());
  question.set_is_assembled(true);
  const absl::Time next_deadline =
      std::min(request.deadline, absl::Now() + limits::kPlanCompileTime);
  ASSIGN_OR_RETURN(wire::FrontEndReply reply,
                   Ask(compilers_.Start(), std::move(question), next_deadline));
  if (reply.has_fault()) return AcceptRefusal(reply.fault());

  ASSIGN_OR_RETURN(build, TakeLists(request, reply, std::move(build)));
  if (!build.refusal && setting_.target.emulated()) {
    build.refusal = MakeFault(v1::UNSUPPORTED, "this assembles, but PTX needs a GPU to run");
  }
  return build;
}

std::shared_ptr<const wire::Module> PlanFrontEnd::FindKnownModule(const std::string& key) {
  std::shared_ptr<const wire::Module> module = cache_.Find(key);
  if (module != nullptr && module->kernels_size() > limits::kKernelsOfAReusedModule) return nullptr;
  return module;
}

absl::StatusOr<wire::FrontEndReply> PlanFrontEnd::Ask(CompilerProcesses::Started child,
                                                      wire::FrontEndRequest question,
                                                      absl::Time deadline) const {
  RETURN_IF_ERROR(child.status());
  AddSetting(question);
  return AskChild(**child, question, deadline);
}

void PlanFrontEnd::AddSetting(wire::FrontEndRequest& question) const {
  *question.mutable_target() = setting_.target;
  question.set_nvrtc_library(setting_.toolkit.Nvrtc());

  question.set_cuda_headers(setting_.toolkit.headers);
  question.set_standin_headers(setting_.sandbox.installation().Data("nvrtc"));

  const std::vector<std::string>& folders = setting_.header_folders;
  question.mutable_header_folders()->Assign(folders.begin(), folders.end());
}

absl::StatusOr<Build> PlanFrontEnd::TakeModule(const BuildRequest& request,
                                               wire::FrontEndReply& reply, absl::Time start,
                                               absl::Time deadline) const {
  const std::string& main_file = reply.main_file();
  const bool is_in_request = std::ranges::count(request.files, main_file, &wire::Source::name) > 0;
  if (!is_in_request) return Internal("the front end named no file");

  const auto module = std::make_shared<wire::Module>(std::move(*reply.mutable_module()));
  Build build{.module = module};
  ASSIGN_OR_RETURN(build.refusal, CompleteModule(request, main_file, deadline, *module));
  module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));

  if (build.refusal) build.refusal->set_file(main_file);
  return build;
}

MaybeFault PlanFrontEnd::CompleteModule(const BuildRequest& request, const std::string& main_file,
                                        absl::Time deadline, wire::Module& module) const {
  // The child has compiled the submission, so nothing that it gave is believed.
  module.set_log(Printable(module.log()));
  module.clear_host_libraries();
  module.clear_extension_files();
  RETURN_IF_FAULT(Seal(module));

  if (!host_compiler_) return kNoFault;
  return host_compiler_->Compile(request, {main_file}, deadline, module);
}

absl::StatusOr<Build> PlanFrontEnd::TakeLists(const BuildRequest& request,
                                              wire::FrontEndReply& reply, Build build) const {
  if (build.module == nullptr || reply.lists_size() != std::ssize(request.scopes)) {
    return Internal("the front end's reply is incomplete");
  }

  for (int i = 0; i < reply.lists_size(); ++i) {
    wire::LaunchList& list = *reply.mutable_lists(i);
    const absl::Status status =
        CheckLaunchList(list, *build.module, request.scopes[i], setting_.target);
    if (!status.ok()) return Build{.refusal = MakeFault(v1::INVALID_PLAN, Message(status))};

    build.lists.push_back(std::move(list));
  }
  return build;
}

void PlanFrontEnd::PrecompileInBackground(const wire::FrontEndReply& reply) {
  std::vector<std::string> headers(reply.wanted_headers().begin(), reply.wanted_headers().end());

  const std::scoped_lock lock(background_mutex_);
  const std::chrono::seconds no_time(0);
  const bool is_busy =
      background_.valid() && background_.wait_for(no_time) != std::future_status::ready;
  if (is_busy || !MayPrecompile(headers)) return;

  // Nothing reads the task's status. Without the header, a source only takes longer to compile.
  auto task = [this, headers = std::move(headers)] { return Precompile(headers); };
  background_ = std::async(std::launch::async, std::move(task));
}

absl::Status PlanFrontEnd::Precompile(const std::vector<std::string>& headers) {
  const fs::path folder = PrecompiledFolder(VersionOfHeaders(setting_));
  const fs::path path = folder / PrecompiledFileName(headers);
  if (Exists(path)) return absl::OkStatus();

  ASSIGN_OR_RETURN(const Fd output, MemoryFile());
  wire::FrontEndRequest question;
  question.set_precompiled_folder(folder);
  question.mutable_precompile()->Assign(headers.begin(), headers.end());

  const absl::Time deadline = absl::Now() + limits::kPlanCompileTime;
  ASSIGN_OR_RETURN(const wire::FrontEndReply reply,
                   Ask(compilers_.Start(&output), std::move(question), deadline));

  const std::string bytes = ReadStart(output.get(), limits::kPrecompiledHeaderBytes);
  if (reply.has_fault() || bytes.empty()) return Internal("the headers cannot be precompiled");
  return KeepPrecompiled(path, bytes);
}

absl::Status PlanFrontEnd::KeepPrecompiled(const fs::path& path, const std::string& bytes) {
  if (precompiled_files_.size() == limits::kPrecompiledHeaders) {
    std::error_code ignored;
    fs::remove(precompiled_files_.front(), ignored);
    precompiled_files_.pop_front();
  }
  precompiled_files_.push_back(path);

  RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
  return ReplaceFile(path, bytes, kOwnerMayOnlyRead);
}

}  // namespace

absl::StatusOr<std::unique_ptr<FrontEnd>> MakePlanFrontEnd(const FrontEndSetting& setting) {
  std::optional<HostCompiler> host_compiler;
  if (setting.target.emulated()) {
    const absl::StatusOr<Gcc> gcc = Gcc::Find();
    RETURN_IF_ERROR(WithContext(gcc.status(), "cannot emulate"));
    host_compiler.emplace(setting, *gcc);
  }

  ASSIGN_OR_RETURN(TemporaryFolder precompiled, TemporaryFolder::Create());
  return std::make_unique<PlanFrontEnd>(setting, std::move(host_compiler), std::move(precompiled));
}

}  // namespace kernseal
