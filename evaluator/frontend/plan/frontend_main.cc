// The sandboxed front end: answers one FrontEndRequest on its channel.

#include <unistd.h>

#include <algorithm>
#include <optional>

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

class Translation {
 public:
  explicit Translation(const wire::FrontEndRequest& request)
      : request_(request), main_(&request.files(0)) {}

  wire::FrontEndReply Run() {
    for (const auto step : {&Translation::RefuseBinaryFiles, &Translation::ReadPlan,
                            &Translation::Compile, &Translation::Resolve}) {
      if (const absl::Status status = (this->*step)(); !status.ok()) {
        Refuse(absl::IsInvalidArgument(status) ? v1::INVALID_PLAN : v1::INTERNAL_ERROR,
               Message(status), SourceLine(line_));
      }
      if (reply_.has_fault()) break;
    }
    reply_.set_main_file(main_->name());
    return reply_;
  }

 private:
  int SourceLine(int plan_line) const { return first_line_ + plan_line - 1; }

  void Refuse(v1::Outcome outcome, const std::string& message, int line) {
    *reply_.mutable_fault() = MakeFault(outcome, message);
    reply_.mutable_fault()->set_file(main_->name());
    reply_.mutable_fault()->set_line(line);
  }

  absl::Status RefuseBinaryFiles() {
    for (const wire::Source& file : request_.files()) {
      const size_t at = file.text().find('\0');
      if (at == std::string::npos) continue;
      main_ = &file;
      Refuse(v1::COMPILE_ERROR, "this is not a text file: it holds a NUL byte",
             1 + static_cast<int>(std::count(file.text().data(), file.text().data() + at, '\n')));
      break;
    }
    return absl::OkStatus();
  }

  absl::Status ReadPlan() {
    for (const std::string& kernel : request_.kernels()) kernels_.push_back({kernel});
    if (!kernels_.empty()) return absl::OkStatus();
    std::optional<std::string> text;
    for (const wire::Source& file : request_.files()) {
      for (const Comment& comment : FindComments(file.text())) {
        if (!comment.is_plan()) continue;
        const std::string first = absl::StrCat(main_->name(), ":", first_line_);
        main_ = &file;
        first_line_ = comment.line;
        if (text) return Invalid("a submission has one plan, and there is another at ", first);
        text = comment.body;
      }
    }
    if (!text) {
      *reply_.mutable_fault() = ExplainMissingPlan(request_);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(plan_, ParsePlan(*text, line_));
    for (const wire::Scope& scope : request_.scopes()) {
      RETURN_IF_ERROR(
          InCase(CollectKernels(plan_, scope, request_.target(), kernels_, line_), scope));
    }
    for (KernelUse& kernel : kernels_) kernel.line = SourceLine(kernel.line);
    return absl::OkStatus();
  }

  // Names the case where the fault may depend on it.
  static absl::Status InCase(const absl::Status& status, const wire::Scope& scope) {
    if (status.ok() || absl::StrContains(status.message(), "'") ||
        absl::StrContains(status.message(), " takes "))
      return status;
    return {status.code(), absl::StrCat(status.message(), ", in case ", scope.case_name())};
  }

  absl::Status Compile() {
    std::vector<std::string> expressions;
    for (const wire::Kernel& kernel : request_.known_kernels())
      expressions.push_back(kernel.expression());
    const size_t known = expressions.size();
    for (const KernelUse& kernel : kernels_) {
      if (std::ranges::count(expressions, kernel.expression) == 0)
        expressions.push_back(kernel.expression);
    }
    if (known > 0 && expressions.size() == known) {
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
    std::vector<std::string> lines = absl::StrSplit(module_.log(), '\n');
    const auto is_note = [](const std::string& line) {
      return absl::StrContains(line, ": using precompiled header file");
    };
    if (std::erase_if(lines, is_note) > 0) module_.add_options("--use-pch");
    module_.set_log(Printable(absl::StrJoin(lines, "\n")));
    *reply_.mutable_module() = module_;
    return absl::OkStatus();
  }

  // Returns the compiler options that make it so, if there is one for this source.
  std::vector<std::string> UsePrecompiledHeader(wire::Source& source) {
    const LeadingIncludes includes = FindLeadingIncludes(source.text());
    // Another file of the submission could have the name of a header, and an option could change
    // what one means.
    if (includes.headers.empty() || request_.files_size() > 1 ||
        request_.options().ByteSizeLong() > 0)
      return {};
    const std::string path =
        request_.precompiled_folder() + "/" + PrecompiledFileName(includes.headers);
    if (access(path.c_str(), R_OK) != 0) {
      reply_.mutable_wanted_headers()->Assign(includes.headers.begin(), includes.headers.end());
      return {};
    }
    source.set_text(MarkPrecompiledPart(source.text(), includes));
    return {"--use-pch=" + path, "--pch-verbose=false"};
  }

  absl::Status Resolve() {
    for (const wire::Scope& scope : request_.scopes()) {
      absl::StatusOr<wire::LaunchList> list =
          ResolvePlan(plan_, scope, request_.target(), module_, line_);
      RETURN_IF_ERROR(InCase(list.status(), scope));
      *reply_.add_lists() = *std::move(list);
    }
    return absl::OkStatus();
  }

  const wire::FrontEndRequest& request_;
  const wire::Source* main_;
  int first_line_ = 1;
  int line_ = 1;
  Plan plan_;
  std::vector<KernelUse> kernels_;
  wire::Module module_;
  wire::FrontEndReply reply_;
};

wire::FrontEndReply Precompile(const wire::FrontEndRequest& request) {
  wire::Source source;
  source.set_name("headers.cu");
  source.set_text(SourceToPrecompile({request.precompile().begin(), request.precompile().end()}));
  const std::string option = absl::StrCat("--create-pch=", kPrecompiledOutput);
  const absl::StatusOr<Compilation> compilation = CompileWithNvrtc(request, source, {}, {option});
  wire::FrontEndReply reply;
  if (!compilation.ok() || !compilation->succeeded)
    *reply.mutable_fault() = MakeFault(v1::COMPILE_ERROR, "no precompiled header");
  return reply;
}

absl::Status Serve() {
  sandbox::Channel channel{Fd(sandbox::kChannelFd)};
  setenv("TMPDIR", kTemporaryFolder, 1);
  RETURN_IF_ERROR(sandbox::DropStartUpCalls());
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

int main() { _exit(kernseal::Serve().ok() ? 0 : 1); }
