// Runs the threads of one block as fibres of the calling thread, and survives their faults.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "evaluator/emulator/include/kernseal_abi.h"

namespace kernseal::emulator {

// Why a block did not run to its end.
struct Failure {
  enum class Kind : uint8_t {
    kBadAccess,
    // A trap, a failed assertion, a division by zero or a deadlock.
    kStopped,
    // The kernel may well be right, but emulation cannot run it.
    kNeedsGpu,
  };

  Kind kind = Kind::kStopped;
  std::string message;
  // Of a bad access. 0 for a misaligned one.
  uint64_t address = 0;
};

// Runs one block of `kernel`. The library's blockIdx, blockDim and gridDim must be set, and the
// calling thread must hold a SignalGuard. A failure abandons the block's threads where they are.
//
// Only one thread of a process may be in here at a time.
std::optional<Failure> RunBlock(const kernseal_emulation::Library& library,
                                kernseal_emulation::Entry kernel, void* const* arguments);

// Makes RunBlock survive the signals that a kernel can raise, on this thread, for as long as it
// lives. It replaces the process's handlers and then puts them back, so only one may exist at a
// time. A fault outside a kernel still ends the process.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  ~SignalGuard();
};

}  // namespace kernseal::emulator
