// The recording of a CUDA launcher, in the recorder's own process.
#pragma once

#include <vector>

#include "evaluator/frontend/launcher/recorder/recording.h"

namespace kernseal::recorder {

// Makes a whole launch list of the steps, and sends it to the worker.
class LauncherRecording final : public Recording {
 public:
  // The request must have one scope.
  explicit LauncherRecording(const wire::RecordRequest& request);

  const wire::Scope& scope() const { return scope_; }
  // `tensor` counts in the scope's tensors.
  void* AddressOfTensor(size_t tensor) const { return addresses_[tensor]; }

  // These choose the part of the list that later steps go to.
  void StartPreparing() { preparing_ = true; }
  void StartTimedSteps();

  // Sends the reply and ends the process.
  [[noreturn]] void Finish();

  void* Allocate(uint64_t bytes, const char* call) override;
  // Scratch lasts for as long as the launch list does.
  void Free(void* /*address*/) override {}

 private:
  void End(const wire::Fault& fault) override;
  void AddStep(wire::Step step, cudaStream_t stream) override;
  void Upload(const wire::Place& to, const void* from, uint64_t bytes, cudaStream_t stream,
              const char* call) override;

  void* AddTensor(uint64_t bytes, const std::string& name);

  const wire::Scope scope_;
  // Of the scope's tensors, and then of the scratch.
  std::vector<void*> addresses_;
  bool preparing_ = false;
  uint64_t uploaded_bytes_ = 0;
};

}  // namespace kernseal::recorder
