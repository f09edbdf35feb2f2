#include "evaluator/judge/strength.h"

#include <algorithm>
#include <cmath>

#include "evaluator/judge/miss.h"
#include "evaluator/judge/stress_deck.h"

namespace kernseal {
namespace {

struct Narrowing {
  const char* name;
  double least;
  double most;
};

constexpr double kNoBound = 1e300;
constexpr Narrowing kNarrowings[] = {
    {"holds values in fp16's range", 6e-8, 65504},
    {"takes no value to be over 80, as exp() without a maximum does", 0, 80},
    {"skips values under 0.0001", 1e-4, kNoBound},
};

// Those that can change a value of one of the inputs' types.
std::vector<Narrowing> NarrowingsFor(const Problem& problem) {
  std::vector<Narrowing> narrowings;
  for (const Narrowing& narrowing : kNarrowings) {
    const auto is_wider = [&](const Tensor& tensor) {
      if (!tensor.is_input() || !IsFloat(tensor.type)) return false;

      const FloatFormat format = FormatOf(tensor.type);
      return format.max > narrowing.most || std::ldexp(1, format.min_exponent) < narrowing.least;
    };
    if (std::ranges::any_of(problem.tensors, is_wider)) narrowings.push_back(narrowing);
  }
  return narrowings;
}

}  // namespace

absl::StatusOr<Strength> MeasureStrength(const Problem& problem, const Case& shape, size_t members,
                                         int rounds, const PlayMember& play) {
  Strength strength{.case_name = shape.name, .launches = rounds * static_cast<int>(kKindsOfChange)};
  const std::vector<Narrowing> narrowings = NarrowingsFor(problem);
  for (const Narrowing& narrowing : narrowings) strength.shortcuts.push_back({narrowing.name});

  StressDeck deck(RandomBytes(32), problem.profiles.size());
  for (int launch = 0; launch < strength.launches; ++launch) {
    Turn turn = deck.Deal();
    turn.key = RandomBytes(32);

    Finding worst_honest;
    for (size_t member = 0; member < members; ++member) {
      ASSIGN_OR_RETURN(Finding finding, play(member, turn));
      if (finding.share > worst_honest.share) worst_honest = std::move(finding);
    }
    if (!IsMiss(problem, worst_honest)) ++strength.fair;

    for (size_t i = 0; i < narrowings.size(); ++i) {
      const Narrowing& narrowing = narrowings[i];
      turn.flaw = {
          .kind = Flaw::Kind::kNarrowInputs, .least = narrowing.least, .most = narrowing.most};

      ASSIGN_OR_RETURN(const Finding finding, play(0, turn));
      const bool convicts =
          IsMiss(problem, finding) && IsFarBetter(worst_honest.share, finding.share);
      if (convicts) ++strength.shortcuts[i].caught;
    }
  }
  return strength;
}

}  // namespace kernseal
