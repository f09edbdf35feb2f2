#include "evaluator/problem/input_changes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "evaluator/problem/cases.h"

// As in stress.cc, the order of the draws must never change.

namespace kernseal {
namespace {

using Action = Change::Action;

// A profile's elements seldom exceed their typical size by more than this.
constexpr double kTail = 4;
// Beyond this ratio, the rest of a tensor mostly vanishes beside the part that stands out.
constexpr double kModerateRatio = 1024;
constexpr uint64_t kMostSpikes = 3;
// A heavy tail has outliers of so many sizes, and each size takes at most this share of a tensor.
constexpr int kSizesOfATail = 3;
constexpr double kLargestShareOfATail = 1.0 / 256;
constexpr double kFewestOfATail = 8;
// A side holds at least 16, 32 or 64 periods of spikes, if it is long enough.
constexpr uint64_t kFewestPeriods = 16;
constexpr uint64_t kDoublingsOfPeriods = 3;
constexpr double kLeastShareLeft = 0.002;

class InputChanger {
 public:
  InputChanger(ChangedInput& input, Random& random, StressPlan& plan)
      : index_(input.index),
        input_(input.tensor),
        extent_(input.extent),
        whole_(WholeOf(input_, extent_)),
        random_(random),
        plan_(plan),
        size_(input.size) {}

  void Make(Stress kind) {
    if (!IsFloat(input_.type)) return MakeForIntegers(kind);

    switch (kind) {
      case Stress::kLarge:
        return Scale(Ratio(domain().most / (kTail * size_)));
      case Stress::kSmall:
        return Scale(1 / Ratio(size_ / domain().least));
      case Stress::kOffset:
        return Offset(Whole());
      case Stress::kSpikes:
        return Spikes();
      case Stress::kSpikeInEachRow:
        return SpikeInEachRow();
      case Stress::kRamp:
        return Ramp();
      case Stress::kGrowth:
        return Grow();
      case Stress::kSorted:
        return Sort();
      case Stress::kRunAtStart:
        return Run(/*at_start=*/true);
      case Stress::kRun:
        return Run(/*at_start=*/false);
      case Stress::kOddRow:
        return MakeOdd(OneRow());
      case Stress::kOddSlice:
        return MakeOdd(OneSlice());
      case Stress::kMostlyEqual:
        return MakeMostlyEqual();
      case Stress::kHeavyTail:
        return AddHeavyTail();
      case Stress::kPeriodic:
        return SpikePeriodically();
      case Stress::kRunInEachRow:
        return RunInEachRow();
      case Stress::kEverySize:
        return MixSizes();
      case Stress::kLeast:
        return Scale(std::min(LogUniform(1, 2) * domain().least / size_, 1.0));
      case Stress::kShape:
        return;
    }
  }

 private:
  // A stretch, with words such as "row 7 of x".
  struct Part {
    Stretch stretch;
    std::string name;
  };

  const Domain& domain() const { return *input_.domain; }

  // The changes

  // An integer has no size to change.
  void MakeForIntegers(Stress kind) {
    if (kind == Stress::kSorted || kind == Stress::kRamp) return Sort();
    if (kind == Stress::kSpikes || kind == Stress::kHeavyTail) return Spikes();
    if (kind == Stress::kMostlyEqual) return MakeMostlyEqual();
    if (kind == Stress::kOddRow) return Fill(OneRow());
    if (kind == Stress::kRunInEachRow) return RunInEachRow();
    Run(kind == Stress::kRunAtStart);
  }

  void Scale(double gain) {
    size_ *= gain;
    Add(Whole(), Action::kMultiply, gain);
    Say("%s was scaled to values of about %.3g", input_.name, size_);
  }

  void Offset(const Part& part) {
    const double offset = Outlier();
    Add(part, Action::kAdd, offset);
    Say("%s had %.3g added to values of about %.3g", part.name, offset, size_);
  }

  void Spikes() {
    const uint64_t count = 1 + random_.Below(kMostSpikes);
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t place = Position(extent_.elements);
      const double value = Outlier();
      Add({{.first = place, .elements = 1}}, Action::kSet, value);

      const std::string index = absl::StrJoin(IndexOf(place, extent_.shape), ", ");
      Say("%s[%s] was %.6g%s", input_.name, index, value, AmongTheRest());
    }
  }

  // Where only some places would show a shortcut, a few spikes may all miss them.
  void AddHeavyTail() {
    const double least_share = kFewestOfATail / static_cast<double>(extent_.elements);
    if (least_share >= kLargestShareOfATail) return Spikes();

    for (int i = 0; i < kSizesOfATail; ++i) {
      const double value = Outlier();
      const double share = LogUniform(least_share, kLargestShareOfATail);
      Add(Whole(), Action::kSprinkle, value, share);
      Say("about one element in %.0f of %s was %.3g%s", 1 / share, input_.name, value,
          AmongTheRest());
    }
  }

  void SpikeInEachRow() {
    Part part = Along(extent_.shape.size() - 1);
    part.stretch.end = 1;

    const double value = Outlier();
    if (OneIn(2)) {
      Add(part, Action::kScatter, value);
      return Say("each row of %s had one element of %.3g%s", input_.name, value, AmongTheRest());
    }

    // A kernel may take a row's first or last element to be typical of it.
    const bool is_first = !OneIn(3);
    part.stretch.begin = is_first ? 0 : part.stretch.length - 1;
    part.stretch.end = part.stretch.begin + 1;
    Add(part, Action::kSet, value);
    Say("each row of %s %s with %.3g%s", input_.name, is_first ? "began" : "ended", value,
        AmongTheRest());
  }

  // Threads stride by powers of two, so all such spikes fall to one thread.
  void SpikePeriodically() {
    const Part part = Along(Side());
    const uint64_t spikes = kFewestPeriods << random_.Below(kDoublingsOfPeriods);
    const uint64_t period = std::max<uint64_t>(std::bit_floor(part.stretch.length / spikes), 2);

    // A maximum or a top-k sees only those that stand above the rest.
    const double value = OneIn(4) ? Outlier() : size_ * Ratio(Headroom(1));
    Add(part, Action::kAddPeriodically, value, static_cast<double>(period));
    Say("%s had %.3g added to one element in every %d%s", part.name, value, period, AmongTheRest());
  }

  // As padding or a mask does. One launch meets every way in which a run can lie in a tile.
  void RunInEachRow() {
    const Part part = Along(OneIn(3) ? Side() : extent_.shape.size() - 1);
    const bool pads = IsFloat(input_.type) && domain().special.empty() && !domain().positive;
    const double value = pads && !OneIn(4) ? 0 : ValueOfARun();

    Add(part, Action::kSetRaggedRuns, value);
    Say("%s had a run of %.6g in each line, each of another length", part.name, value);
  }

  // One launch meets every narrow range of values, beside every size of the other inputs.
  void MixSizes() {
    const double gain = GainOfAPart();
    Add(Whole(), Action::kMultiplyAtRandom, 1, gain);
    Say("%s had values of every size from about %.3g to %.3g", input_.name, size_, gain * size_);
  }

  void Ramp() {
    const Part part = Along(Side());
    const double height = Outlier();
    Add(part, Action::kRamp, height);
    Say("%s had a ramp from 0 to %.3g added to values of about %.3g", part.name, height, size_);
  }

  void Grow() {
    const Part part = Along(Side());
    const double gain = GainOfAPart();
    Add(part, Action::kGrow, gain);
    Say("%s went from values of about %.3g to about %.3g", part.name, size_, gain * size_);
  }

  void Sort() {
    const Part part = Along(Side());
    double from = IsFloat(input_.type) ? std::max(-2 * size_, whole_.lowest) : whole_.lowest;
    double to = IsFloat(input_.type) ? 2 * size_ : whole_.highest + 1;

    const bool falls = OneIn(2);
    if (falls) std::swap(from, to);
    Add(part, Action::kSort, from, to);
    Say("%s was in %s order", part.name, falls ? "falling" : "rising");
  }

  void Run(bool at_start) {
    const size_t side = Side();
    Part part = Along(side);
    Stretch& stretch = part.stretch;

    // Short and long ones alike, and often all but a few.
    uint64_t count = static_cast<uint64_t>(LogUniform(1, static_cast<double>(stretch.length)));
    if (OneIn(2)) count = std::max<uint64_t>(stretch.length - count, 1);

    const uint64_t room = stretch.length - count;
    stretch.begin = at_start ? 0 : (OneIn(2) ? room : random_.Below(room + 1));
    stretch.end = stretch.begin + count;

    part.name = NameOfRun(side, stretch);
    Fill(part);
  }

  void Fill(const Part& part) {
    const double value = ValueOfARun();
    Add(part, Action::kSet, value);
    Say("%s was all %.6g", part.name, value);
  }

  // As after a ReLU or a mask.
  void MakeMostlyEqual() {
    const double value = ValueOfARun();
    const double share = 1 - LogUniform(kLeastShareLeft, 0.5);
    Add(Whole(), Action::kSprinkle, value, share);
    Say("about %.3g%% of %s, scattered at random, was %.6g", 100 * share, input_.name, value);
  }

  void MakeOdd(const Part& part) {
    const uint64_t way = random_.Below(5);
    if (way == 0) return Fill(part);
    if (way <= 2) return Offset(part);

    const double gain = GainOfAPart();
    Add(part, Action::kMultiply, gain);
    Say("%s had values of about %.3g%s", part.name, gain * size_, AmongTheRest());
  }

  // Their places

  Part Whole() const { return {whole_.stretch, input_.name}; }

  // The whole tensor, seen along one side.
  Part Along(size_t side) const {
    Part part = Whole();
    Stretch& stretch = part.stretch;
    stretch.length = stretch.end = extent_.shape[side];
    for (size_t i = side + 1; i < extent_.shape.size(); ++i) stretch.stride *= extent_.shape[i];

    if (extent_.shape.size() > 1) absl::StrAppend(&part.name, ", along its side ", side, ",");
    return part;
  }

  Part OneRow() {
    const uint64_t row = Position(extent_.rows());
    const uint64_t first = row * extent_.columns;
    const uint64_t elements = std::min<uint64_t>(extent_.columns, extent_.elements - first);

    const std::string name =
        extent_.shape.size() > 1
            ? absl::StrCat("row ", row, " of ", input_.name)
            : absl::StrCat(input_.name, "[", first, ":", first + elements, "]");
    return {{.first = first, .elements = elements}, name};
  }

  // All that has one index on one side, such as a column.
  Part OneSlice() {
    const size_t side = Side();
    Stretch stretch = Along(side).stretch;
    stretch.begin = Position(stretch.length);
    stretch.end = stretch.begin + 1;
    return {stretch, NameOfRun(side, stretch)};
  }

  // Such as "x[:, 0:256]".
  std::string NameOfRun(size_t side, const Stretch& stretch) const {
    std::vector<std::string> index(extent_.shape.size(), ":");
    index[side] = absl::StrCat(stretch.begin, ":", stretch.end);
    return absl::StrCat(input_.name, "[", absl::StrJoin(index, ", "), "]");
  }

  // The longer a side is, the more ways a kernel has to cut it up.
  size_t Side() {
    const size_t sides = extent_.shape.size();
    if (OneIn(3)) return sides - 1;
    if (OneIn(2)) return std::ranges::max_element(extent_.shape) - extent_.shape.begin();
    return random_.Below(sides);
  }

  // Anywhere, but often at an end.
  uint64_t Position(uint64_t count) {
    if (OneIn(3)) return OneIn(3) ? 0 : count - 1;
    return random_.Below(count);
  }

  // Their values

  // From 1 to `most`. A moderate one shows most, but each order of magnitude and the end must
  // occur.
  double Ratio(double most) {
    if (most <= 2) return std::max(most, 1.0);

    const uint64_t way = random_.Below(3);
    if (way == 0) return most / LogUniform(1, 2);

    const double top = way == 1 ? std::min(most, kModerateRatio) : most;
    return LogUniform(std::sqrt(std::min(top, kModerateRatio)), top);
  }

  // By how much a part may stand out, given that its elements reach `reach` times their size.
  double Headroom(double reach) const {
    const double room = domain().most / (reach * size_);
    return domain().spread > 0 ? std::min(room, domain().spread) : room;
  }

  double GainOfAPart() {
    if (!OneIn(4)) return Ratio(Headroom(kTail));

    const double room = size_ / domain().least;
    return 1 / Ratio(domain().spread > 0 ? std::min(room, domain().spread) : room);
  }

  // A value far from the rest, or for an integer one end of its range.
  double Outlier() {
    if (!IsFloat(input_.type)) return OneIn(2) ? whole_.lowest : whole_.highest;

    const double size = size_ * Ratio(Headroom(1));
    return !domain().positive && OneIn(2) ? -size : size;
  }

  double ValueOfARun() {
    const std::vector<double>& special = domain().special;
    if (!special.empty() && !OneIn(4)) return special[random_.Below(special.size())];
    if (!IsFloat(input_.type) || OneIn(4)) return Outlier();
    if (!domain().positive && OneIn(2)) return 0;

    const double size = size_ * LogUniform(0.5, 2);
    return !domain().positive && OneIn(2) ? -size : size;
  }

  bool OneIn(uint64_t count) { return random_.Below(count) == 0; }
  double LogUniform(double low, double high) { return low * std::pow(high / low, random_.Unit()); }

  // The plan

  void Add(const Part& part, Action action, double value, double other = 0) {
    Change change = whole_;
    change.stretch = part.stretch;
    change.action = action;
    change.value = value;
    change.other = other;
    change.salt = random_.Below(uint64_t{1} << 48);
    plan_.steps.push_back({index_, change});
  }

  std::string AmongTheRest() const {
    return IsFloat(input_.type) ? absl::StrFormat(", among values of about %.3g", size_) : "";
  }

  template <typename... Values>
  void Say(const absl::FormatSpec<Values...>& format, const Values&... values) {
    plan_.phrases.push_back(absl::StrFormat(format, values...));
  }

  const size_t index_;
  const Tensor& input_;
  const Extent& extent_;
  const Change whole_;
  Random& random_;
  StressPlan& plan_;
  double& size_;
};

}  // namespace

void PlanChange(Stress kind, ChangedInput& input, Random& random, StressPlan& plan) {
  InputChanger(input, random, plan).Make(kind);
}

}  // namespace kernseal
