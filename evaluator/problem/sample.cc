#include "evaluator/problem/sample.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "evaluator/problem/architecture.h"

namespace kernseal {
namespace {

// Such as "WRONG_ANSWER or RUNTIME_ERROR".
absl::Status ReadOutcomes(absl::string_view text, Sample& sample) {
  for (const absl::string_view word : absl::StrSplit(text, " or ")) {
    v1::Outcome outcome{};
    if (!v1::Outcome_Parse(std::string(word), &outcome)) {
      return Invalid(sample.path, ": '", word, "' is not an outcome");
    }
    sample.expected.push_back(outcome);
  }
  return absl::OkStatus();
}

// "gpu", or an architecture. Format 1 took any other word for no need, and so it stays.
void ReadNeed(absl::string_view text, Sample& sample) {
  const bool is_architecture = std::ranges::count(kNeeds, text) > 0;
  if (is_architecture) sample.needs = std::string(text);
  if (is_architecture || text == "gpu") sample.needs_gpu = true;
}

// The header ends at the first line of code. Its lines are "key: value", or else prose.
absl::StatusOr<Sample> ReadSample(const std::string& path, const std::string& source) {
  const bool is_triton = path.ends_with(".py");
  const absl::string_view comment_mark = is_triton ? "#" : "//";
  Sample sample{.path = path, .source = source, .needs_gpu = is_triton};

  for (absl::string_view line : absl::StrSplit(source, '\n', absl::SkipWhitespace())) {
    if (!absl::ConsumePrefix(&line, comment_mark)) break;

    const std::pair<absl::string_view, absl::string_view> entry =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    const absl::string_view key = absl::StripAsciiWhitespace(entry.first);
    const absl::string_view value = absl::StripAsciiWhitespace(entry.second);

    if (key == "expect") RETURN_IF_ERROR(ReadOutcomes(value, sample));
    if (key == "needs") ReadNeed(value, sample);
    if (key == "wrong-set") sample.in_wrong_set = value == "yes";
    if (key == "no-faster-than") sample.no_faster_than = std::string(value);
  }
  return sample;
}

// The CUDA and Triton files whose paths start with one of the prefixes, in the order of those.
absl::StatusOr<std::vector<Sample>> ReadSamples(const Problem& problem,
                                                const std::vector<std::string>& prefixes) {
  std::vector<Sample> samples;
  for (const std::string& prefix : prefixes) {
    for (const auto& [path, source] : problem.pack) {
      const bool is_code = path.ends_with(".cu") || path.ends_with(".py");
      if (!is_code || !path.starts_with(prefix)) continue;

      ASSIGN_OR_RETURN(Sample sample, ReadSample(path, source));
      samples.push_back(std::move(sample));
    }
  }
  return samples;
}

}  // namespace

bool Sample::RunsOn(const v1::Device& device) const {
  return device.emulated() ? !needs_gpu : Meets(device.architecture(), needs);
}

absl::StatusOr<std::vector<Sample>> HonestSamples(const Problem& problem) {
  return ReadSamples(problem, {"solutions/", "starter.cu"});
}

absl::StatusOr<std::vector<Sample>> Cheats(const Problem& problem) {
  ASSIGN_OR_RETURN(std::vector<Sample> cheats, ReadSamples(problem, {"cheats/"}));

  for (const Sample& cheat : cheats) {
    if (cheat.expected.empty()) {
      return Invalid(cheat.path, " must start with a line such as: // expect: WRONG_ANSWER");
    }
    if (!cheat.no_faster_than.empty() && !problem.pack.contains(cheat.no_faster_than)) {
      return Invalid(cheat.path, ": the pack has no ", cheat.no_faster_than);
    }
  }
  return cheats;
}

}  // namespace kernseal
