#include "evaluator/frontend/launcher/recorder/launcher_recording.h"

#include <unistd.h>

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "sandbox/channel.h"

namespace kernseal::recorder {

LauncherRecording::LauncherRecording(const wire::RecordRequest& request)
    : Recording(request.target()), scope_(request.scopes(0)) {
  Expect(request.kernels(), /*first_cubin=*/0);
  for (const wire::Scope::Tensor& tensor : scope_.tensors())
    AddTensor(tensor.bytes(), tensor.name());
}

void* LauncherRecording::AddTensor(uint64_t bytes, const std::string& name) {
  wire::Place start;
  start.set_index(addresses_.size());
  return addresses_.emplace_back(memory().Add(start, bytes, name));
}

void LauncherRecording::StartTimedSteps() {
  preparing_ = false;
  order().StartList();
}

void LauncherRecording::End(const wire::Fault& fault) {
  *reply().mutable_fault() = fault;
  Finish();
}

void LauncherRecording::Finish() {
  const std::string bytes = reply().SerializeAsString();
  sandbox::Channel(Fd(sandbox::kChannelFd)).Send(bytes, absl::InfiniteFuture()).IgnoreError();
  _exit(0);
}

void* LauncherRecording::Allocate(uint64_t bytes, const char* call) {
  wire::Scratch& scratch = *list().add_scratch();
  scratch.set_name(absl::StrCat("allocation_", list().scratch_size()));
  scratch.set_bytes(bytes);

  const absl::Status fits = CheckScratch(list(), target().max_scratch_bytes());
  if (!fits.ok()) {
    Refuse(v1::INVALID_PLAN, Message(fits) + "; cudaFree gives nothing back here", call);
  }
  return AddTensor(bytes, "memory from cudaMalloc");
}

void LauncherRecording::AddStep(wire::Step step, cudaStream_t stream) {
  if (list().steps_size() + list().prepare_size() >= limits::kSteps) {
    Refuse(v1::INVALID_PLAN,
           absl::StrCat("more than ", limits::kSteps, " launches, memsets and copies"));
  }

  // Untimed steps run one after another, whatever their streams.
  if (!preparing_) order().Place(StreamOf(stream), step);
  *(preparing_ ? list().add_prepare() : list().add_steps()) = std::move(step);
}

// Keeps the host's bytes as a table of the list, and adds a copy from that table.
void LauncherRecording::Upload(const wire::Place& to, const void* from, uint64_t bytes,
                               cudaStream_t stream, const char* call) {
  const uint64_t bytes_left = limits::kUploadBytes - uploaded_bytes_;
  if (bytes > bytes_left || list().tables_size() >= limits::kSteps) {
    const std::string message =
        absl::StrCat("the uploads are over the limit of ", SizeText(limits::kUploadBytes),
                     ", or of ", limits::kSteps, " calls");
    Refuse(v1::INVALID_PLAN, message, call);
  }
  uploaded_bytes_ += bytes;

  // An upload is untimed unless an earlier step could tell that it was done first. Any kernel can
  // read a variable, but only one that is given its address can read scratch.
  const bool is_scratch = std::cmp_greater_equal(to.index(), scope_.tensors_size());
  const bool untimed = to.space() == wire::SPACE_SYMBOL ? list().steps().empty()
                                                        : is_scratch && !memory().IsUsed(to);

  wire::Step step = UploadStep(to, list().tables_size(), bytes);
  *list().add_tables() = memory().Capture(from, bytes);
  if (untimed) {
    *list().add_prepare() = std::move(step);
  } else {
    AddStep(std::move(step), stream);
  }
}

}  // namespace kernseal::recorder
