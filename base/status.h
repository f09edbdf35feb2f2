// Propagation of absl::Status. A Status means that kernseal or its input failed, never that a kernel was rejected.
#pragma once

#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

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
#define ASSIGN_OR_RETURN(target, ...) \
  KERNSEAL_ASSIGN_(KERNSEAL_JOIN(result_, __LINE__), target, __VA_ARGS__)

namespace kernseal {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status Internal(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// A condition of the machine or the configuration that someone has to mend.
template <typename... Parts>
absl::Status Unmet(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// The present errno, after `what`.
inline absl::Status SystemError(absl::string_view what) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInternal,
          absl::StrCat(what, ": ", std::strerror(error))};
}

inline absl::Status WithContext(const absl::Status& status, absl::string_view context) {
  return status.ok() ? status
                     : absl::Status(status.code(), absl::StrCat(context, ": ", status.message()));
}

inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

}  // namespace kernseal
