#include "evaluator/frontend/plan_front_end.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/text.h"
#include "evaluator/frontend/audit.h"
#include "evaluator/frontend/launch_list.h"
#include "evaluator/frontend/precompiled.h"

namespace kernseal {
namespace {

constexpr absl::Duration kTimeLimit = absl::Seconds(20);
constexpr uint64_t kMemoryLimit = uint64_t{2} << 30;
constexpr size_t kReplyLimit = 32 << 20;
constexpr size_t kMaxPrecompiledBytes = 512 << 20;
constexpr size_t kMaxPrecompiledFiles = 4;
constexpr char kProgram[] = "kernseal-frontend";

// Changes when the file, or a file in the folder, does.
std::string Version(const fs::path& path) {
  std::error_code error;
  std::vector<fs::path> files = {path};
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) files.push_back(entry.path());
  std::ranges::sort(files);
  std::string version;
  for (const fs::path& file : files) {
    absl::StrAppend(&version, file.string(), fs::last_write_time(file, error).time_since_epoch().count());
  }
  return version;
}

wire::FrontEndReply Refusal(const std::string& message) {
  wire::FrontEndReply reply;
  *reply.mutable_fault() = MakeFault(v1::COMPILE_ERROR, message);
  return reply;
}

}  // namespace

absl::StatusOr<std::unique_ptr<FrontEnd>> PlanFrontEnd::Create(const sandbox::Sandbox& sandbox, const Toolkit& toolkit,
                                                               const wire::Target& target,
                                                               const fs::path& cache_folder) {
  std::optional<HostCompiler> host;
  if (target.emulated()) {
    ASSIGN_OR_RETURN(host, HostCompiler::Find(sandbox, toolkit));
  }
  ASSIGN_OR_RETURN(TemporaryFolder precompiled, TemporaryFolder::Create());
  return std::unique_ptr<FrontEnd>(
      new PlanFrontEnd(sandbox, toolkit, target, cache_folder, std::move(host), std::move(precompiled)));
}

PlanFrontEnd::PlanFrontEnd(sandbox::Sandbox sandbox, Toolkit toolkit, wire::Target target, const fs::path& cache_folder,
                           std::optional<HostCompiler> host, TemporaryFolder precompiled)
    : sandbox_(std::move(sandbox)),
      toolkit_(std::move(toolkit)),
      target_(std::move(target)),
      host_(std::move(host)),
      precompiled_(std::move(precompiled)),
      cache_(cache_folder) {
  const Installation& installation = sandbox_.installation();
  identity_ = absl::StrCat(target_.architecture(), host_ ? host_->Identity() : "", Version(toolkit_.Nvrtc()),
                           Version(installation.Helper(kProgram)), Version(installation.Data("nvrtc")),
                           Version(installation.Data("emulator")));
}

std::string PlanFrontEnd::CacheKey(const BuildRequest& request) const {
  Digest digest;
  digest.Add(identity_).Add(request.origin == Origin::kTrusted ? "trusted" : "submitted");
  for (const wire::Source& file : request.files) digest.Add(file.name()).Add(file.text());
  return digest.Hex();
}

absl::StatusOr<wire::FrontEndReply> PlanFrontEnd::Ask(wire::FrontEndRequest request, absl::Time deadline,
                                                      const Fd* output) const {
  *request.mutable_target() = target_;
  request.set_nvrtc_library(toolkit_.Nvrtc());
  request.set_cuda_headers(toolkit_.headers);
  request.set_standin_headers(sandbox_.installation().Data("nvrtc"));
  request.set_precompiled_folder(precompiled_.path());
  const sandbox::Policy policy{
      .readable = {toolkit_.libraries, toolkit_.headers, request.standin_headers(), precompiled_.path()},
      .fixed_addresses = true,  // A precompiled header loads only at the addresses that made it.
      .memory_bytes = kMemoryLimit,
      .file_bytes = kMaxPrecompiledBytes};
  // See memory_files.h.
  ASSIGN_OR_RETURN(const Fd temporary, MemoryFile());
  const std::vector<int> descriptors = {(output != nullptr ? *output : temporary).get(), temporary.get()};
  ASSIGN_OR_RETURN(const auto child, sandbox_.Start(policy, {sandbox_.installation().Helper(kProgram)}, descriptors));
  const absl::Status sent = child->channel().Send(request.SerializeAsString(), deadline);
  const absl::StatusOr<sandbox::Packet> packet = sent.ok() ? child->channel().Receive(kReplyLimit, deadline) : sent;
  if (absl::IsDeadlineExceeded(packet.status())) return Refusal("compilation took longer than the limit of 20 s");
  if (absl::IsOutOfRange(packet.status())) return Refusal("the binary is over the limit of 16 MiB");
  if (wire::FrontEndReply reply; packet.ok() && reply.ParseFromString(packet->bytes)) return reply;
  const std::optional<sandbox::Exit> exit = child->Wait(absl::Now() + absl::Seconds(1));
  if (exit && exit->code == 127) return Internal("the front end did not start: ", child->Output());
  return Refusal(absl::StrCat("the compiler stopped with ", child->Kill().Describe(),
                              ", most likely at the limit of 2 GiB of memory"));
}

absl::StatusOr<std::optional<wire::Fault>> PlanFrontEnd::Complete(const BuildRequest& request, const std::string& main,
                                                                  absl::Time deadline, wire::Module& module) const {
  module.set_digest(Sha256Hex(module.cubin()));
  module.set_log(Printable(module.log()));
  module.clear_host_library();
  if (std::optional<wire::Fault> fault = Audit(module.cubin())) return fault;
  return host_ ? host_->Compile(request.files, main, deadline, module) : std::nullopt;
}

absl::StatusOr<Build> PlanFrontEnd::Compile(const BuildRequest& request) {
  const absl::Time start = absl::Now();
  const absl::Time deadline = std::min(request.deadline, start + kTimeLimit);
  const std::string key = CacheKey(request);
  Build build{.module = cache_.Find(key)};
  wire::FrontEndRequest question;
  question.mutable_files()->Assign(request.files.begin(), request.files.end());
  question.mutable_scopes()->Assign(request.scopes.begin(), request.scopes.end());
  question.mutable_kernels()->Assign(request.kernels.begin(), request.kernels.end());
  // Kernels pile up in a cached module where templates depend on drawn shapes.
  if (build.module != nullptr && build.module->kernels_size() > 64) build.module = nullptr;
  if (build.module != nullptr) *question.mutable_known_kernels() = build.module->kernels();
  ASSIGN_OR_RETURN(wire::FrontEndReply reply, Ask(std::move(question), deadline));
  if (reply.has_fault()) {
    ASSIGN_OR_RETURN(wire::Fault fault, AcceptFault(reply.fault(), {v1::COMPILE_ERROR, v1::INVALID_PLAN}));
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
    if (request.origin != Origin::kSubmittedForHiddenCases) {
      cache_.Add(key, module, request.origin == Origin::kTrusted);
      PrecompileInBackground({reply.wanted_headers().begin(), reply.wanted_headers().end()});
    }
  }
  if (build.module == nullptr || reply.lists_size() != std::ssize(request.scopes))
    return Internal("the front end's reply is incomplete");
  for (int i = 0; i < reply.lists_size(); ++i) {
    const absl::Status status = CheckLaunchList(reply.lists(i), *build.module, request.scopes[i], target_);
    if (!status.ok()) return Build{.refusal = MakeFault(v1::INVALID_PLAN, Message(status))};
    build.lists.push_back(std::move(*reply.mutable_lists(i)));
  }
  return build;
}

void PlanFrontEnd::PrecompileInBackground(std::vector<std::string> headers) {
  const std::scoped_lock lock(background_mutex_);
  const bool busy = background_.valid() && background_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (busy || !MayPrecompile(headers)) return;
  background_ = std::async(std::launch::async, [this, headers = std::move(headers)] { return Precompile(headers); });
}

absl::Status PlanFrontEnd::Precompile(const std::vector<std::string>& headers) {
  const fs::path path = precompiled_.path() / PrecompiledFileName(headers);
  if (Exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Fd output, MemoryFile());
  wire::FrontEndRequest request;
  request.mutable_precompile()->Assign(headers.begin(), headers.end());
  ASSIGN_OR_RETURN(const wire::FrontEndReply reply, Ask(std::move(request), absl::Now() + kTimeLimit, &output));
  const std::string bytes = ReadStart(output.get(), kMaxPrecompiledBytes);
  if (reply.has_fault() || bytes.empty()) return Internal("the headers cannot be precompiled");
  if (precompiled_files_.size() == kMaxPrecompiledFiles) {
    std::error_code ignored;
    fs::remove(precompiled_files_.front(), ignored);
    precompiled_files_.pop_front();
  }
  precompiled_files_.push_back(path);
  return ReplaceFile(path, bytes, 0400);
}

}  // namespace kernseal
