// Putting real addresses into a checked launch list.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

inline constexpr size_t kTensorMapBytes = 128;

// Where all that a launch list names lies, for whoever performs it.
struct Addresses {
  std::vector<uint64_t> tensors;
  std::vector<uint64_t> symbols;
  std::vector<uint64_t> tables;
  // Encoded by the driver.
  std::vector<std::string> tensor_maps;

  uint64_t Of(const wire::Place& place) const;
  std::string Relocated(const wire::Argument& argument) const;
};

// The arguments of a launch, as a driver takes them.
class Arguments {
 public:
  Arguments(const wire::Launch& launch, const Addresses& addresses);
  Arguments(const Arguments&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::vector<std::string> values_;
  std::vector<void*> pointers_;
};

// These two need no checked list.
void ForEachStep(wire::LaunchList& list, const std::function<void(wire::Step&)>& visit);
void ForEachPlace(wire::LaunchList& list, const std::function<void(wire::Place&)>& visit);

}  // namespace kernseal
