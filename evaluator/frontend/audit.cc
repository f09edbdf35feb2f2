#include "evaluator/frontend/audit.h"

#include "absl/strings/str_join.h"
#include "evaluator/frontend/elf.h"
#include "evaluator/frontend/launch_list.h"

namespace kernseal {
namespace {

constexpr uint64_t kMaxCubinBytes = 16 << 20;
constexpr uint64_t kMaxGlobalBytes = 256 << 20;

bool IsAllowed(const std::string& import) {
  // The rest are offsets that the driver fills in: of reserved shared memory, and of descriptor and function tables.
  return import == "vprintf" || import == "__assertfail" || import.starts_with(".nv.") || import.starts_with("__UDT") ||
         import.starts_with("__UFT");
}

}  // namespace

std::optional<wire::Fault> Audit(const std::string& cubin) {
  if (cubin.size() > kMaxCubinBytes) return MakeFault(v1::COMPILE_ERROR, "the binary is over the limit of 16 MiB");
  const absl::StatusOr<ElfSummary> summary = SummarizeElf(cubin);
  if (!summary.ok()) return MakeFault(v1::COMPILE_ERROR, Message(summary.status()));
  std::vector<std::string> forbidden;
  for (const ElfSummary::Import& import : summary->imports) {
    if (!IsAllowed(import.name)) forbidden.push_back(import.name);
  }
  if (!forbidden.empty()) {
    return MakeFault(v1::FORBIDDEN,
                     absl::StrCat("the binary imports ", absl::StrJoin(forbidden, ", "),
                                  ". A kernel may call printf and assert, but may not launch or allocate; ",
                                  "for temporary memory, declare scratch in the plan"));
  }
  if (summary->global_bytes > kMaxGlobalBytes) {
    return MakeFault(v1::FORBIDDEN,
                     "the __device__ variables are over the limit of 256 MiB; declare scratch in the plan");
  }
  return std::nullopt;
}

}  // namespace kernseal
