// The seam between the judge and whatever performs the steps of a turn: a GPU, the emulator, or a
// test's script. judge/protocol.cc puts those steps in order.
#pragma once

#include <array>
#include <memory>

#include "evaluator/device/oracle.h"
#include "evaluator/device/runner.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// What a GPU can do. Rates are for each microsecond. All are 0 under emulation.
struct Capabilities {
  double l2_bytes = 0;

  // What no kernel can exceed, from the clocks and widths that the driver reports.
  double peak_bytes = 0;
  double peak_flops = 0;

  // Measured at the worker's start.
  double copy_bytes = 0;
  double read_bytes = 0;
  std::array<double, std::size(kPrecisionNames)> unit_flops{};
  // The tensor cores were measured with mma.sync, and this GPU has a faster instruction.
  bool tensor_ceilings_are_low = false;
  double timer_step_ns = 0;
  double hot_latency_cycles = 0;
  double flushed_latency_cycles = 0;
};

// All that is known of a device. It does not change once the device has started.
struct DeviceInfo {
  // For verdicts.
  v1::Device description;
  // For front ends.
  wire::Target target;
  Capabilities capabilities;
  // Whether packs that are written in PyTorch can run, or why not.
  absl::Status pytorch;
  // Whether the same interpreter has these, of any version.
  bool has_triton = false;
  bool has_tilelang = false;
};

// What a launch's outputs are taken for. The old side of a comparison without a pack gives both.
enum class OutputsAre : uint8_t { kAnswer, kReference };

// What another process needs to map some tensors.
struct SharedTensors {
  // It has no list.
  wire::Bind bind;
  // One for each tensor. They stay their owner's.
  std::vector<int> descriptors;
};

// The tensors of one case: those that runners map, and the judge's private copies. It owns their
// memory. A call that only queues work says so by its Status. Not thread-safe.
class CaseTensors {
 public:
  virtual ~CaseTensors() = default;

  // Allocates the list's scratch, and gives a loaded runner the list and its tensors. The calls
  // below take only a runner that was bound here.
  virtual MaybeFault Bind(Runner& runner, const wire::LaunchList& list) = 0;
  // Whether the runner's list has untimed steps.
  virtual bool HasPreparation(const Runner& runner) const = 0;

  virtual absl::Status PoisonScratch(const Runner& runner) = 0;
  // In place of poison, for library steps that lack the kernels before them. 0 is a valid index.
  virtual absl::Status ZeroScratch(const Runner& runner) = 0;
  virtual absl::Status PoisonOutputs() = 0;
  // Copies to the runners those inputs that the oracle draws in private: any that is changed in
  // place, and on a problem with weights, all that are not weights.
  virtual absl::Status RevealHeldInputs() = 0;
  // Reads the inputs that the problem declares hot, so that L2 holds them.
  virtual absl::Status WarmHotInputs() = 0;
  // Copies the outputs to private memory, where the oracle checks them.
  virtual absl::Status CopyOutputs(OutputsAre role) = 0;

  // Looks for a write beside any tensor that the runner can write to. Waits for the queue.
  virtual MaybeFault CheckSlack(const Runner& runner) = 0;

  // The problem's own tensors, for a process that is no Runner. Waits for the queue.
  virtual absl::StatusOr<SharedTensors> Share() { return Unmet("these tensors cannot be shared"); }
};

// A case that is on the device. Destroy it rather than assign to it, so that the oracle goes first.
struct LoadedCase {
  std::unique_ptr<CaseTensors> tensors;
  std::unique_ptr<Oracle> oracle;
};

// One GPU or the emulator, with the judge's one queue of work on it. Not thread-safe. All calls but
// info() come between Acquire and Release, on one thread, and so does the destruction of what they
// return.
class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;

  virtual absl::Status Acquire() = 0;
  // Fails if the device is of no more use to this process.
  virtual absl::Status Release() = 0;

  // Does ahead what would make StartRunner slow for this module. It alone needs no Acquire, and may
  // be called from any thread.
  virtual void ExpectRunner(const wire::Module& /*module*/) {}
  // Only one trusted runner of each kind is in use at a time: native, PyTorch baseline and library.
  // An untrusted one is new, and is never used again.
  virtual absl::StatusOr<std::unique_ptr<Runner>> StartRunner(ModulePointer module,
                                                              bool trusted) = 0;
  // Both arguments must outlive the result.
  virtual absl::StatusOr<LoadedCase> LoadCase(const Problem& problem,
                                              const CompiledCase& compiled) = 0;
  // Frees the memory that is kept for reuse, whose sizes tell of earlier cases. No case may be
  // loaded.
  virtual absl::Status DiscardMemory() = 0;

  // Unpins whatever a kernel asked L2 to keep.
  virtual absl::Status UnpinCache() = 0;
  // Queues a read of several times the size of L2.
  virtual absl::Status FlushCache() = 0;
  // Queues trusted work of this length, which holds the GPU at its power limit.
  virtual absl::Status HoldLoad(absl::Duration duration) = 0;
  // Waits for the queue.
  virtual absl::Status Finish() = 0;

  // Waits until no runner, of this worker or another, is starting or ending on the device.
  virtual void Quiesce() = 0;
  // A turn of trusted code that does nothing. Of `turn`, only `load` and `end_stamp` count.
  virtual absl::StatusOr<Clocks> PlayEmptyTurn(const Turn& turn) = 0;
  // The same in a side's runner, which can be trusted only until its first turn of the side's code.
  virtual absl::StatusOr<Clocks> PlayEmptyTurnIn(Runner& runner, const Turn& turn) = 0;
  virtual v1::Telemetry ReadTelemetry() = 0;
};

}  // namespace kernseal
