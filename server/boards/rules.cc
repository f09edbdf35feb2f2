#include "server/boards/rules.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/cases.h"
#include "evaluator/stats/resolution.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// The end of the year 9999, beyond which a time has no JSON.
constexpr int64_t kLastSecond = 253402300799;
constexpr int32_t kNanosPerSecond = 1000000000;

// No case is taken to be shorter, however little it does.
constexpr double kShortestCaseUs = 1;

// What a forged stamp can usually hide, and what two runners can differ by.
constexpr double kUnresolvedUs =
    stats::kAllowanceUs + stats::kShortfallUs + stats::kUsualSpreadUs + stats::kRunnerFloorUs;

bool IsValidTimestamp(const google::protobuf::Timestamp& time) {
  const bool valid_seconds = time.seconds() >= 0 && time.seconds() <= kLastSecond;
  const bool valid_nanos = time.nanos() >= 0 && time.nanos() < kNanosPerSecond;
  return valid_seconds && valid_nanos;
}

absl::Status CheckProblemNames(const v1::Board& board) {
  std::set<std::string> names;
  for (const v1::BoardProblem& problem : board.problems()) names.insert(problem.name());

  const bool repeated = std::ssize(names) != board.problems_size();
  if (names.empty() || names.size() > limits::kBoardProblems || repeated) {
    return Invalid("a board has 1 to ", limits::kBoardProblems, " different problems");
  }
  return absl::OkStatus();
}

absl::Status CheckOpeningTimes(const v1::Board& board) {
  if (!IsValidTimestamp(board.open_time()) || !IsValidTimestamp(board.close_time())) {
    return Invalid("a time is out of range");
  }

  if (board.has_close_time() && TimeOf(board.close_time()) <= TimeOf(board.open_time())) {
    return Invalid("the board would close before it opens");
  }
  return absl::OkStatus();
}

// For each microsecond. 0 if nothing was measured.
struct PeakRates {
  double bytes = 0;
  double flops = 0;
};

// The most that any of the workers measured.
PeakRates PeakRatesOf(const Cards& cards, Precision unit) {
  const char* unit_name = kPrecisionNames[static_cast<size_t>(unit)];

  PeakRates peak;
  for (const v1::RegisterRequest& worker : cards.workers) {
    peak.bytes = std::max(peak.bytes, worker.bytes_rate());

    const auto rate = worker.flops_rates().find(unit_name);
    if (rate != worker.flops_rates().end()) peak.flops = std::max(peak.flops, rate->second);
  }
  return peak;
}

// Infinite for a case that is not scored, so that it is never the shortest.
double SpeedOfLightUs(const Case& shape, const PeakRates& peak) {
  if (!shape.scored) return INFINITY;

  const double memory_us = shape.bytes / peak.bytes;
  const double compute_us = peak.flops > 0 ? shape.flops / peak.flops : 0;
  return std::max({memory_us, compute_us, kShortestCaseUs});
}

}  // namespace

absl::Status CheckPublicText(const std::string& what, const std::string& text) {
  const bool short_and_printable = Printable(text, limits::kBoardTextBytes) == text;
  const bool one_line = text.find_first_of("\n\t") == std::string::npos;

  if (text.empty() || !short_and_printable || !one_line) {
    return Invalid(what, " must be one printable line of 1 to ", limits::kBoardTextBytes, " bytes");
  }
  return absl::OkStatus();
}

absl::Status CheckBoard(const v1::Board& board) {
  if (!IsPlainName(board.name())) {
    return Invalid("a board's name has up to 64 letters, digits, '_', '-' and '.'");
  }
  RETURN_IF_ERROR(CheckPublicText("the title", board.title()));
  RETURN_IF_ERROR(CheckProblemNames(board));

  if (board.gpu_model().empty()) return Invalid("a board needs a GPU model");
  if (board.max_attempts() < 1 || board.max_attempts() > limits::kBoardAttempts) {
    return Invalid("the limit on attempts must be 1 to ", limits::kBoardAttempts);
  }
  if (board.cards() < 1 || board.cards() > limits::kCards) {
    return Invalid("the final must use 1 to ", limits::kCards, " cards");
  }

  // This is false for a NaN. 0 asks for no margin.
  const bool margin_in_range = board.margin() >= 0 && board.margin() <= limits::kWidestMargin;
  if (!margin_in_range) return Invalid("the margin must be over 0%, and at most 1000%");

  return CheckOpeningTimes(board);
}

absl::Status CheckExtension(const google::protobuf::Timestamp& wanted, absl::Time present) {
  if (!IsValidTimestamp(wanted)) return Invalid("a time is out of range");
  if (present == absl::InfiniteFuture()) return Unmet("this board has no closing time to extend");
  if (TimeOf(wanted) <= present) return Invalid("the new closing time must be a later one");
  return absl::OkStatus();
}

absl::Status CheckGrant(int attempts) {
  if (attempts < 1 || attempts > limits::kBoardAttempts) {
    return Invalid("a grant is of 1 to ", limits::kBoardAttempts, " attempts");
  }
  return absl::OkStatus();
}

absl::StatusOr<double> ResolutionOf(const Problem& problem, const Cards& cards, double margin) {
  const PeakRates peak = PeakRatesOf(cards, problem.unit);
  if (peak.bytes <= 0) {
    return Unmet("the workers on ", cards.model, " have measured no memory bandwidth");
  }

  const auto least_us = [&](const Case& shape) { return SpeedOfLightUs(shape, peak); };
  const Case& shortest = *std::ranges::min_element(problem.cases, {}, least_us);
  const double shortest_us = least_us(shortest);

  const double least_margin = kUnresolvedUs / shortest_us + stats::kRunnerFloorShare;

  // Rounded up to a tenth, so that the margin that is named would pass.
  const double least_percent = std::ceil(1000 * least_margin) / 10;
  if (margin == 0 || least_margin <= margin) return least_percent / 100;

  const std::string cause = absl::StrFormat(
      "case %s of %s can take as little as %.1f us on %s, "
      "of which a forged stamp and the floor between runners can be %.1f us. ",
      Describe(problem, shortest), problem.name, shortest_us, cards.model, kUnresolvedUs);

  const std::string remedy = absl::StrFormat(
      "It supports a margin of %.1f%%, not %g%%: widen the margin, or score larger cases",
      least_percent, 100 * margin);
  return Unmet(cause, remedy);
}

}  // namespace kernseal
