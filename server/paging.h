// The page sizes and tokens of lists.
#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/escaping.h"
#include "base/status.h"

namespace kernseal {

inline absl::StatusOr<int> PageSize(int requested) {
  if (requested < 0) return Invalid("page_size is negative");
  return requested == 0 ? 50 : std::min(requested, 1000);
}

// A token holds a position, and the kind of list that it is for.
inline std::string ToToken(const std::string& list, const std::string& position) {
  return absl::WebSafeBase64Escape(list + "\n" + position);
}

// No token gives an empty position.
inline absl::StatusOr<std::string> FromToken(const std::string& list, const std::string& token) {
  std::string text;
  if (token.empty()) return text;
  if (!absl::WebSafeBase64Unescape(token, &text) || !text.starts_with(list + "\n"))
    return Invalid("the page_token is not from this list");
  return text.substr(list.size() + 1);
}

}  // namespace kernseal
