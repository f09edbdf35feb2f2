// NVIDIA's management library, loaded at run time. Only queries are made.
#pragma once

#include <string>

#include "base/shared_library.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

class Nvml {
 public:
  static absl::StatusOr<Nvml> Open(const std::string& uuid);

  // Such as "/dev/nvidia0".
  absl::StatusOr<std::string> DeviceNode() const;
  std::string DriverVersion() const;
  // A reading that the GPU does not offer stays 0.
  v1::Telemetry Read() const;

 private:
  explicit Nvml(SharedLibrary library) : library_(library) {}

  // The toolkit may lack nvml.h, so each function's type follows from its arguments.
  template <typename... Arguments>
  absl::Status Call(const char* name, Arguments... arguments) const;

  SharedLibrary library_;
  void* device_ = nullptr;
};

}  // namespace kernseal
