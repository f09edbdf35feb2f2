// The device memory that a launcher believes in. It has addresses and no contents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "kernseal/wire/child.pb.h"

namespace kernseal::recorder {

// Hands out stand-in addresses and tensor maps, and recognises them again in whatever the launcher
// passes on, so that a runner can put real ones in their place.
//
// No processor can follow one of these addresses. As a double each is a signalling NaN, and its
// upper half is near INT_MAX, so a struct or a table holds one only if it holds a pointer.
//
// It checks no limit, and nothing here fails. Not thread-safe.
class Memory {
 public:
  // Adds to the reply's variables, and to the scratch and the tensor maps of `list`. All three
  // arguments must outlive it.
  Memory(const wire::Scope& scope, wire::RecordReply& reply, wire::LaunchList& list)
      : scope_(scope), reply_(reply), list_(list) {}

  // `tensor` counts in the scope's tensors.
  static void* AddressOfTensor(uint32_t tensor);
  // Adds a scratch tensor to the list.
  void* Allocate(uint64_t bytes);
  // Adds the variable to the reply, unless it is there.
  void* AddressOf(const wire::Variable& variable);

  // Empty for anything but one of these addresses. A place may lie some way outside its tensor.
  std::optional<wire::Place> Find(const void* address) const;
  // For a message. The place must come from Find.
  std::string NameOf(const wire::Place& place) const;

  // Writes the 128 bytes that stand for the map, and adds it to the list unless it is there.
  void Encode(const wire::TensorMap& map, void* bytes);
  // Empty for bytes that do not come from Encode.
  std::optional<wire::TensorMap> Decode(const void* bytes) const;

  // Copies host bytes, with a relocation in place of each address and tensor map in them. All that
  // those point to counts as used.
  wire::Argument Capture(const void* bytes, size_t count);

  // Notes that a step may read or write there.
  void Use(const wire::Place& place) { used_.emplace(place.space(), place.index()); }
  // Whether it is scratch that no step has been given yet.
  bool IsUnusedScratch(const wire::Place& place) const;

 private:
  // The size of the place's whole tensor or variable, or 0 if there is none.
  uint64_t BytesOf(const wire::Place& place) const;
  // The index of the tensor map that begins with this word, if any does.
  std::optional<int> FindMap(uint64_t word) const;

  const wire::Scope& scope_;
  wire::RecordReply& reply_;
  wire::LaunchList& list_;
  // Each is a space and an index.
  std::set<std::pair<int, uint32_t>> used_;
};

}  // namespace kernseal::recorder
