#include "cli/submission.h"

#include "base/text.h"
#include "cli/sources.h"
#include "cli/tensor_files.h"
#include "evaluator/problem/interface.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

absl::Status AddSourceFiles(const EvalOptions& options, v1::Submission& submission) {
  ASSIGN_OR_RETURN(const auto files, ReadSources(options.files, options.include_folders));
  ASSIGN_OR_RETURN(const auto old_files, ReadSources(options.old_files, options.include_folders));

  submission.mutable_files()->Assign(files.begin(), files.end());
  submission.mutable_old_files()->Assign(old_files.begin(), old_files.end());
  return absl::OkStatus();
}

// For a comparison without a problem. A wrong interface is refused here, before a worker starts.
absl::Status AddInterface(const EvalOptions& options, v1::Submission& submission) {
  v1::Interface& interface = *submission.mutable_interface();
  interface.set_tensors(Printable(options.tensors));
  for (const std::string& shape : options.shapes) interface.add_shapes(Printable(shape));
  interface.set_tolerance(options.tolerance);

  for (const std::string& text : options.inputs) {
    ASSIGN_OR_RETURN(const InputOption option, InputOption::Parse(text));
    ASSIGN_OR_RETURN(*interface.add_inputs(), ReadInput(option));
  }
  return ProblemOf(interface).status();
}

// The submission must have its files already, since they give the include folders their names.
absl::Status AddCompilerSettings(const EvalOptions& options, v1::Submission& submission) {
  v1::CompilerOptions& compiler = *submission.mutable_options();
  compiler.set_fast_math(options.fast_math);
  compiler.set_max_registers(options.max_registers);
  for (const std::string& define : options.defines) compiler.add_defines(Printable(define));
  for (const std::string& sweep : options.sweeps) submission.add_sweeps(Printable(sweep));

  for (const std::string& folder : options.include_folders) {
    ASSIGN_OR_RETURN(const std::set<std::string> names, NameIncludeFolder(folder, submission));
    for (const std::string& name : names) compiler.add_include_folders(name);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Submission> ReadUncheckedSubmission(const EvalOptions& options,
                                                       const Machine& machine) {
  if (Printable(options.nonce) != options.nonce) return Invalid("the nonce must be printable text");

  v1::Submission submission;
  submission.set_problem(Printable(options.problem));
  submission.set_check_only(options.check_only);
  submission.set_effort(options.effort);
  submission.set_practice(options.practice);
  submission.set_compile_only(options.compile_only);
  submission.set_architecture(Printable(options.architecture));
  submission.set_nonce(options.nonce);
  submission.set_want_ptx(!options.ptx.empty());
  const bool page_shows_sass = !options.html.empty() && !options.old_files.empty();
  submission.set_want_sass(!options.sass.empty() || page_shows_sass);
  submission.set_want_step_times(options.step_times);
  submission.set_want_profile(options.profile);
  submission.set_want_profile_report(!options.profile_report.empty());
  submission.set_want_sanitizer(options.sanitize);

  if (machine.device != "auto") {
    submission.set_device(machine.device == "gpu" ? v1::DEVICE_KIND_GPU : v1::DEVICE_KIND_CPU);
  }
  submission.set_gpu_model(Printable(options.gpu_model));
  submission.set_cards(options.cards);

  RETURN_IF_ERROR(AddSourceFiles(options, submission));
  if (!options.tensors.empty()) RETURN_IF_ERROR(AddInterface(options, submission));
  RETURN_IF_ERROR(AddCompilerSettings(options, submission));
  return submission;
}

absl::StatusOr<v1::Submission> ReadSubmission(const EvalOptions& options, const Machine& machine) {
  ASSIGN_OR_RETURN(v1::Submission submission, ReadUncheckedSubmission(options, machine));
  RETURN_IF_ERROR(CheckSubmission(submission));
  return submission;
}

}  // namespace kernseal
