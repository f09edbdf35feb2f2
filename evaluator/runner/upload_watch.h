// Finds the untimed uploads that a turn's timed steps overwrite. Only a runner can, since the judge
// cannot see a module's variables.
#pragma once

#include <vector>

#include "evaluator/cuda/driver.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/uploads.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Watches one bound list. Each call reads the GPU's memory, and waits for the stream.
class UploadWatch {
 public:
  UploadWatch() = default;
  UploadWatch(const wire::LaunchList& list, const Addresses& addresses, CUstream stream);

  bool empty() const { return watched_.empty(); }

  // Once the untimed steps have ended.
  absl::Status Remember();
  // Once the timed ones have. It reports each upload once, and then watches it no more.
  absl::Status ReportChanged(wire::RunnerReply& reply);

 private:
  struct Watched {
    Upload upload;
    CUdeviceptr address = 0;
    size_t hash = 0;
  };

  absl::StatusOr<size_t> Hash(const Watched& watched) const;

  std::vector<Watched> watched_;
  CUstream stream_ = nullptr;
};

}  // namespace kernseal
