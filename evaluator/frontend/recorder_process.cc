#include "evaluator/frontend/recorder_process.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "evaluator/launch/fault.h"

namespace kernseal {
namespace {

wire::RecordReply Refusal(const wire::Fault& fault) {
  wire::RecordReply reply;
  *reply.mutable_fault() = fault;
  return reply;
}

wire::RecordReply RefusalAsMalformed() {
  const std::string message = "the launcher left a launch list that is malformed or too large";
  return Refusal(MakeFault(v1::INVALID_PLAN, message));
}

// A recorder may only reject its submission, and cannot blame kernseal. Python's may also say that
// we lack a part of PyTorch. The verdict then names the side, so that it can be made to earn
// nothing.
wire::RecordReply AcceptRefusal(const wire::Fault& fault, Encoding encoding) {
  const v1::Outcome if_python = encoding == Encoding::kJson ? v1::UNSUPPORTED : v1::FORBIDDEN;
  const absl::StatusOr<wire::Fault> accepted = AcceptFault(
      fault, {v1::COMPILE_ERROR, v1::INVALID_PLAN, v1::FORBIDDEN, v1::RUNTIME_ERROR, if_python});
  return accepted.ok() ? Refusal(*accepted) : RefusalAsMalformed();
}

size_t MostReplyBytes(Encoding encoding) {
  if (encoding == Encoding::kJson) return limits::kRecorderJsonReplyBytes;
  return limits::kRecorderReplyBytes;
}

}  // namespace

absl::StatusOr<RecorderProcess> RecorderProcess::Start(const sandbox::Sandbox& sandbox,
                                                       const sandbox::Policy& policy,
                                                       const std::vector<std::string>& command,
                                                       const std::vector<int>& descriptors) {
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child,
                   sandbox.Start(policy, command, descriptors));
  return Adopt(std::move(child));
}

absl::StatusOr<RecorderProcess> RecorderProcess::Adopt(std::unique_ptr<sandbox::Child> child) {
  // It says that it is ready with an empty message.
  const absl::Time deadline = absl::Now() + limits::kRecorderStartTime;
  const absl::Status ready = child->channel().Receive(/*limit=*/0, deadline).status();
  if (!ready.ok()) {
    ASSIGN_OR_RETURN(const sandbox::Exit exit, child->Explain(ready));
    return Internal("a recorder did not start: ", exit.Describe(), " ", child->Output());
  }
  return RecorderProcess(std::move(child));
}

absl::StatusOr<wire::RecordReply> RecorderProcess::Record(const wire::RecordRequest& request,
                                                          Encoding encoding, absl::Duration limit,
                                                          absl::Time deadline) {
  deadline = std::min(deadline, absl::Now() + limit);
  return Conclude(Ask(request, encoding, deadline), request.scopes_size(), encoding, limit);
}

absl::StatusOr<wire::RecordReply> RecorderProcess::RecordPython(const wire::RecordRequest& request,
                                                                absl::Duration limit,
                                                                absl::Time deadline,
                                                                const Builder& build) {
  // Each request for an extension puts the end off, but only up to this.
  deadline = std::min(deadline, absl::Now() + limit + limits::kLauncherCompileTime);
  absl::Time end = std::min(deadline, absl::Now() + limit);
  absl::StatusOr<wire::RecordReply> reply = Ask(request, Encoding::kJson, end);

  const sandbox::Watch& watch = child_->channel().watch();
  while (reply.ok() && reply->has_extension()) {
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const BuiltExtension built, build(reply->extension()));
    end = std::min(deadline, end + (absl::Now() - start)) + watch.held();

    // A copy each time, so that its static variables start afresh.
    ASSIGN_OR_RETURN(const Fd library, MemoryFile(built.library));
    reply = Ask(built.reply, Encoding::kJson, end, {library.get()});
    if (reply.ok() && absl::Now() > end + watch.held()) reply = absl::DeadlineExceededError("");
  }
  return Conclude(reply, request.scopes_size(), Encoding::kJson, limit);
}

absl::StatusOr<wire::RecordReply> RecorderProcess::Ask(const google::protobuf::Message& message,
                                                       Encoding encoding, absl::Time deadline,
                                                       const std::vector<int>& descriptors) {
  const size_t most_bytes = MostReplyBytes(encoding);
  ASSIGN_OR_RETURN(
      const sandbox::Packet packet,
      child_->channel().Ask(Encode(message, encoding), most_bytes, deadline, descriptors));

  wire::RecordReply reply;
  if (!Decode(packet.bytes, encoding, reply)) return Invalid("an unreadable reply");
  reply.DiscardUnknownFields();
  return reply;
}

absl::StatusOr<wire::RecordReply> RecorderProcess::Conclude(
    const absl::StatusOr<wire::RecordReply>& last, int scopes, Encoding encoding,
    absl::Duration limit) {
  ASSIGN_OR_RETURN(const sandbox::Exit exit, child_->Explain(last.status()));

  if (absl::IsDeadlineExceeded(last.status())) {
    const std::string message = "the launcher did not return within " + absl::FormatDuration(limit);
    return Refusal(MakeFault(v1::TIME_LIMIT, message));
  }
  if (absl::IsUnavailable(last.status())) {
    return Refusal(MakeFault(v1::RUNTIME_ERROR, "the launcher ended with " + exit.Describe()));
  }
  if (!last.ok()) return RefusalAsMalformed();

  if (last->has_fault()) return AcceptRefusal(last->fault(), encoding);
  return last->lists_size() == scopes ? *last : RefusalAsMalformed();
}

}  // namespace kernseal
