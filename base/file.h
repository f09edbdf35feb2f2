// Descriptors and whole files.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>

#include "base/status.h"

namespace kernseal {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Reads to the end, so pipes work. OUT_OF_RANGE if there is more than `limit`.
absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t limit);

// At most the first `limit` bytes of a seekable file.
std::string ReadStart(int fd, size_t limit);

absl::Status WriteAll(int fd, absl::string_view bytes);

// For a file that need not survive a crash.
absl::Status WriteFile(const fs::path& path, absl::string_view bytes);

// Readers see the old file or the whole new one, after a crash too. A pipe or a device is just
// written to.
absl::Status ReplaceFile(const fs::path& path, absl::string_view bytes, mode_t mode = 0644);

// Returns the contents of a file that only its owner can read, creating it with `initial` if there
// is none. Of several processes that race, all get the same contents. Refuses a file that others
// can read.
absl::StatusOr<std::string> ReadOrCreateSecret(const fs::path& path, absl::string_view initial);

// Creates the folder and its parents. A new folder gets mode 0700.
absl::Status MakePrivateFolder(const fs::path& path);

// An anonymous file in memory, positioned at its start.
absl::StatusOr<Fd> MemoryFile(absl::string_view contents = "");

// A private folder that is removed with its owner.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create();
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(fs::path path) : path_(std::move(path)) {}
  fs::path path_;
};

// The path with links resolved, as far as it exists.
fs::path RealPath(const fs::path& path);
bool Exists(const fs::path& path);

}  // namespace kernseal
