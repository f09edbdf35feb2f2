#include "evaluator/frontend/launcher/recorder/memory.h"

#include <algorithm>
#include <cstring>

#include "evaluator/launch/relocation.h"

namespace kernseal::recorder {
namespace {

// Every address has this in its upper 16 bits.
constexpr uint64_t kFirstAddress = uint64_t{0x7FF5} << 48;
constexpr uint64_t kAddressesEnd = uint64_t{0x7FF6} << 48;
constexpr uint64_t kAlignment = 256;

// How far outside its tensor, beyond the tensor's own size, a pointer is still taken for one.
constexpr uint64_t kReach = 1 << 20;

// A tensor map's first word is this plus its index. Its tag is not that of an address.
constexpr uint64_t kMapTag = 0x7FF6D1A7'00000000;

uint64_t WordAt(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

void* Memory::Add(const wire::Place& start, uint64_t bytes, const std::string& name) {
  const uint64_t first = areas_.empty() ? kFirstAddress : areas_.back().end;
  const uint64_t margin = (bytes / kReach + 2) * kReach;
  if (bytes >= kAddressesEnd - kFirstAddress || 3 * margin > kAddressesEnd - first) return nullptr;

  const uint64_t address = first + margin + kAlignment;
  areas_.push_back({start, name, address, first + 3 * margin});
  return reinterpret_cast<void*>(address);
}

const Memory::Area* Memory::AreaAt(const void* address) const {
  const auto word = reinterpret_cast<uint64_t>(address);
  if (word < kFirstAddress) return nullptr;

  const auto found = std::ranges::upper_bound(areas_, word, {}, &Area::end);
  return found != areas_.end() ? &*found : nullptr;
}

std::optional<wire::Place> Memory::Find(const void* address) const {
  const Area* const area = AreaAt(address);
  if (area == nullptr) return std::nullopt;

  wire::Place place = area->start;
  place.set_offset(static_cast<int64_t>(reinterpret_cast<uint64_t>(address) - area->address));
  return place;
}

void Memory::Encode(const wire::TensorMap& map, void* bytes) {
  const std::string wanted = map.SerializeAsString();
  const auto found = std::ranges::find(maps_, wanted, &wire::TensorMap::SerializeAsString);
  const auto index = found - maps_.begin();
  if (index == maps_.size()) *maps_.Add() = map;

  const uint64_t word = kMapTag + index;
  std::memset(bytes, 0, kTensorMapBytes);
  std::memcpy(bytes, &word, sizeof word);
}

std::optional<int> Memory::FindMap(uint64_t word) const {
  // A word below the tag wraps round, and so is too large as well.
  const uint64_t index = word - kMapTag;
  if (std::cmp_greater_equal(index, maps_.size())) return std::nullopt;
  return static_cast<int>(index);
}

std::optional<wire::TensorMap> Memory::Decode(const void* bytes) const {
  const std::optional<int> index = FindMap(WordAt(bytes));
  if (!index) return std::nullopt;
  return maps_[*index];
}

wire::Argument Memory::Capture(const void* bytes, size_t count) {
  wire::Argument argument;
  argument.set_value(bytes, count);

  size_t at = 0;
  while (at + sizeof(uint64_t) <= count) {
    const uint64_t word = WordAt(argument.value().data() + at);
    const std::optional<int> map = FindMap(word);
    const bool is_map = map.has_value() && at + kTensorMapBytes <= count;
    const std::optional<wire::Place> place = Find(reinterpret_cast<const void*>(word));
    if (!is_map && !place) {
      // A packed struct can hold a pointer at any offset.
      ++at;
      continue;
    }

    wire::Relocation& relocation = *argument.add_relocations();
    relocation.set_offset(at);
    if (is_map) {
      relocation.set_tensor_map(*map);
      Use(maps_[*map].base());
    } else {
      *relocation.mutable_address() = *place;
      Use(*place);
    }

    const size_t length = is_map ? kTensorMapBytes : sizeof word;
    std::memset(argument.mutable_value()->data() + at, 0, length);
    at += length;
  }
  return argument;
}

}  // namespace kernseal::recorder
