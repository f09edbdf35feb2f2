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
constexpr uint64_t kExecute = LANDLOCK_ACCESS_FS_EXECUTE;

// Every right of Landlock's first version, of which MAKE_SYM is the highest bit.
constexpr uint64_t kFirstVersionRights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;

// Without this right, no file can be moved to another folder.
constexpr long kFirstVersionWithRefer = 2;

// Not even in its own folders may a child make these.
constexpr uint64_t kMakeSpecialFiles =
    LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SOCK;

// This right is newer than Debian 12's headers.
constexpr uint64_t kTruncate = 1 << 14;
constexpr long kFirstVersionWithTruncate = 3;

// Grants the rights to the path and all beneath it. A path that cannot be opened is skipped.
absl::Status Allow(const Fd& rules, const std::string& path, uint64_t rights) {
  const Fd target(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!target.valid() || fstat(target.get(), &status) != 0) return absl::OkStatus();

  if (S_ISDIR(status.st_mode)) rights |= LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = target.get()};
  if (syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
    return SystemError("Landlock rule for " + path);
  }
  return absl::OkStatus();
}

// The parts of /proc that a driver's library needs. `truncate` is kTruncate, or 0 if the kernel
// lacks that right.
absl::Status AllowProcForDriver(const Fd& rules, uint64_t truncate) {
  for (const char* path : {"/proc/driver", "/proc/devices", "/proc/cpuinfo",
                           "/proc/sys/vm/mmap_min_addr", "/proc/self"}) {
    RETURN_IF_ERROR(Allow(rules, path, kRead));
  }

  // The driver names its threads.
  return Allow(rules, "/proc/self/task", kRead | kWrite | truncate);
}

}  // namespace

absl::Status ApplyLandlock(const Policy& policy) {
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 1) return SystemError("Landlock");

  // A right that the ruleset handles is refused wherever no rule grants it.
  const uint64_t truncate = version >= kFirstVersionWithTruncate ? kTruncate : 0;
  const uint64_t refer = version >= kFirstVersionWithRefer ? LANDLOCK_ACCESS_FS_REFER : 0;
  const uint64_t handled = kFirstVersionRights | refer | truncate;

  const long descriptor = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  const Fd rules(static_cast<int>(descriptor));
  if (!rules.valid()) return SystemError("Landlock");

  for (const std::string& path : ReadablePaths(policy)) {
    RETURN_IF_ERROR(Allow(rules, path, kRead | kExecute));
  }
  for (const std::string& folder : policy.writable) {
    RETURN_IF_ERROR(Allow(rules, folder, handled & ~kMakeSpecialFiles));
  }
  for (const std::string& path : policy.devices) {
    RETURN_IF_ERROR(Allow(rules, path, kRead | kWrite));
  }
  if (!policy.devices.empty()) RETURN_IF_ERROR(AllowProcForDriver(rules, truncate));

  // /proc/self means this process, and no rule can name the folder of one that is yet to start.
  if (policy.may_inspect_programs)
    RETURN_IF_ERROR(Allow(rules, "/proc", kRead | kWrite | truncate));

  if (syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0) return SystemError("Landlock");
  return absl::OkStatus();
}

}  // namespace kernseal::sandbox
