// What a child may do. By default: compute, and talk over the descriptors that it was given. No
// policy lets it reach the network or signal another process.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

namespace kernseal::sandbox {

// What one kind of child needs beyond the default. It only describes: kernseal-confine applies it,
// with resource limits, Landlock and seccomp.
struct Policy {
  // Files and folders to read and execute, beside the system's libraries. Those that do not exist
  // are skipped.
  std::vector<std::string> readable;

  // Folders in which it may also create, change and remove files. One that is missing is made.
  std::vector<std::string> writable;

  // Lets it start threads and programs, such as a compiler. They are confined as it is, and end
  // with it.
  bool may_start_programs = false;

  // All of its environment variables, each as NAME=VALUE.
  std::vector<std::string> environment;

  // Device nodes to read, write and control. Having any also allows what a driver's library needs:
  // threads, ioctl, a local socket that cannot connect, and parts of /proc.
  std::vector<std::string> devices;

  // Lets a tool that only takes paths write to a descriptor that it was given, as /proc/self/fd/N.
  bool may_reopen_descriptors = false;

  // For a profiler, which starts a program that uses the devices, and talks to it. It may connect
  // to local sockets, and has all of /proc. Only bubblewrap then keeps it from this user's other
  // sockets, and root from the kernel's settings. So no submitted host code may run under it.
  bool may_inspect_programs = false;

  // Turns address randomisation off.
  bool fixed_addresses = false;

  // Address space. 0 for no limit, which a GPU driver needs.
  uint64_t memory_bytes = 0;

  // The part of that which is private and writable, for a child that needs much address space. 0
  // for no limit.
  uint64_t private_bytes = 0;

  // The size of any file that it writes, its standard output included.
  uint64_t file_bytes = 1 << 16;
};

// The policy as command-line arguments, and back. INVALID_ARGUMENT for an argument that is not
// part of a policy.
std::vector<std::string> ToArguments(const Policy& policy);
absl::StatusOr<Policy> FromArguments(const std::vector<std::string>& arguments);

// All that the child can read: the policy's own lists and the system's libraries.
std::vector<std::string> ReadablePaths(const Policy& policy);

}  // namespace kernseal::sandbox
