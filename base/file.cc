#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

// Writes a complete, synced file beside `path` and returns its name.
absl::StatusOr<std::string> WriteBeside(const fs::path& path, absl::string_view bytes,
                                        mode_t mode) {
  std::string name = path.string() + ".XXXXXX";
  const Fd fd(mkostemp(name.data(), O_CLOEXEC));
  if (!fd.valid()) return SystemError("cannot write " + path.string());
  absl::Status status = WriteAll(fd.get(), bytes);
  if (status.ok() && (fchmod(fd.get(), mode) != 0 || fsync(fd.get()) != 0))
    status = SystemError("sync");
  if (status.ok()) return name;
  unlink(name.c_str());
  return WithContext(status, "cannot write " + path.string());
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t limit) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return SystemError("cannot read " + path.string());
  std::string bytes;
  std::array<char, 65536> buffer;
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
  std::string bytes(std::min<size_t>(status.st_size, limit), '\0');
  bytes.resize(std::max<ssize_t>(pread(fd, bytes.data(), bytes.size(), 0), 0));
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
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  return file.valid() ? WriteAll(file.get(), bytes) : SystemError(path.string());
}

absl::Status ReplaceFile(const fs::path& path, absl::string_view bytes, mode_t mode) {
  if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    const Fd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
    return fd.valid() ? WriteAll(fd.get(), bytes) : SystemError("cannot write " + path.string());
  }
  ASSIGN_OR_RETURN(const std::string draft, WriteBeside(path, bytes, mode));
  if (rename(draft.c_str(), path.c_str()) == 0) return absl::OkStatus();
  absl::Status status = SystemError("cannot write " + path.string());
  unlink(draft.c_str());
  return status;
}

absl::StatusOr<std::string> ReadOrCreateSecret(const fs::path& path, absl::string_view initial) {
  if (!Exists(path)) {
    ASSIGN_OR_RETURN(const std::string draft, WriteBeside(path, initial, 0600));
    // Unlike a rename, a link never replaces the file of a process that came first.
    const bool made = link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST;
    const absl::Status status =
        made ? absl::OkStatus() : SystemError("cannot create " + path.string());
    unlink(draft.c_str());
    RETURN_IF_ERROR(status);
    const Fd folder(open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (fsync(folder.get()) != 0) return SystemError("cannot sync " + path.parent_path().string());
  }
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && (status.st_mode & 077) != 0) {
    return Unmet(path.string(), " can be read by other users; run: chmod 600 ", path.string());
  }
  return ReadFile(path, 1 << 16);
}

absl::Status MakePrivateFolder(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  return error ? Unmet("cannot create the folder ", path.string(), ": ", error.message())
               : absl::OkStatus();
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
  const fs::path parent = fs::temp_directory_path(error);
  std::string name = (RealPath(error ? "/tmp" : parent) / "kernseal-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) return SystemError("cannot create " + name);
  return TemporaryFolder(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

fs::path RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return path;
  return real.has_filename() ? real : real.parent_path();
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace kernseal
