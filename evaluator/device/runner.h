// A runner, as the judge sees it.
#pragma once

#include <string>
#include <vector>

#include "evaluator/device/turn.h"
#include "evaluator/launch/fault.h"

namespace kernseal {

// A process that holds one side's code and performs its launch lists. A call gives a fault for what
// that code did, and fails for what is ours. After either, the runner is dead, and only Output and
// Library still work. It must be destroyed before the tensors that it is bound to, since it may
// still be at work on them. Not thread-safe.
class Runner {
 public:
  virtual ~Runner() = default;

  // Loads the side's module, unless that is done. Under emulation the module's own code can hold up
  // loading and binding, each for at most `limit`.
  virtual MaybeFault Load(absl::Duration limit) = 0;

  // Replaces the earlier binding. There is one descriptor for each tensor.
  virtual MaybeFault Bind(const wire::Bind& bind, const std::vector<int>& descriptors) = 0;

  // If this is not 0 after Bind, the list must be bound again, with a workspace of this size.
  virtual uint64_t WantedWorkspace() const = 0;

  // A launch is these three calls, in order. Between them the judge queues its own work.
  //
  // Has the runner queue that part of its list behind its closed gate.
  virtual absl::Status Arm(wire::Part part) = 0;
  // Queues: the witness's first stamp, `go`, the wait for `done`, and the witness's end stamp.
  virtual MaybeFault OpenGate(absl::Duration limit, EndStamp end_stamp) = 0;
  // Waits for the runner's own word that all its work has ended, until the limit.
  virtual MaybeFault AwaitEnd() = 0;

  // Of the launch that ended last. The first waits for the judge's queue.
  virtual absl::StatusOr<Clocks> ReadClocks() = 0;
  virtual std::vector<double> StepTimes() const = 0;
  virtual std::vector<int> OverwrittenUploads() const = 0;
  // As in RunnerConnection.
  virtual absl::Duration TakeOwnTime() = 0;

  // Whether it runs a pack's own baseline in PyTorch. Such a runner runs once unchecked as it is
  // bound, and keeps its results in its own memory until it is asked for them. Being written in
  // Python earns a submission neither.
  virtual bool is_pytorch_baseline() const = 0;
  // For such a runner: copies the results of its last launch to the outputs.
  virtual MaybeFault DeliverResults() = 0;

  // What its kernels printed.
  virtual std::string Output() const = 0;
  // The library that it calls, with its version, if any.
  virtual std::string Library() const = 0;
};

}  // namespace kernseal
