// The runner's side of its conversation with the judge.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Performs launch lists on one kind of device. It trusts the judge to have checked each list, and
// to ask in the order below: Start and Attach once, and then the rest as often as it likes.
//
// A Status is kernseal's failure, or the machine's if it is RESOURCE_EXHAUSTED. The submission's is
// a fault in the reply. After either, the executor is of no further use. Not thread-safe.
class Executor {
 public:
  using Reply = absl::StatusOr<wire::RunnerReply>;

  virtual ~Executor() = default;

  // Opens the device. Once this returns, Serve gives up the system calls that only starting needs.
  virtual absl::Status Start(const wire::Start& start) = 0;

  // Takes the runner's end of the gate, through which the judge starts each turn.
  virtual absl::Status Attach(Fd gate) = 0;

  // Replaces the earlier module. Under emulation, there is one descriptor for each host library.
  virtual Reply Load(const wire::Module& module, std::vector<Fd> descriptors) = 0;

  // Replaces the earlier binding. There is one descriptor for each tensor.
  virtual Reply Bind(const wire::Bind& bind, std::vector<Fd> descriptors) = 0;

  // Queues a turn behind the gate.
  virtual Reply Arm(const wire::Arm& arm) = 0;

  // Waits for that turn to end.
  virtual Reply Collect() = 0;

 protected:
  // A reply that holds only this fault.
  static wire::RunnerReply Faulted(v1::Outcome outcome, const std::string& message);
};

// Answers requests on the sandbox's channel. It ends the process when the channel closes, and after
// any reply that holds a fault.
[[noreturn]] void Serve(Executor& executor);

}  // namespace kernseal
