#include "sandbox/policy.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace kernseal::sandbox {

std::vector<std::string> ToArguments(const Policy& policy) {
  std::vector<std::string> arguments;
  arguments.push_back(absl::StrCat("memory=", policy.memory_bytes));
  arguments.push_back(absl::StrCat("private=", policy.private_bytes));
  arguments.push_back(absl::StrCat("file=", policy.file_bytes));

  for (const std::string& path : policy.readable) arguments.push_back("read=" + path);
  for (const std::string& path : policy.devices) arguments.push_back("device=" + path);
  for (const std::string& path : policy.writable) arguments.push_back("write=" + path);
  for (const std::string& variable : policy.environment) arguments.push_back("set=" + variable);

  if (policy.may_start_programs) arguments.emplace_back("programs");
  if (policy.may_reopen_descriptors) arguments.emplace_back("reopen");
  if (policy.may_inspect_programs) arguments.emplace_back("inspect");
  if (policy.fixed_addresses) arguments.emplace_back("fixed");
  return arguments;
}

absl::StatusOr<Policy> FromArguments(const std::vector<std::string>& arguments) {
  Policy policy;
  for (absl::string_view argument : arguments) {
    bool understood = true;
    if (absl::ConsumePrefix(&argument, "memory=")) {
      understood = absl::SimpleAtoi(argument, &policy.memory_bytes);
    } else if (absl::ConsumePrefix(&argument, "private=")) {
      understood = absl::SimpleAtoi(argument, &policy.private_bytes);
    } else if (absl::ConsumePrefix(&argument, "file=")) {
      understood = absl::SimpleAtoi(argument, &policy.file_bytes);
    } else if (absl::ConsumePrefix(&argument, "read=")) {
      policy.readable.emplace_back(argument);
    } else if (absl::ConsumePrefix(&argument, "device=")) {
      policy.devices.emplace_back(argument);
    } else if (absl::ConsumePrefix(&argument, "write=")) {
      policy.writable.emplace_back(argument);
    } else if (absl::ConsumePrefix(&argument, "set=")) {
      policy.environment.emplace_back(argument);
    } else if (argument == "programs") {
      policy.may_start_programs = true;
    } else if (argument == "reopen") {
      policy.may_reopen_descriptors = true;
    } else if (argument == "inspect") {
      policy.may_inspect_programs = true;
    } else if (argument == "fixed") {
      policy.fixed_addresses = true;
    } else {
      understood = false;
    }

    if (!understood) return Invalid("not part of a policy: ", argument);
  }
  return policy;
}

std::vector<std::string> ReadablePaths(const Policy& policy) {
  std::vector<std::string> paths = {"/usr/lib/x86_64-linux-gnu", "/usr/lib64",
                                    "/lib/x86_64-linux-gnu", "/lib64", "/etc/ld.so.cache"};
  paths.insert(paths.end(), policy.readable.begin(), policy.readable.end());
  paths.insert(paths.end(), policy.writable.begin(), policy.writable.end());
  return paths;
}

}  // namespace kernseal::sandbox
