// The runner's side of its conversation with the judge.
#pragma once

#include <vector>

#include "base/file.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Performs launch lists on one kind of device. A Status is kernseal's failure; the submission's is a fault in the reply.
class Executor {
 public:
  using Reply = absl::StatusOr<wire::RunnerReply>;

  virtual ~Executor() = default;
  virtual absl::Status Start(const wire::Start& start) = 0;
  virtual absl::Status Attach(Fd gate) = 0;
  virtual Reply Load(const wire::Module& module, std::vector<Fd> descriptors) = 0;
  // Replaces the earlier binding. There is one descriptor for each tensor.
  virtual Reply Bind(const wire::Bind& bind, std::vector<Fd> descriptors) = 0;
  // Queues a turn behind the gate.
  virtual Reply Arm(const wire::Arm& arm) = 0;
  // Waits for that turn to end.
  virtual Reply Collect() = 0;

 protected:
  static wire::RunnerReply Faulted(v1::Outcome outcome, const std::string& message);
};

// Answers requests on the sandbox's channel until it closes, then ends the process.
[[noreturn]] void Serve(Executor& executor);

}  // namespace kernseal
