// A CUDA driver that runs nothing. It follows stream capture as CUDA documents it, and keeps the
// graph that it would make, and all else that a runner asks of it around that graph.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace kernseal {

// One node of a captured graph.
struct MockNode {
  // A kernel's symbol, "memset" or "copy".
  std::string name;
  // A kernel's first argument, which must have 8 bytes. A memset's address, value and size. A
  // copy's destination, source and size.
  std::vector<uint64_t> arguments;
  // The nodes that must have ended before this one begins, and those that need only have begun.
  std::set<size_t> after;
  std::set<size_t> overlaps;
};

// One piece of work in a stream that is not being captured.
struct MockWork {
  // "wait", "write" or "graph".
  std::string name;
  // Of a wait or a write.
  uint64_t address = 0;
  uint32_t value = 0;

  bool operator==(const MockWork&) const = default;
};

// What the driver has seen, and what a test has it answer. There is one for the process.
struct MockState {
  std::vector<MockNode> launched_graph;
  std::vector<MockWork> queue;
  // What the GPU may do with each mapping, by its address.
  std::map<uint64_t, CUmemAccess_flags> access;
  // Where the host memory that was registered last lies for the GPU.
  uint64_t host_pages = 0;

  CUresult result_of_synchronizing = CUDA_SUCCESS;
};

}  // namespace kernseal

extern "C" kernseal::MockState* KernsealMockState();
