#include "evaluator/frontend/python/python_front_end.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/python/bare_extension.h"
#include "evaluator/frontend/python/extensions.h"
#include "evaluator/frontend/python/interpreters.h"
#include "evaluator/frontend/python/ptx_assembly.h"
#include "evaluator/frontend/recorder_process.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/compiler_options.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

// The newest that every CUDA 13 toolkit reads.
constexpr int kPtxVersion = 90;

bool IsPythonFile(const wire::Source& file) { return file.name().ends_with(".py"); }

bool IsCudaFile(const wire::Source& file) { return file.name().ends_with(".cu"); }

// Whether it is Python with one of these texts.
bool Has(const wire::Source& file, std::initializer_list<const char*> texts) {
  const auto appears = [&](const char* text) { return absl::StrContains(file.text(), text); };
  return IsPythonFile(file) && std::ranges::any_of(texts, appears);
}

bool HasEntryPoint(const wire::Source& file) {
  return Has(file, {"def solution", "class ModelNew", "def custom_kernel"});
}

// A helper may have such a function too.
bool MayHaveEntryPoint(const wire::Source& file) { return Has(file, {"def run("}); }

bool BuildsExtension(const wire::Source& file) {
  return IsPythonFile(file) && BuildsCudaFiles(file.text());
}

// The recorder looks for the entry point in the first file. If none has one, that is at least
// Python.
std::vector<wire::Source> WithMainFileFirst(std::vector<wire::Source> files) {
  std::ranges::stable_partition(files, IsPythonFile);
  std::ranges::stable_partition(files, MayHaveEntryPoint);
  std::ranges::stable_partition(files, HasEntryPoint);
  return files;
}

Build Refusal(v1::Outcome outcome, const std::string& message) {
  return {.refusal = MakeFault(outcome, message)};
}

bool IsOfExtension(const wire::RecordReply::Compiled& kernel) { return !kernel.symbol().empty(); }

// The module has the extensions' kernels first, so each launch gets the number that its kernel has
// there. One that is out of range stays so.
void RenumberKernels(wire::RecordReply& reply) {
  uint32_t next_of_extension = 0;
  auto next_of_triton =
      static_cast<uint32_t>(std::ranges::count_if(reply.compiled(), IsOfExtension));

  std::vector<uint32_t> numbers;
  for (const wire::RecordReply::Compiled& kernel : reply.compiled()) {
    numbers.push_back(IsOfExtension(kernel) ? next_of_extension++ : next_of_triton++);
  }

  for (wire::LaunchList& list : *reply.mutable_lists()) {
    ForEachStep(list, [&](wire::Step& step) {
      const auto* launch = StepAs<wire::Launch>(step);
      if (launch == nullptr || launch->kernel() >= numbers.size()) return;
      step.mutable_launch()->set_kernel(numbers[launch->kernel()]);
    });
  }
}

bool CallsLibrary(const wire::LaunchList& list) {
  return HasCall(list.prepare()) || HasCall(list.steps());
}

// The recorder has run the submission, so only those are kept that are within bounds.
std::vector<wire::Tunable> AcceptTunables(const wire::RecordReply& reply) {
  std::vector<wire::Tunable> accepted;
  std::set<std::string> names;

  for (wire::Tunable tunable : reply.tunables()) {
    const int count = tunable.configurations_size();
    const bool is_sound = tunable.scope() >= 0 && tunable.scope() < reply.lists_size() &&
                          tunable.chosen() >= 0 && tunable.chosen() < count &&
                          count <= limits::kConfigurations &&
                          Printable(tunable.name(), limits::kTunableNameBytes) == tunable.name();
    names.insert(tunable.name());
    if (!is_sound || std::ssize(names) > limits::kTunables) continue;

    for (std::string& text : *tunable.mutable_configurations()) {
      text = Printable(text, limits::kConfigurationBytes);
    }
    accepted.push_back(std::move(tunable));
  }
  return accepted;
}

// Triton's interpreter runs the kernels that are not an extension's, in a library runner.
std::optional<wire::Fault> AddRecipes(const wire::RecordReply& reply, const std::string& precision,
                                      wire::Module& module) {
  auto next = static_cast<int>(std::ranges::count_if(reply.compiled(), IsOfExtension));

  for (const wire::RecordReply::Compiled& compiled : reply.compiled()) {
    if (IsOfExtension(compiled)) continue;

    wire::Kernel& kernel = *module.mutable_kernels(next++);
    if (compiled.recipe().empty()) {
      const std::string cause = "Triton's interpreter cannot run " + kernel.expression();
      return MakeFault(v1::UNSUPPORTED, "this compiles, but it needs a GPU: " + cause);
    }
    kernel.set_recipe(compiled.recipe());
    module.set_library_precision(precision);
  }
  return kNoFault;
}

// The request's options, but for the one that Triton takes too.
std::vector<std::string> FlagsForCuda(const BuildRequest& request) {
  v1::CompilerOptions options = request.options;
  options.clear_line_info();
  return CompilerFlags(options);
}

class PythonFrontEnd : public FrontEnd {
 public:
  explicit PythonFrontEnd(FrontEndSetting setting) : setting_(std::move(setting)) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override;

 private:
  absl::Status FindInterpreters();
  absl::StatusOr<ExtensionCompiler*> FindExtensionCompiler(bool for_tilelang);

  // The request has a Python file.
  absl::StatusOr<Build> CompileWithPython(const BuildRequest& request);

  // Runs the submission for all cases.
  absl::StatusOr<wire::RecordReply> Record(const BuildRequest& request,
                                           Extensions& extensions) const;

  // Gives the module the kernels and the variables that the reply names, and seals it.
  MaybeFault AddDeviceCode(const BuildRequest& request, const wire::RecordReply& reply,
                           Extensions& extensions, wire::Module& module) const;

  // Checks the reply's lists and moves them into the build, up to the first that is refused.
  MaybeFault TakeLists(const BuildRequest& request, wire::RecordReply& reply, Build& build) const;

  const FrontEndSetting setting_;

  // Each is looked for on each use until it is found, and does not change after that.
  std::mutex tools_mutex_;
  std::unique_ptr<Interpreters> interpreters_;
  std::unique_ptr<ExtensionCompiler> extension_compiler_;
  // It has TileLang's headers too, whose CUTLASS could clash with the operator's.
  std::unique_ptr<ExtensionCompiler> tilelang_compiler_;
};

absl::Status PythonFrontEnd::FindInterpreters() {
  const std::scoped_lock lock(tools_mutex_);
  if (interpreters_ != nullptr) return absl::OkStatus();

  ASSIGN_OR_RETURN(interpreters_, Interpreters::Create(setting_));
  return absl::OkStatus();
}

absl::StatusOr<ExtensionCompiler*> PythonFrontEnd::FindExtensionCompiler(bool for_tilelang) {
  const std::scoped_lock lock(tools_mutex_);
  auto& compiler = for_tilelang ? tilelang_compiler_ : extension_compiler_;
  if (compiler != nullptr) return compiler.get();

  FrontEndSetting setting = setting_;
  if (for_tilelang) setting.header_folders = interpreters_->tilelang_headers();

  ASSIGN_OR_RETURN(Nvcc nvcc, Nvcc::Find(setting));
  compiler = std::make_unique<ExtensionCompiler>(std::move(setting), std::move(nvcc));
  return compiler.get();
}

absl::StatusOr<Build> PythonFrontEnd::Compile(const BuildRequest& request) {
  RETURN_IF_ERROR(FindInterpreters());
  if (LacksItsCaller(request)) return CompileWithPython(WithCaller(request));

  if (!FlagsForCuda(request).empty()) {
    return Refusal(v1::COMPILE_ERROR,
                   "compiler options are for CUDA source. A Python file gives its own to `load` or "
                   "`load_inline`, and its headers must be among the submitted files");
  }
  return CompileWithPython(request);
}

absl::StatusOr<Build> PythonFrontEnd::CompileWithPython(const BuildRequest& request) {
  // This also waits until Python has started, which is no part of this build's time.
  RETURN_IF_ERROR(interpreters_->GetOperators().status());
  const absl::Time start = absl::Now();

  Extensions extensions(FindExtensionCompiler(UsesTileLang(request)), request);
  ASSIGN_OR_RETURN(wire::RecordReply reply, Record(request, extensions));
  if (reply.has_fault()) return Build{.refusal = reply.fault()};

  const auto module = std::make_shared<wire::Module>();
  Build build{.module = module, .tunables = AcceptTunables(reply)};
  ASSIGN_OR_RETURN(build.refusal, AddDeviceCode(request, reply, extensions, *module));
  if (build.refusal) return build;

  // Hidden cases get their time from this, and may have to build their extensions anew.
  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  module->set_compile_seconds(seconds + extensions.seconds_saved());

  ASSIGN_OR_RETURN(build.refusal, TakeLists(request, reply, build));
  if (std::ranges::any_of(build.lists, CallsLibrary)) {
    module->set_library_precision(request.scopes[0].precision());
  }
  if (build.refusal || !setting_.target.emulated()) return build;

  // A test of the language has no cases, and so launches nothing.
  const std::string precision = request.scopes.empty() ? "" : request.scopes[0].precision();
  build.refusal = AddRecipes(reply, precision, *module);
  if (build.refusal) return build;

  ASSIGN_OR_RETURN(build.refusal, extensions.CompileForEmulation(*module));
  return build;
}

absl::StatusOr<wire::RecordReply> PythonFrontEnd::Record(const BuildRequest& request,
                                                         Extensions& extensions) const {
  const std::vector<wire::Source> files = WithMainFileFirst(request.files);
  wire::RecordRequest question;
  question.mutable_files()->Assign(files.begin(), files.end());
  question.mutable_scopes()->Assign(request.scopes.begin(), request.scopes.end());
  *question.mutable_target() = setting_.target;
  question.set_ptx_version(kPtxVersion);
  question.set_line_info(request.options.line_info());
  question.mutable_choices()->insert(request.choices.begin(), request.choices.end());

  ASSIGN_OR_RETURN(RecorderProcess interpreter, interpreters_->Take());
  const auto build = [&](const wire::ExtensionRequest& wanted) { return extensions.Build(wanted); };
  ASSIGN_OR_RETURN(
      wire::RecordReply reply,
      interpreter.RecordPython(question, limits::kPythonRecordTime, request.deadline, build));

  // LLVM ends the process over some kernels, and says why only in its output.
  if (reply.has_fault() && reply.fault().log().empty()) {
    reply.mutable_fault()->set_log(interpreter.Output());
  }
  RenumberKernels(reply);
  return reply;
}

MaybeFault PythonFrontEnd::AddDeviceCode(const BuildRequest& request,
                                         const wire::RecordReply& reply, Extensions& extensions,
                                         wire::Module& module) const {
  module.set_compiler(interpreters_->version());
  module.add_options("-arch=" + setting_.target.architecture());
  for (const std::string& flag : FlagsForCuda(request)) module.add_options(flag);
  module.set_log(Printable(reply.log()));
  extensions.Describe(module);

  if (std::max(reply.compiled_size(), reply.variables_size()) > limits::kKernels) {
    const std::string most = absl::StrCat(limits::kKernels);
    return MakeFault(v1::INVALID_PLAN, "more than " + most + " different kernels or variables");
  }

  absl::Status found;
  std::vector<wire::RecordReply::Compiled> of_triton;
  for (const wire::RecordReply::Compiled& kernel : reply.compiled()) {
    if (IsOfExtension(kernel)) {
      found.Update(extensions.AddKernel(kernel, module));
    } else {
      of_triton.push_back(kernel);
    }
  }
  for (const wire::Variable& variable : reply.variables()) {
    found.Update(extensions.AddVariable(variable, module));
  }
  if (!found.ok()) return MakeFault(v1::INVALID_PLAN, Message(found));

  if (std::ssize(of_triton) > limits::kTritonVariants) {
    const std::string most = absl::StrCat(limits::kTritonVariants);
    return MakeFault(v1::INVALID_PLAN, "the cases need more than " + most + " compiled kernels");
  }

  const absl::Time deadline = std::min(request.deadline, absl::Now() + limits::kPythonAssemblyTime);
  RETURN_IF_FAULT(AssembleKernels(setting_, of_triton, deadline, module));
  return Seal(module);
}

MaybeFault PythonFrontEnd::TakeLists(const BuildRequest& request, wire::RecordReply& reply,
                                     Build& build) const {
  ASSIGN_OR_RETURN(const Operators* const operators, interpreters_->GetOperators());

  for (int i = 0; i < reply.lists_size(); ++i) {
    wire::LaunchList& list = *reply.mutable_lists(i);
    const wire::Scope& scope = request.scopes[i];

    const absl::Status status =
        CheckLaunchList(list, *build.module, scope, setting_.target, *operators);
    if (!status.ok()) {
      const v1::Outcome outcome =
          absl::IsPermissionDenied(status) ? v1::FORBIDDEN : v1::INVALID_PLAN;
      return MakeFault(outcome, Message(WithContext(status, "case " + scope.case_name())));
    }
    build.lists.push_back(std::move(list));
  }
  return kNoFault;
}

}  // namespace

bool IsPython(const BuildRequest& request) {
  // A CUDA file beside Python is the submission, unless the Python builds it.
  if (std::ranges::any_of(request.files, BuildsExtension) || LacksItsCaller(request)) return true;
  return std::ranges::any_of(request.files, IsPythonFile) &&
         std::ranges::none_of(request.files, IsCudaFile);
}

bool UsesTileLang(const BuildRequest& request) {
  return std::ranges::any_of(request.files, [](const wire::Source& file) {
    return Has(file, {"import tilelang", "from tilelang"});
  });
}

absl::StatusOr<std::unique_ptr<FrontEnd>> MakePythonFrontEnd(const FrontEndSetting& setting) {
  return std::make_unique<PythonFrontEnd>(setting);
}

}  // namespace kernseal
