// Putting real addresses into a checked launch list.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// The size of a CUtensorMap.
inline constexpr size_t kTensorMapBytes = 128;

// Where all that a launch list names lies, for whoever performs it. It owns none of that memory.
// It believes every index and offset, so the list must be trusted or have passed CheckLaunchList.
struct Addresses {
  // The case's tensors, and then the list's scratch.
  std::vector<uint64_t> tensors;
  // The module's variables.
  std::vector<uint64_t> symbols;
  std::vector<uint64_t> tables;
  // Encoded by the driver, in kTensorMapBytes each.
  std::vector<std::string> tensor_maps;

  uint64_t Of(const wire::Place& place) const;

  // The argument's bytes, with its addresses and tensor maps written in.
  std::string Relocated(const wire::Argument& argument) const;
};

// The arguments of a launch, as a driver takes them. It owns their relocated bytes, and refers
// neither to the launch nor to the addresses.
class Arguments {
 public:
  Arguments(const wire::Launch& launch, const Addresses& addresses);
  Arguments(const Arguments&) = delete;

  // One pointer for each argument. They are valid for as long as this object lives.
  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::string> values_;
  std::vector<void*> pointers_;
};

// Visits the steps that prepare, and then the timed ones. The list need not be checked.
void ForEachStep(wire::LaunchList& list, const std::function<void(wire::Step&)>& visit);

// Visits the places in the tables, the tensor maps and all steps. The list need not be checked.
void ForEachPlace(wire::LaunchList& list, const std::function<void(wire::Place&)>& visit);

}  // namespace kernseal
