#include "evaluator/problem/stress_cases.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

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

constexpr uint64_t kOddsOfTheVeryEnd = 4;
constexpr int64_t kLongestWithBands = 128;
constexpr int64_t kBands = 4;

// A dimension is cheap if it can grow this many times at no more than twice a case's cost.
constexpr int64_t kGrowthOfACheapDimension = 4;
// Even in the whole range, since the reference must compute them too.
constexpr double kMostFlopsOfALargeOutput = 1e12;

struct Cost {
  double bytes = 0;
  double flops = 0;

  bool Covers(const Case& shape) const { return shape.bytes <= bytes && shape.flops <= flops; }
};

Cost LargestScoredCost(const Problem& problem) {
  Cost cost;
  for (const Case& shape : problem.cases) {
    if (!shape.scored) continue;
    cost = {std::max(cost.bytes, shape.bytes), std::max(cost.flops, shape.flops)};
  }
  return cost;
}

Cost CostAllowedBy(Room room, const Problem& problem) {
  if (room == Room::kEmulated) return {kEmulatedBytes, kEmulatedFlops};
  if (room == Room::kWholeRange) return {INFINITY, INFINITY};

  const Cost scored = LargestScoredCost(problem);
  return {2 * scored.bytes, 2 * scored.flops};
}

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

      const bool goes_up = random.TossCoin() || value - distance < dimension.min;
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
      : problem_(problem), dimension_(dimension), room_(room), most_(CostAllowedBy(room, problem)) {
    if (room == Room::kEmulated) {
      dimension_.max = std::min(dimension.max, kEmulatedReach * dimension.draw_max);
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
    return With(shape.dimensions, length - distance).value_or(shape);
  }

  int64_t LengthOf(const Case& shape) const { return shape.dimensions.at(dimension_.name); }

  bool IsAtMax(const std::optional<Case>& shape) const {
    return shape && LengthOf(*shape) + dimension_.multiple_of > dimension_.max;
  }

 private:
  std::optional<Case> With(Dimensions values, int64_t length) const {
    values[dimension_.name] = length;
    const Case wanted{
        .name = "drawn-long-" + dimension_.name, .uncalibrated = true, .dimensions = values};

    absl::StatusOr<Case> shape = ResolveCase(problem_, wanted);
    if (!shape.ok()) return std::nullopt;

    if (room_ == Room::kEmulated && !IsSmall(*shape)) return std::nullopt;
    if (!most_.Covers(*shape)) return std::nullopt;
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
  const Cost most_;
};

// A scored shape with one cheap dimension at its most, such as the k of a top-k. A kernel that has
// a path for that shape may take the dimension for granted there.
void AddCheapCases(const Problem& problem, const Case& scored, const std::vector<Dimension>& free,
                   std::vector<Case>& cases) {
  for (const Dimension& dimension : free) {
    const int64_t longest = dimension.max / dimension.multiple_of * dimension.multiple_of;
    if (longest < kGrowthOfACheapDimension * scored.dimensions.at(dimension.name)) continue;

    Case wanted{.name = absl::StrCat("drawn-", scored.name, "-long-", dimension.name),
                .uncalibrated = true,
                .dimensions = scored.dimensions};
    wanted.dimensions[dimension.name] = longest;

    const absl::StatusOr<Case> shape = ResolveCase(problem, std::move(wanted));
    const Cost twice{2 * scored.bytes, 2 * scored.flops};
    if (shape.ok() && twice.Covers(*shape)) cases.push_back(*shape);
  }
}

int64_t OutputElements(const Problem& problem, const Case& shape) {
  int64_t elements = 0;
  for (const size_t output : Outputs(problem)) elements += shape.extents[output].elements;
  return elements;
}

// A grid or an index may overflow only where several dimensions are long at once. So this doubles,
// again and again, one that adds to the outputs. Empty if fewer than two do.
std::optional<Case> DrawLargeOutput(const Problem& problem, const std::vector<Dimension>& free,
                                    Random& random) {
  Case least{.name = "drawn-large-output", .uncalibrated = true};
  for (const Dimension& each : problem.dimensions) least.dimensions[each.name] = LeastOf(each);

  absl::StatusOr<Case> shape = ResolveCase(problem, least);
  if (!shape.ok()) return std::nullopt;

  std::set<std::string> grown;
  for (std::vector<Dimension> left = free; !left.empty();) {
    const auto dimension = left.begin() + static_cast<ptrdiff_t>(random.Below(left.size()));
    Case wanted{.name = least.name, .uncalibrated = true, .dimensions = shape->dimensions};
    const bool is_in_range = (wanted.dimensions[dimension->name] *= 2) <= dimension->max;

    const absl::StatusOr<Case> larger = ResolveCase(problem, std::move(wanted));
    const bool fits = is_in_range && larger.ok() && larger->flops <= kMostFlopsOfALargeOutput;
    if (fits && OutputElements(problem, *larger) > OutputElements(problem, *shape)) {
      shape = larger;
      grown.insert(dimension->name);
    } else {
      left.erase(dimension);
    }
  }

  if (grown.size() < 2) return std::nullopt;
  return *std::move(shape);
}

Dimensions DrawAll(const Problem& problem, Random& random) {
  Dimensions values;
  for (const Dimension& each : problem.dimensions) values[each.name] = DrawDimension(each, random);
  return values;
}

// A kernel may have a path for each count of tiles along a short dimension, such as a batch. So
// each such dimension comes once in every band of its range.
void AddBandCases(const Problem& problem, std::vector<Dimension> free, Room room, Random& random,
                  std::vector<Case>& cases) {
  std::erase_if(free, [](const Dimension& each) {
    return each.max > kLongestWithBands || each.max / each.multiple_of < kBands * kBands;
  });
  if (free.empty()) return;

  for (int64_t band = 0; band < kBands; ++band) {
    Case wanted{.name = absl::StrCat("drawn-band-", band + 1),
                .uncalibrated = true,
                .dimensions = DrawAll(problem, random)};
    for (const Dimension& each : free) {
      const int64_t width = each.max / each.multiple_of / kBands;
      const int64_t steps = band * width + 1 + static_cast<int64_t>(random.Below(width));
      wanted.dimensions[each.name] = steps * each.multiple_of;
    }

    const absl::StatusOr<Case> shape = ResolveCase(problem, std::move(wanted));
    if (!shape.ok() || !CostAllowedBy(room, problem).Covers(*shape)) continue;
    if (room != Room::kEmulated || IsSmall(*shape)) cases.push_back(*shape);
  }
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
    if (!longest) continue;
    cases.push_back(stretcher.Ragged(*longest, random));

    // The very end is where a grid or a narrow index overflows.
    if (stretcher.IsAtMax(longest) && random.Below(kOddsOfTheVeryEnd) == 0) {
      cases.push_back(*longest);
      cases.back().name = "drawn-longest-" + dimension.name;
    }
  }
  AddBandCases(problem, free, room, random, cases);

  for (const Case& shape : problem.cases) {
    const bool is_wanted = shape.scored && room != Room::kEmulated && !free.empty();
    if (!is_wanted) continue;

    AddNearCases(problem, shape, free, random, cases);
    AddCheapCases(problem, shape, free, cases);
  }

  if (room != Room::kWholeRange) return cases;
  if (auto shape = DrawLargeOutput(problem, free, random)) cases.push_back(*shape);
  return cases;
}

double SizeBeyondTheScored(const Problem& problem, const Case& shape) {
  const Cost scored = LargestScoredCost(problem);
  if (!shape.uncalibrated || scored.bytes == 0) return 1;

  const double of_flops = scored.flops > 0 ? shape.flops / scored.flops : 0;
  return std::max({1.0, shape.bytes / scored.bytes, of_flops});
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
