#include "evaluator/frontend/toolchain/audit.h"

#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/elf.h"
#include "evaluator/launch/fault.h"

namespace kernseal {
namespace {

bool IsAllowed(const std::string& import) {
  // The rest are offsets that the driver fills in: of reserved shared memory, and of descriptor and
  // function tables.
  return import == "vprintf" || import == "__assertfail" || import.starts_with(".nv.") ||
         import.starts_with("__UDT") || import.starts_with("__UFT");
}

}  // namespace

std::optional<wire::Fault> Audit(const std::string& cubin) {
  const absl::StatusOr<ElfSummary> summary = SummarizeElf(cubin);
  if (!summary.ok()) return MakeFault(v1::COMPILE_ERROR, Message(summary.status()));
  std::vector<std::string> forbidden;
  for (const ElfSummary::Import& import : summary->imports) {
    if (!IsAllowed(import.name)) forbidden.push_back(import.name);
  }
  if (!forbidden.empty()) {
    return MakeFault(
        v1::FORBIDDEN,
        absl::StrCat("the binary imports ", absl::StrJoin(forbidden, ", "),
                     ". A kernel may call printf and assert, but may not launch or allocate; ",
                     "for temporary memory, use scratch"));
  }
  return std::nullopt;
}

std::optional<wire::Fault> Seal(wire::Module& module) {
  const std::string all = absl::StrJoin(module.cubins(), "");
  module.set_digest(Sha256Hex(all));
  if (all.size() > limits::kBinaryBytes)
    return MakeFault(v1::COMPILE_ERROR,
                     "the binary is over the limit of " + SizeText(limits::kBinaryBytes));
  uint64_t global_bytes = 0;
  for (const std::string& cubin : module.cubins()) {
    if (std::optional<wire::Fault> fault = Audit(cubin)) return fault;
    global_bytes += SummarizeElf(cubin)->global_bytes;
  }
  if (global_bytes <= limits::kGlobalBytes) return std::nullopt;
  return MakeFault(v1::FORBIDDEN, "the __device__ variables are over the limit of " +
                                      SizeText(limits::kGlobalBytes) + "; use scratch");
}

}  // namespace kernseal
