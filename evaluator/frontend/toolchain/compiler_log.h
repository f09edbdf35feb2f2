// Reads the errors in a log of NVRTC, nvcc, g++ or ptxas, and makes a fault of them. No message
// tells whether a file that a source tried to include exists.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// One error of a log.
struct Diagnostic {
  // Empty and 0 for an error of ptxas that names no place.
  std::string file;
  int line = 0;
  std::string message;
  // The error's own line of the log, with those that follow it up to an empty line or the next
  // error.
  std::string text;
};

// In the order of the log. Warnings are left out.
std::vector<Diagnostic> ParseErrors(const std::string& log);

// A COMPILE_ERROR at the place of the first error, with the first few as its log. `main` is the
// file for an error that names none. `errors` must not be empty.
wire::Fault Summarize(const std::string& message, const std::string& main,
                      std::vector<Diagnostic> errors);

// For a failed compilation whose log has no error that ParseErrors knows.
wire::Fault Unexplained(const std::string& log);

// For a failure of one of nvcc's commands. `unit` is the file of ours that includes the
// submission's. `files` must not be empty.
wire::Fault ExplainNvccLog(const std::vector<wire::Source>& files, const std::string& unit,
                           const std::string& log);

// The words and the single marks of the code, without its comments.
std::vector<std::string> Tokens(const std::string& source);

// What stands between the first two double quotes, or nothing.
std::string FirstQuoted(const std::string& message);

// Whether the header is one that a PyTorch extension includes, such as "torch/extension.h".
bool IsTorchHeader(absl::string_view name);

// " Did you mean 'x'?" for a word of the files or of CUDA that is near to `name`, or nothing.
std::string SpellingHint(const std::vector<wire::Source>& files, const std::string& name);

// Such as " Add: #include <mma.h>", if the error is of a namespace whose header the files lack.
// Otherwise empty.
std::string IncludeHint(const std::vector<wire::Source>& files, const std::string& message);

}  // namespace kernseal
