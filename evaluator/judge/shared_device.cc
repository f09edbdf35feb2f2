#include "evaluator/judge/shared_device.h"

#include "absl/time/clock.h"

namespace kernseal {

absl::Status SharedDevice::Use(const Control& control,
                               const std::function<absl::Status(Device&)>& work) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(device_->Acquire());

  const absl::Time start = absl::Now();
  absl::Status status = work(*device_);
  control.held_device(absl::Now() - start);

  if (!device_->Release().ok()) healthy_ = false;
  return status;
}

absl::Status SharedDevice::SelfTest() {
  const auto play = [](Device& device) { return device.PlayEmptyTurn({}).status(); };
  absl::Status status = RetryIfDisturbed([&] { return Use({}, play); });

  // Memory that another process holds is no fault of the GPU, nor is a runner that was killed.
  if (absl::IsResourceExhausted(status) || IsDisturbed(status)) status = absl::OkStatus();
  if (status.ok() && !healthy_) status = Internal("the judge's context on the GPU is broken");

  healthy_ = status.ok();
  return status;
}

}  // namespace kernseal
