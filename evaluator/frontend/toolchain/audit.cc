#include "evaluator/frontend/toolchain/audit.h"

#include <cstdint>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/toolchain/elf.h"
#include "evaluator/launch/fault.h"

namespace kernseal {
namespace {

bool IsAllowed(const std::string& name) {
  if (name == "vprintf" || name == "__assertfail") return true;

  // On sm_120 the driver supplies a part of the bulk copies, which other GPUs have as instructions.
  if (name.starts_with("__cuda_syscall_cp_async_bulk_")) return true;

  // These are offsets that the driver fills in: of reserved shared memory, and of descriptor and
  // function tables.
  return name.starts_with(".nv.") || name.starts_with("__UDT") || name.starts_with("__UFT");
}

}  // namespace

std::optional<wire::Fault> Audit(const std::string& cubin) {
  const absl::StatusOr<ElfSummary> summary = SummarizeElf(cubin);
  if (!summary.ok()) return MakeFault(v1::COMPILE_ERROR, Message(summary.status()));

  std::vector<std::string> forbidden;
  for (const ElfSummary::Import& import : summary->imports) {
    if (!IsAllowed(import.name)) forbidden.push_back(import.name);
  }
  if (forbidden.empty()) return kNoFault;

  const std::string imports = "the binary imports " + absl::StrJoin(forbidden, ", ");
  const std::string advice =
      "A kernel may call printf and assert, but may not launch or allocate; "
      "for temporary memory, use scratch";
  return MakeFault(v1::FORBIDDEN, absl::StrCat(imports, ". ", advice));
}

std::optional<wire::Fault> Seal(wire::Module& module) {
  const std::string binary = absl::StrJoin(module.cubins(), "");
  module.set_digest(Sha256Hex(binary));

  if (binary.size() > limits::kBinaryBytes) {
    const std::string limit = SizeText(limits::kBinaryBytes);
    return MakeFault(v1::COMPILE_ERROR, "the binary is over the limit of " + limit);
  }

  uint64_t global_bytes = 0;
  for (const std::string& cubin : module.cubins()) {
    std::optional<wire::Fault> fault = Audit(cubin);
    if (fault) return fault;

    // The audit has shown that it has a summary.
    global_bytes += SummarizeElf(cubin)->global_bytes;
  }
  if (global_bytes <= limits::kGlobalBytes) return kNoFault;

  const std::string limit = SizeText(limits::kGlobalBytes);
  return MakeFault(v1::FORBIDDEN,
                   "the __device__ variables are over the limit of " + limit + "; use scratch");
}

}  // namespace kernseal
