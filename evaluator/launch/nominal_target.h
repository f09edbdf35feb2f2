// GPUs that are not here, as a front end needs to know them.
#pragma once

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// The best-known card of one of kCapabilities, by its data sheet.
wire::Target NominalTarget(int capability);

// How much scratch a card of this size offers a side.
uint64_t ScratchOfCard(uint64_t memory_bytes);

}  // namespace kernseal
