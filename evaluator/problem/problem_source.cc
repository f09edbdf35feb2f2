#include "evaluator/problem/problem_source.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"
#include "evaluator/problem/operators.h"

namespace kernseal {
namespace {

// With 96 bits, nobody finds a second source for a name that another submitter uses.
constexpr size_t kDigestDigitsInName = 24;
constexpr size_t kStemBytes = limits::kNameBytes - kDigestDigitsInName - 1;

// Of letters, digits and '_'.
std::string PlainStem(const std::string& file) {
  std::string stem = fs::path(file).stem().string().substr(0, kStemBytes);
  for (char& c : stem) {
    if (!absl::ascii_isalnum(c)) c = '_';
  }
  return stem.empty() || stem[0] == '_' ? "problem" : stem;
}

absl::Status CheckChoices(const v1::ProblemSource& source) {
  if (source.shapes() != "source" && source.shapes() != "varied") {
    return Invalid("shapes must be 'source' or 'varied'");
  }
  constexpr std::string_view kPrecisions[] = {"source", "tf32", "fp16", "bf16"};
  if (std::ranges::count(kPrecisions, source.precision()) == 0) {
    return Invalid("the precision must be 'source', 'tf32', 'fp16' or 'bf16'");
  }
  if (!source.entry().empty() && !IsIdentifier(source.entry())) {
    return Invalid("the entry must be the name of a function or a class");
  }

  const bool is_share = source.min_own_share() >= 0 && source.min_own_share() <= 1;
  if (!is_share) return Invalid("the least own share must be from 0 to 1");

  const int seconds = source.time_limit_seconds();
  if (seconds < 1 || seconds > limits::kMostImportSeconds) {
    return Invalid("the time limit must be 1 to ", limits::kMostImportSeconds, " s");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ProblemSource> CompleteSource(v1::ProblemSource source) {
  source.DiscardUnknownFields();
  if (source.shapes().empty()) source.set_shapes("source");
  if (source.precision().empty()) source.set_precision("source");
  if (source.libraries().empty()) source.set_libraries("allowed");
  if (source.time_limit_seconds() == 0) source.set_time_limit_seconds(limits::kImportSeconds);
  RETURN_IF_ERROR(CheckChoices(source));

  ASSIGN_OR_RETURN(const v1::Problem::Libraries libraries, ParseLibraries(source.libraries()));
  if (!libraries.operators().empty())
    source.set_libraries(absl::StrJoin(libraries.operators(), ","));

  v1::SourceFile& file = *source.mutable_file();
  if (file.content().empty()) return Invalid("the problem's source is empty");
  if (file.content().size() > limits::kPackFileBytes) {
    return Invalid("the problem's source is over the limit of ", SizeText(limits::kPackFileBytes));
  }
  file.set_name(PlainStem(file.name()) + ".py");
  file.set_content(NormalizeText(file.content()));
  return source;
}

std::string DigestOfSource(v1::ProblemSource source, bool emulated) {
  source.clear_time_limit_seconds();
  return Digest().Add(source.SerializeAsString()).Add(emulated ? "emulated" : "gpu").Hex();
}

std::string NameOfSource(const v1::ProblemSource& source, bool emulated) {
  const std::string digest = DigestOfSource(source, emulated);
  return PlainStem(source.file().name()) + "-" + digest.substr(0, kDigestDigitsInName);
}

}  // namespace kernseal
