#include "evaluator/launch/tensor_map.h"

#include <algorithm>
#include <array>
#include <climits>

namespace kernseal {
namespace {

// In global memory, by CUtensorMapDataType.
constexpr std::array<uint64_t, 16> kElementBits = {8,  16, 32, 32, 64, 64, 16, 32,
                                                   64, 16, 32, 32, 32, 4,  4,  6};

// The rules of cuTensorMapEncodeTiled, whose numbers the messages repeat.
constexpr int kHighestRank = 5;
constexpr int kAlignmentBytes = 16;
constexpr uint64_t kLargestSize = uint64_t{1} << 32;
constexpr uint64_t kLongestBoxSide = 256;
constexpr uint64_t kLongestElementStride = 8;
constexpr uint64_t kLongestStride = (uint64_t{1} << 40) - 1;

// The CUtensorMapSwizzle values 1, 2 and 3 span 32, 64 and 128 bytes. All later ones span 128.
constexpr uint64_t kSwizzleUnitBytes = 16;
constexpr uint32_t kFirstWidestSwizzle = 3;

template <typename Values>
bool AllWithin(const Values& values, uint64_t most) {
  return std::ranges::all_of(values, [&](uint64_t value) { return value >= 1 && value <= most; });
}

bool HasValidRank(const wire::TensorMap& map) {
  const int rank = map.sizes_size();
  if (rank < 1 || rank > kHighestRank) return false;

  // The first dimension has no stride.
  if (map.strides_size() != rank - 1) return false;
  return map.box_size() == rank && map.element_strides_size() == rank;
}

absl::Status CheckDimensions(const wire::TensorMap& map) {
  if (!AllWithin(map.sizes(), kLargestSize)) return Invalid("each size must be 1 to 2^32");
  if (!AllWithin(map.box(), kLongestBoxSide)) {
    return Invalid("each side of its box must be 1 to 256");
  }
  if (!AllWithin(map.element_strides(), kLongestElementStride)) {
    return Invalid("each element stride must be 1 to 8");
  }

  for (const uint64_t stride : map.strides()) {
    if (stride % kAlignmentBytes != 0 || stride > kLongestStride) {
      return Invalid("the stride ", stride, " must be a multiple of 16 bytes, under 2^40");
    }
  }
  return absl::OkStatus();
}

// The map's rank and type must be valid.
absl::Status CheckRowOfBox(const wire::TensorMap& map) {
  const uint64_t row_bits = map.box(0) * kElementBits[map.type()];
  if (row_bits % (kAlignmentBytes * CHAR_BIT) != 0) {
    return Invalid("a row of its box must be a multiple of 16 bytes");
  }

  const uint64_t row_bytes = row_bits / CHAR_BIT;
  const uint64_t span = kSwizzleUnitBytes << std::min(map.swizzle(), kFirstWidestSwizzle);
  if (map.swizzle() != 0 && row_bytes > span) {
    return Invalid("a row of its box has ", row_bytes, " bytes, more than the swizzle's ", span);
  }
  return absl::OkStatus();
}

absl::Status CheckTensorMap(const wire::TensorMap& map) {
  if (!HasValidRank(map)) return Invalid("it must have 1 to 5 dimensions");
  if (map.type() >= kElementBits.size()) return Invalid("its element type is unknown");
  if (map.interleave() != 0) return Invalid("interleaved layouts are not accepted");
  if (map.base().offset() % kAlignmentBytes != 0) {
    return Invalid("its address must be a multiple of 16");
  }

  RETURN_IF_ERROR(CheckDimensions(map));
  return CheckRowOfBox(map);
}

}  // namespace

absl::StatusOr<uint64_t> ExtentOf(const wire::TensorMap& map) {
  RETURN_IF_ERROR(WithContext(CheckTensorMap(map), "a tensor map is invalid"));

  const uint64_t row_bits = map.sizes(0) * kElementBits[map.type()];
  uint64_t extent = (row_bits + CHAR_BIT - 1) / CHAR_BIT;

  // Each further dimension moves the last row by its stride, once for every index but the first.
  for (int i = 0; i < map.strides_size(); ++i) {
    const uint64_t last_index = map.sizes(i + 1) - 1;
    uint64_t reach = 0;
    if (__builtin_mul_overflow(last_index, map.strides(i), &reach)) return UINT64_MAX;
    if (__builtin_add_overflow(extent, reach, &extent)) return UINT64_MAX;
  }
  return extent;
}

}  // namespace kernseal
