#include "evaluator/problem/compiler_options.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

// 0 stands for no cap.
absl::Status CheckRegisterCap(int cap) {
  const bool in_range = cap >= limits::kLeastRegisters && cap <= limits::kMostRegisters;
  if (cap == 0 || in_range) return absl::OkStatus();
  return Invalid("the register cap must be ", limits::kLeastRegisters, " to ",
                 limits::kMostRegisters, ", not ", cap);
}

absl::Status CheckDefine(const std::string& define) {
  const auto is_plain = [](char c) { return absl::ascii_isprint(c) && c != '\\'; };
  const std::string name = define.substr(0, define.find('='));
  const bool fits = define.size() <= limits::kDefineBytes;
  if (fits && IsIdentifier(name) && std::ranges::all_of(define, is_plain)) return absl::OkStatus();

  const std::string shown = Printable(define, limits::kDefineBytes);
  return Invalid("the define '", shown, "' must be NAME or NAME=VALUE, in at most ",
                 limits::kDefineBytes, " ASCII characters without a backslash");
}

}  // namespace

absl::Status CheckOptions(const v1::CompilerOptions& options) {
  RETURN_IF_ERROR(CheckRegisterCap(options.max_registers()));

  if (options.defines_size() > limits::kDefines) {
    return Invalid("more than ", limits::kDefines, " defines");
  }
  for (const std::string& define : options.defines()) {
    RETURN_IF_ERROR(CheckDefine(define));
  }

  if (options.include_folders_size() > limits::kIncludeFolders) {
    return Invalid("more than ", limits::kIncludeFolders, " include folders");
  }
  for (const std::string& folder : options.include_folders()) {
    RETURN_IF_ERROR(CheckPath("include folder", folder));
  }
  return absl::OkStatus();
}

std::vector<std::string> CompilerFlags(const v1::CompilerOptions& options) {
  std::vector<std::string> flags;
  if (options.fast_math()) flags.emplace_back("--use_fast_math");
  if (options.line_info()) flags.emplace_back("--generate-line-info");
  if (options.max_registers() > 0) {
    flags.push_back(absl::StrCat("--maxrregcount=", options.max_registers()));
  }

  for (const std::string& define : options.defines()) flags.push_back("-D" + define);
  for (const std::string& folder : options.include_folders()) flags.push_back("-I" + folder);
  return flags;
}

v1::CompilerOptions OptionsOf(const google::protobuf::RepeatedPtrField<std::string>& flags) {
  v1::CompilerOptions options;
  for (absl::string_view flag : flags) {
    if (flag == "--use_fast_math") {
      options.set_fast_math(true);
    } else if (flag == "--generate-line-info") {
      options.set_line_info(true);
    } else if (absl::ConsumePrefix(&flag, "-D")) {
      options.add_defines(std::string(flag));
    } else if (absl::ConsumePrefix(&flag, "-I")) {
      options.add_include_folders(std::string(flag));
    } else if (absl::ConsumePrefix(&flag, "--maxrregcount=")) {
      int cap = 0;
      if (absl::SimpleAtoi(flag, &cap)) options.set_max_registers(cap);
    }
  }
  return options;
}

}  // namespace kernseal
