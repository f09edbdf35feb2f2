#include "server/access.h"

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/crypto.h"

namespace kernseal {
namespace {

constexpr absl::Duration kTokenMemoryTime = absl::Seconds(1);
constexpr absl::string_view kScheme = "Bearer ";

// The role that a refusal asks for.
const char* RoleFor(Need need) {
  if (need == Need::kWorker) return kWorkerRole;
  if (need == Need::kAdmin) return kAdminRole;
  return kSubmitterRole;
}

bool Satisfies(const Caller& caller, Need need) {
  if (need == Need::kAnyone) return true;
  if (need == Need::kSubmitter && caller.is_admin()) return true;
  return caller.role == RoleFor(need);
}

}  // namespace

absl::StatusOr<Caller> Access::Check(const std::optional<std::string>& authorization, Need need) {
  const char* role = RoleFor(need);

  if (!authorization) {
    const Caller local{kLocalSubmitter, kSubmitterRole, /*may_bring_problems=*/true};
    if (!required_ && Satisfies(local, need)) return local;

    const std::string message = absl::StrCat("this call needs a token of the role ", role,
                                             "; 'kernseal token create' makes one");
    return absl::UnauthenticatedError(message);
  }

  ASSIGN_OR_RETURN(Caller caller, Identify(*authorization));
  if (Satisfies(caller, need)) return caller;

  const std::string message =
      absl::StrCat("this call needs the role ", role, ", and the token has the role ", caller.role);
  return absl::PermissionDeniedError(message);
}

absl::StatusOr<Caller> Access::Identify(const std::string& authorization) {
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError("the authorization must be 'Bearer TOKEN'");
  }

  const std::string token = authorization.substr(kScheme.size());
  if (SecretsEqual(token, own_worker_token_)) return Caller{kLocalSubmitter, kWorkerRole};

  const std::string hash = Sha256(token);
  const absl::Time now = absl::Now();
  const std::optional<Caller> remembered = Recall(hash, now);
  if (remembered) return *remembered;

  ASSIGN_OR_RETURN(const std::optional<Caller> caller, tokens_.Find(token));
  if (!caller) return absl::UnauthenticatedError("the token is unknown or revoked");

  Remember(hash, *caller, now);
  return *caller;
}

std::optional<Caller> Access::Recall(const std::string& hash, absl::Time now) {
  const std::scoped_lock lock(mutex_);
  const auto found = remembered_.find(hash);
  if (found == remembered_.end()) return std::nullopt;

  // The clock may have been set back.
  const RememberedToken& token = found->second;
  const absl::Duration age = absl::AbsDuration(now - token.read_time);
  if (age >= kTokenMemoryTime) return std::nullopt;
  return token.caller;
}

void Access::Remember(const std::string& hash, const Caller& caller, absl::Time now) {
  const std::scoped_lock lock(mutex_);
  remembered_[hash] = RememberedToken{caller, now};
}

}  // namespace kernseal
