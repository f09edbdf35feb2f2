#include "evaluator/launch/tensor_map.h"

#include <algorithm>
#include <array>

namespace kernseal {
namespace {

// In global memory, by CUtensorMapDataType.
constexpr std::array<uint64_t, 16> kElementBits = {8,  16, 32, 32, 64, 64, 16, 32,
                                                   64, 16, 32, 32, 32, 4,  4,  6};

template <typename Values>
bool AllWithin(const Values& values, uint64_t most) {
  return std::ranges::all_of(values, [&](uint64_t value) { return value >= 1 && value <= most; });
}

absl::Status CheckShape(const wire::TensorMap& map) {
  const int rank = map.sizes_size();
  if (rank < 1 || rank > 5 || map.strides_size() != rank - 1 || map.box_size() != rank ||
      map.element_strides_size() != rank) {
    return Invalid("it must have 1 to 5 dimensions");
  }
  if (map.type() >= kElementBits.size()) return Invalid("its element type is unknown");
  if (map.interleave() != 0) return Invalid("interleaved layouts are not accepted");
  if (map.base().offset() % 16 != 0) return Invalid("its address must be a multiple of 16");
  if (!AllWithin(map.sizes(), uint64_t{1} << 32)) return Invalid("each size must be 1 to 2^32");
  if (!AllWithin(map.box(), 256)) return Invalid("each side of its box must be 1 to 256");
  if (!AllWithin(map.element_strides(), 8)) return Invalid("each element stride must be 1 to 8");
  for (const uint64_t stride : map.strides()) {
    if (stride % 16 != 0 || stride >> 40 != 0)
      return Invalid("the stride ", stride, " must be a multiple of 16 bytes, under 2^40");
  }
  const uint64_t row_bits = map.box(0) * kElementBits[map.type()];
  if (row_bits % 128 != 0) return Invalid("a row of its box must be a multiple of 16 bytes");
  const uint64_t span = uint64_t{16} << std::min(map.swizzle(), 3U);
  if (map.swizzle() != 0 && row_bits > 8 * span)
    return Invalid("a row of its box has ", row_bits / 8, " bytes, more than the swizzle's ", span);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<uint64_t> ExtentOf(const wire::TensorMap& map) {
  RETURN_IF_ERROR(WithContext(CheckShape(map), "a tensor map is invalid"));
  uint64_t extent = (map.sizes(0) * kElementBits[map.type()] + 7) / 8;
  for (int i = 0; i < map.strides_size(); ++i) {
    uint64_t reach = 0;
    if (__builtin_mul_overflow(map.sizes(i + 1) - 1, map.strides(i), &reach) ||
        __builtin_add_overflow(extent, reach, &extent)) {
      return UINT64_MAX;
    }
  }
  return extent;
}

}  // namespace kernseal
