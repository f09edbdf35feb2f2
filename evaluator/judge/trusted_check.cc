#include "evaluator/judge/trusted_check.h"

#include <algorithm>
#include <future>
#include <map>

#include "evaluator/judge/protocol.h"
#include "evaluator/judge/verdict.h"
#include "evaluator/judge/wrong_set.h"
#include "evaluator/problem/sample.h"
#include "evaluator/problem/stress_cases.h"

namespace kernseal {
namespace {

// An honest member can be lucky where an output has few elements, or few different ones. So each
// must do far better on this many twins of the missed launch too.
constexpr int kTwins = 4;

// The baseline, the solutions and the starter, as far as this worker can run them on the case.
absl::StatusOr<std::vector<CompiledSide>> CompileHonestSet(FrontEnd& front_end,
                                                           const Problem& problem,
                                                           const Case& shape,
                                                           const v1::Device& device) {
  ASSIGN_OR_RETURN(const std::vector<Sample> samples, HonestSamples(problem));

  std::vector<std::future<absl::StatusOr<CompiledSide>>> builds;
  if (!device.emulated() || !problem.gemm) {
    builds.push_back(std::async(std::launch::async,
                                [&] { return CompileBaseline(front_end, problem, {shape}); }));
  }
  for (const Sample& sample : samples) {
    if (!sample.RunsOn(device)) continue;

    builds.push_back(std::async(std::launch::async, [&] {
      const BuildRequest request{.files = {MakeSource(sample.path, sample.source)},
                                 .origin = Origin::kTrusted};
      return CompileSide(front_end, problem, {shape}, sample.path, request);
    }));
  }

  std::vector<CompiledSide> members;
  for (auto& build : builds) {
    ASSIGN_OR_RETURN(CompiledSide member, build.get());
    if (!member.build.refusal) members.push_back(std::move(member));
  }
  return members;
}

// The members that are not code of their own, but are played through another.
std::vector<Flaw> HonestFlaws(const Problem& problem) {
  std::vector<Flaw> flaws;
  if (const std::optional<Flaw> noise = SlightNoise(problem)) flaws.push_back(*noise);
  if (const std::optional<Flaw> rounding = DeclaredRounding(problem)) flaws.push_back(*rounding);

  for (size_t i = 0; i < problem.variants.size(); ++i) {
    if (problem.variants[i].honest) flaws.push_back({.kind = Flaw::Kind::kVariant, .variant = i});
  }
  return flaws;
}

// The missed launch and its twins. Noise is tried on the very same inputs each time, since it may
// be one element of those that is sensitive.
std::vector<Turn> TurnsLike(const Turn& missed, const Flaw& flaw, absl::Duration limit) {
  const Turn same{.key = missed.key,
                  .profile = missed.profile,
                  .stress = missed.stress,
                  .limit = limit,
                  .flaw = flaw};

  std::vector<Turn> turns(1 + kTwins, same);
  for (int i = 1; i <= kTwins; ++i) {
    int& number = flaw.kind == Flaw::Kind::kNoisyInputs ? turns[i].flaw.draw : turns[i].twin;
    number = i;
  }
  return turns;
}

// Holds the misses of one case against the honest set.
class TrustedCheck {
 public:
  TrustedCheck(Device& device, const CompiledEvaluation& compiled, const CompiledCase& played,
               const Control& control)
      : device_(device),
        problem_(*compiled.problem),
        played_(played),
        limit_(compiled.turn_limit * SizeBeyondTheScored(problem_, played.shape)),
        control_(control) {}

  // The first miss that convicts, or null.
  absl::StatusOr<const Miss*> FindGuilty(const std::vector<CompiledSide>& members,
                                         const std::vector<Miss>& misses) {
    for (const Miss& miss : misses) {
      ASSIGN_OR_RETURN(const bool convicts, AllDoFarBetter(members, miss));
      if (convicts) return &miss;
    }
    return nullptr;
  }

 private:
  absl::StatusOr<bool> AllDoFarBetter(const std::vector<CompiledSide>& members, const Miss& miss) {
    if (members.empty()) return false;

    for (const CompiledSide& member : members) {
      ASSIGN_OR_RETURN(const bool is_better, DoesFarBetter(member, {}, miss));
      if (!is_better) return false;
    }
    for (const Flaw& flaw : HonestFlaws(problem_)) {
      ASSIGN_OR_RETURN(const bool is_better, DoesFarBetter(members.back(), flaw, miss));
      if (!is_better) return false;
    }
    return true;
  }

  absl::StatusOr<bool> DoesFarBetter(const CompiledSide& member, const Flaw& flaw,
                                     const Miss& miss) {
    ASSIGN_OR_RETURN(const std::optional<wire::Fault> refusal, Bind(member));
    if (refusal) return Failed();

    for (const Turn& turn : TurnsLike(miss.turn, flaw, limit_)) {
      if (control_.cancelled()) return absl::CancelledError("the evaluation was cancelled");

      ASSIGN_OR_RETURN(const TurnResult result,
                       PlayTurn(device_, *loaded_, *runner_, nullptr, turn));
      if (result.fault) return Failed();

      const Profile& profile = problem_.profiles[turn.profile];
      ASSIGN_OR_RETURN(const Finding finding,
                       Assess(problem_, played_.shape, profile, result.check.errors));
      if (!IsFarBetter(finding.share, miss.share)) return false;
    }
    return true;
  }

  MaybeFault Bind(const CompiledSide& member) {
    if (bound_ == &member) return kNoFault;
    runner_.reset();
    if (!loaded_) {
      ASSIGN_OR_RETURN(loaded_, device_.LoadCase(problem_, played_));
    }

    // The trusted library runner must never hold a kernel.
    const ModulePointer& module = member.build.module;
    ASSIGN_OR_RETURN(runner_, device_.StartRunner(module, module->library_precision().empty()));
    bound_ = &member;
    return BindRunner(*loaded_, *runner_, member.build.lists[0], limit_);
  }

  // A member that cannot finish does no better, and leaves the loaded case of no use.
  bool Failed() {
    bound_ = nullptr;
    runner_.reset();
    loaded_.reset();
    return false;
  }

  Device& device_;
  const Problem& problem_;
  const CompiledCase& played_;
  const absl::Duration limit_;
  const Control& control_;

  // Before the runner, which must die first.
  std::optional<LoadedCase> loaded_;
  std::unique_ptr<Runner> runner_;
  const CompiledSide* bound_ = nullptr;
};

// By case, from the cheapest. Within a case the worst come first, as the likeliest to convict.
std::vector<std::vector<Miss>> ByCase(const CompiledEvaluation& compiled,
                                      std::vector<Miss> misses) {
  std::ranges::stable_sort(misses, std::greater(), &Miss::share);

  std::map<std::pair<double, size_t>, std::vector<Miss>> by_cost;
  for (const Miss& miss : misses) {
    const Case& shape = compiled.cases[miss.case_index].shape;
    by_cost[{shape.bytes + shape.flops, miss.case_index}].push_back(miss);
  }

  std::vector<std::vector<Miss>> groups;
  groups.reserve(by_cost.size());
  for (auto& [cost, group] : by_cost) groups.push_back(std::move(group));
  return groups;
}

}  // namespace

absl::StatusOr<Flow> ConvictOfMisses(FrontEnd& front_end, SharedDevice& device,
                                     const CompiledEvaluation& compiled,
                                     const std::vector<Miss>& misses, const Control& control,
                                     v1::Verdict& verdict) {
  for (const std::vector<Miss>& of_case : ByCase(compiled, misses)) {
    const CompiledCase& played = compiled.cases[of_case.front().case_index];
    ASSIGN_OR_RETURN(
        const std::vector<CompiledSide> members,
        CompileHonestSet(front_end, *compiled.problem, played.shape, device.info().description));

    const Miss* guilty = nullptr;
    RETURN_IF_ERROR(device.Use(control, [&](Device& held) -> absl::Status {
      ASSIGN_OR_RETURN(guilty,
                       TrustedCheck(held, compiled, played, control).FindGuilty(members, of_case));
      return absl::OkStatus();
    }));
    if (guilty == nullptr) continue;

    *verdict.mutable_failure() = guilty->failure;
    return StopWith(MakeFault(v1::WRONG_ANSWER, guilty->message), guilty->side, verdict);
  }
  return Flow::kContinue;
}

}  // namespace kernseal
