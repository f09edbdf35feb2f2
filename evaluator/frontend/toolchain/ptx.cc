#include "evaluator/frontend/toolchain/ptx.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

using Words = std::vector<absl::string_view>;

Words WordsOf(absl::string_view line) {
  return absl::StrSplit(line.substr(0, line.find("//")), absl::ByAnyChar(" \t,()[]"),
                        absl::SkipEmpty());
}

uint32_t Number(absl::string_view word) {
  uint32_t value = 0;
  return absl::SimpleAtoi(word, &value) ? value : 0;
}

// Such as ".param .u64 .ptr .align 1 name" or ".param .align 64 .b8 name[128]".
uint32_t ParameterBytes(absl::string_view line, const Words& words) {
  const uint32_t count = absl::StrContains(line, '[') ? Number(words.back()) : 1;
  for (const absl::string_view word : words) {
    if (word.size() > 2 && word[0] == '.' && Number(word.substr(2)) > 0)
      return Number(word.substr(2)) / 8 * count;
  }
  return 0;
}

// The number before these words, as in "8 bytes spill stores".
uint32_t NumberBefore(absl::string_view line, absl::string_view words) {
  const size_t at = line.find(words);
  if (at == absl::string_view::npos) return 0;
  const absl::string_view start = line.substr(0, at);
  return Number(start.substr(start.rfind(' ') + 1));
}

}  // namespace

std::vector<wire::Kernel> ReadEntries(const std::string& ptx) {
  std::vector<wire::Kernel> kernels;
  bool in_heading = false;
  int parameters = 0;
  for (const absl::string_view line : absl::StrSplit(ptx, '\n')) {
    if (!in_heading && !absl::StrContains(line, ".entry")) continue;
    const Words words = WordsOf(line);
    if (words.empty()) continue;
    if (const auto entry = std::ranges::find(words, ".entry"); words.end() - entry > 1) {
      if (kernels.size() == limits::kPtxEntries) break;
      kernels.emplace_back().set_symbol(Printable(entry[1], limits::kSymbolBytes));
      in_heading = true;
    } else if (!in_heading) {
      continue;
    } else if (words[0] == ".param") {
      if (++parameters > limits::kPtxParametersInAll) break;
      kernels.back().add_parameters()->set_bytes(ParameterBytes(line, words));
    } else if (words[0] == ".maxntid" || words[0] == ".reqntid") {
      uint32_t threads = 1;
      for (size_t i = 1; i < words.size(); ++i) threads *= Number(words[i]);
      kernels.back().set_max_threads(threads);
    } else if (words[0] == "{") {
      in_heading = false;
    } else if (words[0] == ";") {
      kernels.pop_back();  // Only a declaration.
      in_heading = false;
    }
  }
  return kernels;
}

std::string TakeResources(const std::string& log,
                          google::protobuf::RepeatedPtrField<wire::Kernel>& kernels) {
  std::map<std::string, wire::Kernel> reports;
  wire::Kernel* report = &reports[""];
  std::string rest;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    const bool is_frame = absl::StrContains(line, " bytes stack frame, ");
    // A note that carries a code, such as one on serialised WGMMA, is a warning in all but name.
    if (!is_frame && (!absl::StartsWith(line, "ptxas info") || absl::StrContains(line, ": (C"))) {
      absl::StrAppend(&rest, line, "\n");
    } else if (is_frame) {
      report->set_stack_bytes(NumberBefore(line, " bytes stack frame"));
      report->set_spill_store_bytes(NumberBefore(line, " bytes spill stores"));
      report->set_spill_load_bytes(NumberBefore(line, " bytes spill loads"));
    } else if (absl::StrContains(line, "Function properties for ")) {
      report = &reports[std::string(line.substr(line.rfind(' ') + 1))];
    } else if (absl::StrContains(line, ": Used ")) {
      report->set_registers(NumberBefore(line, " registers"));
      report->set_barriers(NumberBefore(line, " barriers"));
      report->set_static_shared_bytes(NumberBefore(line, " bytes smem"));
    }
  }
  for (wire::Kernel& kernel : kernels) kernel.MergeFrom(reports[kernel.symbol()]);
  absl::StripAsciiWhitespace(&rest);
  return rest.empty() ? rest : rest + "\n";
}

}  // namespace kernseal
