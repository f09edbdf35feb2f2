// Decides what kind of stress comes next in an evaluation.
#pragma once

#include <vector>

#include "base/crypto.h"
#include "evaluator/device/turn.h"

namespace kernseal {

// Deals every kind of change once, in a secret order, before it repeats any.
class StressDeck {
 public:
  StressDeck(const std::string& seed, size_t profiles)
      : random_(DeriveKey(seed, "stress deck")), profiles_(profiles) {}

  // A stress launch with a random profile. It has no key yet.
  Turn Deal() {
    if (left_.empty()) {
      for (size_t i = 0; i < kKindsOfChange; ++i) left_.push_back(static_cast<Stress>(i));
    }
    std::swap(left_[random_.Below(left_.size())], left_.back());

    const Stress kind = left_.back();
    left_.pop_back();
    return OfKind(kind);
  }

  Turn OfKind(Stress kind) {
    return {.profile = random_.Below(profiles_), .stress = kind, .uncharged = true};
  }

 private:
  Random random_;
  const size_t profiles_;
  std::vector<Stress> left_;
};

}  // namespace kernseal
