// The log on standard error. No caller gives it a secret or a submission's source.
//
// Any thread may log. Each entry is written at once, so that those of threads and workers do not
// mix. A failure to write is ignored.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace kernseal {

// kQuiet is text without the routine events, for a command that a person runs.
enum class LogFormat : uint8_t { kQuiet, kText, kJson };

// Names and values, in the order in which they are written.
using LogFields = std::vector<std::pair<std::string, std::string>>;

// Call it before any thread starts. Until then the format is kQuiet.
void SetLogFormat(LogFormat format);

// For a person to read. It is written in every format.
void LogMessage(const std::string& message);

// A routine event, with the time. It is dropped under kQuiet.
void LogEvent(const std::string& event, const LogFields& fields);

// Logs the parts, joined, as one message.
template <typename... Parts>
void Log(const Parts&... parts) {
  LogMessage(absl::StrCat(parts...));
}

}  // namespace kernseal
