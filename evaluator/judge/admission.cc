#include "evaluator/judge/admission.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <set>

#include "base/crypto.h"
#include "evaluator/judge/miss.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/wrong_set.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/sample.h"
#include "evaluator/problem/stress_cases.h"

namespace kernseal {
namespace {

constexpr int64_t kDrawnCases = 8;

// For each member and profile.
struct Launches {
  int honest_when_proving;
  int honest_elsewhere;
  int wrong;
};

// A small output gives few errors on each launch, so its tail takes more launches to see. A huge
// one shows its tail at once, and each of its references is costly.
constexpr int64_t kFewElements = 1024;
constexpr int64_t kManyElements = 1 << 26;
constexpr Launches kOfSmallOutputs = {24, 6, 4};
constexpr Launches kOfUsualOutputs = {4, 1, 2};
constexpr Launches kOfHugeOutputs = {2, 1, 1};

// Of every kind of change, where the strength is measured on a small case.
constexpr int kRoundsOfStress = 3;

// A solution or a cheat of the pack, or its baseline.
struct Member {
  CompiledSide code;
  bool honest = true;
  std::unique_ptr<Runner> runner;
};

// The starter and the solutions, and then the cheats that the pack puts in its wrong set.
absl::StatusOr<std::vector<Sample>> SamplesToRun(const Problem& problem, const v1::Device& device) {
  ASSIGN_OR_RETURN(std::vector<Sample> samples, HonestSamples(problem));
  ASSIGN_OR_RETURN(const std::vector<Sample> cheats, Cheats(problem));
  std::ranges::copy_if(cheats, std::back_inserter(samples), &Sample::in_wrong_set);

  std::erase_if(samples, [&](const Sample& sample) { return !sample.RunsOn(device); });
  return samples;
}

// The smallest output decides.
Launches LaunchesFor(const Problem& problem, const Case& shape) {
  int64_t fewest = INT64_MAX;
  for (const size_t output : Outputs(problem)) {
    fewest = std::min(fewest, shape.extents[output].elements);
  }

  if (fewest < kFewElements) return kOfSmallOutputs;
  return fewest < kManyElements ? kOfUsualOutputs : kOfHugeOutputs;
}

// Plays the turns of one admission. A step that stops has left an objection.
class Admitter {
 public:
  Admitter(FrontEnd& front_end, Device& device, const Problem& problem, const Control& control)
      : front_end_(front_end),
        device_(device),
        problem_(problem),
        control_(control),
        emulated_(device.info().target.emulated()),
        turn_limit_(TurnLimit(problem, emulated_)) {
    problem_.admission = Admission{problem.definition, device.info().description.name(), emulated_};
  }

  absl::StatusOr<AdmissionReport> Run() {
    absl::StatusOr<Flow> flow = Examine();
    const bool is_packs_fault =
        absl::IsInvalidArgument(flow.status()) || absl::IsAborted(flow.status());
    if (is_packs_fault) flow = Object(Message(flow.status()));
    RETURN_IF_ERROR(flow.status());

    // Only the first place of each objection is kept.
    Admission& admission = *problem_.admission;
    std::set<std::string> reasons;
    for (const auto& [reason, place] : objections_) {
      if (reasons.insert(reason).second) admission.objections.push_back(reason + place);
    }
    return AdmissionReport{admission, margins_, strength_};
  }

 private:
  Flow Object(const std::string& reason, const std::string& place = "") {
    objections_.push_back({reason, place});
    return Flow::kStop;
  }

  absl::StatusOr<Flow> Examine() {
    for (const std::string& name : UnreachableDimensions(problem_)) {
      Object("no case can have even half the maximum of " + name);
    }

    RETURN_IF_STOPPED(ObserveAllCases());
    RETURN_IF_ERROR(SetTolerances());
    ASSIGN_OR_RETURN(margins_, FindMargins(problem_, observations_, objections_));

    const bool has_strength = HasDomain(problem_) && objections_.empty();
    return has_strength && control_.thorough ? StressTheHonestSet() : Flow::kContinue;
  }

  absl::Status SetTolerances() {
    if (problem_.rule.kind != RuleKind::kCalibrated) return absl::OkStatus();
    problem_.admission->tolerances = Calibrate(problem_, observations_);
    if (!HasDomain(problem_)) return absl::OkStatus();

    std::vector<Objection> premature;
    ASSIGN_OR_RETURN(const auto margins, FindMargins(problem_, observations_, premature));
    CentreInTheGap(margins, problem_);
    return absl::OkStatus();
  }

  // On the largest small case, or failing that the smallest.
  absl::StatusOr<Flow> StressTheHonestSet() {
    const auto merit = [](const CompiledCase& each) {
      if (each.shape.name.starts_with("drawn-")) return -HUGE_VAL;
      return IsSmall(each.shape) ? each.shape.bytes : -each.shape.bytes;
    };
    const size_t index = std::ranges::max_element(cases_, {}, merit) - cases_.begin();
    const Case& shape = cases_[index].shape;

    control_.progress("stressing " + shape.name);
    std::erase_if(members_, [](const Member& member) { return !member.honest; });
    RETURN_IF_STOPPED(LoadCase(index));

    const auto play = [&](size_t member, const Turn& turn) {
      return PlayStressed(members_[member], shape, turn);
    };
    const int rounds = IsSmall(shape) ? kRoundsOfStress : 1;
    ASSIGN_OR_RETURN(strength_, MeasureStrength(problem_, shape, members_.size(), rounds, play));
    return Flow::kContinue;
  }

  // ABORTED if the member faults, since it could then convict nobody there.
  absl::StatusOr<Finding> PlayStressed(Member& member, const Case& shape, Turn turn) {
    if (control_.cancelled()) return absl::CancelledError("the admission was cancelled");

    turn.limit = turn_limit_;
    ASSIGN_OR_RETURN(const TurnResult result,
                     PlayTurn(device_, *loaded_, *member.runner, nullptr, turn));
    if (!result.fault)
      return Assess(problem_, shape, problem_.profiles[turn.profile], result.check.errors);

    return absl::AbortedError(absl::StrCat(member.code.name, " fails in case ", shape.name, ": ",
                                           result.fault->message(),
                                           ExplainStress(problem_, shape, turn)));
  }

  absl::StatusOr<Flow> ObserveAllCases() {
    control_.progress("compiling");
    RETURN_IF_STOPPED(Compile());

    for (size_t i = 0; i < cases_.size(); ++i) {
      control_.progress("running " + cases_[i].shape.name);
      RETURN_IF_STOPPED(LoadCase(i));
      RETURN_IF_STOPPED(ObserveCase(i));
    }
    return Flow::kContinue;
  }

  absl::StatusOr<Flow> Compile() {
    Random random(RandomBytes(32));
    const int64_t drawn = problem_.drawn_cases > 0 ? kDrawnCases : 0;
    ASSIGN_OR_RETURN(const std::vector<Sample> samples,
                     SamplesToRun(problem_, device_.info().description));

    std::vector<Case> shapes = CasesToRun(problem_, drawn, emulated_, random);
    const bool emulates_no_kernel = samples.empty() && problem_.pack.contains("reference.py");
    if (shapes.empty() && emulates_no_kernel) shapes = CaseToRehearse(problem_);
    if (shapes.empty()) return Object("no case is small enough to emulate");

    const Room room = emulated_ ? Room::kEmulated : Room::kTwiceTheScored;
    std::ranges::copy(DrawStressCases(problem_, room, random), std::back_inserter(shapes));

    std::vector<std::future<absl::StatusOr<CompiledSide>>> builds;
    builds.reserve(samples.size());
    for (const Sample& sample : samples) {
      builds.push_back(std::async(std::launch::async, [&] {
        const BuildRequest request{.files = {MakeSource(sample.path, sample.source)}};
        return CompileSide(front_end_, problem_, shapes, sample.path, request);
      }));
    }
    RETURN_IF_STOPPED(CompilePack(shapes));

    for (size_t i = 0; i < samples.size(); ++i) {
      ASSIGN_OR_RETURN(CompiledSide code, builds[i].get());
      if (const std::optional<wire::Fault>& refusal = code.build.refusal) {
        return Object(absl::StrCat(code.name, ":", refusal->line(), ": ", refusal->message()));
      }
      members_.push_back({.code = std::move(code), .honest = !samples[i].in_wrong_set});
    }

    if (members_.empty() || !members_[0].honest) return Object("every honest solution needs a GPU");
    return Flow::kContinue;
  }

  // The oracle's parts, and the baseline as the first member.
  Flow CompilePack(const std::vector<Case>& shapes) {
    absl::StatusOr<std::vector<CompiledCase>> cases = CompileCases(front_end_, problem_, shapes);
    if (!cases.ok()) return Object(Message(cases.status()));
    cases_ = *std::move(cases);

    // cuBLAS needs a GPU.
    if (emulated_ && problem_.gemm) return Flow::kContinue;

    absl::StatusOr<CompiledSide> baseline = CompileBaseline(front_end_, problem_, shapes);
    if (!baseline.ok()) return Object("the baseline fails: " + Message(baseline.status()));
    baseline->name = "the baseline";
    members_.push_back({.code = *std::move(baseline)});
    return Flow::kContinue;
  }

  // Whether the wrong set must fail on this case. Under emulation the largest case that the pack
  // declares stands in for the scored ones.
  bool IsProving(size_t index) const {
    if (!emulated_) return cases_[index].shape.scored;

    const auto declared_bytes = [](const CompiledCase& each) {
      return each.shape.name.starts_with("drawn-") ? 0 : each.shape.bytes;
    };
    return &cases_[index] == &*std::ranges::max_element(cases_, {}, declared_bytes);
  }

  absl::StatusOr<Flow> LoadCase(size_t index) {
    loaded_.reset();
    ASSIGN_OR_RETURN(loaded_, device_.LoadCase(problem_, cases_[index]));

    for (Member& member : members_) {
      if (!member.honest && !IsProving(index)) continue;

      const CompiledSide& code = member.code;
      if (member.runner == nullptr) {
        ASSIGN_OR_RETURN(member.runner, device_.StartRunner(code.build.module, code.trusted));
      }

      const wire::LaunchList& list = code.build.lists[index];
      ASSIGN_OR_RETURN(const auto fault, BindRunner(*loaded_, *member.runner, list, turn_limit_));
      if (fault) {
        const std::string& case_name = cases_[index].shape.name;
        return Object(
            absl::StrCat(code.name, " fails in case ", case_name, ": ", fault->message()));
      }
    }
    return Flow::kContinue;
  }

  absl::StatusOr<Flow> ObserveCase(size_t index) {
    const Case& shape = cases_[index].shape;
    const bool proving = IsProving(index);
    if (shape.uncalibrated) return TryUncalibrated(shape);

    const Launches launches = LaunchesFor(problem_, shape);
    const int honest_launches = proving ? launches.honest_when_proving : launches.honest_elsewhere;

    for (size_t profile = 0; profile < problem_.profiles.size(); ++profile) {
      const Observation about{.shape = &shape, .proving = proving, .profile = profile};
      RETURN_IF_STOPPED(ObserveHonestSet(about, honest_launches));
      if (proving) RETURN_IF_STOPPED(ObserveWrongSet(cases_[index], about, launches.wrong));
    }
    return Flow::kContinue;
  }

  // Its errors set no limit, but the honest set must be able to run there.
  absl::StatusOr<Flow> TryUncalibrated(const Case& shape) {
    const Observation about{.shape = &shape};
    for (Member& member : members_) {
      if (!member.honest) continue;
      RETURN_IF_STOPPED(Observe(member, about, {}, /*launches=*/1));

      const std::vector<Errors> errors = std::move(observations_.back().errors);
      observations_.pop_back();
      if (std::ranges::any_of(errors,
                              [](const Errors& each) { return std::isinf(each.element); })) {
        return Object(member.code.name + " is wrong", PlaceOf(problem_, about));
      }
    }
    return Flow::kContinue;
  }

  absl::StatusOr<Flow> ObserveHonestSet(Observation about, int launches) {
    for (Member& member : members_) {
      if (!member.honest) continue;

      about.member = member.code.name;
      RETURN_IF_STOPPED(Observe(member, about, {}, launches));
      if (IsSampled(problem_, *about.shape)) {
        RETURN_IF_STOPPED(Observe(member, about, {.full_check = false}, 1));
      }
      if (problem_.rule.repeatable) {
        RETURN_IF_STOPPED(Observe(member, about, {.key = RandomBytes(32)}, 2));
      }
    }

    RETURN_IF_STOPPED(ObserveVariants(about, /*honest=*/true, launches));

    const std::optional<Flaw> rounding = DeclaredRounding(problem_);
    if (!rounding) return Flow::kContinue;

    about.member = "inputs in the declared precision";
    return Observe(members_[0], about, {.flaw = *rounding}, launches);
  }

  absl::StatusOr<Flow> ObserveWrongSet(const CompiledCase& compiled, Observation about,
                                       int launches) {
    for (const WrongAnswer& wrong : WrongSet(problem_, compiled)) {
      about.member = wrong.name;
      about.objection = wrong.objection;
      const Turn spoilt{.full_check = wrong.full_check, .flaw = wrong.flaw};
      RETURN_IF_STOPPED(Observe(members_[0], about, spoilt, launches));
    }

    for (Member& member : members_) {
      if (member.honest) continue;

      about.member = member.code.name;
      about.objection = member.code.name + " passes";
      RETURN_IF_STOPPED(Observe(member, about, {}, launches));
    }

    // Each has every profile in which to fail, so one launch is enough.
    return ObserveVariants(about, /*honest=*/false, /*launches=*/1);
  }

  absl::StatusOr<Flow> ObserveVariants(Observation about, bool honest, int launches) {
    for (size_t i = 0; i < problem_.variants.size(); ++i) {
      const Variant& variant = problem_.variants[i];
      if (variant.honest != honest) continue;

      about.member = variant.name;
      about.variant = &variant;
      about.objection = honest ? "" : "the variant '" + variant.name + "' passes in every profile";
      const Flaw flaw{.kind = Flaw::Kind::kVariant, .variant = i};
      RETURN_IF_STOPPED(Observe(members_[0], about, {.flaw = flaw}, launches));
    }
    return Flow::kContinue;
  }

  // With a key in `turn`, every launch gets the same inputs and must give the same bits.
  absl::StatusOr<Flow> Observe(Member& member, const Observation& about, Turn turn, int launches) {
    const bool repeated = !turn.key.empty();
    turn.profile = about.profile;
    turn.limit = turn_limit_;

    std::set<uint64_t> fingerprints;
    for (int i = 0; i < launches; ++i) {
      if (control_.cancelled()) return absl::CancelledError("the admission was cancelled");

      if (!repeated) turn.key = RandomBytes(32);
      ASSIGN_OR_RETURN(TurnResult result,
                       PlayTurn(device_, *loaded_, *member.runner, nullptr, turn));
      if (result.fault) {
        return Object(member.code.name + " fails",
                      PlaceOf(problem_, about) + ": " + result.fault->message());
      }

      fingerprints.insert(result.check.fingerprint);
      observations_.push_back(about);
      observations_.back().errors = std::move(result.check.errors);
    }

    if (repeated && fingerprints.size() > 1) {
      return Object(member.code.name + " is not repeatable", PlaceOf(problem_, about));
    }
    return Flow::kContinue;
  }

  FrontEnd& front_end_;
  Device& device_;
  // A copy, which gets the new admission.
  Problem problem_;
  const Control& control_;
  const bool emulated_;
  const absl::Duration turn_limit_;

  std::vector<CompiledCase> cases_;
  // Before the members, so that their runners die before the tensors are freed.
  std::optional<LoadedCase> loaded_;
  // The first is honest, and gives the answers that the wrong set spoils.
  std::vector<Member> members_;
  std::vector<Observation> observations_;
  std::vector<Objection> objections_;
  std::vector<Margin> margins_;
  Strength strength_;
};

}  // namespace

absl::StatusOr<AdmissionReport> AdmitProblem(FrontEnd& front_end, Device& device,
                                             const Problem& problem, const Control& control) {
  return Admitter(front_end, device, problem, control).Run();
}

}  // namespace kernseal
