#include "evaluator/emulator/emulator.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <string>

namespace kernseal::emulator {
namespace {

using kernseal_emulation::Index;
using kernseal_emulation::Library;

// NaN in every floating-point type, so that a read of unwritten shared memory shows.
constexpr int kSharedMemoryPoison = 0xFF;

Index IndexOf(const wire::Dim3& size) { return {size.x(), size.y(), size.z()}; }

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> Kernels::Load(Fd library) {
  const std::string path = absl::StrCat("/proc/self/fd/", library.get());
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return Invalid(dlerror());

  const auto* const exported = static_cast<const Library*>(dlsym(handle, "kernseal_library"));
  if (exported == nullptr) return Invalid(dlerror());
  return std::unique_ptr<Kernels>(new Kernels(std::move(library), handle, exported));
}

Kernels::~Kernels() { dlclose(handle_); }

std::optional<Failure> Kernels::Launch(const wire::Launch& launch,
                                       const Addresses& addresses) const {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const SignalGuard guard;

  Arguments arguments(launch, addresses);
  const Index grid = IndexOf(launch.grid());
  *static_cast<Index*>(library_->grid_size) = grid;
  *static_cast<Index*>(library_->block_size) = IndexOf(launch.block());

  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; ++x) {
        *static_cast<Index*>(library_->block) = {x, y, z};
        std::memset(library_->dynamic_shared(), kSharedMemoryPoison, launch.shared_bytes());

        const kernseal_emulation::Entry kernel = library_->kernels[launch.kernel()];
        std::optional<Failure> failure = RunBlock(*library_, kernel, arguments.pointers());
        if (failure) return failure;
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::unique_ptr<Mapping>> Mapping::Create(int fd, uint64_t bytes, bool writable) {
  constexpr int kReserveOnly = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* const range = mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE, kReserveOnly, -1, 0);
  if (range == MAP_FAILED) return SystemError("cannot reserve addresses for a tensor");
  std::unique_ptr<Mapping> mapping(new Mapping(static_cast<char*>(range), bytes));

  char* const start = mapping->range_ + kGuardBytes;
  const int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  void* const mapped = mmap(start, bytes, protection, MAP_SHARED | MAP_FIXED, fd, 0);
  if (mapped == MAP_FAILED) return SystemError("cannot map a tensor");
  return mapping;
}

Mapping::~Mapping() { munmap(range_, bytes_ + 2 * kGuardBytes); }

}  // namespace kernseal::emulator
