#include "evaluator/oracle/pack_scripts.h"

#include "absl/time/clock.h"

namespace kernseal {
namespace {

// The one step of a list that is a script.
const wire::Script& ScriptOf(const wire::LaunchList& list) { return list.steps(0).script(); }

// Null if the address lies in none of them.
const Buffer* BufferAt(Address address, std::span<const Buffer* const> buffers) {
  for (const Buffer* buffer : buffers) {
    // An address below the buffer wraps around.
    if (address - buffer->address() < buffer->bytes()) return buffer;
  }
  return nullptr;
}

}  // namespace

absl::Status PackScripts::Bind(const wire::LaunchList& list, std::span<const Address> addresses,
                               std::span<const Buffer* const> buffers) {
  wire::RunnerRequest request;
  wire::Bind& bind = *request.mutable_bind();
  *bind.mutable_list() = list;

  std::vector<int> descriptors;
  const wire::Scope& scope = ScriptOf(list).scope();
  for (int i = 0; i < scope.tensors_size(); ++i) {
    const wire::Scope::Tensor& tensor = scope.tensors(i);
    const Buffer* buffer = BufferAt(addresses[i], buffers);
    if (buffer == nullptr) return Internal(tensor.name(), " lies in no buffer");
    uint64_t offset = addresses[i] - buffer->address();

    const bool needs_copy = tensor.writable() && buffer->sharing() != Sharing::kOracle;
    if (needs_copy) {
      ASSIGN_OR_RETURN(std::unique_ptr<Buffer> copy,
                       backend_.Allocate(tensor.bytes(), Sharing::kOracle));
      buffer = copy.get();
      offset = 0;
      copies_[&list].push_back({addresses[i], tensor.bytes(), std::move(copy)});
    }

    wire::Bind::Tensor& place = *bind.add_tensors();
    place.set_region_bytes(buffer->bytes());
    place.set_offset(offset);
    descriptors.push_back(buffer->descriptor());
  }

  return Ask(request, descriptors);
}

absl::Status PackScripts::Run(const wire::LaunchList& list, const wire::Run& details) {
  const std::vector<WritableCopy>& copies = copies_[&list];
  for (const WritableCopy& copy : copies) {
    RETURN_IF_ERROR(kernels_.Copy(copy.buffer->address(), copy.original, copy.bytes));
  }

  // Python has a queue of its own, which does not wait for the judge's.
  RETURN_IF_ERROR(backend_.Finish());

  wire::RunnerRequest request;
  *request.mutable_run() = details;
  request.mutable_run()->set_file(ScriptOf(list).files(0).name());

  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(Ask(request));
  time_ += absl::Now() - start;

  for (const WritableCopy& copy : copies) {
    RETURN_IF_ERROR(kernels_.Copy(copy.original, copy.buffer->address(), copy.bytes));
  }
  return absl::OkStatus();
}

absl::Status PackScripts::Ask(const wire::RunnerRequest& request,
                              const std::vector<int>& descriptors) {
  ASSIGN_OR_RETURN(const wire::RunnerReply reply, oracle_->Ask(request, descriptors));
  if (!reply.has_fault()) return absl::OkStatus();

  // Python reports an exception in a script as INVALID_PLAN.
  const std::string message = "the pack's Python fails: " + reply.fault().message();
  if (reply.fault().outcome() == v1::INVALID_PLAN) return Invalid(message);
  return absl::AbortedError(message);
}

}  // namespace kernseal
