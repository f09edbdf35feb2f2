#include "evaluator/device/runner_process.h"

#include <poll.h>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "evaluator/launch/fault.h"

namespace kernseal {
namespace {

wire::RunnerReply Faulted(wire::Fault fault) {
  wire::RunnerReply reply;
  *reply.mutable_fault() = std::move(fault);
  return reply;
}

}  // namespace

absl::Duration RunnerPool::set_up_limit() const {
  return is_python() ? limits::kPythonRunnerSetUpTime : limits::kRunnerSetUpTime;
}

RunnerPool::Started RunnerPool::Start() const {
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child,
                   is_python() ? sandbox::Sandbox::StartTrusted(recipe_.script)
                               : sandbox_.Start(recipe_.policy, {recipe_.program}));
  wire::RunnerRequest request;
  *request.mutable_start() = recipe_.start;
  const absl::Time deadline = absl::Now() + set_up_limit();
  const absl::Status sent = child->channel().Send(Encode(request, encoding()), deadline);
  const absl::StatusOr<sandbox::Packet> packet =
      sent.ok() ? child->channel().Receive(limits::kRunnerReplyBytes, deadline) : sent;
  wire::RunnerReply reply;
  if (packet.ok() && Decode(packet->bytes, encoding(), reply) && !reply.has_fault()) return child;
  return Internal(
      "a runner did not start: ", packet.ok() ? reply.fault().message() : child->Kill().Describe(),
      " ", child->Output());
}

RunnerPool::Started RunnerPool::Take() {
  while (!spares_.empty()) {
    Started spare = spares_.front().get();
    spares_.pop_front();
    if (spare.ok() && !(*spare)->Wait(absl::InfinitePast())) return spare;
  }
  return Start();
}

void RunnerPool::StartSpares(size_t count) {
  while (spares_.size() < count)
    spares_.push_back(std::async(std::launch::async, [this] { return Start(); }));
}

void RunnerPool::Replenish() {
  disturbing_ = recipe_.spares > 0;
  StartSpares(recipe_.spares);
  std::erase_if(endings_, [](const auto& ending) {
    return ending.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  for (auto& child : std::exchange(retired_, {})) {
    endings_.push_back(
        std::async(std::launch::async, [child = std::move(child)]() mutable { child.reset(); }));
  }
}

void RunnerPool::Quiesce() {
  for (const auto& spare : spares_) spare.wait();
  endings_.clear();
  disturbing_ = false;
}

absl::StatusOr<std::unique_ptr<RunnerProcess>> RunnerProcess::Start(RunnerPool& pool,
                                                                    Backend& backend) {
  ASSIGN_OR_RETURN(std::unique_ptr<Gate> gate, backend.MakeGate());
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child, pool.Take());
  const Fd descriptor = gate->TakeDescriptor();
  std::unique_ptr<RunnerProcess> runner(
      new RunnerProcess(pool, std::move(child), std::move(gate),
                        backend.info().target.emulated() && !pool.is_python()));
  wire::RunnerRequest request;
  request.set_attach(true);
  ASSIGN_OR_RETURN(const wire::RunnerReply reply, runner->Ask(request, {descriptor.get()}));
  if (reply.has_fault()) return Internal("a runner did not start: ", reply.fault().message());
  return runner;
}

RunnerProcess::~RunnerProcess() {
  // Native code may still be running, whatever it last said.
  if (in_turn_ || emulated_) Kill();
  pool_.Retire(std::move(child_));
}

sandbox::Exit RunnerProcess::Kill() {
  alive_ = false;
  const sandbox::Exit exit = child_->Kill();
  if (std::exchange(in_turn_, false)) gate_->Abandon(token_);
  return exit;
}

RunnerProcess::Reply RunnerProcess::Interpret(const absl::StatusOr<sandbox::Packet>& packet) {
  wire::RunnerReply reply;
  if (packet.ok() && Decode(packet->bytes, pool_.encoding(), reply)) {
    if (!reply.has_fault()) return reply;
    Kill();
    auto fault = AcceptFault(
        reply.fault(), {v1::COMPILE_ERROR, v1::INVALID_PLAN, v1::MEMORY_FAULT, v1::RUNTIME_ERROR,
                        emulated_ ? v1::UNSUPPORTED : v1::RUNTIME_ERROR});
    if (fault.ok()) return Faulted(*std::move(fault));
    // No submitted code speaks for a GPU runner, so its word that memory is full or broken can
    // stand.
    if (!emulated_ && reply.fault().outcome() == v1::INCONCLUSIVE)
      return absl::ResourceExhaustedError(fault.status().message());
    if (!exposed_) return fault.status();
    return Faulted(MakeFault(v1::RUNTIME_ERROR, "the runner failed after this code had run: " +
                                                    Message(fault.status())));
  }
  const bool late = absl::IsDeadlineExceeded(packet.status());
  const std::string exit = Kill().Describe();
  if (!exposed_ && !is_python())
    return Internal("a runner ", late ? "did not answer" : "ended with " + exit, ": ",
                    absl::StripAsciiWhitespace(Output()));
  if (!late && is_python())
    return Faulted(MakeFault(v1::RUNTIME_ERROR,
                             absl::StrCat("Python ended with ", exit, ". ", child_->Output(500))));
  if (!late) return Faulted(MakeFault(v1::RUNTIME_ERROR, "the runner ended with " + exit));
  return Faulted(
      MakeFault(v1::TIME_LIMIT,
                absl::StrCat("the turn did not end within ", absl::FormatDuration(limit_),
                             emulated_ ? ". Under emulation, blocks run one after another" : "")));
}

RunnerProcess::Reply RunnerProcess::Await(absl::Time deadline) {
  return Interpret(child_->channel().Receive(limits::kRunnerReplyBytes, deadline));
}

RunnerProcess::Reply RunnerProcess::Ask(const wire::RunnerRequest& request,
                                        const std::vector<int>& descriptors) {
  limit_ = emulated_ && exposed_ ? patience_ : pool_.set_up_limit();
  const absl::Time deadline = absl::Now() + limit_;
  const absl::Status sent =
      child_->channel().Send(Encode(request, pool_.encoding()), deadline, descriptors);
  return sent.ok() ? Await(deadline) : Interpret(sent);
}

RunnerProcess::Reply RunnerProcess::Load(const wire::Module& module, absl::Duration patience) {
  patience_ = patience;
  wire::RunnerRequest request;
  *request.mutable_load()->mutable_kernels() = module.kernels();
  *request.mutable_load()->mutable_variables() = module.variables();
  if (!emulated_) {
    *request.mutable_load()->mutable_cubins() = module.cubins();
    return Ask(request, {});
  }
  ASSIGN_OR_RETURN(const Fd library, MemoryFile(module.host_library()));
  exposed_ = true;
  return Ask(request, {library.get()});
}

RunnerProcess::Reply RunnerProcess::Bind(const wire::Bind& bind,
                                         const std::vector<int>& descriptors) {
  wire::RunnerRequest request;
  *request.mutable_bind() = bind;
  return Ask(request, descriptors);
}

absl::Status RunnerProcess::Arm(wire::Part part) {
  if (!alive_) return Internal("a dead runner was armed");
  // A token that a kernel could foresee would let it open the gate for its own next turn.
  std::memcpy(&token_, RandomBytes(sizeof token_).data(), sizeof token_);
  token_ |= 1;
  gate_->Close();
  in_turn_ = true;
  wire::RunnerRequest request;
  request.mutable_arm()->set_token(token_);
  request.mutable_arm()->set_part(part);
  // If the runner is gone, Go finds that out.
  child_->channel()
      .Send(Encode(request, pool_.encoding()), absl::Now() + limits::kRunnerSetUpTime)
      .IgnoreError();
  return absl::OkStatus();
}

RunnerProcess::Reply RunnerProcess::Go(absl::Duration limit) {
  limit_ = emulated_ ? limit : limits::kRunnerSetUpTime;
  ASSIGN_OR_RETURN(const wire::RunnerReply armed, Await(absl::Now() + limit_));
  if (armed.has_fault()) return armed;
  exposed_ = true;
  limit_ = limit;
  deadline_ = absl::Now() + limit;
  const absl::Status opened = gate_->Open(token_, deadline_);
  if (opened.ok()) return armed;
  Kill();
  return opened;
}

RunnerProcess::Reply RunnerProcess::Collect() {
  // A context that is being made or ended can hold up the driver's report of a fault, and that time
  // is not the side's.
  if (pool_.disturbing() && !sandbox::AwaitReady(child_->channel().fd(), POLLIN, deadline_).ok()) {
    pool_.Quiesce();
    deadline_ = absl::Now() + limit_;
  }
  Reply reply = Await(deadline_);
  if (std::exchange(in_turn_, false)) gate_->Abandon(token_);
  return reply;
}

}  // namespace kernseal
