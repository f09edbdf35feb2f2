// Reads 64-bit ELF files that may be hostile.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

namespace kernseal {

// What an audit needs to know of a cubin or a host object. It does not refer to the file.
struct ElfSummary {
  // A symbol that the file uses and does not define. A very long name is cut.
  struct Import {
    std::string name;
    bool thread_local_storage = false;
  };

  std::vector<Import> imports;
  // The memory that a cubin's global variables take.
  uint64_t global_bytes = 0;
};

// Checks every offset that it follows. INVALID_ARGUMENT if the file is malformed, or has too many
// imports.
absl::StatusOr<ElfSummary> SummarizeElf(absl::string_view file);

}  // namespace kernseal
