// A confined process in which a submission's host code runs: a CUDA launcher, or a Python answer.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/launch/encoding.h"
#include "kernseal/wire/child.pb.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// The answer to a recorder that has asked for an extension.
struct BuiltExtension {
  wire::ExtensionReply reply;
  // Empty after a failure.
  std::string library;
};

// Owns a recorder, which answers one request and is then killed. One that was never asked is killed
// when this is destroyed. It may outlive the Sandbox. Not thread-safe.
class RecorderProcess {
 public:
  // Returns once it is ready. Until then it runs only our code, so a failure is ours.
  static absl::StatusOr<RecorderProcess> Start(const sandbox::Sandbox& sandbox,
                                               const sandbox::Policy& policy,
                                               const std::vector<std::string>& command,
                                               const std::vector<int>& descriptors = {});

  // Likewise, for one that has been started.
  static absl::StatusOr<RecorderProcess> Adopt(std::unique_ptr<sandbox::Child> child);

  // For one call, which ends after `limit` of its own time or at the deadline. It fails only if it
  // is disturbed. Whatever else goes wrong is the submission's doing, and is a fault that rejects
  // it. A reply without a fault has one list for each scope. Nothing else in it is checked.
  absl::StatusOr<wire::RecordReply> Record(const wire::RecordRequest& request, Encoding encoding,
                                           absl::Duration limit, absl::Time deadline);

  // Likewise for Python, which may ask for extensions meanwhile. The time of building them does not
  // count towards `limit`. It also fails if `build` does.
  using Builder = std::function<absl::StatusOr<BuiltExtension>(const wire::ExtensionRequest&)>;
  absl::StatusOr<wire::RecordReply> RecordPython(const wire::RecordRequest& request,
                                                 absl::Duration limit, absl::Time deadline,
                                                 const Builder& build);

  // The start of what it printed, made printable.
  std::string Output() const { return child_->Output(); }

 private:
  explicit RecorderProcess(std::unique_ptr<sandbox::Child> child) : child_(std::move(child)) {}

  // Kills the recorder, and says what its last message means.
  absl::StatusOr<wire::RecordReply> Conclude(const absl::StatusOr<wire::RecordReply>& last,
                                             int scopes, Encoding encoding, absl::Duration limit);
  absl::StatusOr<wire::RecordReply> Ask(const google::protobuf::Message& message, Encoding encoding,
                                        absl::Time deadline,
                                        const std::vector<int>& descriptors = {});

  std::unique_ptr<sandbox::Child> child_;
};

}  // namespace kernseal
