// Each target takes any bytes, and returns false if an invariant broke. libFuzzer and the property
// tests share them.
#pragma once

#include <string>

#include "kernseal/wire/child.pb.h"

namespace kernseal::fuzz {

// A case with x (an input), y and n = 1000, on 4 SMs, and a kernel k(pointer, short, float).
struct Setting {
  Setting();
  wire::Scope scope;
  wire::Target target;
  wire::Module module;
};

// Whatever a plan resolves to passes the judge's check.
bool PlanHolds(const std::string& text);
// A problem.toml that loads has cases that can be drawn and shown.
bool ProblemHolds(const std::string& text);
// A list that passes the check can be relocated, and no bytes crash the audit.
bool LaunchListHolds(const std::string& bytes);
// Only the payload that was signed verifies.
bool ReceiptHolds(const std::string& text);

struct Target {
  bool (*holds)(const std::string&);
  // An input that gets far.
  std::string seed;
};

// "plan", "problem", "launch_list" or "receipt".
Target FindTarget(const std::string& name);

}  // namespace kernseal::fuzz
