// Performs launch lists on a GPU, each as one graph between two stamps.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/cuda/memory.h"
#include "evaluator/runner/cublas.h"
#include "evaluator/runner/executor.h"
#include "evaluator/runner/library_host.h"
#include "evaluator/runner/list_memory.h"
#include "evaluator/runner/step_streams.h"
#include "evaluator/runner/upload_watch.h"

namespace kernseal {

// Whether a turn of this part runs nothing of the list.
inline bool IsEmptyPart(wire::Part part) {
  return part == wire::PART_NOTHING || part == wire::PART_BARE_NOTHING;
}

// The Executor of a GPU runner. It owns the module, the mappings and the graphs, in this process's
// own context. A turn is queued whole before the judge opens the gate, so the host has no part in
// the time that is measured.
//
// Start sets CUDA_VISIBLE_DEVICES and CUDA_CACHE_DISABLE for the whole process.
class GpuExecutor : public Executor {
 public:
  // Only a library runner has a host, which must outlive the executor.
  explicit GpuExecutor(LibraryHost* host = nullptr) : host_(host) {}

  absl::Status Start(const wire::Start& start) override;
  absl::Status Attach(Fd gate) override;
  Reply Load(const wire::Module& module, std::vector<Fd> descriptors) override;
  Reply Bind(const wire::Bind& bind, std::vector<Fd> descriptors) override;
  Reply Arm(const wire::Arm& arm) override;
  Reply Collect() override;

 protected:
  // In place of Attach, Bind and Arm. Performs the list's untimed and timed steps in order, with no
  // gate, graph or stamp, and waits for them. `tensors` are the case's and then the list's scratch.
  Reply PerformOnce(const wire::LaunchList& list, std::vector<uint64_t> tensors);

  // What Arm does.
  Reply QueueTurn(const wire::Arm& arm, bool sets_started);

  // Only after Start.
  const cuda::Context& context() const { return context_; }
  // Stream 0 of every launch list.
  CUstream stream() const { return context_.stream(); }
  // Only after Load.
  const cuda::Module& module() const { return *module_; }
  // The turn's first stamp and its last, and then one for each step.
  CUdeviceptr stamps() const { return stamps_->address(); }
  // The gate's flags. Only after Attach.
  CUdeviceptr go() const { return gate_->device() + offsetof(cuda::GatePages, go); }
  CUdeviceptr done() const { return gate_->device() + offsetof(cuda::GatePages, done); }

 private:
  struct DestroyGraph {
    void operator()(CUgraphExec graph) const { cuda::Api().cuGraphExecDestroy(graph); }
  };
  using Graph = std::unique_ptr<CUgraphExec_st, DestroyGraph>;
  using Steps = StepStreams::Steps;

  // Loading and binding.
  Reply ReserveLocalMemory() const;
  Reply PrepareSteps();
  absl::Status PrepareCublas(const wire::Gemm& gemm);

  // Making graphs.
  void DropGraphsOfList();
  absl::Status CaptureList();
  absl::Status Capture(wire::Part part);
  absl::Status EnqueueTurn(wire::Part part) const;
  absl::Status EnqueueAsScheduled(const Steps& steps) const;
  absl::Status EnqueueInOrder(const Steps& steps, bool stamp_each) const;
  absl::Status EnqueueStep(const wire::Step& step, CUstream stream, bool may_overlap) const;
  absl::Status EnqueueCall(const wire::Step& step) const;
  absl::Status EnqueueStamp(size_t index) const;

  // After a turn.
  absl::Status WatchUploads(wire::RunnerReply& reply);
  absl::Status AddStepTimes(wire::RunnerReply& reply) const;

  LibraryHost* const host_;
  cuda::Context context_;
  fs::path toolkit_libraries_;
  // clock.cu.
  std::unique_ptr<cuda::Module> clock_;
  std::unique_ptr<cuda::Region> stamps_;
  std::unique_ptr<cuda::HostPages> gate_;
  // Null until a list needs it.
  std::unique_ptr<Cublas> cublas_;

  std::unique_ptr<cuda::Module> module_;
  // Indexed like the module's kernels.
  std::vector<std::string> kernel_names_;

  ListMemory memory_;
  wire::LaunchList list_;
  StepStreams streams_;
  UploadWatch uploads_;
  std::map<wire::Part, Graph> graphs_;
  wire::Part armed_ = wire::PART_NOTHING;
};

}  // namespace kernseal
