// A CUDA driver that runs nothing. It follows stream capture as CUDA documents it, and keeps the
// graph that it would make.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace kernseal {

struct MockNode {
  // A kernel's symbol, "memset" or "copy".
  std::string name;
  // The nodes that must have ended before this one begins, and those that need only have begun.
  std::set<size_t> after;
  std::set<size_t> overlaps;
  // A kernel's arguments are 8 bytes each, and these are the first.
  unsigned long long first_argument = 0;
};

}  // namespace kernseal

// The graph that was launched last.
extern "C" const std::vector<kernseal::MockNode>* KernsealLaunchedGraph();
