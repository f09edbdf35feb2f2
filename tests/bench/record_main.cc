// Builds and records answers at their problems' scored sizes, with no GPU. Emulation would do so
// only at a reduced size, which an answer need not handle.
//
//   kernseal-record PYTHON < PAIRS
//
// Each line of PAIRS has a pack's folder and an answer's file. It prints one line of JSON for each.

#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text_file.h"
#include "evaluator/frontend/registry.h"
#include "evaluator/judge/compile.h"
#include "evaluator/judge/open.h"
#include "evaluator/launch/library_step.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

// For the GPU that emulation pretends to be, with the room of a real one.
absl::StatusOr<std::unique_ptr<FrontEnd>> OpenFrontEnd(const fs::path& python) {
  ASSIGN_OR_RETURN(const EvaluatorParts parts, OpenParts({}));
  ASSIGN_OR_RETURN(const Toolkit toolkit, FindToolkit());

  wire::Target target = parts.backend->info().target;
  target.set_emulated(false);
  target.set_max_scratch_bytes(70 * limits::kGiB);
  return MakeFrontEnd(
      {.sandbox = parts.sandbox, .toolkit = toolkit, .target = target, .python = python});
}

absl::StatusOr<Build> Record(FrontEnd& front_end, const fs::path& pack, const fs::path& answer) {
  ASSIGN_OR_RETURN(const Problem problem, LoadProblem(pack));
  std::vector<Case> cases = problem.cases;
  std::erase_if(cases, std::not_fn(&Case::scored));

  ASSIGN_OR_RETURN(const std::string text, ReadFile(answer, limits::kSubmissionBytes));
  const BuildRequest request{.files = {MakeSource(answer.filename(), NormalizeText(text))}};
  ASSIGN_OR_RETURN(CompiledSide side,
                   CompileSide(front_end, problem, cases, kSubmissionSide, request));
  return std::move(side.build);
}

nlohmann::json Describe(const absl::StatusOr<Build>& build) {
  if (!build.ok()) return {{"outcome", "INTERNAL_ERROR"}, {"message", Message(build.status())}};

  if (const std::optional<wire::Fault>& fault = build->refusal) {
    return {{"outcome", v1::Outcome_Name(fault->outcome())},
            {"message", fault->message()},
            {"line", fault->line()},
            {"log", fault->log()}};
  }

  const wire::LaunchList& list = build->lists[0];
  return {{"outcome", "RECORDED"},
          {"steps", list.steps_size()},
          {"prepare", list.prepare_size()},
          {"scratch", list.scratch_size()},
          {"has_kernel", HasLaunch(list.steps())},
          {"operators", CalledOperators(build->lists)},
          {"log", build->module->log()}};
}

absl::Status RecordAll(const fs::path& python) {
  ASSIGN_OR_RETURN(const std::unique_ptr<FrontEnd> front_end, OpenFrontEnd(python));

  std::string pack;
  std::string answer;
  while (std::cin >> pack >> answer) {
    const absl::Time start = absl::Now();
    nlohmann::json line = Describe(Record(*front_end, pack, answer));

    line["answer"] = answer;
    line["seconds"] = absl::ToDoubleSeconds(absl::Now() - start);
    std::cout << line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n'
              << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace kernseal

int main(int argc, char** argv) {
  const absl::Status status = argc == 2
                                  ? kernseal::RecordAll(std::filesystem::absolute(argv[1]))
                                  : kernseal::Invalid("usage: kernseal-record PYTHON < PAIRS");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
