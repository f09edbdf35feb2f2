#include "evaluator/frontend/launcher/recorder/memory.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "evaluator/launch/relocation.h"

namespace kernseal::recorder {
namespace {

// From its top, an address has a tag, the number of an area, and an offset from the middle of that
// area's range. Each tensor and each variable has an area of its own.
constexpr uint64_t kAddressTag = 0x7FF5;
constexpr int kTagShift = 48;
constexpr int kOffsetBits = 38;
constexpr uint64_t kAreas = uint64_t{1} << (kTagShift - kOffsetBits);
constexpr uint64_t kAreaBytes = uint64_t{1} << kOffsetBits;
constexpr int64_t kMiddle = kAreaBytes / 2;

// The case's tensors come first, then scratch, and from here on the variables.
constexpr uint32_t kFirstSymbolArea = 640;
static_assert(kFirstSymbolArea > limits::kTensors + limits::kScratchTensors);
static_assert(kAreas - kFirstSymbolArea > limits::kKernels);
static_assert(kMiddle >= limits::kTensorBytes);

// How far outside its tensor, beyond the tensor's own size, a pointer is still taken for one.
constexpr int64_t kReach = 1 << 20;

// A tensor map's first word is this plus its index. Its tag is not that of an address.
constexpr uint64_t kMapTag = 0x7FF6D1A7'00000000;

void* AddressOfArea(uint64_t area) {
  const uint64_t word = (kAddressTag << kTagShift) | (area << kOffsetBits) | kMiddle;
  return reinterpret_cast<void*>(word);
}

uint64_t WordAt(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

void* Memory::AddressOfTensor(uint32_t tensor) { return AddressOfArea(tensor); }

void* Memory::Allocate(uint64_t bytes) {
  const int index = list_.scratch_size();
  wire::Scratch& scratch = *list_.add_scratch();
  scratch.set_name(absl::StrCat("allocation_", index + 1));
  scratch.set_bytes(bytes);
  return AddressOfArea(scope_.tensors_size() + index);
}

void* Memory::AddressOf(const wire::Variable& variable) {
  const auto& known = reply_.variables();
  const auto found = std::ranges::find(known, variable.symbol(), &wire::Variable::symbol);
  const auto index = found - known.begin();

  if (index == known.size()) *reply_.add_variables() = variable;
  return AddressOfArea(kFirstSymbolArea + index);
}

uint64_t Memory::BytesOf(const wire::Place& place) const {
  const int index = static_cast<int>(place.index());
  if (place.space() == wire::SPACE_SYMBOL) {
    return index < reply_.variables_size() ? reply_.variables(index).bytes() : 0;
  }
  if (index < scope_.tensors_size()) return scope_.tensors(index).bytes();

  const int scratch = index - scope_.tensors_size();
  return scratch < list_.scratch_size() ? list_.scratch(scratch).bytes() : 0;
}

std::string Memory::NameOf(const wire::Place& place) const {
  const int index = static_cast<int>(place.index());
  if (place.space() == wire::SPACE_SYMBOL) return reply_.variables(index).expression();
  if (index < scope_.tensors_size()) return scope_.tensors(index).name();
  return "memory from cudaMalloc";
}

std::optional<wire::Place> Memory::Find(const void* address) const {
  const auto word = reinterpret_cast<uint64_t>(address);
  if (word >> kTagShift != kAddressTag) return std::nullopt;

  const auto area = static_cast<uint32_t>((word >> kOffsetBits) % kAreas);
  const bool is_variable = area >= kFirstSymbolArea;
  const int64_t offset = static_cast<int64_t>(word % kAreaBytes) - kMiddle;

  wire::Place place;
  place.set_space(is_variable ? wire::SPACE_SYMBOL : wire::SPACE_UNSPECIFIED);
  place.set_index(is_variable ? area - kFirstSymbolArea : area);
  place.set_offset(offset);

  const auto bytes = static_cast<int64_t>(BytesOf(place));
  if (bytes == 0) return std::nullopt;
  const bool out_of_reach = offset < -bytes - kReach || offset > 2 * bytes + kReach;
  if (out_of_reach) return std::nullopt;
  return place;
}

void Memory::Encode(const wire::TensorMap& map, void* bytes) {
  const std::string wanted = map.SerializeAsString();
  const auto& known = list_.tensor_maps();
  const auto found = std::ranges::find(known, wanted, &wire::TensorMap::SerializeAsString);
  const auto index = found - known.begin();
  if (index == known.size()) *list_.add_tensor_maps() = map;

  const uint64_t word = kMapTag + index;
  std::memset(bytes, 0, kTensorMapBytes);
  std::memcpy(bytes, &word, sizeof word);
}

std::optional<int> Memory::FindMap(uint64_t word) const {
  // A word below the tag wraps round, and so is too large as well.
  const uint64_t index = word - kMapTag;
  if (std::cmp_greater_equal(index, list_.tensor_maps_size())) return std::nullopt;
  return static_cast<int>(index);
}

std::optional<wire::TensorMap> Memory::Decode(const void* bytes) const {
  const std::optional<int> index = FindMap(WordAt(bytes));
  if (!index) return std::nullopt;
  return list_.tensor_maps(*index);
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
      Use(list_.tensor_maps(*map).base());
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

bool Memory::IsUnusedScratch(const wire::Place& place) const {
  const bool is_scratch = place.space() == wire::SPACE_UNSPECIFIED &&
                          std::cmp_greater_equal(place.index(), scope_.tensors_size());
  return is_scratch && !used_.contains({place.space(), place.index()});
}

}  // namespace kernseal::recorder
