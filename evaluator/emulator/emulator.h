// Kernels that were compiled for the host, and the memory that they run on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/file.h"
#include "evaluator/emulator/block.h"
#include "evaluator/launch/relocation.h"

namespace kernseal::emulator {

// A loaded library. Loading runs its code, so load submitted code only in a sandbox.
class Kernels {
 public:
  static absl::StatusOr<std::unique_ptr<Kernels>> Load(Fd library);
  Kernels(const Kernels&) = delete;
  ~Kernels();

  // Runs every block of a checked launch, in order. Thread-safe, by taking turns.
  std::optional<Failure> Launch(const wire::Launch& launch, const Addresses& addresses) const;

  const kernseal_emulation::Variable& variable(size_t index) const {
    return library_->variables[index];
  }

 private:
  Kernels(Fd file, void* handle, const kernseal_emulation::Library* library)
      : file_(std::move(file)), handle_(handle), library_(library) {}

  Fd file_;  // The loader knows a library by its path, so the descriptor's number must stay taken.
  void* handle_;
  const kernseal_emulation::Library* library_;
};

// A file mapped between two unmapped ranges.
class Mapping {
 public:
  static constexpr uint64_t kGuardBytes = 128 << 20;

  static absl::StatusOr<std::unique_ptr<Mapping>> Create(int fd, uint64_t bytes, bool writable);
  Mapping(const Mapping&) = delete;
  ~Mapping();

  uint64_t address() const { return reinterpret_cast<uint64_t>(range_) + kGuardBytes; }

 private:
  Mapping(char* range, uint64_t bytes) : range_(range), bytes_(bytes) {}

  char* range_;
  uint64_t bytes_;
};

}  // namespace kernseal::emulator
