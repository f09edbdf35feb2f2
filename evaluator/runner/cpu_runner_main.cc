// The runner for emulation. Submitted code runs natively in this process, so the judge believes
// nothing that it says.

#include <unistd.h>

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/emulator/emulator.h"
#include "evaluator/launch/step.h"
#include "evaluator/runner/executor.h"

namespace kernseal {
namespace {

// Nothing is queued or timed: Collect waits at the gate, and then performs the turn itself.
class CpuExecutor : public Executor {
 public:
  absl::Status Start(const wire::Start& /*start*/) override { return absl::OkStatus(); }

  absl::Status Attach(Fd gate) override {
    gate_ = std::move(gate);
    return absl::OkStatus();
  }

  Reply Load(const wire::Module& module, std::vector<Fd> descriptors) override {
    if (descriptors.size() != 1) return Internal("the runner got no library");

    auto loaded = emulator::Kernels::Load(std::move(descriptors[0]));
    if (!loaded.ok()) {
      const std::string cause = Message(loaded.status());
      return Faulted(v1::UNSUPPORTED, "this needs a GPU. Emulation stopped at: " + cause);
    }
    kernels_ = *std::move(loaded);

    return FindVariables(module);
  }

  Reply Bind(const wire::Bind& bind, std::vector<Fd> descriptors) override {
    bind_ = bind;
    mappings_.clear();
    addresses_ = {.symbols = addresses_.symbols};

    RETURN_IF_ERROR(MapTensors(descriptors));
    if (!bind.list().tensor_maps().empty()) {
      return Faulted(v1::UNSUPPORTED, "tensor maps need a GPU");
    }

    RelocateTables();
    return wire::RunnerReply();
  }

  Reply Arm(const wire::Arm& arm) override {
    armed_ = arm.part();
    return wire::RunnerReply();
  }

  // Each of the gate's flags is one byte, of any value.
  Reply Collect() override {
    char go = 0;
    if (read(gate_.get(), &go, 1) != 1) return SystemError("the gate");

    const wire::RunnerReply reply = PerformTurn();
    RETURN_IF_ERROR(WriteAll(gate_.get(), "d"));
    return reply;
  }

 private:
  wire::RunnerReply FindVariables(const wire::Module& module) {
    addresses_.symbols.clear();
    for (int i = 0; i < module.variables_size(); ++i) {
      const wire::Variable& declared = module.variables(i);
      const kernseal_emulation::Variable& variable = kernels_->variable(i);
      if (variable.bytes < declared.bytes()) {
        return Faulted(v1::COMPILE_ERROR,
                       declared.expression() + " is smaller than the launcher says");
      }

      addresses_.symbols.push_back(reinterpret_cast<uint64_t>(variable.address));
    }
    return {};
  }

  absl::Status MapTensors(const std::vector<Fd>& descriptors) {
    for (int i = 0; i < bind_.tensors_size(); ++i) {
      const wire::Bind::Tensor& tensor = bind_.tensors(i);
      const int descriptor = descriptors[i].get();
      ASSIGN_OR_RETURN(auto mapping, emulator::Mapping::Create(descriptor, tensor.region_bytes(),
                                                               tensor.writable()));

      addresses_.tensors.push_back(mapping->address() + tensor.offset());
      mappings_.push_back(std::move(mapping));
    }
    return absl::OkStatus();
  }

  void RelocateTables() {
    tables_.clear();
    for (const wire::Argument& table : bind_.list().tables()) {
      tables_.push_back(addresses_.Relocated(table));
    }

    // Only now, since a short string's bytes move when the vector grows.
    for (const std::string& table : tables_) {
      addresses_.tables.push_back(reinterpret_cast<uint64_t>(table.data()));
    }
  }

  // Stops at the first fault.
  wire::RunnerReply PerformTurn() const {
    if (armed_ == wire::PART_NOTHING) return {};

    const wire::LaunchList& list = bind_.list();
    const auto& steps = armed_ == wire::PART_PREPARE ? list.prepare() : list.steps();
    for (const wire::Step& step : steps) {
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
    if (failure->kind == Kind::kBadAccess) {
      return Faulted(v1::MEMORY_FAULT, DescribeBadAccess(failure->address));
    }
    if (failure->kind == Kind::kStopped) return Faulted(v1::RUNTIME_ERROR, failure->message);
    return Faulted(v1::UNSUPPORTED, failure->message);
  }

  std::string DescribeBadAccess(uint64_t address) const {
    constexpr auto kGuardBytes = static_cast<int64_t>(emulator::Mapping::kGuardBytes);

    for (int i = 0; i < bind_.tensors_size(); ++i) {
      const wire::Bind::Tensor& tensor = bind_.tensors(i);

      // Where memory is mapped, only a write can fail. An address below it wraps around.
      const bool is_mapped = address - mappings_[i]->address() < tensor.region_bytes();
      if (is_mapped) return "a write to the input " + tensor.name() + ", which is read-only";

      const auto offset = static_cast<int64_t>(address - addresses_.tensors[i]);
      if (offset > -kGuardBytes && offset < kGuardBytes) {
        return absl::StrCat("an access at byte ", offset, " of ", tensor.name(), ", which has ",
                            tensor.bytes(), " bytes");
      }
    }
    return "a misaligned access, or one outside every tensor";
  }

  Fd gate_;
  std::unique_ptr<emulator::Kernels> kernels_;

  wire::Bind bind_;
  // Indexed like the tensors of `bind_`.
  std::vector<std::unique_ptr<emulator::Mapping>> mappings_;
  // With real addresses in them. `addresses_` points into these.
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
