#include "evaluator/device/runner_connection.h"

#include <poll.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "evaluator/launch/fault.h"

namespace kernseal {
namespace {

// How much of a crashed Python's output is quoted.
constexpr size_t kCrashOutputBytes = 500;

// A token that a kernel could foresee would let it open the gate for its own next turn. It is never
// 0, which is a closed gate.
uint32_t NewToken() {
  uint32_t token = 0;
  std::memcpy(&token, RandomBytes(sizeof token).data(), sizeof token);
  return token | 1;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RunnerConnection>> RunnerConnection::Open(RunnerPool& pool,
                                                                         Backend& backend) {
  ASSIGN_OR_RETURN(std::unique_ptr<Gate> gate, backend.MakeGate());
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child, pool.Take());

  const Fd runners_end = gate->TakeDescriptor();
  const bool emulates = backend.info().target.emulated() && !pool.recipe().is_python;
  if (!backend.info().target.emulated() && !pool.recipe().is_python) {
    child->channel().watch().ForgiveAtMost(limits::kLongestPause);
  }

  std::unique_ptr<RunnerConnection> connection(
      new RunnerConnection(pool, std::move(child), std::move(gate), emulates));

  wire::RunnerRequest request;
  request.set_attach(true);
  ASSIGN_OR_RETURN(const wire::RunnerReply reply, connection->Ask(request, {runners_end.get()}));
  if (reply.has_fault()) return Internal("a runner did not start: ", reply.fault().message());
  return connection;
}

RunnerConnection::~RunnerConnection() {
  // Native code may still be running, whatever it last said.
  if (in_turn_ || emulates_) Kill();
  pool_.Retire(std::move(child_));
}

sandbox::Exit RunnerConnection::Kill() {
  alive_ = false;
  const sandbox::Exit exit = child_->Kill();
  EndTurn();
  return exit;
}

// Whatever the runner did, the judge's queue must not go on waiting for `done`.
void RunnerConnection::EndTurn() {
  if (in_turn_) gate_->Abandon(token_);
  in_turn_ = false;
}

RunnerConnection::Reply RunnerConnection::Load(const wire::Module& module,
                                               absl::Duration patience) {
  patience_ = patience;

  wire::RunnerRequest request;
  wire::Module& sent = *request.mutable_load();
  *sent.mutable_kernels() = module.kernels();
  *sent.mutable_variables() = module.variables();
  sent.set_library_precision(module.library_precision());
  if (!emulates_) {
    *sent.mutable_cubins() = module.cubins();
    return Ask(request);
  }

  std::vector<Fd> files;
  std::vector<int> descriptors;
  for (const std::string& library : module.host_libraries()) {
    ASSIGN_OR_RETURN(files.emplace_back(), MemoryFile(library));
    descriptors.push_back(files.back().get());
  }

  exposed_ = true;  // Loading a library runs its constructors.
  return Ask(request, descriptors);
}

RunnerConnection::Reply RunnerConnection::Ask(const wire::RunnerRequest& request,
                                              const std::vector<int>& descriptors) {
  // PyTorch looks at a submission's library steps as soon as they are bound.
  if (request.has_bind() && recipe().forks != nullptr) exposed_ = true;
  limit_ = emulates_ && exposed_ ? patience_ : recipe().set_up_limit();

  const std::string bytes = Encode(request, recipe().encoding());
  const absl::Time start = absl::Now();
  const absl::StatusOr<sandbox::Packet> packet =
      child_->channel().Ask(bytes, limits::kRunnerReplyBytes, start + limit_, descriptors);

  if (exposed_) CountOwnTime(start);
  return Interpret(packet);
}

void RunnerConnection::CountOwnTime(absl::Time start) {
  const absl::Duration held = child_->channel().watch().held();
  own_time_ += std::max(absl::Now() - start - held, absl::ZeroDuration());
}

absl::Status RunnerConnection::Arm(wire::Part part) {
  if (!alive_) return Internal("a dead runner was armed");

  token_ = NewToken();
  gate_->Close();
  in_turn_ = true;

  wire::RunnerRequest request;
  request.mutable_arm()->set_token(token_);
  request.mutable_arm()->set_part(part);

  // If the runner is gone, OpenGate finds that out.
  const absl::Time deadline = absl::Now() + limits::kRunnerSetUpTime;
  child_->channel().Send(Encode(request, recipe().encoding()), deadline).IgnoreError();
  return absl::OkStatus();
}

RunnerConnection::Reply RunnerConnection::OpenGate(absl::Duration limit, EndStamp end_stamp) {
  turn_start_ = absl::Now();
  limit_ = emulates_ ? limit : limits::kRunnerSetUpTime;
  ASSIGN_OR_RETURN(const wire::RunnerReply armed, Await(absl::Now() + limit_));
  if (armed.has_fault()) return armed;

  // Only native code can delay the arming.
  if (!emulates_) turn_start_ = absl::Now();
  exposed_ = true;
  limit_ = limit;
  turn_deadline_ = absl::Now() + limit;
  const absl::Status opened = gate_->Open(token_, end_stamp, child_->channel(), turn_deadline_);
  if (opened.ok()) return armed;

  Kill();
  return opened;
}

RunnerConnection::Reply RunnerConnection::AwaitEnd() {
  // A context that is being made or ended can hold up the driver's report of a fault, and that time
  // is not the side's.
  const int channel = child_->channel().fd();
  if (pool_.disturbing() && !sandbox::AwaitReady(channel, POLLIN, turn_deadline_).ok()) {
    pool_.Quiesce();
    turn_start_ = absl::Now();
    turn_deadline_ = turn_start_ + limit_;
  }

  Reply reply = Await(turn_deadline_);
  CountOwnTime(turn_start_);
  EndTurn();
  return reply;
}

RunnerConnection::Reply RunnerConnection::Await(absl::Time deadline) {
  return Interpret(child_->channel().Receive(limits::kRunnerReplyBytes, deadline));
}

RunnerConnection::Reply RunnerConnection::Interpret(const absl::StatusOr<sandbox::Packet>& packet) {
  wire::RunnerReply reply;
  const bool answered = packet.ok() && Decode(packet->bytes, recipe().encoding(), reply);

  if (!answered) return InterpretSilence(packet.status());
  if (reply.has_fault()) return InterpretFault(reply.fault());
  return reply;
}

// Decides whose doing it is when the runner reports a fault.
RunnerConnection::Reply RunnerConnection::InterpretFault(const wire::Fault& claimed) {
  Kill();

  // Only the emulator has features that it lacks.
  const v1::Outcome if_emulated = emulates_ ? v1::UNSUPPORTED : v1::RUNTIME_ERROR;
  const absl::StatusOr<wire::Fault> fault = AcceptFault(
      claimed,
      {v1::COMPILE_ERROR, v1::INVALID_PLAN, v1::MEMORY_FAULT, v1::RUNTIME_ERROR, if_emulated});
  if (fault.ok()) return ReplyWith(*fault);

  // No submitted code speaks for a GPU runner, so its word that memory is full or broken can stand.
  const std::string message = Message(fault.status());
  if (!emulates_ && claimed.outcome() == v1::INCONCLUSIVE)
    return absl::ResourceExhaustedError(message);

  if (!exposed_) return fault.status();
  return ReplyWith(
      MakeFault(v1::RUNTIME_ERROR, "the runner failed after this code had run: " + message));
}

// Decides whose doing it is when the runner is late, has ended, or says what cannot be read.
RunnerConnection::Reply RunnerConnection::InterpretSilence(const absl::Status& failure) {
  const absl::StatusOr<sandbox::Exit> ending = child_->Explain(failure);
  Kill();
  RETURN_IF_ERROR(ending.status());

  const std::string exit = ending->Describe();
  const bool late = absl::IsDeadlineExceeded(failure);

  // Python runs a pack's code as soon as it is bound.
  if (!exposed_ && !recipe().is_python) {
    const std::string what = late ? "did not answer" : "ended with " + exit;
    return Internal("a runner ", what, ": ", absl::StripAsciiWhitespace(Output()));
  }

  if (late) {
    std::string message = "the turn did not end within " + absl::FormatDuration(limit_);
    if (emulates_) message += ". Under emulation, blocks run one after another";
    return ReplyWith(MakeFault(v1::TIME_LIMIT, message));
  }

  if (recipe().is_python) {
    const std::string message =
        absl::StrCat("Python ended with ", exit, ". ", child_->Output(kCrashOutputBytes));
    return ReplyWith(MakeFault(v1::RUNTIME_ERROR, message));
  }
  return ReplyWith(MakeFault(v1::RUNTIME_ERROR, "the runner ended with " + exit));
}

}  // namespace kernseal
