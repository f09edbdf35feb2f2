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
  if (request.has_load()) return executor.Load(request.load(), std::move(descriptors));
  if (request.has_arm()) return executor.Arm(request.arm());
  if (request.has_bind() && request.bind().tensors_size() == std::ssize(descriptors)) {
    return executor.Bind(request.bind(), std::move(descriptors));
  }
  if (request.has_start()) {
    RETURN_IF_ERROR(executor.Start(request.start()));
    RETURN_IF_ERROR(sandbox::DropStartUpCalls());
  } else if (request.attach() && descriptors.size() == 1) {
    RETURN_IF_ERROR(executor.Attach(std::move(descriptors[0])));
  } else {
    return Internal("the runner got a malformed request");
  }
  return wire::RunnerReply();
}

// Returns whether the reply was sent and held no fault.
bool Answer(sandbox::Channel& channel, const Executor::Reply& result) {
  wire::RunnerReply reply = result.value_or(wire::RunnerReply());
  const bool machine = absl::IsResourceExhausted(result.status());
  if (!result.ok())
    *reply.mutable_fault() =
        MakeFault(machine ? v1::INCONCLUSIVE : v1::INTERNAL_ERROR, Message(result.status()));
  std::fflush(stdout);
  return channel.Send(reply.SerializeAsString(), absl::InfiniteFuture()).ok() && !reply.has_fault();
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
    if (!Answer(channel, Dispatch(executor, request, std::move(packet->descriptors)))) _exit(1);
    if (request.has_arm() && !Answer(channel, executor.Collect())) _exit(1);
  }
}

}  // namespace kernseal
