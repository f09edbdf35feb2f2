#include "evaluator/runner/executor.h"

#include <unistd.h>

#include <cstdio>

#include "base/limits.h"
#include "evaluator/launch/fault.h"
#include "sandbox/channel.h"
#include "sandbox/seccomp.h"

namespace kernseal {
namespace {

Executor::Reply Dispatch(Executor& executor, const wire::RunnerRequest& request,
                         std::vector<Fd> descriptors) {
  if (request.has_start()) {
    RETURN_IF_ERROR(executor.Start(request.start()));
    RETURN_IF_ERROR(sandbox::DropStartUpCalls());
    return wire::RunnerReply();
  }

  if (request.attach() && descriptors.size() == 1) {
    RETURN_IF_ERROR(executor.Attach(std::move(descriptors[0])));
    return wire::RunnerReply();
  }

  if (request.has_load()) return executor.Load(request.load(), std::move(descriptors));

  if (request.has_bind() && request.bind().tensors_size() == std::ssize(descriptors)) {
    return executor.Bind(request.bind(), std::move(descriptors));
  }

  if (request.has_arm()) return executor.Arm(request.arm());
  return Internal("the runner got a malformed request");
}

// A failure travels as a fault whose outcome does not blame the submission.
wire::RunnerReply ToReply(const Executor::Reply& result) {
  if (result.ok()) return *result;

  const bool machine_failed = absl::IsResourceExhausted(result.status());
  const v1::Outcome outcome = machine_failed ? v1::INCONCLUSIVE : v1::INTERNAL_ERROR;
  return ReplyWith(MakeFault(outcome, Message(result.status())));
}

// Ends the process, unless the reply was sent and held no fault.
void AnswerOrExit(sandbox::Channel& channel, const Executor::Reply& result) {
  const wire::RunnerReply reply = ToReply(result);

  // What a kernel has printed must be there by the time that the judge has the reply.
  std::fflush(stdout);

  const absl::Status sent = channel.Send(reply.SerializeAsString(), absl::InfiniteFuture());
  if (!sent.ok() || reply.has_fault()) _exit(1);
}

}  // namespace

wire::RunnerReply Executor::Faulted(v1::Outcome outcome, const std::string& message) {
  return ReplyWith(MakeFault(outcome, message));
}

void Serve(Executor& executor) {
  sandbox::Channel channel{Fd(sandbox::kChannelFd)};
  for (;;) {
    absl::StatusOr<sandbox::Packet> packet =
        channel.Receive(limits::kChildRequestBytes, absl::InfiniteFuture());
    wire::RunnerRequest request;
    if (!packet.ok() || !request.ParseFromString(packet->bytes)) _exit(0);

    AnswerOrExit(channel, Dispatch(executor, request, std::move(packet->descriptors)));

    // A turn is answered a second time, when it has ended.
    if (request.has_arm()) AnswerOrExit(channel, executor.Collect());
  }
}

}  // namespace kernseal
