// NVRTC, loaded at run time. For the sandboxed front end only: it opens whatever a source includes.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// What NVRTC made of a source, which may be nothing but errors.
struct Compilation {
  bool succeeded = false;
  // Complete if it succeeded, and otherwise good only for its log.
  wire::Module module;
};

// Loads the library ahead of need. If that fails, CompileWithNvrtc will say why.
void PreloadNvrtc(const std::string& library);

// Compiles `main`, which may include the request's other files, and describes the kernels that
// `expressions` name. A source that does not compile is no failure: a Status means that NVRTC could
// not be loaded or run. The module does not record `extra_options` among its options.
absl::StatusOr<Compilation> CompileWithNvrtc(const wire::FrontEndRequest& request,
                                             const wire::Source& main,
                                             const std::vector<std::string>& expressions,
                                             const std::vector<std::string>& extra_options = {});

}  // namespace kernseal
