// The runner for emulation. Submitted code runs natively in this process, so the judge believes
// nothing that it says.

#include <unistd.h>

#include "evaluator/emulator/emulator.h"
#include "evaluator/launch/step.h"
#include "evaluator/runner/executor.h"

namespace kernseal {
namespace {

class CpuExecutor : public Executor {
 public:
  absl::Status Start(const wire::Start& /*start*/) override { return absl::OkStatus(); }

  absl::Status Attach(Fd gate) override {
    gate_ = std::move(gate);
    return absl::OkStatus();
  }

  Reply Load(const wire::Module& module, std::vector<Fd> descriptors) override {
    if (descriptors.size() != 1) return Internal("the runner got no library");
    auto kernels = emulator::Kernels::Load(std::move(descriptors[0]));
    if (!kernels.ok())
      return Faulted(v1::UNSUPPORTED, absl::StrCat("this needs a GPU. Emulation stopped at: ",
                                                   kernels.status().message()));
    kernels_ = *std::move(kernels);
    addresses_.symbols.clear();
    for (int i = 0; i < module.variables_size(); ++i) {
      const kernseal_emulation::Variable& variable = kernels_->variable(i);
      if (variable.bytes < module.variables(i).bytes())
        return Faulted(v1::COMPILE_ERROR,
                       module.variables(i).expression() + " is smaller than the launcher says");
      addresses_.symbols.push_back(reinterpret_cast<uint64_t>(variable.address));
    }
    return wire::RunnerReply();
  }

  Reply Bind(const wire::Bind& bind, std::vector<Fd> descriptors) override {
    bind_ = bind;
    mappings_.clear();
    addresses_ = {.symbols = addresses_.symbols};
    for (int i = 0; i < bind.tensors_size(); ++i) {
      const wire::Bind::Tensor& tensor = bind.tensors(i);
      ASSIGN_OR_RETURN(mappings_.emplace_back(),
                       emulator::Mapping::Create(descriptors[i].get(), tensor.region_bytes(),
                                                 tensor.writable()));
      addresses_.tensors.push_back(mappings_.back()->address() + tensor.offset());
    }
    if (!bind.list().tensor_maps().empty())
      return Faulted(v1::UNSUPPORTED, "tensor maps need a GPU");
    tables_.clear();
    for (const wire::Argument& table : bind.list().tables())
      tables_.push_back(addresses_.Relocated(table));
    for (const std::string& table : tables_)
      addresses_.tables.push_back(reinterpret_cast<uint64_t>(table.data()));
    return wire::RunnerReply();
  }

  Reply Arm(const wire::Arm& arm) override {
    armed_ = arm.part();
    return wire::RunnerReply();
  }

  Reply Collect() override {
    char flag = 0;
    if (read(gate_.get(), &flag, 1) != 1) return SystemError("the gate");
    const wire::RunnerReply reply = Perform();
    RETURN_IF_ERROR(WriteAll(gate_.get(), "d"));
    return reply;
  }

 private:
  // Stops at the first fault.
  wire::RunnerReply Perform() const {
    if (armed_ == wire::PART_NOTHING) return {};

    const wire::LaunchList& list = bind_.list();
    for (const wire::Step& step : armed_ == wire::PART_PREPARE ? list.prepare() : list.steps()) {
      wire::RunnerReply reply = PerformStep(step);
      if (reply.has_fault()) return reply;
    }
    return {};
  }

  wire::RunnerReply PerformStep(const wire::Step& step) const {
    const auto at = [&](const wire::Place& place) {
      return reinterpret_cast<void*>(addresses_.Of(place));
    };

    return VisitStep(
        step, [&](const wire::Launch& launch) { return Launch(launch); },
        [&](const wire::Fill& fill) {
          std::memset(at(fill.to()), static_cast<uint8_t>(fill.value()), fill.bytes());
          return wire::RunnerReply();
        },
        [&](const wire::Copy& copy) {
          std::memmove(at(copy.to()), at(copy.from()), copy.bytes());
          return wire::RunnerReply();
        },
        [](const wire::Gemm&) { return Faulted(v1::UNSUPPORTED, "cuBLAS needs a GPU"); },
        [](const wire::Script&) { return Faulted(v1::INTERNAL_ERROR, "a script needs Python"); },
        [](EmptyStep) { return Faulted(v1::INTERNAL_ERROR, "a step is empty"); });
  }

  wire::RunnerReply Launch(const wire::Launch& launch) const {
    const std::optional<emulator::Failure> failure = kernels_->Launch(launch, addresses_);
    if (!failure) return {};

    using Kind = emulator::Failure::Kind;
    if (failure->kind == Kind::kBadAccess)
      return Faulted(v1::MEMORY_FAULT, Locate(failure->address));
    if (failure->kind == Kind::kStopped) return Faulted(v1::RUNTIME_ERROR, failure->message);
    return Faulted(v1::UNSUPPORTED, failure->message);
  }

  std::string Locate(uint64_t address) const {
    for (int i = 0; i < bind_.tensors_size(); ++i) {
      const wire::Bind::Tensor& tensor = bind_.tensors(i);
      const auto offset = static_cast<int64_t>(address - addresses_.tensors[i]);
      const auto reach = static_cast<int64_t>(emulator::Mapping::kGuardBytes);
      if (address - mappings_[i]->address() < tensor.region_bytes())
        return "a write to the input " + tensor.name() + ", which is read-only";
      if (offset > -reach && offset < reach) {
        return absl::StrCat("an access at byte ", offset, " of ", tensor.name(), ", which has ",
                            tensor.bytes(), " bytes");
      }
    }
    return "a misaligned access, or one outside every tensor";
  }

  Fd gate_;
  std::unique_ptr<emulator::Kernels> kernels_;
  wire::Bind bind_;
  std::vector<std::unique_ptr<emulator::Mapping>> mappings_;
  std::vector<std::string> tables_;
  Addresses addresses_;
  wire::Part armed_ = wire::PART_NOTHING;
};

}  // namespace
}  // namespace kernseal

int main() {
  kernseal::CpuExecutor executor;
  kernseal::Serve(executor);
}
