#include "evaluator/launch/fault.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {

wire::Fault MakeFault(v1::Outcome outcome, const std::string& message) {
  wire::Fault fault;
  fault.set_outcome(outcome);
  fault.set_message(Printable(message, limits::kFaultMessageBytes));
  return fault;
}

MaybeFault FaultWithContext(MaybeFault fault, absl::string_view context) {
  if (fault.ok() && fault->has_value()) {
    wire::Fault& found = **fault;
    found.set_message(absl::StrCat(context, ": ", found.message()));
  }
  return fault;
}

wire::RunnerReply ReplyWith(wire::Fault fault) {
  wire::RunnerReply reply;
  *reply.mutable_fault() = std::move(fault);
  return reply;
}

absl::StatusOr<wire::Fault> AcceptFault(wire::Fault fault,
                                        std::initializer_list<v1::Outcome> allowed) {
  fault.set_message(Printable(fault.message(), limits::kFaultMessageBytes));
  fault.set_file(Printable(fault.file(), limits::kShownPathBytes));
  fault.set_log(Printable(fault.log()));

  if (std::ranges::count(allowed, fault.outcome()) == 0) return Internal(fault.message());
  return fault;
}

}  // namespace kernseal
