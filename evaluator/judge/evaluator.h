// Submission and problem in, measurement out.
#pragma once

#include <memory>
#include <string>

#include "base/crypto.h"
#include "evaluator/inspector/inspector.h"
#include "evaluator/judge/admission.h"
#include "evaluator/judge/compile_only.h"
#include "evaluator/judge/shared_device.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// All that the rest of kernseal asks of the judge. It owns a front end and a device; open.h makes
// one for this machine. Thread-safe: evaluations compile side by side, and take turns on the
// device.
class Evaluator {
 public:
  Evaluator(std::unique_ptr<FrontEnd> front_end, std::unique_ptr<Device> device,
            FrontEndMaker make_front_end,
            absl::StatusOr<Inspector> inspector = Unmet("this device has no such tools"))
      : front_end_(std::move(front_end)),
        device_(std::move(device)),
        compile_only_(*front_end_, device_.info(), std::move(make_front_end)),
        inspector_(std::move(inspector)) {}

  // A failure of ours becomes INTERNAL_ERROR, or INCONCLUSIVE if memory is full. An evaluation
  // whose child is disturbed begins again, and is INCONCLUSIVE if that goes on. The seed must be
  // secret until the evaluation has ended.
  v1::Verdict Evaluate(const Problem& problem, const v1::Submission& submission,
                       const Control& control = {}, const std::string& seed = RandomBytes(32));

  // In these two, the submission's `files` play the side that failed, which may be the old one.
  //
  // Plays only the turn on which a verdict failed, with the same inputs.
  absl::StatusOr<v1::Verdict> ReplayTurn(const Problem& problem, const v1::Submission& submission,
                                         const v1::Failure& failure);
  // Plays all of that side's turns again, from the verdict's seed.
  v1::Verdict ReplayEvaluation(const Problem& problem, v1::Submission submission,
                               const v1::Verdict& original);

  absl::StatusOr<AdmissionReport> Admit(const Problem& problem, const Control& control = {});

  // As in languages.h.
  absl::Status TestLanguage(const std::string& language);

  // As in SharedDevice.
  absl::Status SelfTest() { return device_.SelfTest(); }
  bool healthy() const { return device_.healthy(); }
  const DeviceInfo& info() const { return device_.info(); }

 private:
  const std::unique_ptr<FrontEnd> front_end_;
  SharedDevice device_;
  CompileOnly compile_only_;
  // Or why this worker neither profiles nor sanitizes.
  const absl::StatusOr<Inspector> inspector_;
};

}  // namespace kernseal
