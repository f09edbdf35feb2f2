#pragma once

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "base/text.h"

namespace kernseal {

// One line on standard error, in one write, so that the lines of threads and workers do not mix.
template <typename... Parts>
void Log(const Parts&... parts) {
  WriteAll(STDERR_FILENO, absl::StrCat("kernseal: ", Printable(absl::StrCat(parts...)), "\n")).IgnoreError();
}

}  // namespace kernseal
