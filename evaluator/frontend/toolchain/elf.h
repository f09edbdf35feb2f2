// Reads 64-bit ELF files that may be hostile.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

namespace kernseal {

struct ElfSummary {
  struct Import {
    std::string name;
    bool thread_local_storage = false;
  };
  std::vector<Import> imports;
  // The memory that its global variables take.
  uint64_t global_bytes = 0;
};

absl::StatusOr<ElfSummary> SummarizeElf(absl::string_view file);

}  // namespace kernseal
