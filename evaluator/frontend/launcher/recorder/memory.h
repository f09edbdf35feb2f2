// The device memory that a launcher believes in. It has addresses and no contents.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernseal/wire/child.pb.h"

namespace kernseal::recorder {

// No processor can follow one of these addresses. As a double each is a signalling NaN, and its
// upper half is near INT_MAX, so a struct or a table holds one only if it holds a pointer.
class Memory {
 public:
  // Adds to the reply's variables, and to the scratch and the tensor maps of `list`. All must
  // outlive it.
  Memory(const wire::Scope& scope, wire::RecordReply& reply, wire::LaunchList& list)
      : scope_(scope), reply_(reply), list_(list) {}

  static void* AddressOfTensor(uint32_t tensor);
  void* Allocate(uint64_t bytes);
  void* AddressOf(const wire::Variable& variable);

  std::optional<wire::Place> Find(const void* address) const;
  std::string NameOf(const wire::Place& place) const;

  // Writes the 128 bytes that stand for the map.
  void Encode(const wire::TensorMap& map, void* bytes);
  std::optional<wire::TensorMap> Decode(const void* bytes) const;

  // Host bytes, with a relocation for each address and tensor map in them.
  wire::Argument Capture(const void* bytes, size_t count);

  // Notes that a step may read or write there.
  void Use(const wire::Place& place) { used_.emplace(place.space(), place.index()); }
  // Whether it is scratch that no step has been given yet.
  bool IsUnusedScratch(const wire::Place& place) const;

 private:
  uint64_t BytesOf(const wire::Place& place) const;
  bool IsMap(uint64_t word) const;

  const wire::Scope& scope_;
  wire::RecordReply& reply_;
  wire::LaunchList& list_;
  std::set<std::pair<int, uint32_t>> used_;
};

}  // namespace kernseal::recorder
