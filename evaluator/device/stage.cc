#include "evaluator/device/stage.h"

#include <map>

#include "base/text.h"
#include "evaluator/device/pack_oracle.h"
#include "evaluator/frontend/launch_list.h"

namespace kernseal {
namespace {

constexpr uint8_t kPoison = 0xFF;
constexpr uint64_t kAlignment = 256;
constexpr size_t kMaxWritable = 16 + kMaxScratch;

// A tensor that a runner maps. It ends as near to the end of its buffer as its alignment allows.
struct Shared {
  std::string name;
  std::unique_ptr<Buffer> buffer;
  uint64_t bytes = 0;
  // An output or scratch.
  bool writable = false;

  uint64_t offset() const { return (buffer->bytes() - bytes) / kAlignment * kAlignment; }
  Address address() const { return buffer->address() + offset(); }
};

class TensorStage : public Stage {
 public:
  TensorStage(Backend& backend, const JudgeKernels& kernels, const Problem& problem)
      : backend_(backend), kernels_(kernels), problem_(problem) {}

  absl::Status Allocate(LibraryCache& libraries, const PreparedCase& prepared) {
    for (size_t i = 0; i < problem_.tensors.size(); ++i) {
      const Tensor& tensor = problem_.tensors[i];
      const uint64_t bytes = prepared.shape.extents[i].bytes;
      ASSIGN_OR_RETURN(tensors_.emplace_back(), Share(tensor.name, bytes, tensor.is_output()));
      own_.inputs.push_back(tensor.role == Role::kInput ? tensors_[i].address() : 0);
      own_.outputs.push_back(0);
      if (tensor.role == Role::kInOut) {
        ASSIGN_OR_RETURN(own_.inputs[i], Private(bytes));
      }
      if (tensor.is_output()) {
        ASSIGN_OR_RETURN(own_.outputs[i], Private(bytes));
      }
    }
    ASSIGN_OR_RETURN(slack_results_, Private(kMaxWritable * sizeof(uint64_t)));
    RETURN_IF_ERROR(backend_.Fill(slack_results_, 0, kMaxWritable * sizeof(uint64_t)));
    ASSIGN_OR_RETURN(oracle_, MakePackOracle(backend_, kernels_, libraries, problem_, prepared, own_));
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<wire::Fault>> Bind(Runner& side, const wire::LaunchList& list,
                                                  absl::Duration limit) override {
    auto& runner = static_cast<ProcessRunner&>(side);
    if (const ModulePointer module = std::exchange(runner.unloaded, nullptr)) {
      ASSIGN_OR_RETURN(const wire::RunnerReply reply, runner.process->Load(*module, limit));
      if (reply.has_fault()) return reply.fault();
    }
    std::vector<Shared>& scratch = scratch_[&runner];
    scratch.clear();
    for (const wire::Scratch& wanted : list.scratch()) {
      ASSIGN_OR_RETURN(scratch.emplace_back(), Share(wanted.name(), wanted.bytes(), true));
    }
    // Buffers come back from earlier evaluations, so the runner gets them only once they have been overwritten.
    RETURN_IF_ERROR(backend_.Finish());
    wire::Bind bind;
    *bind.mutable_list() = list;
    std::vector<int> descriptors;
    for (const Shared* tensor : TensorsOf(runner)) {
      wire::Bind::Tensor& bound = *bind.add_tensors();
      bound.set_name(tensor->name);
      bound.set_region_bytes(tensor->buffer->bytes());
      bound.set_offset(tensor->offset());
      bound.set_bytes(tensor->bytes);
      bound.set_writable(tensor->buffer->sharing() == Sharing::kWritable);
      descriptors.push_back(tensor->buffer->descriptor());
    }
    ASSIGN_OR_RETURN(const wire::RunnerReply reply, runner.process->Bind(bind, descriptors));
    runner.library = Printable(reply.library(), 100);
    return reply.has_fault() ? std::optional(reply.fault()) : std::nullopt;
  }

  absl::StatusOr<TurnResult> Play(Runner& side, const Turn& turn) override {
    RunnerProcess& runner = *static_cast<ProcessRunner&>(side).process;
    std::vector<const Shared*> writable = TensorsOf(side);
    std::erase_if(writable, [](const Shared* tensor) { return !tensor->writable; });

    RETURN_IF_ERROR(backend_.ResetCache());
    RETURN_IF_ERROR(runner.Arm(false));
    RETURN_IF_ERROR(oracle_->Fill(turn));
    RETURN_IF_ERROR(Poison(writable));
    RETURN_IF_ERROR(backend_.HoldLoad(turn.load));
    RETURN_IF_ERROR(backend_.FlushCache());
    RETURN_IF_ERROR(WarmHotInputs());
    ASSIGN_OR_RETURN(wire::RunnerReply reply, runner.Go(turn.limit + turn.load));
    if (!reply.has_fault()) {
      // A kernel that set `done` early may still be running. Only what it has written by now counts.
      RETURN_IF_ERROR(CopyOutputs());
      ASSIGN_OR_RETURN(reply, runner.Collect());
    }
    if (reply.has_fault()) {
      RETURN_IF_ERROR(backend_.Finish());
      return TurnResult{.fault = reply.fault()};
    }
    TurnResult result{.clocks = {.runner_us = static_cast<double>(reply.elapsed_ns()) / 1000}};
    RETURN_IF_ERROR(oracle_->Check(turn, result));
    ASSIGN_OR_RETURN(result.fault, CheckSlack(writable));
    ASSIGN_OR_RETURN(result.clocks.witness_us, runner.gate().WitnessUs());
    return result;
  }

 private:
  absl::StatusOr<Shared> Share(const std::string& name, uint64_t bytes, bool writable) {
    ASSIGN_OR_RETURN(auto buffer, backend_.Allocate(bytes, writable ? Sharing::kWritable : Sharing::kReadOnly));
    RETURN_IF_ERROR(backend_.Fill(buffer->address(), writable ? kSlackByte : kPoison, buffer->bytes()));
    return Shared{name, std::move(buffer), bytes, writable};
  }

  absl::StatusOr<Address> Private(uint64_t bytes) {
    ASSIGN_OR_RETURN(auto buffer, backend_.Allocate(bytes, Sharing::kPrivate));
    // An in-place tensor is copied in whole vectors, the last of which reaches into the slack.
    RETURN_IF_ERROR(
        backend_.Fill(buffer->address() + bytes / 16 * 16, kSlackByte, (bytes + 15) / 16 * 16 - bytes / 16 * 16));
    return private_.emplace_back(std::move(buffer))->address();
  }

  std::vector<const Shared*> TensorsOf(const Runner& runner) const {
    std::vector<const Shared*> all;
    for (const std::vector<Shared>* group : {&tensors_, &scratch_.at(&runner)}) {
      for (const Shared& tensor : *group) all.push_back(&tensor);
    }
    return all;
  }

  // The slack needs no renewing: a turn that changes it is the stage's last.
  absl::Status Poison(const std::vector<const Shared*>& writable) {
    for (const Shared* tensor : writable) RETURN_IF_ERROR(backend_.Fill(tensor->address(), kPoison, tensor->bytes));
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (problem_.tensors[i].role == Role::kInOut)
        RETURN_IF_ERROR(kernels_.Copy(tensors_[i].address(), own_.inputs[i], tensors_[i].bytes));
    }
    return absl::OkStatus();
  }

  absl::Status WarmHotInputs() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (problem_.tensors[i].hot) RETURN_IF_ERROR(backend_.WarmCache(tensors_[i].address(), tensors_[i].bytes));
    }
    return absl::OkStatus();
  }

  absl::Status CopyOutputs() {
    for (const size_t i : Outputs(problem_))
      RETURN_IF_ERROR(kernels_.Copy(own_.outputs[i], tensors_[i].address(), tensors_[i].bytes));
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<wire::Fault>> CheckSlack(const std::vector<const Shared*>& writable) {
    for (size_t i = 0; i < writable.size(); ++i) {
      const Shared& tensor = *writable[i];
      const Address begin = tensor.buffer->address();
      const SlackArguments arguments{begin, tensor.address(), tensor.bytes, begin + tensor.buffer->bytes(),
                                     slack_results_ + i * sizeof(uint64_t)};
      RETURN_IF_ERROR(kernels_.Run("CheckSlack", tensor.offset() / 32, arguments));
    }
    std::vector<uint64_t> results(writable.size());
    RETURN_IF_ERROR(backend_.Read(slack_results_, results.data(), results.size() * sizeof(uint64_t)));
    for (size_t i = 0; i < writable.size(); ++i) {
      if (results[i] == 0) continue;
      const Shared& tensor = *writable[i];
      return MakeFault(v1::MEMORY_FAULT,
                       absl::StrCat("a write at byte ", static_cast<int64_t>(~results[i] - tensor.offset()), " of ",
                                    tensor.name, ", which has ", tensor.bytes, " bytes"));
    }
    return std::nullopt;
  }

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Problem& problem_;
  std::vector<Shared> tensors_;
  std::map<const Runner*, std::vector<Shared>> scratch_;
  std::vector<std::unique_ptr<Buffer>> private_;
  OracleTensors own_;
  Address slack_results_ = 0;
  std::unique_ptr<Oracle> oracle_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stage>> MakeStage(Backend& backend, const JudgeKernels& kernels, LibraryCache& libraries,
                                                 const Problem& problem, const PreparedCase& prepared) {
  auto stage = std::make_unique<TensorStage>(backend, kernels, problem);
  RETURN_IF_ERROR(stage->Allocate(libraries, prepared));
  return stage;
}

}  // namespace kernseal
