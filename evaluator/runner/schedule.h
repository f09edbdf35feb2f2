// How the steps of a checked launch list are tied together in one graph, between two stamps in
// stream 0.
#pragma once

#include <cstdint>
#include <vector>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// What must wait for what, beyond the order within each stream. It names steps by their indices.
struct Schedule {
  // For each step: whether it may begin before the launch ahead of it in its stream has ended.
  // Never true of a step that follows the first stamp.
  std::vector<bool> overlaps;
  // For each step: whether another stream, or the last stamp, waits for it by name.
  std::vector<bool> awaited;

  // The streams other than 0 that have steps. Each first waits for the first stamp.
  std::vector<uint32_t> side_streams;
  // The steps that the last stamp must wait for, since the order of stream 0 does not say that they
  // have ended. With none, the steps simply follow each other in stream 0.
  std::vector<uint32_t> loose_ends;
};

// The steps must come from a list that CheckLaunchList has passed.
Schedule MakeSchedule(const google::protobuf::RepeatedPtrField<wire::Step>& steps);

}  // namespace kernseal
