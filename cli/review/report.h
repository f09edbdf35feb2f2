// A review as Markdown, for a pull request.
#pragma once

#include <string>

#include "server/pages/pages.h"

namespace kernseal {

// A table of all kernels, and then the verdict and the receipt of each that has one.
std::string ReviewMarkdown(const ReviewReport& review);

}  // namespace kernseal
