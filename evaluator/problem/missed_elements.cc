#include "evaluator/problem/missed_elements.h"

#include <functional>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kernseal {
namespace {

// A range that covers more of its side than this says nothing.
constexpr double kWidestTellingRange = 0.75;

// Such as "row 5" or "the last 32 columns". Empty if it would say nothing.
std::string DescribeRange(int64_t first, int64_t last, int64_t length, const std::string& thing) {
  const int64_t count = last - first + 1;
  if (static_cast<double>(count) > kWidestTellingRange * static_cast<double>(length)) return "";

  const bool is_at_end = last == length - 1;
  if (count == 1) return is_at_end ? "the last " + thing : absl::StrCat(thing, " ", first);
  if (is_at_end) return absl::StrCat("the last ", count, " ", thing, "s");
  if (first == 0) return absl::StrCat("the first ", count, " ", thing, "s");
  return absl::StrCat(thing, "s ", first, " to ", last);
}

}  // namespace

std::string DescribeMissed(const MissedElements& missed, int64_t wrong, int64_t compared,
                           const std::vector<int64_t>& shape) {
  const int64_t elements =
      std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  if (elements == 1) return "";
  if (wrong == 1) return compared < elements ? "" : "No other element is wrong";

  std::vector<std::string> ranges;
  if (shape.size() == 1 || shape.back() != missed.columns) {
    ranges = {DescribeRange(missed.first, missed.last, elements, "element")};
  } else {
    const int64_t columns = shape.back();
    ranges = {
        DescribeRange(missed.first / columns, missed.last / columns, elements / columns, "row"),
        DescribeRange(missed.first_column, missed.last_column, columns, "column")};
  }
  std::erase(ranges, "");

  const char* const sampled = compared < elements ? " sampled" : "";
  const std::string where =
      ranges.empty() ? "all over" : "all in " + absl::StrJoin(ranges, " and ");
  return absl::StrCat(wrong, " of ", compared, sampled, " elements are wrong, ", where);
}

}  // namespace kernseal
