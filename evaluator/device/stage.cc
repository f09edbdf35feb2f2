#include "evaluator/device/stage.h"

#include <algorithm>
#include <map>

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/cuda/memory.h"
#include "evaluator/launch/fault.h"
#include "evaluator/oracle/pack_oracle.h"

namespace kernseal {
namespace {

constexpr uint64_t kAlignment = 256;
constexpr size_t kMaxWritable = limits::kTensors + limits::kScratchTensors;

// A tensor that a runner maps. It ends as near to the end of its buffer as its alignment allows.
struct Shared {
  std::string name;
  std::shared_ptr<Buffer> buffer;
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

  absl::Status Allocate(const JudgeTools& tools, const PreparedCase& prepared) {
    const size_t count = problem_.tensors.size();
    own_ = {std::vector<Address>(count), std::vector<Address>(count), std::vector<Address>(count)};
    for (size_t i = 0; i < count; ++i) {
      const Tensor& tensor = problem_.tensors[i];
      const uint64_t bytes = prepared.shape.extents[i].bytes;
      ASSIGN_OR_RETURN(tensors_.emplace_back(), Share(tensor.name, bytes, tensor.is_output()));
      own_.buffers.push_back(tensors_[i].buffer.get());
      if (tensor.is_input()) {
        ASSIGN_OR_RETURN(own_.inputs[i],
                         IsHeldBack(tensor)
                             ? Private(bytes, tensor.is_output() ? kSlackByte : kPoison)
                             : tensors_[i].address());
      }
      if (!tensor.is_output()) continue;
      ASSIGN_OR_RETURN(own_.outputs[i], Private(bytes));
      ASSIGN_OR_RETURN(own_.references[i], problem_.judged_by_old ? Private(bytes) : 0);
    }
    ASSIGN_OR_RETURN(slack_results_, Private(kMaxWritable * sizeof(uint64_t)));
    RETURN_IF_ERROR(backend_.Fill(slack_results_, 0, kMaxWritable * sizeof(uint64_t)));
    ASSIGN_OR_RETURN(oracle_, MakePackOracle(tools, problem_, prepared, own_));
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<wire::Fault>> Bind(Runner& side, const wire::LaunchList& list,
                                                  absl::Duration limit) override {
    auto& runner = static_cast<ProcessRunner&>(side);
    if (const ModulePointer module = std::exchange(runner.unloaded, nullptr)) {
      ASSIGN_OR_RETURN(const wire::RunnerReply reply, runner.process->Load(*module, limit));
      if (reply.has_fault()) return reply.fault();
    }
    std::vector<Shared>& scratch =
        (bound_[&runner] = {.prepares = !list.prepare().empty()}).scratch;
    for (const wire::Scratch& wanted : list.scratch()) {
      ASSIGN_OR_RETURN(Shared tensor, ScratchFor(wanted, scratch));
      scratch.push_back(std::move(tensor));
    }
    if (runner.process->is_python()) {
      // PyTorch runs once before it is captured, and poison is no valid index.
      RETURN_IF_ERROR(oracle_->Fill({.key = RandomBytes(32)}));
      RETURN_IF_ERROR(ReleaseHeldInputs());
    }
    // Buffers come back from earlier evaluations, so the runner gets them only once they have been
    // overwritten.
    RETURN_IF_ERROR(backend_.Finish());
    wire::Bind bind;
    *bind.mutable_list() = list;
    std::vector<int> descriptors;
    for (const Shared* tensor : TensorsOf(runner)) {
      wire::Bind::Tensor& bound = *bind.add_tensors();
      bound.set_name(tensor->name);
      bound.set_address(cuda::TensorAddress(descriptors.size()));
      bound.set_reserved_bytes(cuda::kTensorRangeBytes);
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
    ASSIGN_OR_RETURN(TurnResult result,
                     Perform(side, turn, [&] { return oracle_->Fill(turn); }, own_.outputs));
    if (!result.fault && turn.reference != nullptr) {
      // The reference's turn reuses the outputs, and the witness's stamps.
      RETURN_IF_ERROR(Inspect(side, result));
      if (result.fault) return result;
      ASSIGN_OR_RETURN(TurnResult again, Perform(*turn.reference, {.limit = turn.limit},
                                                 absl::OkStatus, own_.references));
      if (!again.fault) RETURN_IF_ERROR(Inspect(*turn.reference, again));
      result.reference_fault = again.fault;
    }
    if (result.fault || result.reference_fault) return result;
    RETURN_IF_ERROR(oracle_->Check(turn, result));
    if (turn.reference == nullptr && !result.fault) RETURN_IF_ERROR(Inspect(side, result));
    return result;
  }

 private:
  struct Bound {
    bool prepares = false;
    std::vector<Shared> scratch;
  };

  // Whether the judge draws it in private, and copies it to the runners only when the timed steps
  // are next.
  bool IsHeldBack(const Tensor& tensor) const {
    return tensor.role == Role::kInOut ||
           (!tensor.weight && std::ranges::any_of(problem_.tensors, &Tensor::weight));
  }

  // One launch of a side, up to the private copy of its outputs.
  absl::StatusOr<TurnResult> Perform(Runner& side, const Turn& turn,
                                     const std::function<absl::Status()>& draw_inputs,
                                     const std::vector<Address>& copies) {
    RunnerProcess& runner = *static_cast<ProcessRunner&>(side).process;
    const Bound& bound = bound_.at(&side);
    const wire::Part timed = turn.step_by_step ? wire::PART_STEP_BY_STEP : wire::PART_UNSPECIFIED;
    absl::Duration load = turn.load;
    absl::Duration limit = turn.limit;

    RETURN_IF_ERROR(backend_.ResetCache());
    RETURN_IF_ERROR(runner.Arm(bound.prepares ? wire::PART_PREPARE : timed));
    RETURN_IF_ERROR(draw_inputs());
    RETURN_IF_ERROR(Poison(bound.scratch));
    if (bound.prepares) {
      // The runner's own word that all has ended is awaited: `done` alone could be a kernel's,
      // which then lives on.
      const absl::Time start = absl::Now();
      ASSIGN_OR_RETURN(const wire::RunnerReply prepared, Await(runner, turn.limit, absl::OkStatus));
      if (prepared.has_fault()) return TurnResult{.fault = InPreparation(prepared.fault())};
      RETURN_IF_ERROR(backend_.Finish());
      const absl::Duration spent = absl::Now() - start;
      limit -= spent;
      // Otherwise a preparation that only waits would let the GPU cool.
      if (load > absl::ZeroDuration()) load += spent;
      RETURN_IF_ERROR(backend_.ResetCache());
      RETURN_IF_ERROR(runner.Arm(timed));
    }
    RETURN_IF_ERROR(Poison(tensors_));
    RETURN_IF_ERROR(ReleaseHeldInputs());
    RETURN_IF_ERROR(backend_.HoldLoad(load));
    RETURN_IF_ERROR(backend_.FlushCache());
    RETURN_IF_ERROR(WarmHotInputs());
    // A kernel that set `done` early may still be running. Only what it has written by then counts.
    ASSIGN_OR_RETURN(const wire::RunnerReply reply,
                     runner.is_python()
                         ? AwaitPyTorch(runner, limit + load, copies)
                         : Await(runner, limit + load, [&] { return CopyOutputs(copies); }));
    if (reply.has_fault()) return TurnResult{.fault = reply.fault()};
    TurnResult result{.clocks = {.runner_us = static_cast<double>(reply.elapsed_ns()) / 1000}};
    for (const uint64_t ns : reply.step_ns())
      result.step_us.push_back(static_cast<double>(ns) / 1000);
    return result;
  }

  // Opens the gate of an armed runner, queues `after_done`, and waits for the runner.
  absl::StatusOr<wire::RunnerReply> Await(RunnerProcess& runner, absl::Duration limit,
                                          const std::function<absl::Status()>& after_done) {
    ASSIGN_OR_RETURN(wire::RunnerReply reply, runner.Go(limit));
    if (!reply.has_fault()) {
      RETURN_IF_ERROR(after_done());
      ASSIGN_OR_RETURN(reply, runner.Collect());
    }
    if (reply.has_fault()) RETURN_IF_ERROR(backend_.Finish());
    return reply;
  }

  // Its results lie in its own memory. They are copied to the outputs only once both clocks have
  // stopped.
  absl::StatusOr<wire::RunnerReply> AwaitPyTorch(RunnerProcess& runner, absl::Duration limit,
                                                 const std::vector<Address>& copies) {
    ASSIGN_OR_RETURN(const wire::RunnerReply reply, Await(runner, limit, absl::OkStatus));
    if (reply.has_fault()) return reply;
    RETURN_IF_ERROR(backend_.Finish());
    wire::RunnerRequest request;
    request.set_deliver(true);
    ASSIGN_OR_RETURN(const wire::RunnerReply delivered, runner.Ask(request));
    RETURN_IF_ERROR(CopyOutputs(copies));
    return delivered.has_fault() ? delivered : reply;
  }

  static wire::Fault InPreparation(wire::Fault fault) {
    fault.set_message("while preparing: " + fault.message());
    return fault;
  }

  // Checks the slack, and reads the witness, after the side's turn.
  absl::Status Inspect(Runner& side, TurnResult& result) {
    std::vector<const Shared*> writable = TensorsOf(side);
    std::erase_if(writable, [](const Shared* tensor) { return !tensor->writable; });
    ASSIGN_OR_RETURN(result.fault, CheckSlack(writable));
    ASSIGN_OR_RETURN(result.clocks.witness_us,
                     static_cast<ProcessRunner&>(side).process->gate().WitnessUs());
    return absl::OkStatus();
  }

  absl::StatusOr<Shared> Share(const std::string& name, uint64_t bytes, bool writable) {
    ASSIGN_OR_RETURN(auto buffer,
                     backend_.Allocate(bytes, writable ? Sharing::kWritable : Sharing::kReadOnly));
    RETURN_IF_ERROR(
        backend_.Fill(buffer->address(), writable ? kSlackByte : kPoison, buffer->bytes()));
    return Shared{name, std::move(buffer), bytes, writable};
  }

  // Which memory a tensor has can move a kernel's time, so the sides take turns in scratch of the
  // same size.
  absl::StatusOr<Shared> ScratchFor(const wire::Scratch& wanted, const std::vector<Shared>& taken) {
    for (const auto& [runner, bound] : bound_) {
      for (const Shared& other : bound.scratch) {
        if (other.bytes == wanted.bytes() &&
            std::ranges::count(taken, other.buffer, &Shared::buffer) == 0)
          return Shared{wanted.name(), other.buffer, other.bytes, true};
      }
    }
    return Share(wanted.name(), wanted.bytes(), true);
  }

  absl::StatusOr<Address> Private(uint64_t bytes, uint8_t slack = kSlackByte) {
    ASSIGN_OR_RETURN(auto buffer, backend_.Allocate(bytes, PrivateSharing(problem_)));
    own_.buffers.push_back(buffer.get());
    // An input that is held back is copied in whole vectors, the last of which reaches into the
    // slack.
    RETURN_IF_ERROR(backend_.Fill(buffer->address() + bytes / 16 * 16, slack,
                                  (bytes + 15) / 16 * 16 - bytes / 16 * 16));
    return private_.emplace_back(std::move(buffer))->address();
  }

  std::vector<const Shared*> TensorsOf(const Runner& runner) const {
    std::vector<const Shared*> all;
    for (const std::vector<Shared>* group : {&tensors_, &bound_.at(&runner).scratch}) {
      for (const Shared& tensor : *group) all.push_back(&tensor);
    }
    return all;
  }

  // The slack needs no renewing: a turn that changes it is the stage's last.
  absl::Status Poison(const std::vector<Shared>& tensors) {
    for (const Shared& tensor : tensors) {
      if (tensor.writable) RETURN_IF_ERROR(backend_.Fill(tensor.address(), kPoison, tensor.bytes));
    }
    return absl::OkStatus();
  }

  absl::Status ReleaseHeldInputs() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (problem_.tensors[i].is_input() && IsHeldBack(problem_.tensors[i]))
        RETURN_IF_ERROR(kernels_.Copy(tensors_[i].address(), own_.inputs[i], tensors_[i].bytes));
    }
    return absl::OkStatus();
  }

  absl::Status WarmHotInputs() {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (problem_.tensors[i].hot)
        RETURN_IF_ERROR(backend_.WarmCache(tensors_[i].address(), tensors_[i].bytes));
    }
    return absl::OkStatus();
  }

  absl::Status CopyOutputs(const std::vector<Address>& copies) {
    for (const size_t i : Outputs(problem_))
      RETURN_IF_ERROR(kernels_.Copy(copies[i], tensors_[i].address(), tensors_[i].bytes));
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<wire::Fault>> CheckSlack(
      const std::vector<const Shared*>& writable) {
    for (size_t i = 0; i < writable.size(); ++i) {
      const Shared& tensor = *writable[i];
      const Address begin = tensor.buffer->address();
      const SlackArguments arguments{begin, tensor.address(), tensor.bytes,
                                     begin + tensor.buffer->bytes(),
                                     slack_results_ + i * sizeof(uint64_t)};
      RETURN_IF_ERROR(kernels_.Run("CheckSlack", tensor.offset() / 32, arguments));
    }
    std::vector<uint64_t> results(writable.size());
    RETURN_IF_ERROR(
        backend_.Read(slack_results_, results.data(), results.size() * sizeof(uint64_t)));
    for (size_t i = 0; i < writable.size(); ++i) {
      if (results[i] == 0) continue;
      const Shared& tensor = *writable[i];
      return MakeFault(
          v1::MEMORY_FAULT,
          absl::StrCat("a write at byte ", static_cast<int64_t>(~results[i] - tensor.offset()),
                       " of ", tensor.name, ", which has ", tensor.bytes, " bytes"));
    }
    return std::nullopt;
  }

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Problem& problem_;
  std::vector<Shared> tensors_;
  std::map<const Runner*, Bound> bound_;
  std::vector<std::unique_ptr<Buffer>> private_;
  OracleTensors own_;
  Address slack_results_ = 0;
  std::unique_ptr<Oracle> oracle_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stage>> MakeStage(const JudgeTools& tools, const Problem& problem,
                                                 const PreparedCase& prepared) {
  auto stage = std::make_unique<TensorStage>(tools.backend, tools.kernels, problem);
  RETURN_IF_ERROR(stage->Allocate(tools, prepared));
  return stage;
}

}  // namespace kernseal
