// A confined process in which a submission's host code runs: a CUDA launcher, or a Triton wrapper.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluator/launch/encoding.h"
#include "kernseal/wire/child.pb.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// Owns a recorder, which answers one request and is then killed. One that was never asked is killed
// when this is destroyed. It may outlive the Sandbox. Not thread-safe.
class RecorderProcess {
 public:
  // Returns once it is ready. Until then it runs only our code, so a failure is ours.
  static absl::StatusOr<RecorderProcess> Start(const sandbox::Sandbox& sandbox,
                                               const sandbox::Policy& policy,
                                               const std::vector<std::string>& command,
                                               const std::vector<int>& descriptors = {});

  // For one call, which ends after `limit` or at the deadline. Whatever goes wrong is the
  // submission's doing, and is a fault that rejects it. A reply without a fault has one list for
  // each scope. Nothing else in it is checked.
  wire::RecordReply Record(const wire::RecordRequest& request, Encoding encoding,
                           absl::Duration limit, absl::Time deadline);

  // How long Start took.
  absl::Duration start_time() const { return start_time_; }

  // Does not wait.
  bool alive() { return !child_->Wait(absl::InfinitePast()); }

  // The start of what it printed, made printable.
  std::string Output() const { return child_->Output(); }

 private:
  RecorderProcess(std::unique_ptr<sandbox::Child> child, absl::Duration start_time)
      : child_(std::move(child)), start_time_(start_time) {}

  std::unique_ptr<sandbox::Child> child_;
  absl::Duration start_time_;
};

}  // namespace kernseal
