// Runs the kernseal command, as a user would.
#pragma once

#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "base/installation.h"
#include "sandbox/process.h"
#include "tests/support/rig.h"

namespace kernseal {

// Ample for any file or output of these tests.
inline constexpr size_t kTextBytes = 4 << 20;

struct Finished {
  // -1 if the command was killed, or did not end.
  int code = -1;
  // Standard output and standard error together.
  std::string output;
};

// Runs the command to its end.
inline Finished Kernseal(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), Installation::OfThisProgram().Command());
  const Fd output = Must(MemoryFile());
  const std::vector<int> descriptors = {output.get(), output.get(), output.get()};

  auto process =
      Must(sandbox::Process::Start(arguments, descriptors, sandbox::Environment::kInherited));
  const auto exit = process.Wait(absl::Now() + absl::Minutes(10));

  const bool exited = exit && exit->signal == 0;
  return {exited ? exit->code : -1, ReadStart(output.get(), kTextBytes)};
}

}  // namespace kernseal
