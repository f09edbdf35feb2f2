// One change that a stress launch makes to an input.
//
// NVRTC compiles this file for the device too, so it can include no other header of ours.
#pragma once

#include <cstdint>

namespace kernseal {

// Some elements of a row-major tensor: those from `begin` to `end` along one of its sides.
struct Stretch {
  // The part of the tensor in which they lie: all of it, or one row.
  uint64_t first = 0;
  uint64_t elements = 0;

  // That side's length, and the distance between neighbours along it.
  uint64_t length = 1;
  uint64_t stride = 1;
  uint64_t begin = 0;
  uint64_t end = 1;

  constexpr uint64_t count() const { return elements / length * (end - begin); }
};

struct Change {
  // `t` runs from 0 to 1 along the side.
  enum class Action : uint8_t {
    kMultiply,
    kAdd,
    kSet,
    // Adds t times the value.
    kRamp,
    // Multiplies by the value to the power of t.
    kGrow,
    // Sets random values that are in order, from the value to `other`.
    kSort,
    // Sets one element anywhere along the side, which is another in each line. The stretch must be
    // one element wide.
    kScatter,
    // Sets to 0 what is smaller in size than the value.
    kFlush,
    // Moves each element at random, by up to that share of itself.
    kJitter,
    // Sets elements at random. `other` is their share.
    kSprinkle,
    // Adds the value to one element in every `other` along the side.
    kAddPeriodically,
    // Sets a run of elements, whose place and length are others in each line. It never sets all.
    kSetRaggedRuns,
    // Multiplies each element by a gain of its own, from the value to `other`.
    kMultiplyAtRandom,
  };

  Stretch stretch;
  Action action = Action::kMultiply;
  double value = 1;
  double other = 0;

  // Finite results are held between these.
  double lowest = 0;
  double highest = 0;
  uint64_t salt = 0;
};

}  // namespace kernseal
