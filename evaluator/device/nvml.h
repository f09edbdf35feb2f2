// NVIDIA's management library, loaded at run time. Only queries are made.
#pragma once

#include <string>

#include "base/shared_library.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Asks NVML about one GPU. The library stays loaded and initialised for the life of the process, so
// this owns nothing and can be copied freely. Thread-safe.
class Nvml {
 public:
  // FAILED_PRECONDITION if the machine has no NVML, or that knows no such GPU.
  static absl::StatusOr<Nvml> Open(const std::string& uuid);

  // Such as "/dev/nvidia0".
  absl::StatusOr<std::string> DeviceNode() const;

  // Empty if NVML does not say.
  std::string DriverVersion() const;

  // A reading that the GPU does not offer stays 0.
  v1::Telemetry Read() const;

 private:
  explicit Nvml(SharedLibrary library) : library_(library) {}

  // The toolkit may lack nvml.h, so each function's type follows from its arguments.
  template <typename... Arguments>
  absl::Status Call(const char* name, Arguments... arguments) const;

  SharedLibrary library_;
  // An nvmlDevice_t.
  void* device_ = nullptr;
};

}  // namespace kernseal
