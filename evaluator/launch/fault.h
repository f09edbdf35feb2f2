// Faults: findings that end an evaluation with an outcome. A Status is a failure of ours.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "base/status.h"
#include "kernseal/wire/child.pb.h"

// Leaves a function that returns MaybeFault, if the expression gives a fault or fails.
#define RETURN_IF_FAULT(...)                                \
  do {                                                      \
    ::kernseal::MaybeFault fault_ = (__VA_ARGS__);          \
    if (!fault_.ok() || fault_->has_value()) return fault_; \
  } while (false)

namespace kernseal {

// The result of work that involves a submission: our failure, its fault, or kNoFault.
using MaybeFault = absl::StatusOr<std::optional<wire::Fault>>;
inline constexpr std::nullopt_t kNoFault = std::nullopt;

wire::Fault MakeFault(v1::Outcome outcome, const std::string& message);

// Puts `context` before the message of a fault, if there is one.
MaybeFault FaultWithContext(MaybeFault fault, absl::string_view context);

// A runner's reply that holds only this fault.
wire::RunnerReply ReplyWith(wire::Fault fault);

// A child's fault, with its text made printable. Fails unless the child may give that outcome.
absl::StatusOr<wire::Fault> AcceptFault(wire::Fault fault,
                                        std::initializer_list<v1::Outcome> allowed);

}  // namespace kernseal
