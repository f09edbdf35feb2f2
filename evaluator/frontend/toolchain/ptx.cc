#include "evaluator/frontend/toolchain/ptx.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

using Words = std::vector<absl::string_view>;

// Of a line of PTX, without its comment, commas and brackets.
Words WordsOf(absl::string_view line) {
  const absl::string_view code = line.substr(0, line.find("//"));
  return absl::StrSplit(code, absl::ByAnyChar(" \t,()[]"), absl::SkipEmpty());
}

uint32_t NumberOrZero(absl::string_view word) {
  uint32_t value = 0;
  return absl::SimpleAtoi(word, &value) ? value : 0;
}

// The word after ".entry", if there is one.
std::optional<absl::string_view> EntrySymbol(const Words& words) {
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == ".entry") return words[i + 1];
  }
  return std::nullopt;
}

// Such as 64 for ".u64". 0 for a word that is no type.
uint32_t BitsOfType(absl::string_view word) {
  if (word.size() <= 2 || word[0] != '.') return 0;
  return NumberOrZero(word.substr(2));
}

// Such as ".param .u64 .ptr .align 1 name" or ".param .align 64 .b8 name[128]".
uint32_t ParameterBytes(absl::string_view line, const Words& words) {
  const bool is_array = absl::StrContains(line, '[');
  const uint32_t count = is_array ? NumberOrZero(words.back()) : 1;

  for (const absl::string_view word : words) {
    const uint32_t bits = BitsOfType(word);
    if (bits > 0) return bits / 8 * count;
  }
  return 0;
}

// Such as 256 for ".maxntid 128, 2, 1".
uint32_t ThreadsOfBound(const Words& words) {
  uint32_t threads = 1;
  for (size_t i = 1; i < words.size() && words[i][0] != '.'; ++i) threads *= NumberOrZero(words[i]);
  return threads;
}

absl::string_view LastWord(absl::string_view text) {
  const size_t space = text.rfind(' ');
  return space == absl::string_view::npos ? text : text.substr(space + 1);
}

// The number before these words, as in "8 bytes spill stores", or 0.
uint32_t NumberBefore(absl::string_view line, absl::string_view words) {
  const size_t at = line.find(words);
  if (at == absl::string_view::npos) return 0;
  return NumberOrZero(LastWord(line.substr(0, at)));
}

bool IsInformation(absl::string_view line) {
  // A note that carries a code, such as one on serialised WGMMA, is a warning in all but name.
  const bool carries_code = absl::StrContains(line, ": (C");
  return absl::StartsWith(line, "ptxas info") && !carries_code;
}

// A kind is only what the PTX itself says. A structure has none.
wire::ParameterKind KindInPtx(absl::string_view line, const Words& words) {
  if (absl::StrContains(line, '[')) return wire::PARAMETER_KIND_UNSPECIFIED;

  const bool is_real = std::ranges::count(words, ".f32") + std::ranges::count(words, ".f64") > 0;
  return is_real ? wire::PARAMETER_KIND_FLOAT : wire::PARAMETER_KIND_BITS;
}

// Each directive of a heading must begin its line.
std::vector<wire::Kernel> ReadHeadings(const std::string& ptx, bool with_kinds) {
  std::vector<wire::Kernel> kernels;
  // From an entry's name to the brace that opens its body.
  bool in_heading = false;
  int parameters_in_all = 0;

  for (const absl::string_view line : absl::StrSplit(ptx, '\n')) {
    // Nearly all lines are of bodies, and are not worth splitting.
    if (!in_heading && !absl::StrContains(line, ".entry")) continue;
    const Words words = WordsOf(line);

    const std::optional<absl::string_view> symbol = EntrySymbol(words);
    if (symbol) {
      if (kernels.size() == limits::kPtxEntries) break;
      kernels.emplace_back().set_symbol(Printable(*symbol, limits::kSymbolBytes));
      in_heading = true;
      continue;
    }
    if (!in_heading || words.empty()) continue;

    if (words[0] == ".param") {
      ++parameters_in_all;
      if (parameters_in_all > limits::kPtxParametersInAll) break;

      wire::Parameter& parameter = *kernels.back().add_parameters();
      parameter.set_bytes(ParameterBytes(line, words));
      if (with_kinds) parameter.set_kind(KindInPtx(line, words));
    } else if (words[0] == ".maxntid" || words[0] == ".reqntid") {
      kernels.back().set_max_threads(ThreadsOfBound(words));
    } else if (words[0] == "{") {
      in_heading = false;
    } else if (words[0] == ";") {
      kernels.pop_back();  // Only a declaration.
      in_heading = false;
    }
  }
  return kernels;
}

}  // namespace

std::vector<wire::Kernel> ReadEntries(const std::string& ptx) {
  return ReadHeadings(ptx, /*with_kinds=*/false);
}

std::vector<wire::Kernel> ReadEntriesOfAnyLayout(const std::string& ptx) {
  const std::string lines = absl::StrReplaceAll(WithoutComments(ptx), {{"\n", " "},
                                                                       {".entry", "\n.entry"},
                                                                       {".param", "\n.param"},
                                                                       {".maxntid", "\n.maxntid"},
                                                                       {".reqntid", "\n.reqntid"},
                                                                       {")", "\n"},
                                                                       {"{", "\n{\n"},
                                                                       {";", "\n;\n"}});
  return ReadHeadings(lines, /*with_kinds=*/true);
}

std::string TakeResources(const std::string& log,
                          google::protobuf::RepeatedPtrField<wire::Kernel>& kernels) {
  // By symbol. A line of figures is for the function that was named last.
  std::map<std::string, wire::Kernel> reports;
  wire::Kernel* report = &reports[""];
  std::string rest;

  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    if (absl::StrContains(line, " bytes stack frame, ")) {
      report->set_stack_bytes(NumberBefore(line, " bytes stack frame"));
      report->set_spill_store_bytes(NumberBefore(line, " bytes spill stores"));
      report->set_spill_load_bytes(NumberBefore(line, " bytes spill loads"));
    } else if (!IsInformation(line)) {
      absl::StrAppend(&rest, line, "\n");
    } else if (absl::StrContains(line, "Function properties for ")) {
      const std::string symbol(LastWord(line));
      report = &reports[symbol];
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
