#include "base/log.h"

#include <unistd.h>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/text.h"

namespace kernseal {
namespace {

LogFormat log_format = LogFormat::kQuiet;

// A JSON string, which the text format uses too.
std::string Quoted(const std::string& text) {
  const std::string escaped = absl::StrReplaceAll(
      Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\t", "\\t"}});
  return absl::StrCat("\"", escaped, "\"");
}

std::string JsonLine(const std::string& time, const std::string& event, const LogFields& fields) {
  std::string line = absl::StrCat("{\"time\":\"", time, "\",\"event\":", Quoted(event));
  for (const auto& [name, value] : fields) {
    absl::StrAppend(&line, ",", Quoted(name), ":", Quoted(value));
  }
  return line + "}";
}

std::string TextLine(const std::string& time, const std::string& event, const LogFields& fields) {
  std::string line = absl::StrCat("kernseal: ", time, " ", event);
  for (const auto& [name, value] : fields) {
    absl::StrAppend(&line, " ", name, "=", Quoted(value));
  }
  return line;
}

void WriteLine(const std::string& line) { WriteAll(STDERR_FILENO, line + "\n").IgnoreError(); }

}  // namespace

void SetLogFormat(LogFormat format) { log_format = format; }

void LogMessage(const std::string& message) {
  if (log_format == LogFormat::kJson) {
    LogEvent("message", {{"text", message}});
  } else {
    WriteLine("kernseal: " + Printable(message));
  }
}

void LogEvent(const std::string& event, const LogFields& fields) {
  if (log_format == LogFormat::kQuiet) return;

  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  if (log_format == LogFormat::kJson) {
    WriteLine(JsonLine(time, event, fields));
  } else {
    WriteLine(TextLine(time, event, fields));
  }
}

}  // namespace kernseal
