#include "evaluator/problem/sample.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace kernseal {
namespace {

absl::StatusOr<Sample> Read(const std::string& path, const std::string& source) {
  const bool triton = path.ends_with(".py");
  Sample sample{.path = path, .source = source, .needs_gpu = triton};
  for (absl::string_view line : absl::StrSplit(source, '\n', absl::SkipWhitespace())) {
    if (!absl::ConsumePrefix(&line, triton ? "#" : "//")) break;
    const std::pair<absl::string_view, absl::string_view> entry =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    const absl::string_view key = absl::StripAsciiWhitespace(entry.first);
    const absl::string_view value = absl::StripAsciiWhitespace(entry.second);
    if (key == "needs") sample.needs_gpu = triton || value == "gpu";
    if (key == "wrong-set") sample.in_wrong_set = value == "yes";
    if (key == "no-faster-than") sample.no_faster_than = std::string(value);
    if (key != "expect") continue;
    for (const absl::string_view word : absl::StrSplit(value, " or ")) {
      if (!v1::Outcome_Parse(std::string(word), &sample.expected.emplace_back())) {
        return Invalid(path, ": '", word, "' is not an outcome");
      }
    }
  }
  return sample;
}

absl::StatusOr<std::vector<Sample>> ReadAll(const Problem& problem,
                                            const std::vector<std::string>& prefixes) {
  std::vector<Sample> samples;
  for (const std::string& prefix : prefixes) {
    for (const auto& [path, source] : problem.pack) {
      if (!path.starts_with(prefix) || !(path.ends_with(".cu") || path.ends_with(".py"))) continue;
      ASSIGN_OR_RETURN(samples.emplace_back(), Read(path, source));
    }
  }
  return samples;
}

}  // namespace

absl::StatusOr<std::vector<Sample>> HonestSamples(const Problem& problem) {
  return ReadAll(problem, {"solutions/", "starter.cu"});
}

absl::StatusOr<std::vector<Sample>> Cheats(const Problem& problem) {
  ASSIGN_OR_RETURN(std::vector<Sample> cheats, ReadAll(problem, {"cheats/"}));
  for (const Sample& cheat : cheats) {
    if (cheat.expected.empty())
      return Invalid(cheat.path, " must start with a line such as: // expect: WRONG_ANSWER");
    if (!cheat.no_faster_than.empty() && !problem.pack.contains(cheat.no_faster_than)) {
      return Invalid(cheat.path, ": the pack has no ", cheat.no_faster_than);
    }
  }
  return cheats;
}

}  // namespace kernseal
