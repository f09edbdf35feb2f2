#include "evaluator/frontend/python/extensions.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/compiler_options.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

// A module keeps this much of the name that the recorder gives to a kernel or a variable.
constexpr size_t kExpressionBytes = 1000;

// The same limits hold as for the files of a submission.
absl::Status CheckRequest(const wire::ExtensionRequest& wanted) {
  v1::Submission as_submission;
  as_submission.set_problem("any");
  *as_submission.mutable_options() = wanted.options();
  for (const wire::Source& file : wanted.files()) {
    v1::SourceFile& added = *as_submission.add_files();
    added.set_name(file.name());
    added.set_content(file.text());
  }
  RETURN_IF_ERROR(CheckSubmission(as_submission));

  if (wanted.units().empty() || wanted.units_size() > limits::kExtensionUnits) {
    return Invalid("an extension must have 1 to ", limits::kExtensionUnits, " source files");
  }
  for (const std::string& unit : wanted.units()) {
    const bool exists = std::ranges::count(wanted.files(), unit, &wire::Source::name) > 0;
    if (!exists) return Invalid("a source file is missing");
  }
  return absl::OkStatus();
}

BuiltExtension Failure(const std::string& log) {
  BuiltExtension failed;
  failed.reply.set_failure(log);
  return failed;
}

BuiltExtension Success(const wire::Module& module, uint32_t first_cubin) {
  BuiltExtension built{.library = module.launcher()};
  built.reply.set_first_cubin(first_cubin);

  *built.reply.mutable_kernels() = module.kernels();
  for (wire::Kernel& kernel : *built.reply.mutable_kernels()) {
    kernel.set_cubin(first_cubin + kernel.cubin());
  }
  return built;
}

// Those of one cubin. `Named` is a kernel or a variable.
template <typename Named>
void CopyMembers(const google::protobuf::RepeatedPtrField<Named>& all, uint32_t cubin,
                 google::protobuf::RepeatedPtrField<Named>& members) {
  for (const Named& named : all) {
    if (named.cubin() == cubin) *members.Add() = named;
  }
}

}  // namespace

Extensions::Extensions(absl::StatusOr<ExtensionCompiler*> compiler, const BuildRequest& request)
    : compiler_(std::move(compiler)),
      request_(request),
      deadline_(std::min(request.deadline, absl::Now() + limits::kLauncherCompileTime)) {}

absl::StatusOr<BuiltExtension> Extensions::Build(const wire::ExtensionRequest& wanted) {
  const auto earlier = std::ranges::find(built_, wanted.SerializeAsString(), &Built::request);
  if (earlier != built_.end()) return Success(*earlier->module, earlier->first_cubin);

  RETURN_IF_ERROR(compiler_.status());
  if (built_.size() == limits::kExtensions) {
    return Failure(absl::StrCat("error: there are more than ", limits::kExtensions, " extensions"));
  }

  const absl::Status valid = CheckRequest(wanted);
  if (!valid.ok()) return Failure("error: " + Printable(valid.message()));
  return BuildAnew(wanted);
}

absl::StatusOr<BuiltExtension> Extensions::BuildAnew(const wire::ExtensionRequest& wanted) {
  BuildRequest sources{.files = {wanted.files().begin(), wanted.files().end()},
                       .origin = request_.origin,
                       .deadline = deadline_,
                       .options = wanted.options(),
                       .cancelled = request_.cancelled};
  sources.options.set_line_info(request_.options.line_info());
  const std::vector<std::string> units(wanted.units().begin(), wanted.units().end());

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Extension extension, (*compiler_)->Compile(sources, units));
  if (extension.module == nullptr) return Failure(extension.failure);

  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  seconds_saved_ += std::max(extension.module->compile_seconds() - seconds, 0.0);

  const auto first_cubin = static_cast<uint32_t>(cubins_.size());
  for (const std::string& unit : units) {
    if (IsCudaUnit(unit)) cubins_.push_back({.extension = built_.size(), .unit = unit});
  }
  built_.push_back({wanted.SerializeAsString(), sources, extension.module, first_cubin});
  return Success(*extension.module, first_cubin);
}

absl::StatusOr<uint32_t> Extensions::UseCubin(uint32_t number, wire::Module& module) {
  if (number >= cubins_.size()) return Invalid("a kernel or a variable is in no extension");
  Cubin& cubin = cubins_[number];

  if (!cubin.index) {
    const Built& built = built_[cubin.extension];
    cubin.index = module.cubins_size();
    module.add_cubins(built.module->cubins(static_cast<int>(number - built.first_cubin)));
  }
  return *cubin.index;
}

// Only a kernel's name is the recorder's to give. All else is taken from the binary.
absl::Status Extensions::AddKernel(const wire::RecordReply::Compiled& kernel,
                                   wire::Module& module) {
  ASSIGN_OR_RETURN(const uint32_t index, UseCubin(kernel.cubin(), module));
  const Built& built = built_[cubins_[kernel.cubin()].extension];

  for (const wire::Kernel& real : built.module->kernels()) {
    const bool is_in_cubin = built.first_cubin + real.cubin() == kernel.cubin();
    if (!is_in_cubin || real.symbol() != kernel.symbol()) continue;

    wire::Kernel& added = *module.add_kernels();
    added = real;
    added.set_cubin(index);
    added.set_expression(Printable(kernel.expression(), kExpressionBytes));
    return absl::OkStatus();
  }
  return Invalid("a launch is not of one of the extension's kernels");
}

// The runner holds its size against the binary.
absl::Status Extensions::AddVariable(const wire::Variable& variable, wire::Module& module) {
  if (variable.symbol().size() > limits::kSymbolBytes)
    return Invalid("a variable's name is too long");
  ASSIGN_OR_RETURN(const uint32_t index, UseCubin(variable.cubin(), module));

  wire::Variable& added = *module.add_variables();
  added = variable;
  added.set_cubin(index);
  added.set_expression(Printable(variable.expression(), kExpressionBytes));
  return absl::OkStatus();
}

void Extensions::Describe(wire::Module& module) const {
  if (built_.empty()) return;
  module.set_compiler(absl::StrCat((*compiler_)->version(), ", ", module.compiler()));

  for (const Built& built : built_) {
    module.set_log(Printable(module.log() + built.module->log()));
    module.set_ptx((module.ptx() + built.module->ptx()).substr(0, limits::kFeedbackPtxBytes));
    if (request_.options.line_info()) {
      module.mutable_extension_files()->Add(built.sources.files.begin(), built.sources.files.end());
    }

    // They are marked, since a replay must not take them for the submission's own options.
    for (const std::string& flag : CompilerFlags(built.sources.options)) {
      const std::string option = "extension " + flag;
      if (std::ranges::count(module.options(), option) == 0) module.add_options(option);
    }
  }
}

MaybeFault Extensions::CompileForEmulation(wire::Module& module) const {
  std::vector<std::string> libraries(module.cubins_size());

  for (const Cubin& cubin : cubins_) {
    if (!cubin.index) continue;
    const Built& built = built_[cubin.extension];

    wire::Module used;
    used.set_launcher(built.module->launcher());
    CopyMembers(module.kernels(), *cubin.index, *used.mutable_kernels());
    CopyMembers(module.variables(), *cubin.index, *used.mutable_variables());
    RETURN_IF_FAULT((*compiler_)->CompileForEmulation(built.sources, cubin.unit, used));

    libraries[*cubin.index] = used.host_libraries(0);
    module.set_compile_seconds(module.compile_seconds() + used.compile_seconds());
  }

  module.mutable_host_libraries()->Assign(libraries.begin(), libraries.end());
  return kNoFault;
}

}  // namespace kernseal
