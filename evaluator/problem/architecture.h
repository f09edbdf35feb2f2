// The generations of GPU, by nvcc's names, and which of them can run what.
#pragma once

#include <array>
#include <string>

#include "base/status.h"

namespace kernseal {

// What a pack or a sample may say that it needs. As for nvcc, a plain name stands for that
// generation and any later one, and a name that ends in 'a' for that generation alone. The store
// keeps indices into this list, so it only ever grows at its end.
inline constexpr std::array kNeeds = {"sm_80",  "sm_86",   "sm_89",  "sm_90",  "sm_90a",
                                      "sm_100", "sm_100a", "sm_120", "sm_120a"};

// Those that can be compiled for without having one, as compute capabilities.
inline constexpr std::array kCapabilities = {80, 86, 89, 90, 100, 120};

// Such as 90 for "sm_90" or "sm_90a". 0 for any other text.
int CapabilityOf(const std::string& architecture);

// Such as "sm_90a". From Hopper on, the suffix gives kernels all that the model can do.
std::string ArchitectureOf(int capability);

// INVALID_ARGUMENT unless it is the name of one of kCapabilities.
absl::Status CheckArchitecture(const std::string& architecture);

// Whether a GPU of this architecture meets the need. Any does if that is empty.
bool Meets(const std::string& architecture, const std::string& need);

// Such as "sm_89 or later".
std::string DescribeNeed(const std::string& need);

}  // namespace kernseal
