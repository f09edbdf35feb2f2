#include "evaluator/problem/compiler_options.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"

namespace kernseal {

absl::Status CheckOptions(const v1::CompilerOptions& options) {
  if (const int cap = options.max_registers(); cap != 0 && (cap < 16 || cap > 255))
    return Invalid("the register cap must be 16 to 255, not ", cap);
  if (options.defines_size() > limits::kDefines)
    return Invalid("more than ", limits::kDefines, " defines");
  for (const std::string& define : options.defines()) {
    const bool plain =
        std::ranges::all_of(define, [](char c) { return absl::ascii_isprint(c) && c != '\\'; });
    if (!plain || define.size() > limits::kDefineBytes ||
        !IsIdentifier(define.substr(0, define.find('=')))) {
      return Invalid("the define '", Printable(define, limits::kDefineBytes),
                     "' must be NAME or NAME=VALUE, in at most ", limits::kDefineBytes,
                     " ASCII characters without a backslash");
    }
  }
  if (options.include_folders_size() > limits::kIncludeFolders)
    return Invalid("more than ", limits::kIncludeFolders, " include folders");
  for (const std::string& folder : options.include_folders())
    RETURN_IF_ERROR(CheckPath("include folder", folder));
  return absl::OkStatus();
}

std::vector<std::string> CompilerFlags(const v1::CompilerOptions& options) {
  std::vector<std::string> flags;
  if (options.fast_math()) flags.emplace_back("--use_fast_math");
  if (options.max_registers() > 0)
    flags.push_back(absl::StrCat("--maxrregcount=", options.max_registers()));
  for (const std::string& define : options.defines()) flags.push_back("-D" + define);
  for (const std::string& folder : options.include_folders()) flags.push_back("-I" + folder);
  return flags;
}

v1::CompilerOptions OptionsOf(const google::protobuf::RepeatedPtrField<std::string>& flags) {
  v1::CompilerOptions options;
  for (absl::string_view flag : flags) {
    if (flag == "--use_fast_math") options.set_fast_math(true);
    if (absl::ConsumePrefix(&flag, "-D")) {
      options.add_defines(std::string(flag));
    } else if (absl::ConsumePrefix(&flag, "-I")) {
      options.add_include_folders(std::string(flag));
    } else if (int cap = 0;
               absl::ConsumePrefix(&flag, "--maxrregcount=") && absl::SimpleAtoi(flag, &cap)) {
      options.set_max_registers(cap);
    }
  }
  return options;
}

}  // namespace kernseal
