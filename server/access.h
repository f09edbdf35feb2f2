// Who is calling, and whether they may.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "server/store/tokens.h"

namespace kernseal {

// The role that a call needs. kAnyone takes a token of any role.
//
// An admin can do what a submitter can. Only a worker can do a worker's calls: whoever finishes a
// job can have any score signed.
enum class Need : uint8_t { kAnyone, kSubmitter, kAdmin, kWorker };

// Finds the caller behind a token, and checks their role. It remembers a token briefly, so one that
// is revoked stops working within a second.
//
// Thread-safe.
class Access {
 public:
  // `tokens` must outlive it. `own_worker_token` is a worker's token that the store does not have.
  // Unless tokens are `required`, a call with none is the local submitter's.
  Access(Tokens& tokens, std::string own_worker_token, bool required)
      : tokens_(tokens), own_worker_token_(std::move(own_worker_token)), required_(required) {}

  // Takes the value of the authorization header. Refuses with UNAUTHENTICATED or PERMISSION_DENIED.
  // Any other failure is the store's.
  absl::StatusOr<Caller> Check(const std::optional<std::string>& authorization, Need need);

 private:
  struct RememberedToken {
    Caller caller;
    absl::Time read_time;
  };

  absl::StatusOr<Caller> Identify(const std::string& authorization);

  // Empty unless the token was read from the store just now.
  std::optional<Caller> Recall(const std::string& hash, absl::Time now);
  void Remember(const std::string& hash, const Caller& caller, absl::Time now);

  Tokens& tokens_;
  const std::string own_worker_token_;
  const bool required_;

  std::mutex mutex_;
  // By the tokens' hashes.
  std::map<std::string, RememberedToken> remembered_;
};

}  // namespace kernseal
