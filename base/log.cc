#include "base/log.h"

#include <unistd.h>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/text.h"

namespace kernseal {
namespace {

LogFormat log_format = LogFormat::kQuiet;

std::string Quoted(const std::string& text) {
  return absl::StrCat(
      "\"",
      absl::StrReplaceAll(Printable(text),
                          {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\t", "\\t"}}),
      "\"");
}

void Write(const std::string& line) { WriteAll(STDERR_FILENO, line + "\n").IgnoreError(); }

}  // namespace

void SetLogFormat(LogFormat format) { log_format = format; }

void LogMessage(const std::string& message) {
  if (log_format == LogFormat::kJson) return LogEvent("message", {{"text", message}});
  Write("kernseal: " + Printable(message));
}

void LogEvent(const std::string& event, const LogFields& fields) {
  if (log_format == LogFormat::kQuiet) return;
  const bool json = log_format == LogFormat::kJson;
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  std::string line = json ? absl::StrCat("{\"time\":\"", time, "\",\"event\":", Quoted(event))
                          : absl::StrCat("kernseal: ", time, " ", event);
  for (const auto& [name, value] : fields)
    absl::StrAppend(&line, json ? "," + Quoted(name) + ":" : " " + name + "=", Quoted(value));
  Write(json ? line + "}" : line);
}

}  // namespace kernseal
