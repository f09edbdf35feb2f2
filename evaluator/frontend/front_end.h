// The seam between source and runners: files and cases in, a module and one launch list for each
// case out.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "base/status.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

enum class Origin : uint8_t {
  // kernseal's own code or a pack's.
  kTrusted,
  kSubmitted,
  // Submitted, and built for hidden cases: nothing of the build may be kept, since a template's
  // name can hold a shape.
  kSubmittedForHiddenCases,
};

struct BuildRequest {
  // With normalised text, and names that are plain relative paths.
  std::vector<wire::Source> files;
  std::vector<wire::Scope> scopes;
  Origin origin = Origin::kSubmitted;
  // For code without a plan: the kernels of the first file.
  std::vector<std::string> kernels;
  absl::Time deadline = absl::InfiniteFuture();
  v1::CompilerOptions options;
  // A front end whose work can take minutes asks now and then, and gives CANCELLED.
  std::function<bool()> cancelled = [] { return false; };
};

struct Build {
  // Set if the source was refused. The module may still be there, for its log.
  std::optional<wire::Fault> refusal;
  std::shared_ptr<const wire::Module> module;
  // One for each scope, checked against the module.
  std::vector<wire::LaunchList> lists;
};

// Thread-safe.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;
  virtual absl::StatusOr<Build> Compile(const BuildRequest& request) = 0;
};

inline wire::Source MakeSource(const std::string& name, const std::string& text) {
  wire::Source source;
  source.set_name(name);
  source.set_text(text);
  return source;
}

// For code that must compile: a refusal becomes an error.
inline absl::StatusOr<Build> CompileTrusted(FrontEnd& front_end, BuildRequest request) {
  request.origin = Origin::kTrusted;
  ASSIGN_OR_RETURN(Build build, front_end.Compile(request));
  if (!build.refusal) return build;
  const wire::Fault& fault = *build.refusal;
  return Unmet(fault.file().empty() ? request.files[0].name() : fault.file(), ":", fault.line(),
               ": ", fault.message());
}

}  // namespace kernseal
