#include "evaluator/device/case_memory.h"

#include <algorithm>

#include "base/limits.h"
#include "evaluator/cuda/memory.h"

namespace kernseal {
namespace {

constexpr uint64_t kAlignment = 256;
constexpr uint64_t kSlackBytesForEachThread = 32;
constexpr size_t kSlackResultBytes = limits::kRunnerTensors * sizeof(uint64_t);
static_assert(kSlackResultBytes <= limits::kReadBackBytes);

}  // namespace

uint64_t CaseMemory::SharedTensor::offset() const {
  const uint64_t slack = buffer->bytes() - bytes;
  return slack / kAlignment * kAlignment;
}

absl::StatusOr<std::unique_ptr<CaseMemory>> CaseMemory::Allocate(Backend& backend,
                                                                 const JudgeKernels& kernels,
                                                                 const Problem& problem,
                                                                 const Case& shape) {
  std::unique_ptr<CaseMemory> memory(new CaseMemory(backend, kernels, problem));
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    RETURN_IF_ERROR(memory->AddTensor(problem.tensors[i], shape.extents[i].bytes));
  }

  ASSIGN_OR_RETURN(memory->slack_results_, memory->AllocatePrivate(kSlackResultBytes));
  RETURN_IF_ERROR(backend.Fill(memory->slack_results_, 0, kSlackResultBytes));
  return memory;
}

absl::Status CaseMemory::AddTensor(const Tensor& tensor, uint64_t bytes) {
  ASSIGN_OR_RETURN(const SharedTensor shared,
                   AllocateShared(tensor.name, bytes, tensor.is_output()));
  tensors_.push_back(shared);
  for_oracle_.buffers.push_back(shared.buffer.get());

  Address& input = for_oracle_.inputs.emplace_back();
  if (IsHeldBack(tensor)) {
    ASSIGN_OR_RETURN(input, AllocatePrivate(bytes, tensor.is_output() ? kSlackByte : kPoison));
  } else if (tensor.is_input()) {
    input = shared.address();
  }

  Address& given = for_oracle_.given.emplace_back();
  if (tensor.given != nullptr) {
    ASSIGN_OR_RETURN(given, AllocatePrivate(bytes, tensor.is_output() ? kSlackByte : kPoison));
    RETURN_IF_ERROR(backend_.Write(given, *tensor.given));
  }

  Address& output = for_oracle_.outputs.emplace_back();
  if (tensor.is_output()) {
    ASSIGN_OR_RETURN(output, AllocatePrivate(bytes));
  }

  Address& reference = for_oracle_.references.emplace_back();
  if (tensor.is_output() && problem_.judged_by_old) {
    ASSIGN_OR_RETURN(reference, AllocatePrivate(bytes));
  }
  return absl::OkStatus();
}

// Whether it is an input that the oracle draws in private. See RevealHeldInputs.
bool CaseMemory::IsHeldBack(const Tensor& tensor) const {
  if (!tensor.is_input()) return false;

  const bool has_weights = std::ranges::any_of(problem_.tensors, &Tensor::weight);
  return tensor.role == Role::kInOut || (has_weights && !tensor.weight);
}

absl::StatusOr<CaseMemory::SharedTensor> CaseMemory::AllocateShared(const std::string& name,
                                                                    uint64_t bytes, bool writable) {
  const Sharing sharing = writable ? Sharing::kWritable : Sharing::kReadOnly;
  ASSIGN_OR_RETURN(std::unique_ptr<Buffer> buffer, backend_.Allocate(bytes, sharing));

  const uint8_t pattern = writable ? kSlackByte : kPoison;
  RETURN_IF_ERROR(backend_.Fill(buffer->address(), pattern, buffer->bytes()));
  return SharedTensor{name, std::move(buffer), bytes, writable};
}

absl::StatusOr<Address> CaseMemory::AllocatePrivate(uint64_t bytes, uint8_t slack) {
  ASSIGN_OR_RETURN(std::unique_ptr<Buffer> buffer,
                   backend_.Allocate(bytes, PrivateSharing(problem_)));
  const Address address = buffer->address();
  for_oracle_.buffers.push_back(buffer.get());
  private_buffers_.push_back(std::move(buffer));

  // An input that is held back is copied in whole vectors, the last of which reaches into the
  // slack. So that vector must hold the slack's pattern here too.
  if (bytes % kVectorBytes != 0) {
    const Address last_vector = address + bytes / kVectorBytes * kVectorBytes;
    RETURN_IF_ERROR(backend_.Fill(last_vector, slack, kVectorBytes));
  }
  return address;
}

// Which memory a tensor has can move a kernel's time, so the sides take turns in scratch of the
// same size.
absl::StatusOr<CaseMemory::SharedTensor> CaseMemory::ScratchFor(
    const wire::Scratch& wanted, const std::vector<SharedTensor>& taken) {
  for (const auto& [runner, binding] : bindings_) {
    for (const SharedTensor& other : binding.scratch) {
      const bool is_free = std::ranges::count(taken, other.buffer, &SharedTensor::buffer) == 0;
      if (is_free && other.bytes == wanted.bytes()) {
        return SharedTensor{wanted.name(), other.buffer, other.bytes, /*writable=*/true};
      }
    }
  }

  return AllocateShared(wanted.name(), wanted.bytes(), /*writable=*/true);
}

absl::Status CaseMemory::AddScratch(const wire::Scratch& wanted, Binding& binding) {
  ASSIGN_OR_RETURN(SharedTensor scratch, ScratchFor(wanted, binding.scratch));
  binding.scratch.push_back(std::move(scratch));
  return absl::OkStatus();
}

MaybeFault CaseMemory::Bind(Runner& runner, const wire::LaunchList& list) {
  Binding& binding = bindings_[&runner];
  binding = {.prepares = !list.prepare().empty()};
  for (const wire::Scratch& wanted : list.scratch()) RETURN_IF_ERROR(AddScratch(wanted, binding));

  // The workspace counts as scratch, but a list always has some room for it.
  uint64_t room = backend_.info().target.max_scratch_bytes();
  for (const SharedTensor* tensor : TensorsOf(runner)) room -= std::min(room, tensor->bytes);

  wire::Bind bind;
  *bind.mutable_list() = list;
  bind.set_max_workspace_bytes(std::max(room, limits::kAssuredScratchBytes));
  RETURN_IF_FAULT(SendBinding(runner, bind));
  if (runner.WantedWorkspace() == 0) return kNoFault;

  // Only PyTorch knows how much its operators need. Under emulation, a kernel could say anything.
  if (backend_.info().target.emulated() || runner.WantedWorkspace() > bind.max_workspace_bytes()) {
    return MakeFault(v1::INVALID_PLAN, "the library steps need too large a workspace");
  }
  wire::Scratch workspace;
  workspace.set_name("the library's workspace");
  workspace.set_bytes(runner.WantedWorkspace());
  RETURN_IF_ERROR(AddScratch(workspace, binding));

  bind.set_has_workspace(true);
  RETURN_IF_FAULT(SendBinding(runner, bind));
  if (runner.WantedWorkspace() > 0) return Internal("a runner asked twice for its workspace");
  return kNoFault;
}

MaybeFault CaseMemory::SendBinding(Runner& runner, wire::Bind bind) {
  ASSIGN_OR_RETURN(const SharedTensors shared, Describe(TensorsOf(runner)));
  *bind.mutable_tensors() = shared.bind.tensors();
  return runner.Bind(bind, shared.descriptors);
}

absl::StatusOr<SharedTensors> CaseMemory::Share() {
  std::vector<const SharedTensor*> tensors;
  tensors.reserve(tensors_.size());
  for (const SharedTensor& tensor : tensors_) tensors.push_back(&tensor);
  return Describe(tensors);
}

absl::StatusOr<SharedTensors> CaseMemory::Describe(
    const std::vector<const SharedTensor*>& tensors) {
  // Buffers come back from earlier evaluations, so the runner gets them only once they have been
  // overwritten.
  RETURN_IF_ERROR(backend_.Finish());

  std::vector<uint64_t> region_bytes;
  region_bytes.reserve(tensors.size());
  for (const SharedTensor* tensor : tensors) region_bytes.push_back(tensor->buffer->bytes());
  const std::vector<cuda::TensorRange> ranges = cuda::TensorRanges(region_bytes);

  SharedTensors shared;
  for (const SharedTensor* tensor : tensors) {
    const cuda::TensorRange& range = ranges[shared.descriptors.size()];
    shared.descriptors.push_back(tensor->buffer->descriptor());

    wire::Bind::Tensor& place = *shared.bind.add_tensors();
    place.set_name(tensor->name);
    place.set_address(range.address);
    place.set_reserved_bytes(range.bytes);
    place.set_region_bytes(tensor->buffer->bytes());
    place.set_offset(tensor->offset());
    place.set_bytes(tensor->bytes);
    place.set_writable(tensor->buffer->sharing() == Sharing::kWritable);
  }
  return shared;
}

bool CaseMemory::HasPreparation(const Runner& runner) const {
  return bindings_.at(&runner).prepares;
}

std::vector<const CaseMemory::SharedTensor*> CaseMemory::TensorsOf(const Runner& runner) const {
  std::vector<const SharedTensor*> all;
  for (const std::vector<SharedTensor>* group : {&tensors_, &bindings_.at(&runner).scratch}) {
    for (const SharedTensor& tensor : *group) all.push_back(&tensor);
  }
  return all;
}

absl::Status CaseMemory::PoisonScratch(const Runner& runner) {
  return Poison(bindings_.at(&runner).scratch);
}

absl::Status CaseMemory::ZeroScratch(const Runner& runner) {
  for (const SharedTensor& tensor : bindings_.at(&runner).scratch) {
    RETURN_IF_ERROR(backend_.Fill(tensor.address(), 0, tensor.bytes));
  }
  return absl::OkStatus();
}

absl::Status CaseMemory::PoisonOutputs() { return Poison(tensors_); }

// The slack needs no renewing: a turn that changes it is the case's last.
absl::Status CaseMemory::Poison(const std::vector<SharedTensor>& tensors) {
  for (const SharedTensor& tensor : tensors) {
    if (tensor.writable) RETURN_IF_ERROR(backend_.Fill(tensor.address(), kPoison, tensor.bytes));
  }
  return absl::OkStatus();
}

absl::Status CaseMemory::RevealHeldInputs() {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!IsHeldBack(problem_.tensors[i])) continue;
    RETURN_IF_ERROR(kernels_.Copy(tensors_[i].address(), for_oracle_.inputs[i], tensors_[i].bytes));
  }
  return absl::OkStatus();
}

absl::Status CaseMemory::WarmHotInputs() {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!problem_.tensors[i].hot) continue;
    RETURN_IF_ERROR(backend_.WarmCache(tensors_[i].address(), tensors_[i].bytes));
  }
  return absl::OkStatus();
}

absl::Status CaseMemory::CopyOutputs(OutputsAre role) {
  const std::vector<Address>& copies =
      role == OutputsAre::kAnswer ? for_oracle_.outputs : for_oracle_.references;

  for (const size_t i : Outputs(problem_)) {
    RETURN_IF_ERROR(kernels_.Copy(copies[i], tensors_[i].address(), tensors_[i].bytes));
  }
  return absl::OkStatus();
}

MaybeFault CaseMemory::CheckSlack(const Runner& runner) {
  std::vector<const SharedTensor*> writable = TensorsOf(runner);
  std::erase_if(writable, [](const SharedTensor* tensor) { return !tensor->writable; });

  for (size_t i = 0; i < writable.size(); ++i) {
    const SharedTensor& tensor = *writable[i];
    const Address begin = tensor.buffer->address();
    const Address end = begin + tensor.buffer->bytes();
    const Address result = slack_results_ + i * sizeof(uint64_t);

    const SlackArguments arguments{begin, tensor.address(), tensor.bytes, end, result};
    const uint64_t threads = tensor.offset() / kSlackBytesForEachThread;
    RETURN_IF_ERROR(kernels_.Run("CheckSlack", threads, arguments));
  }

  std::vector<uint64_t> results(writable.size());
  RETURN_IF_ERROR(backend_.Read(slack_results_, results.data(), results.size() * sizeof(uint64_t)));

  for (size_t i = 0; i < writable.size(); ++i) {
    if (results[i] == 0) continue;

    // A result is the complement of the first changed byte's offset in the buffer.
    const SharedTensor& tensor = *writable[i];
    const auto byte = static_cast<int64_t>(~results[i] - tensor.offset());
    return MakeFault(v1::MEMORY_FAULT, absl::StrCat("a write at byte ", byte, " of ", tensor.name,
                                                    ", which has ", tensor.bytes, " bytes"));
  }
  return kNoFault;
}

}  // namespace kernseal
