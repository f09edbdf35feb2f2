// Library steps: calls of PyTorch's operators, as data.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// The bytes that one view of a library step spans.
struct ViewRange {
  wire::Place place;
  uint64_t bytes = 0;
  bool written = false;
};

// The operators that a worker's library runner can call. Without any, every library step is
// refused. It does not change once it is made, and is thread-safe.
class Operators {
 public:
  Operators() = default;
  // They must come from a process that has seen no submission.
  explicit Operators(const google::protobuf::RepeatedPtrField<wire::Operator>& operators);

  // Holds a call, which may be hostile, against its operator's parameters. Gives the range of each
  // view that is not empty, which the caller must hold against the list's tensors.
  //
  // PERMISSION_DENIED for an operator that is not among these, or for an argument with which it
  // would draw random numbers or read a value on the host. INVALID_ARGUMENT for any other flaw.
  absl::StatusOr<std::vector<ViewRange>> Check(const wire::Call& call) const;

 private:
  // By name and overload.
  std::map<std::pair<std::string, std::string>, wire::Operator> operators_;
};

// Whether any of these is a library step, or a launch.
bool HasCall(const google::protobuf::RepeatedPtrField<wire::Step>& steps);
bool HasLaunch(const google::protobuf::RepeatedPtrField<wire::Step>& steps);

// The listed names of the operators that the lists' timed steps call, sorted. They must be checked.
std::vector<std::string> CalledOperators(const std::vector<wire::LaunchList>& lists);

}  // namespace kernseal
