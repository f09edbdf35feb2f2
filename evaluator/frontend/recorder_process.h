// A confined process in which a submission's host code runs: a CUDA launcher, or a Triton wrapper.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernseal/wire/child.pb.h"
#include "sandbox/sandbox.h"

namespace kernseal {

class RecorderProcess {
 public:
  enum class Encoding : uint8_t { kBinary, kJson };

  // Returns once it is ready. Until then it runs only our code, so a failure is ours.
  static absl::StatusOr<RecorderProcess> Start(const sandbox::Sandbox& sandbox, const sandbox::Policy& policy,
                                               const std::vector<std::string>& command,
                                               const std::vector<int>& descriptors = {});

  // For one call. Whatever goes wrong is the submission's doing, and is a fault that rejects it.
  // Nothing else in the reply is checked.
  wire::RecordReply Record(const wire::RecordRequest& request, Encoding encoding, absl::Duration limit,
                           absl::Time deadline);

  bool alive() { return !child_->Wait(absl::InfinitePast()); }
  std::string Output() const { return child_->Output(); }

 private:
  explicit RecorderProcess(std::unique_ptr<sandbox::Child> child) : child_(std::move(child)) {}

  std::unique_ptr<sandbox::Child> child_;
};

}  // namespace kernseal
