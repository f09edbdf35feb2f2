// How fast a case can be done on a GPU. All times are in microseconds.
#pragma once

#include "evaluator/device/device.h"

namespace kernseal {

// No kernel can take less, by the GPU's peak rates. 0 where nobody has said how many of the bytes a
// kernel needs: without a pack, or with nominal counts.
double PhysicalFloor(const Capabilities& capabilities, const Problem& problem, const Case& shape);

// The time and its bound, by the GPU's measured ceilings. `empty_turn` is what the stamps read with
// nothing between them.
v1::SpeedOfLight SpeedOfLight(const Capabilities& capabilities, const Problem& problem,
                              const Case& shape, double empty_turn);

}  // namespace kernseal
