// Descriptors and whole files. Nothing here throws for a failure of the file system, and every
// descriptor that is opened here closes on exec.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>

#include "base/status.h"

namespace kernseal {

namespace fs = std::filesystem;

// Owns a file descriptor, and closes it when destroyed. It may hold a failed call's -1, so that the
// call's result can be wrapped first and checked afterwards.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  // The descriptor that this held closes when `other` is destroyed.
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  // Still owned by this object.
  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Reads to the end, so pipes work. NOT_FOUND if there is no such file, and OUT_OF_RANGE if it has
// more than `limit` bytes.
absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t limit);

// At most the first `limit` bytes of a seekable file, whose position does not move. Empty if it
// cannot be read.
std::string ReadStart(int fd, size_t limit);

// Goes on after a short or an interrupted write. After a failure, some bytes may have been written.
absl::Status WriteAll(int fd, absl::string_view bytes);

// For a file that need not survive a crash. A new one gets mode 0600.
absl::Status WriteFile(const fs::path& path, absl::string_view bytes);

// Readers see the old file or the whole new one, after a crash too. A pipe, a device or a
// symbolic link is just written to. The umask narrows `mode`, and a private file stays private.
absl::Status ReplaceFile(const fs::path& path, absl::string_view bytes, mode_t mode = 0644);

// Returns the contents of a file that only its owner can read, creating it with `initial` if there
// is none. Of several processes that race, all get the same contents. Refuses a file that others
// can read.
absl::StatusOr<std::string> ReadOrCreateSecret(const fs::path& path, absl::string_view initial);

// Creates the folder and its parents. A new folder gets mode 0700.
absl::Status MakePrivateFolder(const fs::path& path);

// An anonymous file in memory, positioned at its start.
absl::StatusOr<Fd> MemoryFile(absl::string_view contents = "");

// A new folder that only this user can enter, under $TMPDIR or /tmp. It is removed with all that it
// holds when this object is destroyed, and a failure to remove it is ignored.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create();
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryFolder();

  // Absolute, with links resolved.
  const fs::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(fs::path path) : path_(std::move(path)) {}

  // Empty once moved from.
  fs::path path_;
};

// The absolute path, with links resolved as far as it exists and no slash at its end. If that
// cannot be found out, the path as it was given.
fs::path RealPath(const fs::path& path);

// False too if that cannot be found out.
bool Exists(const fs::path& path);

}  // namespace kernseal
