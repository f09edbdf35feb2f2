#include "server/access.h"

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/crypto.h"

namespace kernseal {
namespace {

constexpr absl::Duration kMemory = absl::Seconds(1);
constexpr absl::string_view kScheme = "Bearer ";

}  // namespace

absl::StatusOr<Caller> Access::Identify(const std::string& authorization) {
  if (!absl::StartsWithIgnoreCase(authorization, kScheme))
    return absl::UnauthenticatedError("the authorization must be 'Bearer TOKEN'");
  const std::string token = authorization.substr(kScheme.size());
  if (SecretsEqual(token, own_worker_token_)) return Caller{kLocalSubmitter, kWorkerRole};
  const std::string hash = Sha256(token);
  const absl::Time now = absl::Now();
  {
    const std::scoped_lock lock(mutex_);
    const auto found = recent_.find(hash);
    if (found != recent_.end() && absl::AbsDuration(now - found->second.second) < kMemory)
      return found->second.first;
  }
  ASSIGN_OR_RETURN(const std::optional<Caller> caller, tokens_.Find(token));
  if (!caller) return absl::UnauthenticatedError("the token is unknown or revoked");
  const std::scoped_lock lock(mutex_);
  recent_[hash] = {*caller, now};
  return *caller;
}

absl::StatusOr<Caller> Access::Check(const std::optional<std::string>& authorization, Need need) {
  const char* role = need == Need::kWorker  ? kWorkerRole
                     : need == Need::kAdmin ? kAdminRole
                                            : kSubmitterRole;
  if (!authorization) {
    if (!required_ && need <= Need::kSubmitter) return Caller{kLocalSubmitter, kSubmitterRole};
    return absl::UnauthenticatedError(absl::StrCat("this call needs a token of the role ", role,
                                                   "; 'kernseal token create' makes one"));
  }
  ASSIGN_OR_RETURN(Caller caller, Identify(*authorization));
  if (need == Need::kAnyone || caller.role == role ||
      (need == Need::kSubmitter && caller.is_admin()))
    return caller;
  return absl::PermissionDeniedError(absl::StrCat("this call needs the role ", role,
                                                  ", and the token has the role ", caller.role));
}

}  // namespace kernseal
