// How a list of steps ends early.
#pragma once

#include <cstdint>

#include "base/status.h"

// Leaves a function that returns absl::StatusOr<Flow>, unless the step says to continue.
#define RETURN_IF_STOPPED(...)                                          \
  do {                                                                  \
    absl::StatusOr<::kernseal::Flow> flow_ = (__VA_ARGS__);             \
    if (!flow_.ok() || *flow_ == ::kernseal::Flow::kStop) return flow_; \
  } while (false)

namespace kernseal {

// What comes after a step. One that says kStop has written down why: in the verdict, or as an
// admission's objection. A Status in its place is a failure of ours.
enum class Flow : uint8_t { kContinue, kStop };

}  // namespace kernseal
