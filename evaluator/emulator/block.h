// Runs the threads of one block as fibres of the calling thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "evaluator/emulator/include/kernseal_abi.h"

namespace kernseal::emulator {

struct Failure {
  enum class Kind : uint8_t { kBadAccess, kStopped, kNeedsGpu };
  Kind kind = Kind::kStopped;
  std::string message;
  // Of a bad access. 0 for a misaligned one.
  uint64_t address = 0;
};

// The library's blockIdx, blockDim and gridDim must be set. A bad access, a trap or a deadlock
// abandons the block's threads and is returned. Only one thread of a process may be in here at a
// time.
std::optional<Failure> RunBlock(const kernseal_emulation::Library& library,
                                kernseal_emulation::Entry kernel, void* const* arguments);

// Makes RunBlock survive the signals that a kernel can raise, on this thread, for as long as it
// lives.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  ~SignalGuard();
};

}  // namespace kernseal::emulator
