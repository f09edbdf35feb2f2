// What a device is made of: the judge's own memory and queue of work, and a gate to each runner.
#pragma once

#include <memory>
#include <span>

#include "base/file.h"
#include "evaluator/device/device.h"
#include "evaluator/device/kernels/arguments.h"
#include "sandbox/policy.h"

namespace kernseal {

// What a runner may do with a buffer. The judge can always write. kOracle is private, but for the
// PyTorch oracle.
enum class Sharing : uint8_t { kPrivate, kOracle, kReadOnly, kWritable };

class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual Address address() const = 0;
  // At least what was asked for, and a multiple of 256.
  virtual uint64_t bytes() const = 0;
  virtual int descriptor() const = 0;
  virtual Sharing sharing() const = 0;
};

// Trusted kernels, loaded in the judge.
class Library {
 public:
  virtual ~Library() = default;
  // Queues a checked launch.
  virtual absl::Status Launch(const wire::Launch& launch, std::span<const Address> tensors) = 0;
};

// The `go` and `done` flags of one runner, and the witness clock around them.
class Gate {
 public:
  virtual ~Gate() = default;
  // The runner's end. It can be taken once.
  virtual Fd TakeDescriptor() = 0;
  // Clears both flags.
  virtual void Close() = 0;
  // Queues: stamp, set `go`, wait for `done`, stamp.
  virtual absl::Status Open(uint32_t token, absl::Time deadline) = 0;
  // Sets `done` from here, for a runner that no longer can.
  virtual void Abandon(uint32_t token) = 0;
  // The time between the stamps. Waits for the queue.
  virtual absl::StatusOr<double> WitnessUs() = 0;
};

struct RunnerRecipe {
  std::string program;
  sandbox::Policy policy;
  wire::Start start;
  // How many to start ahead of need.
  size_t spares = 0;
  // If set, this starts a Python of ours in place of `program`, unconfined.
  std::vector<std::string> script;
};

// Work is queued in order. Not thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual const DeviceInfo& info() const = 0;
  virtual RunnerRecipe Recipe() const = 0;

  // Binds the device to this thread, and keeps other workers off it.
  virtual absl::Status Acquire() = 0;
  virtual absl::Status Release() = 0;

  virtual absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing) = 0;
  // Frees the buffers that are kept for reuse.
  virtual absl::Status DiscardMemory() = 0;
  virtual absl::StatusOr<std::unique_ptr<Library>> Load(const wire::Module& module) = 0;
  virtual absl::StatusOr<std::unique_ptr<Gate>> MakeGate() = 0;

  virtual absl::Status Fill(Address address, uint8_t value, uint64_t bytes) = 0;
  // Waits for the queue.
  virtual absl::Status Finish() = 0;
  // Waits for the queue. For at most 4 KiB.
  virtual absl::Status Read(Address address, void* to, size_t bytes) = 0;

  // Unpins whatever a kernel asked L2 to keep.
  virtual absl::Status ResetCache() = 0;
  virtual absl::Status FlushCache() = 0;
  virtual absl::Status WarmCache(Address address, uint64_t bytes) = 0;
  virtual absl::Status HoldLoad(absl::Duration duration) = 0;
  virtual v1::Telemetry ReadTelemetry() = 0;
};

}  // namespace kernseal
