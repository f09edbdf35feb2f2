// A list's untimed fills and uploads. They are free only while they are constants: one that a timed
// step overwrites is really the memset of an accumulator, which a real job pays for on every call.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

struct Upload {
  // In the list's `prepare`.
  int index = 0;
  wire::Place to;
  uint64_t bytes = 0;
};

// Of a checked list. It leaves out what a timed library step is given, such as a running mean:
// that is state, which a real job would never set again.
std::vector<Upload> UploadsOf(const wire::LaunchList& list);

// The list with a timed fill of the same size for each of these uploads. The fills go to a new
// scratch tensor, so they cannot change what the list computes.
wire::LaunchList ChargingFor(const std::set<int>& indices, wire::LaunchList list, int tensor_count);

}  // namespace kernseal
