// Confines itself, says so on its channel, and becomes another program.
//
//   kernseal-confine landlock|no-landlock POLICY... -- PROGRAM ARGUMENT...
//   kernseal-confine forks POLICY... -- PROGRAM ARGUMENT...      for a ForkServer, whose forks confine themselves
//   kernseal-confine probe PATH...     exits with 1, naming the path, if it can open one of them

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "sandbox/confinement.h"
#include "sandbox/process.h"

namespace kernseal::sandbox {
namespace {

// `argv` holds the same words as `arguments`. Returns only if it fails.
absl::Status ConfineAndExecute(const std::vector<std::string>& arguments, char** argv) {
  const auto separator = std::ranges::find(arguments, "--");
  const bool names_level = separator != arguments.begin();
  const bool names_program = arguments.end() - separator >= 2;
  if (!names_level || !names_program) return Invalid("only kernseal starts this");

  ASSIGN_OR_RETURN(Policy policy, FromArguments({arguments.begin() + 1, separator}));

  if (arguments[0] == "forks") {
    RETURN_IF_ERROR(DropPrivilegesAndReport());
  } else {
    RETURN_IF_ERROR(ConfineAndReport(policy, /*landlock=*/arguments[0] == "landlock"));
  }

  std::vector<char*> variables;
  variables.reserve(policy.environment.size() + 1);
  for (std::string& variable : policy.environment) variables.push_back(variable.data());
  variables.push_back(nullptr);

  char** const program = argv + (separator - arguments.begin()) + 1;
  execve(program[0], program, variables.data());
  return SystemError(absl::StrCat("cannot run ", program[0]));
}

// Gives the exit code.
int Probe(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const Fd file(open(path.c_str(), O_RDONLY));
    if (file.valid()) {
      std::cerr << "a confined process could open " << path;
      return 1;
    }
  }
  return 0;
}

}  // namespace
}  // namespace kernseal::sandbox

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (argc > 1 && arguments[0] == "probe") {
    return kernseal::sandbox::Probe({arguments.begin() + 1, arguments.end()});
  }

  const absl::Status failure = kernseal::sandbox::ConfineAndExecute(arguments, argv + 1);
  std::cerr << failure.message() << "\n";
  return kernseal::sandbox::kExitCannotRun;
}
