#include "evaluator/frontend/toolchain/precompiled.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

constexpr char kStop[] = "#pragma nv_hdrstop\n";

bool IsHeavy(const std::string& header) {
  return std::ranges::any_of(
      std::array{"cub/", "cuda/", "thrust/", "cooperative_groups", "cuda_pipeline"},
      [&](const char* prefix) { return header.starts_with(prefix); });
}

}  // namespace

LeadingIncludes FindLeadingIncludes(const std::string& source) {
  const std::string code = WithoutComments(source);
  LeadingIncludes includes;
  for (const absl::string_view whole : absl::StrSplit(code, '\n', absl::SkipWhitespace())) {
    absl::string_view line = absl::StripAsciiWhitespace(whole);
    if (!absl::ConsumePrefix(&line, "#include")) break;
    line = absl::StripLeadingAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&line, "<") || !absl::ConsumeSuffix(&line, ">")) break;
    includes.headers.emplace_back(line);
    includes.end = std::min<size_t>(whole.data() + whole.size() + 1 - code.data(), code.size());
  }
  const auto spans_the_end = [&](const Comment& comment) {
    return comment.begin < includes.end && includes.end < comment.end;
  };
  if (!MayPrecompile(includes.headers) || std::ranges::any_of(FindComments(source), spans_the_end))
    return {};
  return includes;
}

bool MayPrecompile(const std::vector<std::string>& headers) {
  const auto is_plain = [](const std::string& header) {
    return !header.empty() && header.size() <= 100 && header[0] != '/' &&
           header.find("..") == std::string::npos && std::ranges::all_of(header, [](char c) {
             return absl::ascii_isalnum(c) || c == '_' || c == '/' || c == '.';
           });
  };
  return headers.size() <= 32 && std::ranges::all_of(headers, is_plain) &&
         std::ranges::any_of(headers, IsHeavy);
}

std::string PrecompiledFileName(const std::vector<std::string>& headers) {
  // A collision is harmless: the compiler ignores a file that was made for other headers.
  return absl::StrCat(absl::Hex(std::hash<std::string>()(absl::StrJoin(headers, "\n"))), ".pch");
}

std::string SourceToPrecompile(const std::vector<std::string>& headers) {
  return absl::StrCat("#include <", absl::StrJoin(headers, ">\n#include <"), ">\n", kStop,
                      "namespace kernseal_probe {}\n");
}

std::string MarkPrecompiledPart(const std::string& source, const LeadingIncludes& includes) {
  const std::string head = source.substr(0, includes.end);
  return absl::StrCat(head, kStop, "#line ", std::ranges::count(head, '\n') + 1, "\n",
                      source.substr(includes.end));
}

}  // namespace kernseal
