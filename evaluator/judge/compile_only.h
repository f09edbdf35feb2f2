// Builds a submission for any generation of GPU, and runs nothing.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "evaluator/device/device.h"
#include "evaluator/frontend/front_end.h"
#include "evaluator/judge/control.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// Makes a front end of this machine for another GPU than its own.
using FrontEndMaker =
    std::function<absl::StatusOr<std::unique_ptr<FrontEnd>>(const wire::Target& target)>;

// Answers the submissions that have `compile_only`. It never takes the device. Thread-safe.
class CompileOnly {
 public:
  // `front_end` builds for `device`. Both must outlive this.
  CompileOnly(FrontEnd& front_end, const DeviceInfo& device, FrontEndMaker make_front_end)
      : own_front_end_(front_end), device_(device), make_front_end_(std::move(make_front_end)) {}

  // COMPILED, a refusal of the source, or no judgement.
  v1::Verdict Evaluate(const Problem& problem, const v1::Submission& submission,
                       const Control& control);

 private:
  absl::Status Compile(const Problem& problem, const v1::Submission& submission,
                       const Control& control, v1::Verdict& verdict);
  absl::StatusOr<std::shared_ptr<FrontEnd>> FrontEndFor(const wire::Target& target);

  FrontEnd& own_front_end_;
  const DeviceInfo& device_;
  const FrontEndMaker make_front_end_;

  // Only the last one is kept, since each may hold a Python with PyTorch.
  std::mutex other_mutex_;
  std::string other_architecture_;
  std::shared_ptr<FrontEnd> other_front_end_;
};

}  // namespace kernseal
