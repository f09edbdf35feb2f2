#include "evaluator/frontend/python/python_front_end.h"

#include <algorithm>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/python/interpreter_pool.h"
#include "evaluator/frontend/python/ptx_assembly.h"
#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal {
namespace {

// The newest that every CUDA 13 toolkit reads.
constexpr int kPtxVersion = 90;

bool IsPythonFile(const wire::Source& file) { return file.name().ends_with(".py"); }

bool IsCudaFile(const wire::Source& file) { return file.name().ends_with(".cu"); }

bool HasSolution(const wire::Source& file) {
  if (!IsPythonFile(file)) return false;

  const std::string& text = file.text();
  return absl::StrContains(text, "def solution") || absl::StrContains(text, "class ModelNew");
}

// The recorder looks for the solution in the first file. If none has one, that is at least Python.
std::vector<wire::Source> WithMainFileFirst(std::vector<wire::Source> files) {
  std::ranges::stable_partition(files, IsPythonFile);
  std::ranges::stable_partition(files, HasSolution);
  return files;
}

Build Refusal(v1::Outcome outcome, const std::string& message) {
  return {.refusal = MakeFault(outcome, message)};
}

class PythonFrontEnd : public FrontEnd {
 public:
  explicit PythonFrontEnd(FrontEndSetting setting) : setting_(std::move(setting)) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override;

 private:
  // There must be one.
  InterpreterPool& pool() const { return **pool_; }

  // Runs the submission for all cases.
  wire::RecordReply Record(const BuildRequest& request, RecorderProcess& interpreter) const;

  // Gives a build that has no lists yet. Compiling counts from `start`.
  absl::StatusOr<Build> AssembleAndSeal(const BuildRequest& request, const wire::RecordReply& reply,
                                        absl::Time start) const;

  // Checks the reply's lists and moves them into the build, up to the first that is refused.
  std::optional<wire::Fault> TakeLists(const BuildRequest& request, wire::RecordReply& reply,
                                       Build& build) const;

  const FrontEndSetting setting_;

  // It is created once, on first use.
  std::once_flag creating_pool_;
  absl::StatusOr<std::unique_ptr<InterpreterPool>> pool_;
};

absl::StatusOr<Build> PythonFrontEnd::Compile(const BuildRequest& request) {
  std::call_once(creating_pool_, [this] { pool_ = InterpreterPool::Create(setting_); });
  if (!pool_.ok()) {
    // Not UNSUPPORTED, or a submitter could choose to go unjudged.
    return Refusal(v1::COMPILE_ERROR, "this worker takes no Triton: " + Message(pool_.status()));
  }
  if (request.options.ByteSizeLong() > 0) {
    return Refusal(v1::COMPILE_ERROR, "compiler options are for CUDA source");
  }

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(RecorderProcess interpreter, pool().Take());
  wire::RecordReply reply = Record(request, interpreter);
  if (reply.has_fault()) return Build{.refusal = reply.fault()};

  // The next build of these files may have to wait for an interpreter, and hidden cases get their
  // time from this one's. So it counts as if no spare had been ready.
  const absl::Time counted_start = start - interpreter.start_time();
  ASSIGN_OR_RETURN(Build build, AssembleAndSeal(request, reply, counted_start));
  if (build.refusal) return build;

  build.refusal = TakeLists(request, reply, build);
  if (!build.refusal && setting_.target.emulated()) {
    const std::string message = "this compiles, but it needs a GPU: emulation has no Triton";
    build.refusal = MakeFault(v1::UNSUPPORTED, message);
  }
  return build;
}

wire::RecordReply PythonFrontEnd::Record(const BuildRequest& request,
                                         RecorderProcess& interpreter) const {
  const std::vector<wire::Source> files = WithMainFileFirst(request.files);
  wire::RecordRequest question;
  question.mutable_files()->Assign(files.begin(), files.end());
  question.mutable_scopes()->Assign(request.scopes.begin(), request.scopes.end());
  *question.mutable_target() = setting_.target;
  question.set_ptx_version(kPtxVersion);

  wire::RecordReply reply =
      interpreter.Record(question, Encoding::kJson, limits::kPythonRecordTime, request.deadline);

  // LLVM ends the process over some kernels, and says why only in its output.
  if (reply.has_fault() && reply.fault().log().empty()) {
    reply.mutable_fault()->set_log(interpreter.Output());
  }
  return reply;
}

absl::StatusOr<Build> PythonFrontEnd::AssembleAndSeal(const BuildRequest& request,
                                                      const wire::RecordReply& reply,
                                                      absl::Time start) const {
  if (reply.compiled_size() > limits::kTritonVariants) {
    const std::string message =
        absl::StrCat("the cases need more than ", limits::kTritonVariants, " compiled kernels");
    return Refusal(v1::INVALID_PLAN, message);
  }

  const auto module = std::make_shared<wire::Module>();
  module->set_compiler(pool().version());
  module->add_options("-arch=" + setting_.target.architecture());
  module->set_log(Printable(reply.log()));

  const absl::Time deadline = std::min(request.deadline, absl::Now() + limits::kPythonAssemblyTime);
  Build build{.module = module};
  ASSIGN_OR_RETURN(build.refusal, AssembleKernels(setting_, reply, deadline, *module));
  if (!build.refusal) build.refusal = Seal(*module);

  module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  return build;
}

std::optional<wire::Fault> PythonFrontEnd::TakeLists(const BuildRequest& request,
                                                     wire::RecordReply& reply, Build& build) const {
  for (int i = 0; i < reply.lists_size(); ++i) {
    wire::LaunchList& list = *reply.mutable_lists(i);
    const wire::Scope& scope = request.scopes[i];

    const absl::Status status = CheckLaunchList(list, *build.module, scope, setting_.target);
    if (!status.ok()) {
      const absl::Status in_case = WithContext(status, "case " + scope.case_name());
      return MakeFault(v1::INVALID_PLAN, Message(in_case));
    }
    build.lists.push_back(std::move(list));
  }
  return kNoFault;
}

}  // namespace

bool IsPython(const BuildRequest& request) {
  return std::ranges::any_of(request.files, IsPythonFile) &&
         std::ranges::none_of(request.files, IsCudaFile);
}

absl::StatusOr<std::unique_ptr<FrontEnd>> MakePythonFrontEnd(const FrontEndSetting& setting) {
  return std::make_unique<PythonFrontEnd>(setting);
}

}  // namespace kernseal
