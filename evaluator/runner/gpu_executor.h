// Performs launch lists on a GPU, each as one graph between two stamps.
#pragma once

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

  absl::Status CheckFits(const wire::Launch& launch) const;
  absl::Status PrepareLibrary(const wire::Gemm& gemm);
  absl::Status Enqueue(const wire::Bind& bind) const;
  absl::StatusOr<Graph> Capture(const wire::Bind& bind) const;

  cuda::Context context_;
  fs::path toolkit_libraries_;
  std::unique_ptr<cuda::Module> clock_;
  std::unique_ptr<cuda::Region> stamps_;
  std::unique_ptr<cuda::HostPages> gate_;
  std::unique_ptr<Cublas> cublas_;
  std::unique_ptr<cuda::Module> module_;
  std::vector<std::string> kernel_names_;
  std::vector<std::unique_ptr<cuda::Region>> regions_;
  std::vector<uint64_t> addresses_;
  Graph empty_graph_;
  Graph graph_;
};

}  // namespace kernseal
