// The log on standard error. No caller gives it a secret or a submission's source.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace kernseal {

// kQuiet is text without the routine events, for a command that a person runs.
enum class LogFormat : uint8_t { kQuiet, kText, kJson };
using LogFields = std::vector<std::pair<std::string, std::string>>;

// Call it before any thread starts.
void SetLogFormat(LogFormat format);

// Each writes one line at once, so that the lines of threads and workers do not mix.
void LogMessage(const std::string& message);
void LogEvent(const std::string& event, const LogFields& fields);

template <typename... Parts>
void Log(const Parts&... parts) {
  LogMessage(absl::StrCat(parts...));
}

}  // namespace kernseal
