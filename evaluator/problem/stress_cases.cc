#include "evaluator/problem/stress_cases.h"

#include <algorithm>
#include <optional>

#include "evaluator/problem/cases.h"

namespace kernseal {
namespace {

// A shape is off by an odd number of its dimension's steps, up to this. That leaves a tail for any
// width of vector or tile.
constexpr int64_t kMostStepsOff = 31;
// A scored shape may lie at the edge of what the problem allows.
constexpr int kTriesNearAShape = 20;

// Emulation runs blocks one after another, and a long side often has a block for each step. So it
// goes only this far beyond `draw_max`, in a case that is a fraction of the largest that it runs.
constexpr int64_t kEmulatedReach = 4;
constexpr double kEmulatedBytes = 1 << 19;
constexpr double kEmulatedFlops = 1 << 24;

int64_t LeastOf(const Dimension& dimension) {
  const int64_t step = dimension.multiple_of;
  return (dimension.min + step - 1) / step * step;
}

// An odd number of steps, which is small beside the value.
int64_t DrawDistance(const Dimension& dimension, int64_t value, Random& random) {
  const int64_t most = std::clamp<int64_t>(value / dimension.multiple_of / 8, 1, kMostStepsOff);
  const auto steps = static_cast<int64_t>(random.Below(most) | 1);
  return steps * dimension.multiple_of;
}

// `varied` are the dimensions that differ from the scored case's.
std::optional<Case> DrawNear(const Problem& problem, const Case& scored, const std::string& name,
                             const std::vector<Dimension>& varied, Random& random) {
  for (int i = 0; i < kTriesNearAShape; ++i) {
    Case shape{.name = name, .uncalibrated = true, .dimensions = scored.dimensions};
    for (const Dimension& dimension : varied) {
      int64_t& value = shape.dimensions[dimension.name];
      const int64_t distance = DrawDistance(dimension, value, random);

      const bool goes_up = random.Below(2) == 0 || value - distance < dimension.min;
      value += goes_up && value + distance <= dimension.max ? distance : -distance;
    }

    absl::StatusOr<Case> resolved = ResolveCase(problem, std::move(shape));
    if (resolved.ok()) return *std::move(resolved);
  }
  return std::nullopt;
}

// One with every dimension off, and one with a single one, for a kernel with a path for each.
void AddNearCases(const Problem& problem, const Case& scored, const std::vector<Dimension>& free,
                  Random& random, std::vector<Case>& cases) {
  const std::string name = "drawn-near-" + scored.name;
  if (auto shape = DrawNear(problem, scored, name, free, random)) cases.push_back(*shape);
  if (free.size() == 1) return;

  const Dimension& one = free[random.Below(free.size())];
  if (auto shape = DrawNear(problem, scored, name + "-in-" + one.name, {one}, random)) {
    cases.push_back(*shape);
  }
}

// Finds cases in which one dimension is as long as there is room for.
class Stretcher {
 public:
  Stretcher(const Problem& problem, const Dimension& dimension, Room room)
      : problem_(problem), dimension_(dimension), room_(room) {
    if (room == Room::kEmulated) {
      dimension_.max = std::min(dimension.max, kEmulatedReach * dimension.draw_max);
      most_bytes_ = kEmulatedBytes;
      most_flops_ = kEmulatedFlops;
      return;
    }

    for (const Case& shape : problem.cases) {
      if (!shape.scored) continue;
      most_bytes_ = std::max(most_bytes_, 2 * shape.bytes);
      most_flops_ = std::max(most_flops_, 2 * shape.flops);
    }
  }

  // Shortens the others, as far as that lets this one grow. Empty if nothing fits.
  std::optional<Case> Longest(Dimensions values) const {
    std::optional<Case> best;
    do {
      const std::optional<Case> shape = LongestWith(values);
      if (shape && (!best || LengthOf(*shape) > LengthOf(*best))) best = shape;
    } while (!IsAtMax(best) && HalveLargestOther(values));
    return best;
  }

  // A little shorter, so that it is seldom a round number.
  Case Ragged(const Case& shape, Random& random) const {
    const int64_t length = LengthOf(shape);
    const int64_t distance = DrawDistance(dimension_, length, random);
    const bool stays = random.Below(4) == 0;
    return stays ? shape : With(shape.dimensions, length - distance).value_or(shape);
  }

  int64_t LengthOf(const Case& shape) const { return shape.dimensions.at(dimension_.name); }

 private:
  bool IsAtMax(const std::optional<Case>& shape) const {
    return shape && LengthOf(*shape) + dimension_.multiple_of > dimension_.max;
  }

  std::optional<Case> With(Dimensions values, int64_t length) const {
    values[dimension_.name] = length;
    const Case wanted{
        .name = "drawn-long-" + dimension_.name, .uncalibrated = true, .dimensions = values};

    absl::StatusOr<Case> shape = ResolveCase(problem_, wanted);
    if (!shape.ok()) return std::nullopt;

    const bool is_cheap = shape->bytes <= most_bytes_ && shape->flops <= most_flops_;
    if (room_ == Room::kEmulated && !IsSmall(*shape)) return std::nullopt;
    if (room_ != Room::kWholeRange && !is_cheap) return std::nullopt;
    return *std::move(shape);
  }

  // By halving from the maximum. Few sizes can result, so the worker can reuse their memory.
  std::optional<Case> LongestWith(const Dimensions& values) const {
    const int64_t step = dimension_.multiple_of;
    for (int64_t steps = dimension_.max / step; steps * step >= dimension_.min; steps /= 2) {
      if (std::optional<Case> shape = With(values, steps * step)) return shape;
    }
    return std::nullopt;
  }

  // False if all the others are at their least.
  bool HalveLargestOther(Dimensions& values) const {
    const auto slack = [&](const Dimension& each) {
      const double ratio = static_cast<double>(values[each.name]) / LeastOf(each);
      return each.name == dimension_.name ? 1 : ratio;
    };
    const Dimension& largest = *std::ranges::max_element(problem_.dimensions, {}, slack);
    if (slack(largest) <= 1) return false;

    const int64_t step = largest.multiple_of;
    values[largest.name] = std::max(values[largest.name] / step / 2 * step, LeastOf(largest));
    return true;
  }

  const Problem& problem_;
  Dimension dimension_;
  const Room room_;
  double most_bytes_ = 0;
  double most_flops_ = 0;
};

Dimensions DrawAll(const Problem& problem, Random& random) {
  Dimensions values;
  for (const Dimension& each : problem.dimensions) values[each.name] = DrawDimension(each, random);
  return values;
}

// Those that the problem lets vary, if it has stress cases at all.
std::vector<Dimension> FreeDimensions(const Problem& problem) {
  if (!HasDomain(problem) || problem.drawn_cases == 0) return {};

  std::vector<Dimension> free = problem.dimensions;
  std::erase_if(free,
                [](const Dimension& each) { return LeastOf(each) + each.multiple_of > each.max; });
  return free;
}

}  // namespace

std::vector<Case> DrawStressCases(const Problem& problem, Room room, Random& random) {
  const std::vector<Dimension> free = FreeDimensions(problem);

  std::vector<Case> cases;
  for (const Dimension& dimension : free) {
    const Stretcher stretcher(problem, dimension, room);
    const std::optional<Case> longest = stretcher.Longest(DrawAll(problem, random));
    if (longest) cases.push_back(stretcher.Ragged(*longest, random));
  }

  for (const Case& shape : problem.cases) {
    const bool is_wanted = shape.scored && room != Room::kEmulated && !free.empty();
    if (is_wanted) AddNearCases(problem, shape, free, random, cases);
  }
  return cases;
}

std::vector<std::string> UnreachableDimensions(const Problem& problem) {
  std::vector<std::string> names;
  for (const Dimension& dimension : FreeDimensions(problem)) {
    const Stretcher stretcher(problem, dimension, Room::kWholeRange);
    const auto reaches_from = [&](const Case& start) {
      const std::optional<Case> longest = stretcher.Longest(start.dimensions);
      return longest && 2 * stretcher.LengthOf(*longest) > dimension.max;
    };

    if (std::ranges::none_of(problem.cases, reaches_from)) names.push_back(dimension.name);
  }
  return names;
}

}  // namespace kernseal
