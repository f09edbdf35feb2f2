#include "sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

namespace kernseal::sandbox {
namespace {

constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE;
constexpr uint64_t kWrite = LANDLOCK_ACCESS_FS_WRITE_FILE;
constexpr uint64_t kFirstVersionRights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
constexpr uint64_t kTruncate = 1 << 14;  // From version 3, which is newer than Debian 12's headers.

absl::Status Allow(const Fd& rules, const std::string& path, uint64_t rights) {
  const Fd target(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!target.valid() || fstat(target.get(), &status) != 0) return absl::OkStatus();
  if (S_ISDIR(status.st_mode)) rights |= LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_path_beneath_attr rule{rights, target.get()};
  if (syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
    return SystemError("Landlock rule for " + path);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyLandlock(const Policy& policy) {
  const auto version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 1) return SystemError("Landlock");
  const uint64_t truncate = version >= 3 ? kTruncate : 0;
  const uint64_t handled = kFirstVersionRights | truncate;
  const Fd rules(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!rules.valid()) return SystemError("Landlock");

  for (const std::string& path : ReadablePaths(policy)) {
    RETURN_IF_ERROR(Allow(rules, path, kRead | LANDLOCK_ACCESS_FS_EXECUTE));
  }
  for (const std::string& path : policy.devices)
    RETURN_IF_ERROR(Allow(rules, path, kRead | kWrite));
  if (!policy.devices.empty()) {
    for (const char* path : {"/proc/driver", "/proc/devices", "/proc/cpuinfo",
                             "/proc/sys/vm/mmap_min_addr", "/proc/self"}) {
      RETURN_IF_ERROR(Allow(rules, path, kRead));
    }
    RETURN_IF_ERROR(Allow(rules, "/proc/self/task",
                          kRead | kWrite | truncate));  // The driver names its threads.
  }
  if (syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0) return SystemError("Landlock");
  return absl::OkStatus();
}

}  // namespace kernseal::sandbox
