// Performs launch lists on a GPU, each as one graph between two stamps.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "evaluator/cuda/memory.h"
#include "evaluator/runner/cublas.h"
#include "evaluator/runner/executor.h"

namespace kernseal {

class GpuExecutor : public Executor {
 public:
  absl::Status Start(const wire::Start& start) override;
  absl::Status Attach(Fd gate) override;
  Reply Load(const wire::Module& module, std::vector<Fd> descriptors) override;
  Reply Bind(const wire::Bind& bind, std::vector<Fd> descriptors) override;
  Reply Arm(const wire::Arm& arm) override;
  Reply Collect() override;

 protected:
  CUstream stream() const { return context_.stream(); }
  const cuda::Module& module() const { return *module_; }
  CUdeviceptr stamps() const { return stamps_->address(); }
  CUdeviceptr done() const { return gate_->device() + offsetof(cuda::GatePages, done); }

 private:
  struct DestroyGraph {
    void operator()(CUgraphExec graph) const { cuda::Api().cuGraphExecDestroy(graph); }
  };
  using Graph = std::unique_ptr<CUgraphExec_st, DestroyGraph>;

  struct DestroyEvent {
    void operator()(CUevent event) const { cuda::Api().cuEventDestroy(event); }
  };
  using Event = std::unique_ptr<CUevent_st, DestroyEvent>;
  using Steps = google::protobuf::RepeatedPtrField<wire::Step>;

  absl::Status CheckFits(const wire::Launch& launch) const;
  absl::Status PrepareLibrary(const wire::Gemm& gemm);
  absl::Status EncodeTensorMaps();
  absl::Status UploadTables();
  absl::Status MakeStreamsAndEvents();
  absl::Status Enqueue(const wire::Step& step, CUstream stream, bool may_overlap) const;
  absl::Status EnqueueInOrder(const Steps& steps, bool stamp_each) const;
  absl::Status EnqueueOnStreams(const Steps& steps) const;
  absl::Status EnqueueTurn(wire::Part part) const;
  // Makes that part's graph, unless it exists.
  absl::Status Capture(wire::Part part);

  cuda::Context context_;
  fs::path toolkit_libraries_;
  std::unique_ptr<cuda::Module> clock_;
  std::unique_ptr<cuda::Region> stamps_;
  std::unique_ptr<cuda::HostPages> gate_;
  std::unique_ptr<Cublas> cublas_;
  std::unique_ptr<cuda::Module> module_;
  std::vector<std::string> kernel_names_;
  // By the address that was asked for.
  std::map<uint64_t, std::shared_ptr<cuda::AddressRange>> ranges_;
  std::vector<std::unique_ptr<cuda::Region>> regions_;
  std::unique_ptr<cuda::Region> tables_;
  wire::LaunchList list_;
  Addresses addresses_;
  // By their numbers in launch lists. They last as long as the process.
  std::map<uint32_t, CUstream> streams_;
  // One for each step, and then one for the first stamp.
  std::vector<Event> events_;
  std::map<wire::Part, Graph> graphs_;
  wire::Part armed_ = wire::PART_NOTHING;
};

}  // namespace kernseal
