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

// A recorder may only reject its submission. It cannot blame kernseal, or let it go unjudged.
wire::RecordReply AcceptRefusal(const wire::Fault& fault) {
  const absl::StatusOr<wire::Fault> accepted =
      AcceptFault(fault, {v1::COMPILE_ERROR, v1::INVALID_PLAN, v1::FORBIDDEN, v1::RUNTIME_ERROR});
  return accepted.ok() ? Refusal(*accepted) : RefusalAsMalformed();
}

wire::RecordReply ReadReply(const std::string& bytes, Encoding encoding, int scopes) {
  wire::RecordReply reply;
  if (!Decode(bytes, encoding, reply)) return RefusalAsMalformed();
  reply.DiscardUnknownFields();

  if (reply.has_fault()) return AcceptRefusal(reply.fault());
  if (reply.lists_size() != scopes) return RefusalAsMalformed();
  return reply;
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
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child,
                   sandbox.Start(policy, command, descriptors));

  // It says that it is ready with an empty message.
  const absl::Time deadline = absl::Now() + limits::kRecorderStartTime;
  const bool is_ready = child->channel().Receive(/*limit=*/0, deadline).ok();
  if (!is_ready) {
    return Internal("a recorder did not start: ", child->Kill().Describe(), " ", child->Output());
  }
  return RecorderProcess(std::move(child), absl::Now() - start);
}

wire::RecordReply RecorderProcess::Record(const wire::RecordRequest& request, Encoding encoding,
                                          absl::Duration limit, absl::Time deadline) {
  deadline = std::min(deadline, absl::Now() + limit);
  const absl::StatusOr<sandbox::Packet> packet =
      child_->channel().Ask(Encode(request, encoding), MostReplyBytes(encoding), deadline);

  const bool has_closed = absl::IsUnavailable(packet.status());
  if (has_closed) child_->Wait(std::min(deadline, absl::Now() + limits::kChildExitTime));
  const sandbox::Exit exit = child_->Kill();

  if (absl::IsDeadlineExceeded(packet.status())) {
    const std::string message = "the launcher did not return within " + absl::FormatDuration(limit);
    return Refusal(MakeFault(v1::TIME_LIMIT, message));
  }
  if (has_closed) {
    return Refusal(MakeFault(v1::RUNTIME_ERROR, "the launcher ended with " + exit.Describe()));
  }
  if (!packet.ok()) return RefusalAsMalformed();

  return ReadReply(packet->bytes, encoding, request.scopes_size());
}

}  // namespace kernseal
