// The device memory that a launcher believes in. It has addresses and no contents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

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
  // It adds to `maps`, which must outlive it.
  explicit Memory(google::protobuf::RepeatedPtrField<wire::TensorMap>& maps) : maps_(maps) {}

  // Gives the address of a new tensor or variable, whose first byte is `start`. It is aligned to
  // 256 bytes and to no more, which is all that a runner promises. Null if no addresses are left.
  void* Add(const wire::Place& start, uint64_t bytes, const std::string& name);

  // Empty for anything but one of these addresses. A place may lie some way outside its tensor.
  std::optional<wire::Place> Find(const void* address) const;
  // For a message. Find must know the address.
  const std::string& NameAt(const void* address) const { return AreaAt(address)->name; }

  // Writes the 128 bytes that stand for the map, and adds it to the maps unless it is there.
  void Encode(const wire::TensorMap& map, void* bytes);
  // Empty for bytes that do not come from Encode.
  std::optional<wire::TensorMap> Decode(const void* bytes) const;

  // Copies host bytes, with a relocation in place of each address and tensor map in them. All that
  // those point to counts as used.
  wire::Argument Capture(const void* bytes, size_t count);

  // Notes that a step may read or write there.
  void Use(const wire::Place& place) { used_.emplace(place.space(), place.index()); }
  bool IsUsed(const wire::Place& place) const {
    return used_.contains({place.space(), place.index()});
  }

 private:
  // A tensor or a variable, and the addresses around it that are still taken for its own.
  struct Area {
    wire::Place start;
    std::string name;
    uint64_t address = 0;
    uint64_t end = 0;
  };

  // Null for an address that lies in none.
  const Area* AreaAt(const void* address) const;
  // The index of the tensor map that begins with this word, if any does.
  std::optional<int> FindMap(uint64_t word) const;

  google::protobuf::RepeatedPtrField<wire::TensorMap>& maps_;
  // Each begins where the one before it ends.
  std::vector<Area> areas_;
  // Each is a space and an index.
  std::set<std::pair<int, uint32_t>> used_;
};

}  // namespace kernseal::recorder
