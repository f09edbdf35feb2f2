// The page sizes and tokens of lists.
#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/escaping.h"
#include "base/limits.h"
#include "base/status.h"

namespace kernseal {

// How many items a page has, given a request's page_size. 0 asks for the default, and too many get
// the most.
inline absl::StatusOr<int> PageSize(int requested) {
  constexpr int kDefaultPageSize = 50;

  if (requested < 0) return Invalid("page_size is negative");
  if (requested == 0) return kDefaultPageSize;
  return std::min(requested, limits::kLargestPageSize);
}

// A token holds a position, and the kind of list that it is for. It is neither secret nor signed.
inline std::string ToPageToken(const std::string& list, const std::string& position) {
  return absl::WebSafeBase64Escape(list + "\n" + position);
}

// The position in a token of this list. No token gives an empty position.
inline absl::StatusOr<std::string> FromPageToken(const std::string& list,
                                                 const std::string& token) {
  if (token.empty()) return std::string();

  const std::string prefix = list + "\n";
  std::string text;
  const bool decoded = absl::WebSafeBase64Unescape(token, &text);
  if (!decoded || !text.starts_with(prefix)) return Invalid("the page_token is not from this list");

  return text.substr(prefix.size());
}

}  // namespace kernseal
