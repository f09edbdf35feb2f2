#include "evaluator/frontend/recorder_process.h"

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

}  // namespace

absl::StatusOr<RecorderProcess> RecorderProcess::Start(const sandbox::Sandbox& sandbox,
                                                       const sandbox::Policy& policy,
                                                       const std::vector<std::string>& command,
                                                       const std::vector<int>& descriptors) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::unique_ptr<sandbox::Child> child,
                   sandbox.Start(policy, command, descriptors));
  if (child->channel().Receive(0, absl::Now() + limits::kRecorderStartTime).ok())
    return RecorderProcess(std::move(child), absl::Now() - start);
  return Internal("a recorder did not start: ", child->Kill().Describe(), " ", child->Output());
}

wire::RecordReply RecorderProcess::Record(const wire::RecordRequest& request, Encoding encoding,
                                          absl::Duration limit, absl::Time deadline) {
  deadline = std::min(deadline, absl::Now() + limit);
  const absl::Status sent = child_->channel().Send(Encode(request, encoding), deadline);
  const absl::StatusOr<sandbox::Packet> packet =
      sent.ok()
          ? child_->channel().Receive(encoding == Encoding::kJson ? limits::kRecorderJsonReplyBytes
                                                                  : limits::kRecorderReplyBytes,
                                      deadline)
          : sent;
  if (absl::IsUnavailable(packet.status()))
    child_->Wait(std::min(deadline, absl::Now() + absl::Seconds(1)));
  const std::string exit = child_->Kill().Describe();
  if (absl::IsDeadlineExceeded(packet.status()))
    return Refusal(MakeFault(v1::TIME_LIMIT,
                             "the launcher did not return within " + absl::FormatDuration(limit)));
  if (absl::IsUnavailable(packet.status()))
    return Refusal(MakeFault(v1::RUNTIME_ERROR, "the launcher ended with " + exit));
  wire::RecordReply reply;
  const bool parsed = packet.ok() && Decode(packet->bytes, encoding, reply);
  reply.DiscardUnknownFields();
  const wire::Fault malformed =
      MakeFault(v1::INVALID_PLAN, "the launcher left a launch list that is malformed or too large");
  if (parsed && reply.has_fault()) {
    return Refusal(AcceptFault(reply.fault(), {v1::COMPILE_ERROR, v1::INVALID_PLAN, v1::FORBIDDEN,
                                               v1::RUNTIME_ERROR})
                       .value_or(malformed));
  }
  return parsed && reply.lists_size() == request.scopes_size() ? reply : Refusal(malformed);
}

}  // namespace kernseal
