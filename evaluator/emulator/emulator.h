// Kernels that were compiled for the host, and the memory that they run on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/file.h"
#include "evaluator/emulator/block.h"
#include "evaluator/launch/relocation.h"

namespace kernseal::emulator {

// A loaded library of kernels, which is unloaded with this object. Loading runs the library's code,
// so load submitted code only in a sandbox.
class Kernels {
 public:
  // INVALID_ARGUMENT, in the loader's words, if the file is not such a library or lacks a symbol.
  static absl::StatusOr<std::unique_ptr<Kernels>> Load(Fd library);

  Kernels(const Kernels&) = delete;
  ~Kernels();

  // Runs every block of a checked launch, in order, and stops at the first that fails.
  // Thread-safe: the launches of a process run one at a time.
  std::optional<Failure> Launch(const wire::Launch& launch, const Addresses& addresses) const;

  // `index` counts in the module's variables, and is not checked.
  const kernseal_emulation::Variable& variable(size_t index) const {
    return library_->variables[index];
  }

 private:
  Kernels(Fd file, void* handle, const kernseal_emulation::Library* library)
      : file_(std::move(file)), handle_(handle), library_(library) {}

  // The loader knows a library by its path, so the descriptor's number must stay taken.
  Fd file_;
  void* handle_;
  // Lies within the loaded library.
  const kernseal_emulation::Library* library_;
};

// A file mapped between two guards, in which every access faults. Writes reach the file, and so
// every process that shares it. It is unmapped with this object.
class Mapping {
 public:
  static constexpr uint64_t kGuardBytes = 128 << 20;

  // The caller keeps `fd`, and may close it afterwards.
  static absl::StatusOr<std::unique_ptr<Mapping>> Create(int fd, uint64_t bytes, bool writable);

  Mapping(const Mapping&) = delete;
  ~Mapping();

  // Of the file's first byte.
  uint64_t address() const { return reinterpret_cast<uint64_t>(range_) + kGuardBytes; }

 private:
  Mapping(char* range, uint64_t bytes) : range_(range), bytes_(bytes) {}

  // The start of the lower guard.
  char* range_;
  // Without the guards.
  uint64_t bytes_;
};

}  // namespace kernseal::emulator
