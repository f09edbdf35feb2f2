#include "evaluator/device/side_runner.h"

#include "base/text.h"
#include "evaluator/device/pytorch.h"

namespace kernseal {
namespace {

constexpr size_t kLibraryNameBytes = 100;

double ToMicroseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

class SideRunner : public Runner {
 public:
  SideRunner(Backend& backend, std::shared_ptr<RunnerConnection> connection, ModulePointer module)
      : backend_(backend), connection_(std::move(connection)), unloaded_(std::move(module)) {}

  MaybeFault Load(absl::Duration limit) override {
    if (unloaded_ == nullptr) return kNoFault;

    const ModulePointer module = std::exchange(unloaded_, nullptr);
    return FaultIn(connection_->Load(*module, limit));
  }

  MaybeFault Bind(const wire::Bind& bind, const std::vector<int>& descriptors) override {
    wire::RunnerRequest request;
    *request.mutable_bind() = bind;
    ASSIGN_OR_RETURN(const wire::RunnerReply reply, connection_->Ask(request, descriptors));

    library_ = Printable(reply.library(), kLibraryNameBytes);
    wanted_workspace_ = reply.workspace_bytes();
    return FaultIn(reply);
  }

  uint64_t WantedWorkspace() const override { return wanted_workspace_; }

  absl::Status Arm(wire::Part part) override { return connection_->Arm(part); }

  MaybeFault OpenGate(absl::Duration limit, EndStamp end_stamp) override {
    return FaultInTurn(connection_->OpenGate(limit, end_stamp));
  }

  MaybeFault AwaitEnd() override {
    ASSIGN_OR_RETURN(last_launch_, connection_->AwaitEnd());
    return FaultInTurn(last_launch_);
  }

  absl::StatusOr<Clocks> ReadClocks() override {
    ASSIGN_OR_RETURN(Clocks clocks, connection_->gate().ReadWitness());
    clocks.runner_us = ToMicroseconds(last_launch_.elapsed_ns());
    return clocks;
  }

  std::vector<double> StepTimes() const override {
    std::vector<double> step_us;
    for (const uint64_t ns : last_launch_.step_ns()) step_us.push_back(ToMicroseconds(ns));
    return step_us;
  }

  std::vector<int> OverwrittenUploads() const override {
    const auto& indices = last_launch_.overwritten_uploads();
    return {indices.begin(), indices.end()};
  }

  absl::Duration TakeOwnTime() override { return connection_->TakeOwnTime(); }
  bool is_pytorch_baseline() const override { return false; }

  MaybeFault DeliverResults() override {
    return Internal("only a baseline in PyTorch may deliver its results late");
  }

  std::string Output() const override { return connection_->Output(); }
  std::string Library() const override { return library_; }

 protected:
  static MaybeFault FaultIn(const RunnerConnection::Reply& reply) {
    RETURN_IF_ERROR(reply.status());
    if (reply->has_fault()) return reply->fault();
    return kNoFault;
  }

  Backend& backend_;
  const std::shared_ptr<RunnerConnection> connection_;

 private:
  // A fault ends the use of the case, so the judge's own work on its tensors must end first.
  MaybeFault FaultInTurn(const RunnerConnection::Reply& reply) {
    if (reply.ok() && reply->has_fault()) RETURN_IF_ERROR(backend_.Finish());
    return FaultIn(reply);
  }

  // Kept until Load, so that a module that cannot load is a fault like any other.
  ModulePointer unloaded_;
  std::string library_;
  uint64_t wanted_workspace_ = 0;
  wire::RunnerReply last_launch_;
};

class PyTorchBaselineRunner : public SideRunner {
 public:
  // Its script comes with each binding, so there is no module to load.
  PyTorchBaselineRunner(Backend& backend, std::shared_ptr<RunnerConnection> connection)
      : SideRunner(backend, std::move(connection), nullptr) {}
  ~PyTorchBaselineRunner() override { ReleaseTensors(*connection_); }

  bool is_pytorch_baseline() const override { return true; }

  MaybeFault DeliverResults() override {
    // The witness's second stamp must have been taken.
    RETURN_IF_ERROR(backend_.Finish());

    wire::RunnerRequest request;
    request.set_deliver(true);
    return FaultIn(connection_->Ask(request));
  }
};

}  // namespace

std::unique_ptr<Runner> MakeSideRunner(Backend& backend,
                                       std::shared_ptr<RunnerConnection> connection,
                                       ModulePointer module) {
  return std::make_unique<SideRunner>(backend, std::move(connection), std::move(module));
}

std::unique_ptr<Runner> MakePyTorchBaselineRunner(Backend& backend,
                                                  std::shared_ptr<RunnerConnection> connection) {
  return std::make_unique<PyTorchBaselineRunner>(backend, std::move(connection));
}

}  // namespace kernseal
