#include "evaluator/device/nvml.h"

#include <array>
#include <cstdint>

namespace kernseal {
namespace {

// From nvml.h.
constexpr int kSuccess = 0;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kCoreSensor = 0;

constexpr size_t kVersionTextBytes = 96;
constexpr double kMilliwattsInAWatt = 1000;

// By bit, from the lowest. The first means only that the GPU is idle.
constexpr std::array kThrottleReasons = {
    "",           "application_clocks", "power_cap",        "hardware_slowdown",
    "sync_boost", "software_thermal",   "hardware_thermal", "power_brake"};

}  // namespace

template <typename... Arguments>
absl::Status Nvml::Call(const char* name, Arguments... arguments) const {
  int (*function)(Arguments...) = nullptr;
  RETURN_IF_ERROR(library_.Find(name, function));

  const int result = function(arguments...);
  if (result == kSuccess) return absl::OkStatus();
  return Unmet(name, ": NVML error ", result);
}

absl::StatusOr<Nvml> Nvml::Open(const std::string& uuid) {
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::Open("libnvidia-ml.so.1");
  if (!library.ok()) {
    return Unmet("NVML, which comes with the driver, is needed: ", library.status().message(),
                 ". In a container, add utility to NVIDIA_DRIVER_CAPABILITIES");
  }

  Nvml nvml(*library);
  RETURN_IF_ERROR(nvml.Call("nvmlInit_v2"));
  RETURN_IF_ERROR(nvml.Call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &nvml.device_));
  return nvml;
}

absl::StatusOr<std::string> Nvml::DeviceNode() const {
  unsigned minor = 0;
  RETURN_IF_ERROR(Call("nvmlDeviceGetMinorNumber", device_, &minor));
  return absl::StrCat("/dev/nvidia", minor);
}

std::string Nvml::DriverVersion() const {
  std::array<char, kVersionTextBytes> text{};
  Call("nvmlSystemGetDriverVersion", text.data(), unsigned{text.size() - 1}).IgnoreError();
  return text.data();
}

v1::Telemetry Nvml::Read() const {
  const auto read = [&](const char* name, auto... selector) {
    unsigned value = 0;
    Call(name, device_, selector..., &value).IgnoreError();
    return static_cast<int32_t>(value);
  };

  v1::Telemetry telemetry;
  telemetry.set_sm_clock_mhz(read("nvmlDeviceGetClockInfo", kSmClock));
  telemetry.set_memory_clock_mhz(read("nvmlDeviceGetClockInfo", kMemoryClock));
  telemetry.set_temperature_c(read("nvmlDeviceGetTemperature", kCoreSensor));
  telemetry.set_power_limit_w(read("nvmlDeviceGetEnforcedPowerLimit") / kMilliwattsInAWatt);

  uint64_t reasons = 0;
  Call("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons).IgnoreError();
  for (size_t bit = 1; bit < kThrottleReasons.size(); ++bit) {
    const bool applies = ((reasons >> bit) & 1) != 0;
    if (applies) telemetry.add_throttle_reasons(kThrottleReasons[bit]);
  }
  return telemetry;
}

}  // namespace kernseal
