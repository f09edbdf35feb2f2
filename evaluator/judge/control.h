// How a caller follows and stops an evaluation or an admission.
#pragma once

#include <functional>
#include <string>

#include "absl/time/time.h"

namespace kernseal {

// The defaults hear nothing and never cancel. `cancelled` may be called from several threads, and
// the others only from the caller's.
struct Control {
  // Hears of each new phase, such as "compiling" or "timing large".
  std::function<void(const std::string&)> progress = [](const std::string&) {};
  // Is asked before every turn, and during a long compilation.
  std::function<bool()> cancelled = [] { return false; };
  // Hears how long the device was held, each time that it was.
  std::function<void(absl::Duration)> held_device = [](absl::Duration) {};
  // An evaluation plays the problem's greatest number of pairs, each with the full check, and draws
  // shapes from the whole of its ranges. An admission measures the strength of its domain.
  bool thorough = false;
};

}  // namespace kernseal
