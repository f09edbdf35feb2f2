// Submission and problem in, measurement out.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "base/crypto.h"
#include "evaluator/judge/admission.h"
#include "evaluator/judge/trial.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// Thread-safe. Evaluations compile side by side, and take turns on the device.
class Evaluator {
 public:
  Evaluator(std::unique_ptr<FrontEnd> front_end, std::unique_ptr<Device> device)
      : front_end_(std::move(front_end)), device_(std::move(device)) {}

  // A failure of ours becomes INTERNAL_ERROR. The seed must be secret until the evaluation has
  // ended.
  v1::Verdict Evaluate(const Problem& problem, const v1::Submission& submission,
                       const Control& control = {}, const std::string& seed = RandomBytes(32));

  // Plays the turn on which a verdict failed, with the same inputs.
  absl::StatusOr<v1::Verdict> Replay(const Problem& problem, const v1::Submission& submission,
                                     const v1::Failure& failure);

  absl::StatusOr<AdmissionReport> Admit(const Problem& problem, const Control& control = {});

  // Has a trusted runner take a turn. After a failure the evaluator is not healthy.
  absl::Status SelfTest();

  const DeviceInfo& info() const { return device_->info(); }
  // False once the device is of no more use to this process.
  bool healthy() const { return healthy_; }

 private:
  bool emulated() const { return info().target.emulated(); }
  v1::Verdict Blank(const Problem& problem, const std::string& seed) const;
  absl::Status Run(const Problem& problem, const v1::Submission& submission, const Control& control,
                   const std::string& seed, v1::Verdict& verdict);
  absl::StatusOr<Trial> Prepare(const Problem& problem, const v1::Submission& submission,
                                const std::vector<Case>& cases, BuildRequest settings, bool timed);
  absl::Status RunHidden(const Trial& open, const v1::Submission& submission,
                         const Control& control, absl::Duration slowest_oracle,
                         v1::Verdict& verdict);
  absl::Status WithDevice(const Control& control, const std::function<absl::Status()>& work);

  const std::unique_ptr<FrontEnd> front_end_;
  const std::unique_ptr<Device> device_;
  std::mutex device_mutex_;
  std::atomic<bool> healthy_ = true;
};

}  // namespace kernseal
