// Chooses what a stress launch does to its inputs. docs/stress.md gives the design.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/problem/change.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// A stress launch is named after its chief change. Others come on top of that at random.
enum class Stress : uint8_t {
  kLarge,
  kSmall,
  kOffset,
  kSpikes,
  kSpikeInEachRow,
  kRamp,
  kGrowth,
  kSorted,
  kRunAtStart,
  kRun,
  kOddRow,
  kOddSlice,
  kMostlyEqual,
  kHeavyTail,
  kPeriodic,
  kRunInEachRow,
  kEverySize,
  kLeast,
  // No change: only the shape is unusual.
  kShape,
};

// All but kShape.
inline constexpr size_t kKindsOfChange = static_cast<size_t>(Stress::kShape);

// As a receipt has it, such as "spikes".
std::string NameOf(Stress kind);
std::optional<Stress> StressNamed(const std::string& name);

// The changes of one launch.
struct StressPlan {
  struct Step {
    // An index among the problem's tensors.
    size_t input = 0;
    Change change;
  };

  // In the order in which they are made.
  std::vector<Step> steps;
  // What they do, for the submitter: "x had the value 200 at [3, 3071], among values of about 1".
  std::vector<std::string> phrases;
};

// The same arguments give the same plan, so a receipt's key replays it.
StressPlan PlanStress(const Problem& problem, const Case& shape, size_t profile, Stress kind,
                      const std::string& key);

// A change to the whole of an input that leaves it as it is, for the caller to complete.
Change WholeOf(const Tensor& input, const Extent& extent);

}  // namespace kernseal
