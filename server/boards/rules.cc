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

bool IsValid(const google::protobuf::Timestamp& time) {
  return time.seconds() >= 0 && time.seconds() <= kLastSecond && time.nanos() >= 0 &&
         time.nanos() < 1000000000;
}

}  // namespace

absl::Status CheckPublicText(const std::string& what, const std::string& text) {
  if (!text.empty() && Printable(text, limits::kBoardTextBytes) == text &&
      text.find_first_of("\n\t") == std::string::npos)
    return absl::OkStatus();
  return Invalid(what, " must be one printable line of 1 to ", limits::kBoardTextBytes, " bytes");
}

absl::Status CheckBoard(const v1::Board& board) {
  if (!IsPlainName(board.name()))
    return Invalid("a board's name has up to 64 letters, digits, '_', '-' and '.'");
  RETURN_IF_ERROR(CheckPublicText("the title", board.title()));
  std::set<std::string> names;
  for (const v1::BoardProblem& problem : board.problems()) names.insert(problem.name());
  if (names.empty() || names.size() > limits::kBoardProblems ||
      std::ssize(names) != board.problems_size())
    return Invalid("a board has 1 to ", limits::kBoardProblems, " different problems");
  if (board.gpu_model().empty()) return Invalid("a board needs a GPU model");
  if (board.max_attempts() < 1 || board.max_attempts() > limits::kBoardAttempts)
    return Invalid("the limit on attempts must be 1 to ", limits::kBoardAttempts);
  if (board.cards() < 1 || board.cards() > limits::kCards)
    return Invalid("the final must use 1 to ", limits::kCards, " cards");
  if (!(board.margin() > 0 && board.margin() <= 10))
    return Invalid("the margin must be over 0%, and at most 1000%");
  if (!IsValid(board.open_time()) || !IsValid(board.close_time()))
    return Invalid("a time is out of range");
  if (board.has_close_time() && TimeOf(board.close_time()) <= TimeOf(board.open_time()))
    return Invalid("the board would close before it opens");
  return absl::OkStatus();
}

absl::Status CheckResolves(const Problem& problem, const Cards& cards, double margin) {
  double bytes_rate = 0;
  double flops_rate = 0;
  for (const v1::RegisterRequest& worker : cards.workers) {
    bytes_rate = std::max(bytes_rate, worker.bytes_rate());
    const auto unit = worker.flops_rates().find(kPrecisionNames[static_cast<size_t>(problem.unit)]);
    if (unit != worker.flops_rates().end()) flops_rate = std::max(flops_rate, unit->second);
  }
  if (bytes_rate <= 0)
    return Unmet("the workers on ", cards.model, " have measured no memory bandwidth");
  const auto light_us = [&](const Case& shape) {
    return shape.scored ? std::max({shape.bytes / bytes_rate,
                                    flops_rate > 0 ? shape.flops / flops_rate : 0, 1.0})
                        : INFINITY;
  };
  const Case& shortest = *std::ranges::min_element(problem.cases, {}, light_us);
  const double blur_us =
      stats::kAllowanceUs + stats::kShortfallUs + stats::kUsualSpreadUs + stats::kRunnerFloorUs;
  const double least = blur_us / light_us(shortest) + stats::kRunnerFloorShare;
  if (least <= margin) return absl::OkStatus();
  return Unmet(
      absl::StrFormat("case %s of %s can take as little as %.1f us on %s, of which a forged stamp "
                      "and the floor between runners can "
                      "be %.1f us. It supports a margin of %.1f%%, not %g%%: widen the margin, or "
                      "score larger cases",
                      Describe(problem, shortest), problem.name, light_us(shortest), cards.model,
                      blur_us, std::ceil(1000 * least) / 10, 100 * margin));
}

}  // namespace kernseal
