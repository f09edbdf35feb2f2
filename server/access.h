// Who is calling, and whether they may.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "server/store/tokens.h"

namespace kernseal {

// An admin can do what a submitter can. Only a worker can do a worker's calls: whoever finishes a
// job can have any score signed.
enum class Need : uint8_t { kAnyone, kSubmitter, kAdmin, kWorker };

// Thread-safe. A revoked token stops working within a second.
class Access {
 public:
  // `own_worker_token` is that of the server's state folder. Unless tokens are `required`, a call
  // with none is the local submitter's.
  Access(Tokens& tokens, std::string own_worker_token, bool required)
      : tokens_(tokens), own_worker_token_(std::move(own_worker_token)), required_(required) {}

  // Takes the value of the authorization header. Fails with UNAUTHENTICATED or PERMISSION_DENIED.
  absl::StatusOr<Caller> Check(const std::optional<std::string>& authorization, Need need);

 private:
  absl::StatusOr<Caller> Identify(const std::string& authorization);

  Tokens& tokens_;
  const std::string own_worker_token_;
  const bool required_;
  std::mutex mutex_;
  // By the tokens' hashes, each with when it was read.
  std::map<std::string, std::pair<Caller, absl::Time>> recent_;
};

}  // namespace kernseal
