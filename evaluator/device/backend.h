// What a real device is made of: the judge's own memory and queue of work, and a gate to each
// runner. There is one backend for a GPU and one for emulation.
#pragma once

#include <memory>
#include <span>

#include "base/file.h"
#include "evaluator/device/device.h"
#include "evaluator/device/kernels/arguments.h"
#include "evaluator/device/runner_recipe.h"

namespace kernseal {

// Who may map a buffer. The judge can always write to it.
enum class Sharing : uint8_t {
  kPrivate,
  // Private, but for the PyTorch oracle.
  kOracle,
  // These two are for runners.
  kReadOnly,
  kWritable,
};

// Memory on the device, which is given up when this is destroyed. Its backend must outlive it.
class Buffer {
 public:
  virtual ~Buffer() = default;

  // In the judge. A runner maps it elsewhere.
  virtual Address address() const = 0;
  // At least what was asked for, and a multiple of 256.
  virtual uint64_t bytes() const = 0;
  // By which another process maps it. The buffer owns it. A private buffer may have none.
  virtual int descriptor() const = 0;
  virtual Sharing sharing() const = 0;
};

// Trusted kernels, loaded in the judge until this is destroyed. Its backend must outlive it.
class Library {
 public:
  virtual ~Library() = default;

  // Queues a checked launch, whose places count in `tensors`.
  virtual absl::Status Launch(const wire::Launch& launch, std::span<const Address> tensors) = 0;
};

// The `go` and `done` flags of one runner, and the witness clock around them. Its backend must
// outlive it.
class Gate {
 public:
  virtual ~Gate() = default;

  // The runner's end. It can be taken once.
  virtual Fd TakeDescriptor() = 0;
  // Clears both flags.
  virtual void Close() = 0;
  // Queues: stamp, set `go`, wait for `done`, stamp. One that has no queue waits itself, under the
  // watch of the `runner`'s channel.
  virtual absl::Status Open(uint32_t token, EndStamp end_stamp, sandbox::Channel& runner,
                            absl::Time deadline) = 0;
  // Sets `done` from here, for a runner that no longer can.
  virtual void Abandon(uint32_t token) = 0;
  // Of whichever gate opened last, without the runner's time. Waits for the queue.
  virtual absl::StatusOr<Clocks> ReadWitness() = 0;
};

// The judge's memory and its queue, whose work is done in order. Every failure is ours or the
// machine's: RESOURCE_EXHAUSTED means that memory is full. Not thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual const DeviceInfo& info() const = 0;
  // For the runner that performs launch lists on this kind of device.
  virtual RunnerRecipe Recipe() const = 0;

  // Binds the device to this thread, and keeps other workers off it.
  virtual absl::Status Acquire() = 0;
  virtual absl::Status Release() = 0;

  // The contents may be those of an earlier buffer.
  virtual absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing) = 0;
  // Frees the buffers that are kept for reuse.
  virtual absl::Status DiscardMemory() = 0;
  virtual absl::StatusOr<std::unique_ptr<Library>> Load(const wire::Module& module) = 0;
  virtual absl::StatusOr<std::unique_ptr<Gate>> MakeGate() = 0;

  virtual absl::Status Fill(Address address, uint8_t value, uint64_t bytes) = 0;
  // Waits for the queue.
  virtual absl::Status Finish() = 0;
  // Waits for the queue.
  virtual absl::Status Write(Address address, const std::string& bytes) = 0;
  // Waits for the queue. For at most limits::kReadBackBytes.
  virtual absl::Status Read(Address address, void* to, size_t bytes) = 0;

  // As in Device.
  virtual absl::Status UnpinCache() = 0;
  virtual absl::Status FlushCache() = 0;
  virtual absl::Status HoldLoad(absl::Duration duration) = 0;
  virtual v1::Telemetry ReadTelemetry() = 0;
  // Queues a read of these bytes, which leaves them in L2.
  virtual absl::Status WarmCache(Address address, uint64_t bytes) = 0;
};

}  // namespace kernseal
