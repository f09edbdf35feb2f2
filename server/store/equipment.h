// What a job needs of a worker beyond a kind of GPU, and what a worker has.
#pragma once

#include <cstdint>

namespace kernseal {

// The store keeps these bits, so their values never change.
inline constexpr int64_t kHasFormat2 = 1;
inline constexpr int64_t kHasPyTorch = 2;
inline constexpr int64_t kHasTriton = 4;
// Library steps, extensions, and importing a problem that a submitter brings.
inline constexpr int64_t kHasLibraries = 8;
inline constexpr int64_t kHasCompileOnly = 16;
inline constexpr int64_t kHasTuning = 32;
// And matches, which came with them.
inline constexpr int64_t kHasOldSettings = 64;
// From here up, one bit for each of kNeeds: the generations of GPU that a pack can ask for.
inline constexpr int64_t kFirstNeedBit = int64_t{1} << 32;

struct Equipment {
  // A sum of the bits above.
  int64_t features = 0;
  // Of the GPU. A worker with 0 has not said, and is taken to have enough.
  int64_t memory_bytes = 0;
};

}  // namespace kernseal
