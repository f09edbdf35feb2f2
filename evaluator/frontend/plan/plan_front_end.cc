#include "evaluator/frontend/plan/plan_front_end.h"

#include <algorithm>
#include <future>
#include <list>
#include <mutex>
#include <optional>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/module_cache.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/host_compiler.h"
#include "evaluator/frontend/toolchain/precompiled.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal {
namespace {

constexpr char kProgram[] = "kernseal-frontend";

wire::FrontEndReply Refusal(const std::string& message) {
  wire::FrontEndReply reply;
  *reply.mutable_fault() = MakeFault(v1::COMPILE_ERROR, message);
  return reply;
}

class PlanFrontEnd : public FrontEnd {
 public:
  PlanFrontEnd(FrontEndSetting setting, std::optional<HostCompiler> host,
               TemporaryFolder precompiled);

  absl::StatusOr<Build> Compile(const BuildRequest& request) override;

 private:
  // With `output`, the child may write a precompiled header there.
  absl::StatusOr<wire::FrontEndReply> Ask(wire::FrontEndRequest request, absl::Time deadline,
                                          const Fd* output = nullptr) const;
  // Audits a new module and builds it for emulation.
  absl::StatusOr<std::optional<wire::Fault>> Complete(const BuildRequest& request,
                                                      const std::string& main, absl::Time deadline,
                                                      wire::Module& module) const;
  // A precompiled header may hold some of the operator's, so each version of those has a folder.
  fs::path PrecompiledFolder() const { return precompiled_.path() / VersionOfHeaders(setting_); }
  void PrecompileInBackground(std::vector<std::string> headers);
  absl::Status Precompile(const std::vector<std::string>& headers);

  const FrontEndSetting setting_;
  const std::optional<HostCompiler> host_;
  const TemporaryFolder precompiled_;
  std::string identity_;
  ModuleCache cache_;
  std::list<fs::path> precompiled_files_;  // Used only by the background task.
  std::mutex background_mutex_;
  std::future<absl::Status> background_;
};

PlanFrontEnd::PlanFrontEnd(FrontEndSetting setting, std::optional<HostCompiler> host,
                           TemporaryFolder precompiled)
    : setting_(std::move(setting)),
      host_(std::move(host)),
      precompiled_(std::move(precompiled)),
      cache_(setting_.cache_folder) {
  const Installation& installation = setting_.sandbox.installation();
  identity_ =
      absl::StrCat(setting_.target.architecture(), host_ ? host_->Identity() : "",
                   VersionOf(setting_.toolkit.Nvrtc()), VersionOf(installation.Helper(kProgram)),
                   VersionOf(installation.Data("nvrtc")));
}

absl::StatusOr<wire::FrontEndReply> PlanFrontEnd::Ask(wire::FrontEndRequest request,
                                                      absl::Time deadline, const Fd* output) const {
  const Toolkit& toolkit = setting_.toolkit;
  const Installation& installation = setting_.sandbox.installation();
  *request.mutable_target() = setting_.target;
  request.set_nvrtc_library(toolkit.Nvrtc());
  request.set_cuda_headers(toolkit.headers);
  request.set_standin_headers(installation.Data("nvrtc"));
  request.set_precompiled_folder(PrecompiledFolder());
  request.mutable_header_folders()->Assign(setting_.header_folders.begin(),
                                           setting_.header_folders.end());
  sandbox::Policy policy{
      .readable = setting_.header_folders,
      .fixed_addresses = true,  // A precompiled header loads only at the addresses that made it.
      .memory_bytes = limits::kPlanCompilerMemory,
      .file_bytes = limits::kPrecompiledHeaderBytes};
  policy.readable.insert(policy.readable.end(), {toolkit.libraries, toolkit.headers,
                                                 request.standin_headers(), precompiled_.path()});
  // See memory_files.h.
  ASSIGN_OR_RETURN(const Fd temporary, MemoryFile());
  const std::vector<int> descriptors = {(output != nullptr ? *output : temporary).get(),
                                        temporary.get()};
  ASSIGN_OR_RETURN(const auto child,
                   setting_.sandbox.Start(policy, {installation.Helper(kProgram)}, descriptors));
  const absl::Status sent = child->channel().Send(request.SerializeAsString(), deadline);
  const absl::StatusOr<sandbox::Packet> packet =
      sent.ok() ? child->channel().Receive(limits::kPlanReplyBytes, deadline) : sent;
  if (absl::IsDeadlineExceeded(packet.status()))
    return Refusal(absl::StrCat("compilation took longer than the limit of ",
                                absl::ToInt64Seconds(limits::kPlanCompileTime), " s"));
  if (absl::IsOutOfRange(packet.status()))
    return Refusal("the binary is over the limit of " + SizeText(limits::kBinaryBytes));
  if (wire::FrontEndReply reply; packet.ok() && reply.ParseFromString(packet->bytes)) return reply;
  const std::optional<sandbox::Exit> exit = child->Wait(absl::Now() + absl::Seconds(1));
  if (exit && exit->code == 127) return Internal("the front end did not start: ", child->Output());
  return Refusal(absl::StrCat("the compiler stopped with ", child->Kill().Describe(),
                              ", most likely at the limit of ",
                              SizeText(limits::kPlanCompilerMemory), " of memory"));
}

absl::StatusOr<std::optional<wire::Fault>> PlanFrontEnd::Complete(const BuildRequest& request,
                                                                  const std::string& main,
                                                                  absl::Time deadline,
                                                                  wire::Module& module) const {
  module.set_log(Printable(module.log()));
  module.clear_host_library();
  if (std::optional<wire::Fault> fault = Seal(module)) return fault;
  return host_ ? host_->Compile(request, {main}, deadline, module) : std::nullopt;
}

absl::StatusOr<Build> PlanFrontEnd::Compile(const BuildRequest& request) {
  const absl::Time start = absl::Now();
  const absl::Time deadline = std::min(request.deadline, start + limits::kPlanCompileTime);
  const std::string key = CacheKey(setting_, identity_, request);
  Build build{.module = cache_.Find(key)};
  wire::FrontEndRequest question;
  question.mutable_files()->Assign(request.files.begin(), request.files.end());
  question.mutable_scopes()->Assign(request.scopes.begin(), request.scopes.end());
  question.mutable_kernels()->Assign(request.kernels.begin(), request.kernels.end());
  *question.mutable_options() = request.options;
  // Kernels pile up in a cached module where templates depend on drawn shapes.
  if (build.module != nullptr && build.module->kernels_size() > 64) build.module = nullptr;
  if (build.module != nullptr) *question.mutable_known_kernels() = build.module->kernels();
  ASSIGN_OR_RETURN(wire::FrontEndReply reply, Ask(std::move(question), deadline));
  if (reply.has_fault()) {
    ASSIGN_OR_RETURN(wire::Fault fault,
                     AcceptFault(reply.fault(), {v1::COMPILE_ERROR, v1::INVALID_PLAN}));
    return Build{.refusal = std::move(fault)};
  }
  if (reply.has_module()) {
    if (std::ranges::count(request.files, reply.main_file(), &wire::Source::name) == 0)
      return Internal("the front end named no file");
    const auto module = std::make_shared<wire::Module>(std::move(*reply.mutable_module()));
    build.module = module;
    ASSIGN_OR_RETURN(build.refusal, Complete(request, reply.main_file(), deadline, *module));
    module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
    if (build.refusal) {
      build.refusal->set_file(reply.main_file());
      return build;
    }
    cache_.Add(key, module, request.origin);
    if (request.origin != Origin::kSubmittedForHiddenCases) {
      PrecompileInBackground({reply.wanted_headers().begin(), reply.wanted_headers().end()});
    }
  }
  if (build.module == nullptr || reply.lists_size() != std::ssize(request.scopes))
    return Internal("the front end's reply is incomplete");
  for (int i = 0; i < reply.lists_size(); ++i) {
    const absl::Status status =
        CheckLaunchList(reply.lists(i), *build.module, request.scopes[i], setting_.target);
    if (!status.ok()) return Build{.refusal = MakeFault(v1::INVALID_PLAN, Message(status))};
    build.lists.push_back(std::move(*reply.mutable_lists(i)));
  }
  return build;
}

void PlanFrontEnd::PrecompileInBackground(std::vector<std::string> headers) {
  const std::scoped_lock lock(background_mutex_);
  const bool busy = background_.valid() &&
                    background_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (busy || !MayPrecompile(headers)) return;
  background_ = std::async(std::launch::async,
                           [this, headers = std::move(headers)] { return Precompile(headers); });
}

absl::Status PlanFrontEnd::Precompile(const std::vector<std::string>& headers) {
  const fs::path path = PrecompiledFolder() / PrecompiledFileName(headers);
  if (Exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Fd output, MemoryFile());
  wire::FrontEndRequest request;
  request.mutable_precompile()->Assign(headers.begin(), headers.end());
  ASSIGN_OR_RETURN(const wire::FrontEndReply reply,
                   Ask(std::move(request), absl::Now() + limits::kPlanCompileTime, &output));
  const std::string bytes = ReadStart(output.get(), limits::kPrecompiledHeaderBytes);
  if (reply.has_fault() || bytes.empty()) return Internal("the headers cannot be precompiled");
  if (precompiled_files_.size() == limits::kPrecompiledHeaders) {
    std::error_code ignored;
    fs::remove(precompiled_files_.front(), ignored);
    precompiled_files_.pop_front();
  }
  precompiled_files_.push_back(path);
  RETURN_IF_ERROR(MakePrivateFolder(path.parent_path()));
  return ReplaceFile(path, bytes, 0400);
}

}  // namespace

absl::StatusOr<std::unique_ptr<FrontEnd>> MakePlanFrontEnd(const FrontEndSetting& setting) {
  std::optional<HostCompiler> host;
  if (setting.target.emulated()) {
    const absl::StatusOr<Gcc> gcc = Gcc::Find();
    RETURN_IF_ERROR(WithContext(gcc.status(), "cannot emulate"));
    host.emplace(setting, *gcc);
  }
  ASSIGN_OR_RETURN(TemporaryFolder precompiled, TemporaryFolder::Create());
  return std::make_unique<PlanFrontEnd>(setting, std::move(host), std::move(precompiled));
}

}  // namespace kernseal
