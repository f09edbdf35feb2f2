// The seam between the judge's logic and whatever performs turns: a GPU, the emulator, or a test's
// script.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/problem/problem.h"
#include "evaluator/problem/rule.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Rates are for each microsecond. All are 0 under emulation.
struct Capabilities {
  double l2_bytes = 0;
  // What no kernel can exceed, from the clocks and widths that the driver reports.
  double peak_bytes = 0;
  double peak_flops = 0;
  // Measured at the worker's start.
  double copy_bytes = 0;
  double read_bytes = 0;
  std::array<double, std::size(kPrecisionNames)> unit_flops{};
  double timer_step_ns = 0;
  double hot_latency_cycles = 0;
  double flushed_latency_cycles = 0;
};

struct DeviceInfo {
  v1::Device description;
  wire::Target target;
  Capabilities capabilities;
  // Whether packs that are written in PyTorch can run, or why not.
  absl::Status pytorch;
};

// A module with its launch list for one case.
struct Routine {
  std::shared_ptr<const wire::Module> module;
  wire::LaunchList list;
};

// A case with the pack's own kernels for it. Those that the pack lacks have no module.
struct PreparedCase {
  Case shape;
  Routine generator;
  Routine reference;
  Routine checker;
  // Set only where some turns check a sample of the rows.
  Routine sampled_reference;
  Routine projection;
};

// Turns an honest side's answer into a wrong one, for admission.
struct Flaw {
  enum class Kind : uint8_t {
    kNone,
    kZeros,
    kConstant,
    kCopyOfInput,
    kDroppedTile,
    kOtherInput,
    kCoarseInputs
  };
  Kind kind = Kind::kNone;
  // Indices among the problem's tensors.
  size_t input = 0;
  size_t output = 0;
  int mantissa_bits = 0;
};

class Runner;

struct Turn {
  // Decides the inputs, and which rows are sampled.
  std::string key;
  size_t profile = 0;
  bool full_check = true;
  // How long a trusted load runs just before.
  absl::Duration load;
  absl::Duration limit;
  Flaw flaw;
  // Puts a stamp after every step.
  bool step_by_step = false;
  // Where the problem is judged by the old side: its runner, which is bound to this stage and is
  // run afterwards.
  Runner* reference = nullptr;
};

struct Clocks {
  double runner_us = 0;
  double witness_us = 0;
};

struct TurnResult {
  // After a fault, neither the runner nor the stage is of further use.
  std::optional<wire::Fault> fault;
  // Likewise, but of the turn's reference.
  std::optional<wire::Fault> reference_fault;
  Clocks clocks;
  std::vector<double> step_us;
  std::vector<Errors> errors;
  // Spent in the pack's Python.
  absl::Duration oracle_time;
  // Of the outputs' bits, where the rule asks for repeatability.
  uint64_t fingerprint = 0;
};

// A confined process that holds one side's code.
class Runner {
 public:
  virtual ~Runner() = default;
  // What its kernels printed.
  virtual std::string Output() const = 0;
  // The library that it calls, with its version, if any.
  virtual std::string Library() const = 0;
};

// The tensors of one case. A Status is kernseal's failure; the side's own is a fault.
class Stage {
 public:
  virtual ~Stage() = default;
  // `limit` is for any of the side's own code that this runs.
  virtual absl::StatusOr<std::optional<wire::Fault>> Bind(Runner& runner,
                                                          const wire::LaunchList& list,
                                                          absl::Duration limit) = 0;
  virtual absl::StatusOr<TurnResult> Play(Runner& runner, const Turn& turn) = 0;
};

// Not thread-safe. All calls but info() come between Acquire and Release, on one thread, and so
// does the destruction of what they return.
class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;

  virtual absl::Status Acquire() = 0;
  // Fails if the device is of no more use to this process.
  virtual absl::Status Release() = 0;

  // Only one trusted runner is in use at a time. An untrusted one is new, and is never used again.
  virtual absl::StatusOr<std::unique_ptr<Runner>> StartRunner(
      std::shared_ptr<const wire::Module> module, bool trusted) = 0;
  // Both arguments must outlive the stage.
  virtual absl::StatusOr<std::unique_ptr<Stage>> Prepare(const Problem& problem,
                                                         const PreparedCase& prepared) = 0;

  // Frees the memory that is kept for reuse, whose sizes tell of earlier cases. No stage may exist.
  virtual absl::Status DiscardMemory() = 0;

  // Waits until nothing of ours but the turns themselves uses the device.
  virtual void Quiesce() = 0;
  // A turn of trusted code that does nothing, after a trusted load of that length.
  virtual absl::StatusOr<Clocks> PlayEmptyTurn(absl::Duration load) = 0;
  virtual v1::Telemetry ReadTelemetry() = 0;
};

}  // namespace kernseal
