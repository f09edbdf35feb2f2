// The sandboxed front end: answers one FrontEndRequest on its channel. If it has an argument, that
// is the path of NVRTC, to be loaded before the request comes.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/frontend/plan/diagnostics.h"
#include "evaluator/frontend/plan/memory_files.h"
#include "evaluator/frontend/plan/plan.h"
#include "evaluator/frontend/toolchain/nvrtc.h"
#include "evaluator/frontend/toolchain/precompiled.h"
#include "evaluator/launch/fault.h"
#include "evaluator/problem/source_text.h"
#include "sandbox/channel.h"
#include "sandbox/seccomp.h"

namespace kernseal {
namespace {

// Names the case where the fault may depend on it.
absl::Status InCase(const absl::Status& status, const wire::Scope& scope) {
  if (status.ok()) return status;

  // A message that quotes a name, or that counts arguments, would be the same in every case.
  const absl::string_view message = status.message();
  if (absl::StrContains(message, "'") || absl::StrContains(message, " takes ")) return status;
  return {status.code(), absl::StrCat(message, ", in case ", scope.case_name())};
}

// NVRTC's note that it used a precompiled header is no warning. It becomes one of the module's
// options instead.
void TidyLog(wire::Module& module) {
  const auto is_note = [](const std::string& line) {
    return absl::StrContains(line, ": using precompiled header file");
  };
  std::vector<std::string> lines = absl::StrSplit(module.log(), '\n');
  const size_t notes = std::erase_if(lines, is_note);

  if (notes > 0) module.add_options("--use-pch");
  module.set_log(Printable(absl::StrJoin(lines, "\n")));
}

// Turns a request's files into a module, and a launch list for each case. The request must have a
// file, and must outlive the translation.
class Translation {
 public:
  explicit Translation(const wire::FrontEndRequest& request)
      : request_(request), main_(&request.files(0)) {}

  // Call it once. Whatever goes wrong is the reply's fault.
  wire::FrontEndReply Run() {
    // A stage ends the translation by setting the fault, or by failing at `plan_line_`.
    const auto stages = {&Translation::RefuseBinaryFiles, &Translation::ReadPlan,
                         &Translation::Compile, &Translation::Resolve};
    for (const auto stage : stages) {
      const absl::Status status = (this->*stage)();
      if (!status.ok()) RefuseFor(status);
      if (reply_.has_fault()) break;
    }

    reply_.set_main_file(main_->name());
    return reply_;
  }

 private:
  int SourceLine(int plan_line) const { return plan_start_line_ + plan_line - 1; }

  void Refuse(v1::Outcome outcome, const std::string& message, int line) {
    wire::Fault& fault = *reply_.mutable_fault();
    fault = MakeFault(outcome, message);
    fault.set_file(main_->name());
    fault.set_line(line);
  }

  void RefuseFor(const absl::Status& status) {
    const bool blames_plan = absl::IsInvalidArgument(status);
    const v1::Outcome outcome = blames_plan ? v1::INVALID_PLAN : v1::INTERNAL_ERROR;
    Refuse(outcome, Message(status), SourceLine(plan_line_));
  }

  // NVRTC takes C strings, and would see only what comes before a NUL.
  absl::Status RefuseBinaryFiles() {
    for (const wire::Source& file : request_.files()) {
      const std::string& text = file.text();
      const size_t at = text.find('\0');
      if (at == std::string::npos) continue;

      const int line = 1 + static_cast<int>(std::count(text.data(), text.data() + at, '\n'));
      main_ = &file;
      Refuse(v1::COMPILE_ERROR, "this is not a text file: it holds a NUL byte", line);
      break;
    }
    return absl::OkStatus();
  }

  // Returns the text of the plan, if there is one, and makes its file the main one.
  absl::StatusOr<std::optional<std::string>> FindPlan() {
    std::optional<std::string> text;
    for (const wire::Source& file : request_.files()) {
      for (const Comment& comment : FindComments(file.text())) {
        if (!comment.is_plan()) continue;

        // If this is a second plan, the fault lies here and its message names the first.
        const std::string earlier = absl::StrCat(main_->name(), ":", plan_start_line_);
        main_ = &file;
        plan_start_line_ = comment.line;
        if (text) return Invalid("a submission has one plan, and there is another at ", earlier);

        text = comment.body;
      }
    }
    return text;
  }

  // Finds out which kernels to compile. A request that names them has no plan.
  absl::Status ReadPlan() {
    for (const std::string& kernel : request_.kernels()) kernels_.push_back({kernel});
    if (!kernels_.empty()) return absl::OkStatus();

    ASSIGN_OR_RETURN(const std::optional<std::string> text, FindPlan());
    if (!text && request_.is_assembled()) {
      Refuse(v1::INVALID_PLAN,
             "PTX needs a plan, in the same file or another: a comment such as "
             "/* kernseal add<<<cdiv(n, 256), 256>>>(a, b, c, n) */",
             /*line=*/0);
      return absl::OkStatus();
    }
    if (!text) {
      *reply_.mutable_fault() = ExplainMissingPlan(request_);
      return absl::OkStatus();
    }

    ASSIGN_OR_RETURN(plan_, ParsePlan(*text, plan_line_));
    for (const wire::Scope& scope : request_.scopes()) {
      const absl::Status collected =
          CollectKernels(plan_, scope, request_.target(), kernels_, plan_line_);
      RETURN_IF_ERROR(InCase(collected, scope));
    }

    for (KernelUse& kernel : kernels_) kernel.line = SourceLine(kernel.line);
    return absl::OkStatus();
  }

  // The kernels of an earlier build, and then the new ones, so that a new module serves both.
  std::vector<std::string> KernelExpressions() const {
    std::vector<std::string> expressions;
    for (const wire::Kernel& kernel : request_.known_kernels()) {
      expressions.push_back(kernel.expression());
    }

    for (const KernelUse& kernel : kernels_) {
      const bool is_new = std::ranges::count(expressions, kernel.expression) == 0;
      if (is_new) expressions.push_back(kernel.expression);
    }
    return expressions;
  }

  // PTX has no templates, so the plan can only name what is there.
  void RefuseUnknownEntries() {
    std::vector<std::string> entries;
    for (const wire::Kernel& kernel : request_.known_kernels()) entries.push_back(kernel.symbol());

    for (const KernelUse& kernel : kernels_) {
      if (std::ranges::count(entries, kernel.expression) > 0) continue;

      const std::string known = entries.empty() ? "none" : absl::StrJoin(entries, ", ");
      Refuse(v1::INVALID_PLAN,
             absl::StrCat("the PTX has no entry ", kernel.expression, ". It has ", known),
             kernel.line);
      return;
    }
  }

  absl::Status Compile() {
    if (request_.is_assembled()) {
      RefuseUnknownEntries();
      *module_.mutable_kernels() = request_.known_kernels();
      return absl::OkStatus();
    }

    const std::vector<std::string> expressions = KernelExpressions();
    const int known = request_.known_kernels_size();
    const bool earlier_build_suffices = known > 0 && std::ssize(expressions) == known;
    if (earlier_build_suffices) {
      *module_.mutable_kernels() = request_.known_kernels();
      return absl::OkStatus();
    }

    wire::Source source = *main_;
    const std::vector<std::string> options = UsePrecompiledHeader(source);
    ASSIGN_OR_RETURN(Compilation compilation,
                     CompileWithNvrtc(request_, source, expressions, options));
    if (!compilation.succeeded) {
      *reply_.mutable_fault() = ExplainLog(request_, *main_, compilation.module.log(), kernels_);
      return absl::OkStatus();
    }

    module_ = std::move(compilation.module);
    TidyLog(module_);
    *reply_.mutable_module() = module_;
    return absl::OkStatus();
  }

  // If there is a precompiled header for the source, marks the source and returns the compiler's
  // options for it. If there could be one, asks the parent for it.
  std::vector<std::string> UsePrecompiledHeader(wire::Source& source) {
    // Another file of the submission could have the name of a header, and an option could change
    // what one means.
    const bool has_options = request_.options().ByteSizeLong() > 0;
    if (request_.files_size() > 1 || has_options) return {};

    const LeadingIncludes includes = FindLeadingIncludes(source.text());
    const std::vector<std::string>& headers = includes.headers;
    if (headers.empty()) return {};

    const std::string path = request_.precompiled_folder() + "/" + PrecompiledFileName(headers);
    if (access(path.c_str(), R_OK) != 0) {
      reply_.mutable_wanted_headers()->Assign(headers.begin(), headers.end());
      return {};
    }

    source.set_text(MarkPrecompiledPart(source.text(), includes));
    return {"--use-pch=" + path, "--pch-verbose=false"};
  }

  absl::Status Resolve() {
    for (const wire::Scope& scope : request_.scopes()) {
      absl::StatusOr<wire::LaunchList> list =
          ResolvePlan(plan_, scope, request_.target(), module_, plan_line_);
      if (!list.ok()) return InCase(list.status(), scope);
      *reply_.add_lists() = *std::move(list);
    }
    return absl::OkStatus();
  }

  const wire::FrontEndRequest& request_;
  // The file that is compiled, and that a fault names.
  const wire::Source* main_;
  // The line of that file on which the plan starts.
  int plan_start_line_ = 1;
  // The line of the plan that was last worked on.
  int plan_line_ = 1;

  Plan plan_;
  std::vector<KernelUse> kernels_;
  wire::Module module_;
  wire::FrontEndReply reply_;
};

// The precompiled header goes to the parent's descriptor. The reply says only whether it was made.
wire::FrontEndReply Precompile(const wire::FrontEndRequest& request) {
  const std::vector<std::string> headers(request.precompile().begin(), request.precompile().end());
  wire::Source source;
  source.set_name("headers.cu");
  source.set_text(SourceToPrecompile(headers));

  const std::string option = absl::StrCat("--create-pch=", kPrecompiledOutput);
  const absl::StatusOr<Compilation> compilation = CompileWithNvrtc(request, source, {}, {option});

  wire::FrontEndReply reply;
  if (!compilation.ok() || !compilation->succeeded) {
    *reply.mutable_fault() = MakeFault(v1::COMPILE_ERROR, "no precompiled header");
  }
  return reply;
}

// It sets itself no deadline. The parent has one.
absl::Status Serve(const char* early_nvrtc) {
  sandbox::Channel channel{Fd(sandbox::kChannelFd)};
  setenv("TMPDIR", kTemporaryFolder, 1);
  RETURN_IF_ERROR(sandbox::DropStartUpCalls());
  if (early_nvrtc != nullptr) PreloadNvrtc(early_nvrtc);

  ASSIGN_OR_RETURN(const sandbox::Packet packet,
                   channel.Receive(limits::kChildRequestBytes, absl::InfiniteFuture()));
  wire::FrontEndRequest request;
  if (!request.ParseFromString(packet.bytes)) return Internal("unreadable request");

  const wire::FrontEndReply reply =
      request.files().empty() ? Precompile(request) : Translation(request).Run();
  return channel.Send(reply.SerializeAsString(), absl::InfiniteFuture());
}

}  // namespace
}  // namespace kernseal

int main(int argc, char** argv) {
  const absl::Status status = kernseal::Serve(argc > 1 ? argv[1] : nullptr);
  _exit(status.ok() ? 0 : 1);
}
