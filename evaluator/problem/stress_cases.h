// The shapes that are drawn for a problem with a domain: near its scored ones, and long ones.
#pragma once

#include <string>
#include <vector>

#include "base/crypto.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// How large a long case may be.
enum class Room : uint8_t {
  // What emulation runs. No scored shape is that small, so none is drawn near one.
  kEmulated,
  // Twice the bytes and the FLOPs of the largest scored case.
  kTwiceTheScored,
  kWholeRange,
};

// All are uncalibrated. There are none unless the problem has a domain, and draws cases at all.
std::vector<Case> DrawStressCases(const Problem& problem, Room room, Random& random);

// How many times the largest scored case's bytes or FLOPs an uncalibrated case has. At least 1.
double SizeBeyondTheScored(const Problem& problem, const Case& shape);

// The dimensions that no case can take to even half their `max`, whatever the room.
std::vector<std::string> UnreachableDimensions(const Problem& problem);

}  // namespace kernseal
