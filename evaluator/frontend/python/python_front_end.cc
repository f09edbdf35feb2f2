#include "evaluator/frontend/python/python_front_end.h"

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/compiler_sandbox.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal {
namespace {

constexpr int kAssemblersAtOnce = 8;
constexpr unsigned kMaxSpares = 4;
constexpr unsigned kCoresForEachSpare = 4;
// The newest that every CUDA 13 toolkit reads.
constexpr int kPtxVersion = 90;

Build Refusal(v1::Outcome outcome, const std::string& message) {
  return {.refusal = MakeFault(outcome, message)};
}

struct Interpreter {
  sandbox::Policy policy;
  std::vector<std::string> command;
  std::string version;
};

absl::StatusOr<Interpreter> FindInterpreter(const FrontEndSetting& setting) {
  if (setting.python.empty()) return Unmet("it has no python3");
  if (!Exists(setting.toolkit.Program("ptxas"))) return Unmet("its CUDA toolkit has no ptxas");
  const Installation& installation = setting.sandbox.installation();
  const auto probe = installation.PythonCommand(setting.python, "frontend.python.probe");
  ASSIGN_OR_RETURN(const std::string text, sandbox::OutputOf(probe, limits::kPythonQueryTime));
  try {
    const auto found = nlohmann::json::parse(text);
    Interpreter interpreter{.policy = {.readable = found.at("readable"),
                                       .memory_bytes = limits::kPythonAddressSpace,
                                       .private_bytes = limits::kPythonMemory},
                            .command = installation.PythonCommand(
                                found.at("executable").get<std::string>(), "frontend.python.main")};
    interpreter.policy.readable.push_back(installation.Data("python"));
    interpreter.version = Printable(found.at("version").get<std::string>(), 100);
    return interpreter;
  } catch (const nlohmann::json::exception& error) {
    return Unmet(setting.python.string(), " gave no description of itself: ", error.what());
  }
}

class PythonFrontEnd : public FrontEnd {
 public:
  explicit PythonFrontEnd(FrontEndSetting setting) : setting_(std::move(setting)) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    std::call_once(finding_, [this] { interpreter_ = FindInterpreter(setting_); });
    // Not UNSUPPORTED, or a submitter could choose to go unjudged.
    if (!interpreter_.ok()) {
      return Refusal(v1::COMPILE_ERROR, absl::StrCat("this worker takes no Triton: ",
                                                     interpreter_.status().message()));
    }
    if (request.options.ByteSizeLong() > 0)
      return Refusal(v1::COMPILE_ERROR, "compiler options are for CUDA source");
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(RecorderProcess process, Take());
    wire::RecordReply reply = process.Record(Question(request), Encoding::kJson,
                                             limits::kPythonRecordTime, request.deadline);
    if (reply.has_fault()) {
      // LLVM ends the process over some kernels, and says why only there.
      if (reply.fault().log().empty()) reply.mutable_fault()->set_log(process.Output());
      return Build{.refusal = reply.fault()};
    }
    if (reply.compiled_size() > limits::kTritonVariants)
      return Refusal(v1::INVALID_PLAN, absl::StrCat("the cases need more than ",
                                                    limits::kTritonVariants, " compiled kernels"));

    const auto module = std::make_shared<wire::Module>();
    module->set_compiler(interpreter_->version);
    module->add_options("-arch=" + setting_.target.architecture());
    module->set_log(Printable(reply.log()));
    Build build{.module = module};
    ASSIGN_OR_RETURN(
        build.refusal,
        AssembleAll(reply, std::min(request.deadline, absl::Now() + limits::kPythonAssemblyTime),
                    *module));
    if (!build.refusal) build.refusal = Seal(*module);
    // The next build of these files may have to wait for an interpreter, and hidden cases get their
    // time from this.
    module->set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start + process.start_time()));
    for (int i = 0; i < reply.lists_size() && !build.refusal; ++i) {
      const absl::Status status =
          CheckLaunchList(reply.lists(i), *module, request.scopes[i], setting_.target);
      if (status.ok()) {
        build.lists.push_back(std::move(*reply.mutable_lists(i)));
      } else {
        build.refusal =
            MakeFault(v1::INVALID_PLAN,
                      Message(WithContext(status, "case " + request.scopes[i].case_name())));
      }
    }
    if (!build.refusal && setting_.target.emulated())
      build.refusal =
          MakeFault(v1::UNSUPPORTED, "this compiles, but it needs a GPU: emulation has no Triton");
    return build;
  }

 private:
  struct Assembled {
    std::optional<wire::Fault> fault;
    wire::Module module;
  };

  wire::RecordRequest Question(const BuildRequest& request) const {
    wire::RecordRequest question;
    question.mutable_scopes()->Assign(request.scopes.begin(), request.scopes.end());
    *question.mutable_target() = setting_.target;
    question.set_ptx_version(kPtxVersion);
    std::vector<wire::Source> files = request.files;
    std::ranges::stable_partition(
        files, [](const wire::Source& file) { return file.name().ends_with(".py"); });
    std::ranges::stable_partition(files, [](const wire::Source& file) {
      return file.name().ends_with(".py") && (absl::StrContains(file.text(), "def solution") ||
                                              absl::StrContains(file.text(), "class ModelNew"));
    });
    question.mutable_files()->Assign(files.begin(), files.end());
    return question;
  }

  // Importing takes seconds, so from the first use on some interpreters are always started ahead of
  // need.
  absl::StatusOr<RecorderProcess> Take() {
    const auto start = [this] {
      return RecorderProcess::Start(setting_.sandbox, interpreter_->policy, interpreter_->command);
    };
    std::future<absl::StatusOr<RecorderProcess>> taken;
    {
      const std::scoped_lock lock(spare_mutex_);
      if (!spares_.empty()) {
        taken = std::move(spares_.front());
        spares_.pop_front();
      }
      const size_t wanted =
          std::clamp(std::thread::hardware_concurrency() / kCoresForEachSpare, 1U, kMaxSpares);
      while (spares_.size() < wanted) spares_.push_back(std::async(std::launch::async, start));
    }
    if (taken.valid()) {
      if (absl::StatusOr<RecorderProcess> spare = taken.get(); spare.ok() && spare->alive())
        return spare;
    }
    return start();
  }

  absl::StatusOr<Assembled> Assemble(const wire::RecordReply::Compiled& compiled,
                                     absl::Time deadline) const {
    ASSIGN_OR_RETURN(const CompilerSandbox compilers,
                     CompilerSandbox::Create(setting_.sandbox, {}, {"kernel.cubin"}, deadline));
    RETURN_IF_ERROR(compilers.Write("kernel.ptx", compiled.ptx()));
    ASSIGN_OR_RETURN(
        const CompilerSandbox::Result result,
        compilers.Run({setting_.toolkit.Program("ptxas"), "-v",
                       "-arch=" + setting_.target.architecture(),
                       compiled.no_fma() ? "--fmad=false" : "--fmad=true",
                       compilers.Path("kernel.ptx"), "-o", compilers.Path("kernel.cubin")}));
    const std::string name = Printable(compiled.expression(), 200);
    std::vector<wire::Kernel> entries = ReadEntries(compiled.ptx());
    if (!result.ok || entries.size() != 1) {
      wire::Fault fault =
          MakeFault(v1::COMPILE_ERROR,
                    absl::StrCat("ptxas ", result.late ? "took too long on " : "refuses ", name));
      fault.set_log(Printable(result.log));
      return Assembled{fault};
    }
    Assembled assembled;
    wire::Module& module = assembled.module;
    (*module.add_kernels() = entries[0]).set_expression(name);
    module.set_log(TakeResources(result.log, *module.mutable_kernels()));
    module.add_cubins(compilers.Read("kernel.cubin"));
    return assembled;
  }

  absl::StatusOr<std::optional<wire::Fault>> AssembleAll(const wire::RecordReply& reply,
                                                         absl::Time deadline,
                                                         wire::Module& module) const {
    std::vector<std::future<absl::StatusOr<Assembled>>> work;
    size_t bytes = 0;
    for (int i = 0; i < reply.compiled_size(); ++i) {
      while (std::ssize(work) < std::min(i + kAssemblersAtOnce, reply.compiled_size())) {
        const wire::RecordReply::Compiled* compiled =
            &reply.compiled(static_cast<int>(work.size()));
        work.push_back(
            std::async(std::launch::async, [=, this] { return Assemble(*compiled, deadline); }));
      }
      ASSIGN_OR_RETURN(const Assembled assembled, work[i].get());
      if (assembled.fault) return assembled.fault;
      (*module.add_kernels() = assembled.module.kernels(0)).set_cubin(i);
      module.add_cubins(assembled.module.cubins(0));
      bytes += assembled.module.cubins(0).size();
      if (bytes > limits::kBinaryBytes) return Seal(module);
      module.set_log(Printable(module.log() + assembled.module.log()));
      module.set_ptx((module.ptx() + reply.compiled(i).ptx()).substr(0, limits::kFeedbackPtxBytes));
    }
    return std::nullopt;
  }

  const FrontEndSetting setting_;
  std::once_flag finding_;
  absl::StatusOr<Interpreter> interpreter_;
  std::mutex spare_mutex_;
  std::deque<std::future<absl::StatusOr<RecorderProcess>>> spares_;
};

}  // namespace

bool IsPython(const BuildRequest& request) {
  const auto has = [&](const char* extension) {
    return std::ranges::any_of(
        request.files, [&](const wire::Source& file) { return file.name().ends_with(extension); });
  };
  return has(".py") && !has(".cu");
}

absl::StatusOr<std::unique_ptr<FrontEnd>> MakePythonFrontEnd(const FrontEndSetting& setting) {
  return std::make_unique<PythonFrontEnd>(setting);
}

}  // namespace kernseal
