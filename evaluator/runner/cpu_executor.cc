#include "evaluator/runner/cpu_executor.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/emulator/emulator.h"
#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

// Nothing is queued or timed: Collect waits at the gate, and then performs the turn itself.
class CpuExecutor : public Executor {
 public:
  explicit CpuExecutor(LibraryHost* host) : host_(host) {}

  absl::Status Start(const wire::Start& /*start*/) override {
    return host_ != nullptr ? host_->Open("", /*stream=*/0) : absl::OkStatus();
  }

  absl::Status Attach(Fd gate) override {
    gate_ = std::move(gate);
    return absl::OkStatus();
  }

  Reply Load(const wire::Module& module, std::vector<Fd> descriptors) override {
    libraries_.clear();
    for (Fd& descriptor : descriptors) {
      // A Triton kernel's cubin has no library.
      struct stat file{};
      if (fstat(descriptor.get(), &file) == 0 && file.st_size == 0 && host_ != nullptr) {
        libraries_.emplace_back();
        continue;
      }

      auto loaded = emulator::Kernels::Load(std::move(descriptor));
      if (!loaded.ok()) {
        const std::string cause = Message(loaded.status());
        return Faulted(v1::UNSUPPORTED, "this needs a GPU. Emulation stopped at: " + cause);
      }
      libraries_.push_back(*std::move(loaded));
    }

    if (host_ != nullptr) host_->SetPrecision(module.library_precision());
    kernels_ = Locate(module.kernels());
    described_ = module.kernels();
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
    return host_ != nullptr ? host_->Bind(bind, addresses_.tensors) : wire::RunnerReply();
  }

  Reply Arm(const wire::Arm& arm) override {
    armed_ = arm.part();
    return wire::RunnerReply();
  }

  // Each of the gate's flags is one byte, of any value.
  Reply Collect() override {
    char go = 0;
    if (read(gate_.get(), &go, 1) != 1) return SystemError("the gate");

    Reply reply = PerformTurn();
    RETURN_IF_ERROR(WriteAll(gate_.get(), "d"));
    return reply;
  }

 private:
  // Where a kernel or a variable of the module lies. A kernel that is interpreted has no library.
  struct Member {
    const emulator::Kernels* library = nullptr;
    uint32_t index = 0;
  };

  template <typename Named>
  std::vector<Member> Locate(const google::protobuf::RepeatedPtrField<Named>& all) const {
    std::vector<uint32_t> counts(libraries_.size());

    std::vector<Member> members;
    for (const Named& named : all) {
      members.push_back({libraries_.at(named.cubin()).get(), counts[named.cubin()]++});
    }
    return members;
  }

  wire::RunnerReply FindVariables(const wire::Module& module) {
    const std::vector<Member> members = Locate(module.variables());

    addresses_.symbols.clear();
    for (int i = 0; i < module.variables_size(); ++i) {
      const wire::Variable& declared = module.variables(i);
      const kernseal_emulation::Variable& variable = members[i].library->variable(members[i].index);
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
  Reply PerformTurn() const {
    if (armed_ == wire::PART_NOTHING) return wire::RunnerReply();

    const wire::LaunchList& list = bind_.list();
    const auto& steps = armed_ == wire::PART_PREPARE ? list.prepare() : list.steps();
    for (int i = 0; i < steps.size(); ++i) {
      ASSIGN_OR_RETURN(const wire::RunnerReply reply, PerformStep(steps[i], i));
      if (reply.has_fault()) return reply;
    }
    return wire::RunnerReply();
  }

  // `index` is the step's own, in the part that is armed.
  Reply PerformStep(const wire::Step& step, int index) const {
    const auto at = [&](const wire::Place& place) {
      return reinterpret_cast<void*>(addresses_.Of(place));
    };

    return VisitStep(
        step, [&](const wire::Launch& launch) -> Reply { return Launch(launch); },
        [&](const wire::Fill& fill) -> Reply {
          std::memset(at(fill.to()), static_cast<uint8_t>(fill.value()), fill.bytes());
          return wire::RunnerReply();
        },
        [&](const wire::Copy& copy) -> Reply {
          std::memmove(at(copy.to()), at(copy.from()), copy.bytes());
          return wire::RunnerReply();
        },
        [&](const wire::Call&) -> Reply {
          if (host_ == nullptr) return Internal("a library step needs a library runner");
          return host_->Perform(armed_ == wire::PART_PREPARE, index);
        },
        [](const wire::Gemm&) -> Reply { return Faulted(v1::UNSUPPORTED, "cuBLAS needs a GPU"); },
        [](const wire::Script&) -> Reply { return Internal("a script needs Python"); },
        [](EmptyStep) -> Reply { return Internal("a step is empty"); });
  }

  Reply Interpret(const wire::Launch& launch) const {
    std::vector<std::string> arguments;
    for (const wire::Argument& argument : launch.arguments()) {
      arguments.push_back(addresses_.Relocated(argument));
    }

    const std::string& recipe = described_[static_cast<int>(launch.kernel())].recipe();
    return host_->Interpret(recipe, launch.grid(), arguments);
  }

  Reply Launch(wire::Launch launch) const {
    const Member& kernel = kernels_[launch.kernel()];
    if (kernel.library == nullptr) return Interpret(launch);
    launch.set_kernel(kernel.index);

    const std::optional<emulator::Failure> failure = kernel.library->Launch(launch, addresses_);
    if (!failure) return wire::RunnerReply();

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

  LibraryHost* const host_;
  Fd gate_;
  // One for each of the module's cubins, and one for each of its kernels.
  std::vector<std::unique_ptr<emulator::Kernels>> libraries_;
  std::vector<Member> kernels_;
  google::protobuf::RepeatedPtrField<wire::Kernel> described_;

  wire::Bind bind_;
  // Indexed like the tensors of `bind_`.
  std::vector<std::unique_ptr<emulator::Mapping>> mappings_;
  // With real addresses in them. `addresses_` points into these.
  std::vector<std::string> tables_;
  Addresses addresses_;

  wire::Part armed_ = wire::PART_NOTHING;
};

}  // namespace

std::unique_ptr<Executor> MakeCpuExecutor(LibraryHost* host) {
  return std::make_unique<CpuExecutor>(host);
}

}  // namespace kernseal
