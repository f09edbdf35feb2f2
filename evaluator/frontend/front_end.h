// The seam between source and runners: files and cases in, a module and one launch list for each
// case out.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/status.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Whose code is built. That decides what may be kept of the build, and where.
enum class Origin : uint8_t {
  // kernseal's own code or a pack's.
  kTrusted,
  kSubmitted,
  // Submitted, and built for hidden cases: nothing of the build may be kept, since a template's
  // name can hold a shape.
  kSubmittedForHiddenCases,
};

// What to build, and for which cases. A front end does not refer to it once Compile has returned.
struct BuildRequest {
  // With normalised text, and names that are plain relative paths.
  std::vector<wire::Source> files;
  // One for each launch list that is wanted.
  std::vector<wire::Scope> scopes;
  Origin origin = Origin::kSubmitted;
  // For code without a plan: the kernels of the first file.
  std::vector<std::string> kernels;

  // It can only shorten the front end's own time limits.
  absl::Time deadline = absl::InfiniteFuture();
  // They must have passed CheckOptions.
  v1::CompilerOptions options;
  // As in wire::RecordRequest.
  std::map<std::string, int32_t> choices;
  // A front end whose work can take minutes asks now and then, and gives CANCELLED. It may ask from
  // several threads at once.
  std::function<bool()> cancelled = [] { return false; };
};

// What a front end made of a request. It may outlive the front end.
struct Build {
  // Set if the source was refused. The module may still be there, for its log.
  std::optional<wire::Fault> refusal;
  // It may be shared with a cache, and with other builds.
  std::shared_ptr<const wire::Module> module;
  // One for each scope, checked against the module. After a refusal, any of them may be missing.
  std::vector<wire::LaunchList> lists;
  // Set if the refusal is because this worker can build no source at all in this language.
  std::string missing_language;
  // What could be built otherwise. A refusal may come with some, and be only of this configuration.
  std::vector<wire::Tunable> tunables;
};

// Builds the source of one language, or of several. Thread-safe.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;

  // Whatever is wrong with the source, or takes it too long, is the build's refusal. An error means
  // that kernseal failed, or that the request was cancelled.
  virtual absl::StatusOr<Build> Compile(const BuildRequest& request) = 0;

  // The machine code of a module that it built, as text. An error says why there is none.
  virtual absl::StatusOr<std::string> Disassemble(const wire::Module& /*module*/) {
    return Unmet("this front end has no disassembler");
  }
};

inline wire::Source MakeSource(const std::string& name, const std::string& text) {
  wire::Source source;
  source.set_name(name);
  source.set_text(text);
  return source;
}

// For code that must compile: a refusal becomes FAILED_PRECONDITION, with its file and line.
inline absl::StatusOr<Build> CompileTrusted(FrontEnd& front_end, BuildRequest request) {
  request.origin = Origin::kTrusted;
  ASSIGN_OR_RETURN(Build build, front_end.Compile(request));
  if (!build.refusal) return build;

  const wire::Fault& fault = *build.refusal;
  const std::string& file = fault.file().empty() ? request.files[0].name() : fault.file();
  return Unmet(file, ":", fault.line(), ": ", fault.message());
}

}  // namespace kernseal
