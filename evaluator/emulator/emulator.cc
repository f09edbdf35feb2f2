#include "evaluator/emulator/emulator.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <mutex>

namespace kernseal::emulator {

using kernseal_emulation::Index;

absl::StatusOr<std::unique_ptr<Kernels>> Kernels::Load(Fd library) {
  void* handle =
      dlopen(absl::StrCat("/proc/self/fd/", library.get()).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* exported = handle != nullptr ? dlsym(handle, "kernseal_library") : nullptr;
  if (exported == nullptr) return Invalid(dlerror());
  return std::unique_ptr<Kernels>(
      new Kernels(std::move(library), handle, static_cast<kernseal_emulation::Library*>(exported)));
}

Kernels::~Kernels() { dlclose(handle_); }

std::optional<Failure> Kernels::Launch(const wire::Launch& launch,
                                       const Addresses& addresses) const {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const SignalGuard guard;
  Arguments arguments(launch, addresses);
  const Index grid{launch.grid().x(), launch.grid().y(), launch.grid().z()};
  *static_cast<Index*>(library_->grid_size) = grid;
  *static_cast<Index*>(library_->block_size) = {launch.block().x(), launch.block().y(),
                                                launch.block().z()};
  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; ++x) {
        *static_cast<Index*>(library_->block) = {x, y, z};
        std::memset(library_->dynamic_shared(), 0xFF, launch.shared_bytes());
        if (auto failure =
                RunBlock(*library_, library_->kernels[launch.kernel()], arguments.pointers()))
          return failure;
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::unique_ptr<Mapping>> Mapping::Create(int fd, uint64_t bytes, bool writable) {
  void* range = mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) return SystemError("cannot reserve addresses for a tensor");
  std::unique_ptr<Mapping> mapping(new Mapping(static_cast<char*>(range), bytes));
  if (mmap(mapping->range_ + kGuardBytes, bytes, PROT_READ | (writable ? PROT_WRITE : 0),
           MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
    return SystemError("cannot map a tensor");
  }
  return mapping;
}

Mapping::~Mapping() { munmap(range_, bytes_ + 2 * kGuardBytes); }

}  // namespace kernseal::emulator
