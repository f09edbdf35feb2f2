#include "evaluator/frontend/launcher/recorder/memory.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "evaluator/launch/relocation.h"

namespace kernseal::recorder {
namespace {

// An address is this tag, the number of an area, and an offset from the middle of that area's
// range.
constexpr uint64_t kAddressTag = 0x7FF5;
constexpr uint64_t kMapTag = 0x7FF6D1A7'00000000;
constexpr int kOffsetBits = 38;
constexpr uint64_t kAreas = uint64_t{1} << (48 - kOffsetBits);
constexpr int64_t kMiddle = int64_t{1} << (kOffsetBits - 1);
constexpr uint32_t kFirstSymbolArea = 64;
// How far outside its tensor, beyond the tensor's own size, a pointer is still taken for one.
constexpr int64_t kReach = 1 << 20;

void* AddressOfArea(uint64_t area) {
  return reinterpret_cast<void*>(kAddressTag << 48 | area << kOffsetBits | kMiddle);
}

uint64_t WordAt(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

void* Memory::AddressOfTensor(uint32_t tensor) { return AddressOfArea(tensor); }

void* Memory::Allocate(uint64_t bytes) {
  wire::Scratch& scratch = *list_.add_scratch();
  scratch.set_name(absl::StrCat("allocation_", list_.scratch_size()));
  scratch.set_bytes(bytes);
  return AddressOfArea(scope_.tensors_size() + list_.scratch_size() - 1);
}

void* Memory::AddressOf(const wire::Variable& variable) {
  const auto index =
      std::ranges::find(reply_.variables(), variable.symbol(), &wire::Variable::symbol) -
      reply_.variables().begin();
  if (index == reply_.variables_size()) *reply_.add_variables() = variable;
  return AddressOfArea(kFirstSymbolArea + index);
}

uint64_t Memory::BytesOf(const wire::Place& place) const {
  const int index = static_cast<int>(place.index());
  const int own = scope_.tensors_size();
  if (place.space() == wire::SPACE_SYMBOL)
    return index < reply_.variables_size() ? reply_.variables(index).bytes() : 0;
  if (index < own) return scope_.tensors(index).bytes();
  return index - own < list_.scratch_size() ? list_.scratch(index - own).bytes() : 0;
}

std::string Memory::NameOf(const wire::Place& place) const {
  const int index = static_cast<int>(place.index());
  if (place.space() == wire::SPACE_SYMBOL) return reply_.variables(index).expression();
  return index < scope_.tensors_size() ? scope_.tensors(index).name() : "memory from cudaMalloc";
}

std::optional<wire::Place> Memory::Find(const void* address) const {
  const auto word = reinterpret_cast<uint64_t>(address);
  if (word >> 48 != kAddressTag) return std::nullopt;
  const auto area = static_cast<uint32_t>((word >> kOffsetBits) % kAreas);
  wire::Place place;
  place.set_space(area < kFirstSymbolArea ? wire::SPACE_UNSPECIFIED : wire::SPACE_SYMBOL);
  place.set_index(area < kFirstSymbolArea ? area : area - kFirstSymbolArea);
  place.set_offset(static_cast<int64_t>(word % (2 * kMiddle)) - kMiddle);
  const auto bytes = static_cast<int64_t>(BytesOf(place));
  if (bytes == 0 || place.offset() < -bytes - kReach || place.offset() > 2 * bytes + kReach)
    return std::nullopt;
  return place;
}

void Memory::Encode(const wire::TensorMap& map, void* bytes) {
  const std::string wanted = map.SerializeAsString();
  const auto& maps = list_.tensor_maps();
  const auto index =
      std::ranges::find(maps, wanted, &wire::TensorMap::SerializeAsString) - maps.begin();
  if (index == maps.size()) *list_.add_tensor_maps() = map;
  const uint64_t word = kMapTag + index;
  std::memset(bytes, 0, kTensorMapBytes);
  std::memcpy(bytes, &word, sizeof word);
}

bool Memory::IsMap(uint64_t word) const {
  return std::cmp_less(word - kMapTag, list_.tensor_maps_size());
}

std::optional<wire::TensorMap> Memory::Decode(const void* bytes) const {
  const uint64_t word = WordAt(bytes);
  return IsMap(word) ? std::optional(list_.tensor_maps(static_cast<int>(word - kMapTag)))
                     : std::nullopt;
}

wire::Argument Memory::Capture(const void* bytes, size_t count) {
  wire::Argument argument;
  argument.set_value(bytes, count);
  // A packed struct can hold a pointer at any offset.
  for (size_t at = 0, length = 1; at + sizeof(uint64_t) <= count; at += std::exchange(length, 1)) {
    const uint64_t word = WordAt(argument.value().data() + at);
    const bool is_map = at + kTensorMapBytes <= count && IsMap(word);
    const std::optional<wire::Place> place = Find(reinterpret_cast<const void*>(word));
    if (!is_map && !place) continue;
    wire::Relocation& relocation = *argument.add_relocations();
    relocation.set_offset(at);
    if (is_map) relocation.set_tensor_map(word - kMapTag);
    if (place) *relocation.mutable_address() = *place;
    Use(is_map ? list_.tensor_maps(static_cast<int>(word - kMapTag)).base() : *place);
    length = is_map ? kTensorMapBytes : sizeof word;
    std::memset(argument.mutable_value()->data() + at, 0, length);
  }
  return argument;
}

bool Memory::IsUnusedScratch(const wire::Place& place) const {
  return place.space() == wire::SPACE_UNSPECIFIED &&
         std::cmp_greater_equal(place.index(), scope_.tensors_size()) &&
         !used_.contains({place.space(), place.index()});
}

}  // namespace kernseal::recorder
