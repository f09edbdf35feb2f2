// Text that comes from people, models and child processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/limits.h"

namespace kernseal {

// Valid UTF-8 without control characters (but for tabs and newlines), cut with a note if it is over
// `limit` bytes. Safe for a Protobuf string and for a terminal.
std::string Printable(absl::string_view bytes, size_t limit = limits::kOutputBytes);

// " Did you mean 'x'?" for the candidate nearest to `name`, or "" if none is near.
std::string Suggestion(absl::string_view name, const std::vector<std::string>& candidates);

// Such as "16 MiB", in the largest unit of which `bytes` is a whole number.
std::string SizeText(uint64_t bytes);

bool IsIdentifier(absl::string_view text);

// Whether it can name a problem, a case, a submitter or a board: up to 64 letters, digits, '_', '-'
// and '.'.
bool IsPlainName(absl::string_view text);

}  // namespace kernseal
