// The text of a file that a person or a model saved.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace kernseal {

// The text as an editor would show it: in UTF-8, with no byte-order mark, and with "\n" for every
// line end and after the last.
std::string NormalizeText(absl::string_view bytes);

}  // namespace kernseal
