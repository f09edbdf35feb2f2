#include "evaluator/judge/admission.h"

#include <algorithm>
#include <future>
#include <set>

#include "base/crypto.h"
#include "evaluator/judge/referee.h"
#include "evaluator/judge/wrong_set.h"
#include "evaluator/launch/scopes.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/sample.h"

namespace kernseal {
namespace {

constexpr int64_t kDrawnCases = 8;
// A small output gives few errors on each launch, so its tail takes more launches to see.
constexpr int64_t kFewElements = 1024;

struct Member {
  Entrant entrant;
  bool honest = true;
  std::unique_ptr<Runner> runner;
};

// The errors of one launch.
struct Observation {
  size_t case_index;
  size_t profile;
  std::string member;
  // Empty for a member of the honest set.
  std::string objection;
  std::vector<Errors> errors;
};

class Admitter {
 public:
  Admitter(FrontEnd& front_end, Device& device, const Problem& problem, const Control& control)
      : front_end_(front_end),
        device_(device),
        problem_(problem),
        control_(control),
        emulated_(device.info().target.emulated()) {
    problem_.admission = Admission{problem.definition, device.info().description.name(), emulated_};
  }

  absl::StatusOr<AdmissionReport> Run() {
    Going going = Observe();
    if (absl::IsInvalidArgument(going.status()) || absl::IsAborted(going.status()))
      going = Object(Message(going.status()));
    ASSIGN_OR_RETURN(const bool observed, going);
    if (observed && problem_.rule.kind == RuleKind::kCalibrated) Calibrate();
    if (observed) RETURN_IF_ERROR(Weigh());
    return AdmissionReport{admission(), std::move(margins_)};
  }

 private:
  Admission& admission() { return *problem_.admission; }

  // Only the first place of each objection is kept.
  Going Object(const std::string& objection, const std::string& place = "") {
    if (objected_.insert(objection).second) admission().objections.push_back(objection + place);
    return false;
  }

  std::string Place(size_t case_index, size_t profile) const {
    return absl::StrCat(" in case ", Describe(problem_, cases_[case_index].shape), ", profile ",
                        problem_.profiles[profile].name);
  }

  Going Observe() {
    control_.progress("compiling");
    GO_ON(Compile());
    for (size_t i = 0; i < cases_.size(); ++i) {
      control_.progress("running " + cases_[i].shape.name);
      GO_ON(ObserveCase(i));
    }
    return true;
  }

  Going Compile() {
    Random random(RandomBytes(32));
    const std::vector<Case> cases =
        CasesToRun(problem_, problem_.drawn_cases > 0 ? kDrawnCases : 0, emulated_, random);
    if (cases.empty()) return Object("no case is small enough to emulate");
    ASSIGN_OR_RETURN(std::vector<Sample> samples, HonestSamples(problem_));
    ASSIGN_OR_RETURN(const std::vector<Sample> cheats, Cheats(problem_));
    std::ranges::copy_if(cheats, std::back_inserter(samples), &Sample::in_wrong_set);
    std::erase_if(samples, [&](const Sample& sample) { return emulated_ && sample.needs_gpu; });
    std::vector<std::future<absl::StatusOr<Entrant>>> builds;
    builds.reserve(samples.size());
    for (const Sample& sample : samples) {
      builds.push_back(std::async(std::launch::async, [&] {
        return BuildEntrant(front_end_, problem_, cases, sample.path,
                            {.files = {MakeSource(sample.path, sample.source)}});
      }));
    }
    auto prepared = PrepareCases(front_end_, problem_, cases);
    if (!prepared.ok()) return Object(Message(prepared.status()));
    cases_ = *std::move(prepared);
    if (!emulated_ || !problem_.gemm) {
      auto baseline = BuildBaseline(front_end_, problem_, cases);
      if (!baseline.ok()) return Object("the baseline fails: " + Message(baseline.status()));
      baseline->name = "the baseline";
      members_.push_back({*std::move(baseline)});
    }
    for (size_t i = 0; i < samples.size(); ++i) {
      ASSIGN_OR_RETURN(Entrant entrant, builds[i].get());
      if (const auto& fault = entrant.build.refusal)
        return Object(absl::StrCat(entrant.name, ":", fault->line(), ": ", fault->message()));
      members_.push_back({std::move(entrant), !samples[i].in_wrong_set});
    }
    if (members_.empty() || !members_[0].honest) return Object("every honest solution needs a GPU");
    return true;
  }

  // Under emulation the largest case that the pack declares stands in for the scored ones.
  bool IsProving(size_t index) const {
    if (!emulated_) return cases_[index].shape.scored;
    const auto size = [](const PreparedCase& prepared) {
      return prepared.shape.name.starts_with("drawn-") ? 0 : prepared.shape.bytes;
    };
    return &cases_[index] == &*std::ranges::max_element(cases_, {}, size);
  }

  Going ObserveCase(size_t index) {
    stage_.reset();
    ASSIGN_OR_RETURN(stage_, device_.Prepare(problem_, cases_[index]));
    for (Member& member : members_) {
      if (!member.honest && !IsProving(index)) continue;
      if (member.runner == nullptr) {
        ASSIGN_OR_RETURN(member.runner,
                         device_.StartRunner(member.entrant.build.module, member.entrant.trusted));
      }
      ASSIGN_OR_RETURN(const auto fault,
                       stage_->Bind(*member.runner, member.entrant.build.lists[index],
                                    TurnLimit(problem_, emulated_)));
      if (fault)
        return Object(absl::StrCat(member.entrant.name, " fails in case ", cases_[index].shape.name,
                                   ": ", fault->message()));
    }
    const auto few = [&](size_t output) {
      return cases_[index].shape.extents[output].elements < kFewElements;
    };
    const bool sparse = std::ranges::any_of(Outputs(problem_), few);
    for (size_t profile = 0; profile < problem_.profiles.size(); ++profile) {
      GO_ON(ObserveHonestSet(index, profile, (IsProving(index) ? 4 : 1) * (sparse ? 6 : 1)));
      if (IsProving(index)) GO_ON(ObserveWrongSet(index, profile, sparse ? 4 : 2));
    }
    return true;
  }

  Going ObserveHonestSet(size_t index, size_t profile, int launches) {
    for (Member& member : members_) {
      if (!member.honest) continue;
      const Observation about{index, profile, member.entrant.name};
      GO_ON(Play(member, about, {}, launches));
      if (IsSampled(problem_, cases_[index].shape))
        GO_ON(Play(member, about, {.full_check = false}, 1));
      if (problem_.rule.repeatable) GO_ON(Play(member, about, {.key = RandomBytes(32)}, 2));
    }
    const std::optional<Flaw> rounding = DeclaredRounding(problem_);
    return rounding ? Play(members_[0], {index, profile, "inputs in the declared precision"},
                           {.flaw = *rounding}, launches)
                    : true;
  }

  Going ObserveWrongSet(size_t index, size_t profile, int launches) {
    for (const WrongAnswer& wrong : WrongSet(problem_, cases_[index])) {
      GO_ON(Play(members_[0], {index, profile, wrong.name, wrong.objection},
                 {.full_check = wrong.full_check, .flaw = wrong.flaw}, launches));
    }
    for (Member& member : members_) {
      if (!member.honest)
        GO_ON(Play(member, {index, profile, member.entrant.name, member.entrant.name + " passes"},
                   {}, launches));
    }
    return true;
  }

  // With a key in `turn`, every launch gets the same inputs and must give the same bits.
  Going Play(Member& member, const Observation& about, Turn turn, int launches) {
    const bool repeated = !turn.key.empty();
    turn.profile = about.profile;
    turn.limit = TurnLimit(problem_, emulated_);
    std::set<uint64_t> fingerprints;
    for (int i = 0; i < launches; ++i) {
      if (!repeated) turn.key = RandomBytes(32);
      ASSIGN_OR_RETURN(TurnResult result, stage_->Play(*member.runner, turn));
      if (result.fault)
        return Object(member.entrant.name + " fails",
                      Place(about.case_index, about.profile) + ": " + result.fault->message());
      fingerprints.insert(result.fingerprint);
      observations_.emplace_back(about).errors = std::move(result.errors);
    }
    if (repeated && fingerprints.size() > 1)
      return Object(member.entrant.name + " is not repeatable",
                    Place(about.case_index, about.profile));
    return true;
  }

  void Calibrate() {
    const double unit = AccumulationUnit(problem_.precision);
    const double multiple = problem_.rule.multiple;
    const std::vector<size_t> outputs = Outputs(problem_);
    for (const Observation& seen : observations_) {
      for (size_t i = 0; i < outputs.size() && seen.objection.empty(); ++i) {
        const Tensor& tensor = problem_.tensors[outputs[i]];
        if (!IsFloat(tensor.type)) continue;
        // A broken solution must fail its own assessment, not widen everyone's limit.
        const Errors errors = seen.errors[i].element <= LargestHonestError(problem_.precision)
                                  ? seen.errors[i]
                                  : Errors{};
        const Case& shape = cases_[seen.case_index].shape;
        // Rows of any length and count are among the other cases, so only their elements are
        // bounded.
        Tolerance& any =
            admission().tolerances[ToleranceKey({}, problem_.profiles[seen.profile], tensor)];
        any.element = std::max({any.element, multiple * errors.element, 4 * unit});
        if (!shape.scored) continue;
        Tolerance& own =
            admission().tolerances[ToleranceKey(shape, problem_.profiles[seen.profile], tensor)];
        own.element = std::max({own.element, multiple * errors.element, 4 * unit});
        own.row = std::max({own.row, multiple * errors.row, 2 * unit});
        if (problem_.rule.bounds_bias)
          own.bias = std::max({own.bias, multiple * errors.bias, unit / 2});
      }
    }
  }

  absl::Status Weigh() {
    std::vector<const Observation*> firsts;
    for (const Observation& seen : observations_) {
      const Case& shape = cases_[seen.case_index].shape;
      const Profile& profile = problem_.profiles[seen.profile];
      ASSIGN_OR_RETURN(const Finding finding, Assess(problem_, shape, profile, seen.errors));
      const Margin margin{IsProving(seen.case_index) ? shape.name : "*", profile.name, seen.member,
                          seen.objection.empty(), finding.share};
      if (margin.honest && !finding.passes())
        Object(seen.member + " fails",
               Place(seen.case_index, seen.profile) + ": " + finding.message)
            .IgnoreError();
      const auto same = std::ranges::find_if(margins_, [&](const Margin& other) {
        return other.case_name == margin.case_name && other.profile == margin.profile &&
               other.member == margin.member;
      });
      if (same != margins_.end()) {
        same->share = std::max(same->share, margin.share);
      } else {
        margins_.push_back(margin);
        firsts.push_back(&seen);
      }
    }
    for (size_t i = 0; i < margins_.size(); ++i) {
      if (!margins_[i].honest && margins_[i].share <= 1)
        Object(firsts[i]->objection, Place(firsts[i]->case_index, firsts[i]->profile))
            .IgnoreError();
    }
    return absl::OkStatus();
  }

  FrontEnd& front_end_;
  Device& device_;
  Problem problem_;
  const Control& control_;
  const bool emulated_;
  std::vector<PreparedCase> cases_;
  std::unique_ptr<Stage> stage_;
  // The first is honest, and gives the answers that the wrong set spoils.
  std::vector<Member> members_;
  std::vector<Observation> observations_;
  std::vector<Margin> margins_;
  std::set<std::string> objected_;
};

}  // namespace

absl::StatusOr<AdmissionReport> AdmitProblem(FrontEnd& front_end, Device& device,
                                             const Problem& problem, const Control& control) {
  return Admitter(front_end, device, problem, control).Run();
}

}  // namespace kernseal
