#include "evaluator/runner/upload_watch.h"

#include <algorithm>
#include <functional>
#include <string>

#include "base/limits.h"

namespace kernseal {
namespace {

// A fill may be far larger than the runner's own memory.
constexpr uint64_t kBytesReadAtOnce = 4 * limits::kMiB;

}  // namespace

UploadWatch::UploadWatch(const wire::LaunchList& list, const Addresses& addresses, CUstream stream)
    : stream_(stream) {
  for (const Upload& upload : UploadsOf(list)) {
    watched_.push_back({upload, addresses.Of(upload.to)});
  }
}

absl::Status UploadWatch::Remember() {
  for (Watched& watched : watched_) {
    ASSIGN_OR_RETURN(watched.hash, Hash(watched));
  }
  return absl::OkStatus();
}

absl::Status UploadWatch::ReportChanged(wire::RunnerReply& reply) {
  std::vector<Watched> unchanged;
  for (const Watched& watched : watched_) {
    ASSIGN_OR_RETURN(const size_t hash, Hash(watched));
    if (hash == watched.hash) {
      unchanged.push_back(watched);
    } else {
      reply.add_overwritten_uploads(watched.upload.index);
    }
  }

  watched_ = std::move(unchanged);
  return absl::OkStatus();
}

absl::StatusOr<size_t> UploadWatch::Hash(const Watched& watched) const {
  size_t hash = 0;
  std::string bytes;
  for (uint64_t done = 0; done < watched.upload.bytes; done += bytes.size()) {
    bytes.resize(std::min(kBytesReadAtOnce, watched.upload.bytes - done));
    RETURN_IF_ERROR(
        CU(cuMemcpyDtoHAsync, bytes.data(), watched.address + done, bytes.size(), stream_));
    RETURN_IF_ERROR(CU(cuStreamSynchronize, stream_));

    hash = 31 * hash + std::hash<std::string>()(bytes);
  }
  return hash;
}

}  // namespace kernseal
