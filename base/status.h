// Propagation of absl::Status. A Status means that kernseal or its input failed, never that a
// kernel was rejected.
#pragma once

#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/limits.h"

// Returns from the calling function if the Status is not OK.
#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status status_ = (expression); !status_.ok()) return status_; \
  } while (false)

#define KERNSEAL_JOIN_(a, b) a##b
#define KERNSEAL_JOIN(a, b) KERNSEAL_JOIN_(a, b)
#define KERNSEAL_ASSIGN_(result, target, ...) \
  auto result = (__VA_ARGS__);                \
  if (!result.ok()) return result.status();   \
  target = *std::move(result)

// Moves the value of a StatusOr into `target`, or returns its error from the calling function.
// `target` may be a declaration:
//
//   ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limit));
//
// It expands to several statements, so it needs braces under an `if` or a `for`.
#define ASSIGN_OR_RETURN(target, ...) \
  KERNSEAL_ASSIGN_(KERNSEAL_JOIN(result_, __LINE__), target, __VA_ARGS__)

namespace kernseal {

// INVALID_ARGUMENT: the caller's input is wrong. Here and below, the parts are joined as by StrCat.
template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// INTERNAL: kernseal itself failed.
template <typename... Parts>
absl::Status Internal(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// FAILED_PRECONDITION: a condition of the machine or the configuration that someone has to mend.
template <typename... Parts>
absl::Status Unmet(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// DATA_LOSS: something outside kernseal killed, paused or starved a child. The work is nobody's
// fault, and is worth doing again.
template <typename... Parts>
absl::Status Disturbed(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

inline bool IsDisturbed(const absl::Status& status) { return absl::IsDataLoss(status); }

template <typename T>
bool IsDisturbed(const absl::StatusOr<T>& result) {
  return IsDisturbed(result.status());
}

// Calls `work`, which gives a Status or a StatusOr, until it is not disturbed or has had its tries.
template <typename Work>
auto RetryIfDisturbed(const Work& work) {
  for (int tries = 1;; ++tries) {
    auto result = work();
    if (!IsDisturbed(result) || tries == limits::kTriesWhenDisturbed) return result;
  }
}

// The present errno, after `what`. NOT_FOUND for ENOENT, and otherwise INTERNAL.
inline absl::Status SystemError(absl::string_view what) {
  const int error = errno;
  const absl::StatusCode code =
      error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInternal;
  return absl::Status(code, absl::StrCat(what, ": ", std::strerror(error)));
}

// The same code, with "`context`: " before the message. OK stays OK.
inline absl::Status WithContext(const absl::Status& status, absl::string_view context) {
  if (status.ok()) return status;
  return absl::Status(status.code(), absl::StrCat(context, ": ", status.message()));
}

inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

}  // namespace kernseal
