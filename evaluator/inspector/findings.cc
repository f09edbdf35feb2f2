#include "evaluator/inspector/findings.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr size_t kMostFindings = 5;
constexpr size_t kMostPlacesOfARace = 4;
constexpr size_t kHeadlineBytes = 200;
// An address that is further from every tensor has nothing to do with one.
constexpr uint64_t kFarthestFromATensor = uint64_t{1} << 30;

// The lines of one error, without their prefix.
using Record = std::vector<absl::string_view>;

// A record's later lines are indented further than its first.
std::vector<Record> SplitRecords(const std::string& log) {
  std::vector<Record> records;
  for (absl::string_view line : absl::StrSplit(log, '\n')) {
    if (!absl::ConsumePrefix(&line, "========= ")) continue;

    if (records.empty() || !absl::StartsWith(line, "  ")) records.emplace_back();
    records.back().push_back(absl::StripAsciiWhitespace(line));
  }
  return records;
}

// The tool's remarks on itself name no instruction, as in "at add(float *)+0x90".
bool IsAboutAKernel(const Record& record) {
  return std::ranges::any_of(record, [](auto line) { return absl::StrContains(line, "+0x"); });
}

bool IsRace(const Record& record) { return absl::StrContains(record[0], "Race reported"); }

// From the end of a line such as "at add(float *)+0x90 in /work/add.cu:7 [4 hazards]".
std::optional<v1::SourceLine> ReadPlace(absl::string_view line, const SourceLines& sources) {
  const size_t start = line.find(" in ", line.find("+0x"));
  const size_t colon = line.rfind(':');
  if (start == absl::string_view::npos || colon == absl::string_view::npos || colon < start) {
    return std::nullopt;
  }

  const absl::string_view path = absl::StripPrefix(line.substr(start, colon - start), " in ");
  const absl::string_view after = line.substr(colon + 1);
  int number = 0;
  if (!absl::SimpleAtoi(after.substr(0, after.find(' ')), &number)) return std::nullopt;
  return sources.Find(std::string(path), number);
}

// A race has several. Otherwise the first counts, and any others are its callers.
void AddPlaces(const Record& record, const SourceLines& sources, v1::SanitizerFinding& finding) {
  const size_t most = IsRace(record) ? kMostPlacesOfARace : 1;

  std::set<std::string> seen;
  for (const absl::string_view line : record) {
    const std::optional<v1::SourceLine> place = ReadPlace(line, sources);
    if (!place || seen.size() == most || !seen.insert(PlaceText(*place)).second) continue;
    *finding.add_places() = *place;
  }
}

// From a line such as "Address 0x7f00 is out of bounds" or "Access at 0x7f00 is misaligned".
std::optional<uint64_t> ReadAddress(const Record& record) {
  for (const absl::string_view line : record) {
    const size_t start = line.find("0x");
    const bool has_it = absl::StartsWith(line, "Address") || absl::StartsWith(line, "Access");
    if (!has_it || start == absl::string_view::npos) continue;

    const absl::string_view digits = line.substr(start, line.find(' ', start) - start);
    uint64_t address = 0;
    if (absl::SimpleHexAtoi(digits, &address)) return address;
  }
  return std::nullopt;
}

void AddTensor(const Record& record, const wire::Bind& tensors, v1::SanitizerFinding& finding) {
  const std::optional<uint64_t> address = ReadAddress(record);
  if (!address || !absl::StrContains(record[0], "__global__")) return;

  const auto distance = [&](const wire::Bind::Tensor& tensor) -> uint64_t {
    if (*address < tensor.address()) return tensor.address() - *address;
    const uint64_t offset = *address - tensor.address();
    return offset < tensor.bytes() ? 0 : offset - tensor.bytes() + 1;
  };
  const auto nearest = std::ranges::min_element(tensors.tensors(), {}, distance);
  if (nearest == tensors.tensors().end() || distance(*nearest) > kFarthestFromATensor) {
    absl::StrAppend(finding.mutable_message(), ", far from every tensor");
    return;
  }

  const auto byte = static_cast<int64_t>(*address - nearest->address());
  finding.set_tensor(Printable(nearest->name()));
  absl::StrAppend(finding.mutable_message(), " at byte ", byte, " of ", finding.tensor(),
                  ", which has ", nearest->bytes(), " bytes");
}

std::string Headline(const Record& record) {
  if (IsRace(record)) return "Threads race for shared memory, with no barrier between them";

  const absl::string_view first = absl::StripSuffix(record[0], ".");
  const bool is_misaligned =
      std::ranges::any_of(record, [](auto line) { return absl::EndsWith(line, "is misaligned"); });
  return Printable(first, kHeadlineBytes) + (is_misaligned ? ", misaligned," : "");
}

std::string PlacesText(const v1::SanitizerFinding& finding) {
  const auto format = [](std::string* out, const v1::SourceLine& place) {
    absl::StrAppend(out, PlaceText(place), place.text().empty() ? "" : " `" + place.text() + "`");
  };
  return absl::StrJoin(finding.places(), " and ", format);
}

}  // namespace

std::vector<v1::SanitizerFinding> ReadFindings(const std::string& log, const wire::Bind& tensors,
                                               const SourceLines& sources) {
  std::vector<v1::SanitizerFinding> findings;
  std::set<std::string> seen;

  for (const Record& record : SplitRecords(log)) {
    if (findings.size() == kMostFindings || !IsAboutAKernel(record)) continue;

    v1::SanitizerFinding finding;
    finding.set_message(Headline(record));
    AddPlaces(record, sources, finding);

    // Each thread that makes the same mistake has a record of its own.
    if (!seen.insert(finding.message() + PlacesText(finding)).second) continue;

    AddTensor(record, tensors, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

std::string DescribeFinding(const v1::SanitizerFinding& finding) {
  const std::string places = finding.places().empty() ? "" : ": " + PlacesText(finding);
  return absl::StrCat("Sanitizer (", finding.tool(), ", case ", finding.case_name(),
                      "): ", finding.message(), places, ".");
}

}  // namespace kernseal
