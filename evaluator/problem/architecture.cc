#include "evaluator/problem/architecture.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace kernseal {

int CapabilityOf(const std::string& architecture) {
  absl::string_view digits = absl::StripSuffix(architecture, "a");
  int capability = 0;
  const bool is_name = absl::ConsumePrefix(&digits, "sm_") && absl::SimpleAtoi(digits, &capability);
  return is_name ? capability : 0;
}

std::string ArchitectureOf(int capability) {
  constexpr int kHopper = 90;
  return absl::StrCat("sm_", capability, capability >= kHopper ? "a" : "");
}

absl::Status CheckArchitecture(const std::string& architecture) {
  std::vector<std::string> names;
  for (const int capability : kCapabilities) {
    const std::string& name = names.emplace_back(absl::StrCat("sm_", capability));
    if (architecture == name || architecture == ArchitectureOf(capability)) return absl::OkStatus();
  }

  constexpr size_t kQuotedBytes = 40;
  return Invalid("the architecture '", Printable(architecture, kQuotedBytes), "' is none of ",
                 absl::StrJoin(names, ", "));
}

bool Meets(const std::string& architecture, const std::string& need) {
  const int has = CapabilityOf(architecture);
  const int needed = CapabilityOf(need);
  return need.ends_with('a') ? has == needed : has >= needed;
}

std::string DescribeNeed(const std::string& need) {
  return need.ends_with('a') ? need : need + " or later";
}

}  // namespace kernseal
