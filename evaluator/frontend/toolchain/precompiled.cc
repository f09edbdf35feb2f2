#include "evaluator/frontend/toolchain/precompiled.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

// Tells the compiler where the precompiled part of a source ends.
constexpr char kStop[] = "#pragma nv_hdrstop\n";

// Whether it takes seconds to compile.
bool IsHeavy(const std::string& header) {
  for (const char* prefix : {"cub/", "cuda/", "thrust/", "cooperative_groups", "cuda_pipeline"}) {
    if (header.starts_with(prefix)) return true;
  }
  return false;
}

bool IsPlainHeader(const std::string& header) {
  if (header.empty() || header.size() > limits::kHeaderNameBytes) return false;

  const bool may_leave_folder = header[0] == '/' || header.find("..") != std::string::npos;
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '/' || c == '.';
  };
  return !may_leave_folder && std::ranges::all_of(header, is_plain);
}

// The header, if the line is "#include <header>".
std::optional<std::string> IncludedHeader(absl::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  if (!absl::ConsumePrefix(&line, "#include")) return std::nullopt;

  line = absl::StripLeadingAsciiWhitespace(line);
  if (!absl::ConsumePrefix(&line, "<") || !absl::ConsumeSuffix(&line, ">")) return std::nullopt;
  return std::string(line);
}

bool IsInsideComment(const std::string& source, size_t offset) {
  for (const Comment& comment : FindComments(source)) {
    if (comment.begin < offset && offset < comment.end) return true;
  }
  return false;
}

}  // namespace

LeadingIncludes FindLeadingIncludes(const std::string& source) {
  const std::string code = WithoutComments(source);
  LeadingIncludes includes;
  for (const absl::string_view line : absl::StrSplit(code, '\n', absl::SkipWhitespace())) {
    const std::optional<std::string> header = IncludedHeader(line);
    if (!header) break;

    const auto line_start = static_cast<size_t>(line.data() - code.data());
    includes.headers.push_back(*header);
    includes.end = std::min(line_start + line.size() + 1, code.size());
  }

  if (!MayPrecompile(includes.headers)) return {};
  // The mark of the end would be lost in the comment.
  if (IsInsideComment(source, includes.end)) return {};
  return includes;
}

bool MayPrecompile(const std::vector<std::string>& headers) {
  if (headers.size() > limits::kHeadersInAList) return false;
  return std::ranges::all_of(headers, IsPlainHeader) && std::ranges::any_of(headers, IsHeavy);
}

std::string PrecompiledFileName(const std::vector<std::string>& headers) {
  // A collision is harmless: the compiler ignores a file that was made for other headers.
  const size_t hash = std::hash<std::string>()(absl::StrJoin(headers, "\n"));
  return absl::StrCat(absl::Hex(hash), ".pch");
}

std::string SourceToPrecompile(const std::vector<std::string>& headers) {
  const std::string includes = "#include <" + absl::StrJoin(headers, ">\n#include <") + ">\n";
  return absl::StrCat(includes, kStop, "namespace kernseal_probe {}\n");
}

std::string MarkPrecompiledPart(const std::string& source, const LeadingIncludes& includes) {
  const std::string head = source.substr(0, includes.end);
  const std::string rest = source.substr(includes.end);
  const auto next_line = std::ranges::count(head, '\n') + 1;
  return absl::StrCat(head, kStop, "#line ", next_line, "\n", rest);
}

}  // namespace kernseal
