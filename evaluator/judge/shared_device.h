// A device that several threads take turns on.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "evaluator/device/device.h"
#include "evaluator/judge/control.h"

namespace kernseal {

// Owns a device, and lends it to one caller at a time. Thread-safe.
class SharedDevice {
 public:
  explicit SharedDevice(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  // As in Device.
  void ExpectRunner(const wire::Module& module) { device_->ExpectRunner(module); }

  const DeviceInfo& info() const { return device_->info(); }
  bool emulated() const { return info().target.emulated(); }

  // Waits for the device, and holds it while `work` runs. Nothing of the device may outlive that.
  // The control hears how long it was held.
  absl::Status Use(const Control& control, const std::function<absl::Status(Device&)>& work);

  // Has a trusted runner take a turn. After a failure the device is not healthy.
  absl::Status SelfTest();
  // False once the device is of no more use to this process.
  bool healthy() const { return healthy_; }

 private:
  const std::unique_ptr<Device> device_;
  std::mutex mutex_;
  std::atomic<bool> healthy_ = true;
};

}  // namespace kernseal
