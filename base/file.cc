#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

constexpr size_t kReadChunkBytes = 64 * limits::kKiB;

constexpr mode_t kOwnerOnly = 0600;
constexpr mode_t kGroupAndOthers = 0077;

Fd OpenToOverwrite(const fs::path& path, mode_t mode) {
  return Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
}

// Whether something other than a regular file is there. A symbolic link counts as such.
bool IsSpecialFile(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

bool IsOpenToOthers(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & kGroupAndOthers) != 0;
}

absl::Status WriteAndSync(int fd, absl::string_view bytes) {
  RETURN_IF_ERROR(WriteAll(fd, bytes));
  if (fsync(fd) != 0) return SystemError("sync");
  return absl::OkStatus();
}

// Writes a complete, synced file beside `path` and returns its name.
absl::StatusOr<std::string> WriteBeside(const fs::path& path, absl::string_view bytes,
                                        mode_t mode) {
  // mkstemp would not apply the user's umask.
  std::string name = absl::StrCat(path.string(), ".", absl::Hex(std::random_device()()));
  const Fd fd(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!fd.valid()) return SystemError("cannot write " + path.string());

  const absl::Status status = WriteAndSync(fd.get(), bytes);
  if (!status.ok()) {
    unlink(name.c_str());
    return WithContext(status, "cannot write " + path.string());
  }
  return name;
}

// Succeeds too if another process creates the file first, and leaves that one's contents.
absl::Status CreateSecret(const fs::path& path, absl::string_view contents) {
  ASSIGN_OR_RETURN(const std::string draft, WriteBeside(path, contents, kOwnerOnly));

  // Unlike a rename, a link never replaces the file of a process that came first.
  absl::Status linked;
  if (link(draft.c_str(), path.c_str()) != 0 && errno != EEXIST) {
    linked = SystemError("cannot create " + path.string());
  }
  unlink(draft.c_str());
  RETURN_IF_ERROR(linked);

  const fs::path parent = path.parent_path();
  const Fd folder(open(parent.c_str(), O_RDONLY | O_CLOEXEC));
  if (fsync(folder.get()) != 0) return SystemError("cannot sync " + parent.string());
  return absl::OkStatus();
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t limit) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return SystemError("cannot read " + path.string());

  std::string bytes;
  std::array<char, kReadChunkBytes> buffer;
  for (;;) {
    const ssize_t count = read(fd.get(), buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError("cannot read " + path.string());

    bytes.append(buffer.data(), count);
    if (bytes.size() > limit) {
      return absl::OutOfRangeError(
          absl::StrCat(path.string(), " is over the limit of ", SizeText(limit)));
    }
  }
}

std::string ReadStart(int fd, size_t limit) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return "";

  const size_t wanted = std::min<size_t>(status.st_size, limit);
  std::string bytes(wanted, '\0');
  const ssize_t count = pread(fd, bytes.data(), bytes.size(), 0);
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError("write");
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const fs::path& path, absl::string_view bytes) {
  const Fd fd = OpenToOverwrite(path, kOwnerOnly);
  if (!fd.valid()) return SystemError(path.string());
  return WriteAll(fd.get(), bytes);
}

absl::Status ReplaceFile(const fs::path& path, absl::string_view bytes, mode_t mode) {
  if (IsSpecialFile(path)) {
    const Fd fd = OpenToOverwrite(path, mode);
    if (!fd.valid()) return SystemError("cannot write " + path.string());
    return WriteAll(fd.get(), bytes);
  }

  if (Exists(path) && !IsOpenToOthers(path)) mode &= ~kGroupAndOthers;

  ASSIGN_OR_RETURN(const std::string draft, WriteBeside(path, bytes, mode));
  if (rename(draft.c_str(), path.c_str()) != 0) {
    absl::Status status = SystemError("cannot write " + path.string());
    unlink(draft.c_str());
    return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadOrCreateSecret(const fs::path& path, absl::string_view initial) {
  if (!Exists(path)) RETURN_IF_ERROR(CreateSecret(path, initial));

  if (IsOpenToOthers(path)) {
    return Unmet(path.string(), " can be read by other users; run: chmod 600 ", path.string());
  }
  return ReadFile(path, limits::kSecretFileBytes);
}

absl::Status MakePrivateFolder(const fs::path& path) {
  std::error_code error;
  const bool created = fs::create_directories(path, error);
  if (created) fs::permissions(path, fs::perms::owner_all, error);

  if (error) return Unmet("cannot create the folder ", path.string(), ": ", error.message());
  return absl::OkStatus();
}

absl::StatusOr<Fd> MemoryFile(absl::string_view contents) {
  Fd fd(memfd_create("kernseal", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd.valid()) return SystemError("memfd_create");

  RETURN_IF_ERROR(WriteAll(fd.get(), contents));
  lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

absl::StatusOr<TemporaryFolder> TemporaryFolder::Create() {
  std::error_code error;
  fs::path parent = fs::temp_directory_path(error);
  if (error) parent = "/tmp";

  std::string name = (RealPath(parent) / "kernseal-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) return SystemError("cannot create " + name);
  return TemporaryFolder(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  const fs::path real = fs::weakly_canonical(absolute, error);
  if (error) return path;

  // A path that ends in a slash has no file name.
  return real.has_filename() ? real : real.parent_path();
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace kernseal
