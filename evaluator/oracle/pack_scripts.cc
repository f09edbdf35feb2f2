#include "evaluator/oracle/pack_scripts.h"

#include <algorithm>

#include "absl/time/clock.h"

namespace kernseal {

absl::Status PackScripts::Bind(const wire::LaunchList& list, std::span<const Address> addresses,
                               std::span<const Buffer* const> buffers) {
  wire::RunnerRequest request;
  *request.mutable_bind()->mutable_list() = list;
  std::vector<int> descriptors;
  const wire::Scope& scope = list.steps(0).script().scope();
  for (int i = 0; i < scope.tensors_size(); ++i) {
    const wire::Scope::Tensor& tensor = scope.tensors(i);
    const auto found = std::ranges::find_if(buffers, [&](const Buffer* buffer) {
      return addresses[i] - buffer->address() < buffer->bytes();
    });
    if (found == buffers.end()) return Internal(tensor.name(), " lies in no buffer");
    const Buffer* buffer = *found;
    uint64_t offset = addresses[i] - buffer->address();
    if (tensor.writable() && buffer->sharing() != Sharing::kOracle) {
      ASSIGN_OR_RETURN(auto copy, backend_.Allocate(tensor.bytes(), Sharing::kOracle));
      buffer = copy.get();
      offset = 0;
      stand_ins_[&list].push_back({addresses[i], tensor.bytes(), std::move(copy)});
    }
    wire::Bind::Tensor& bound = *request.mutable_bind()->add_tensors();
    bound.set_region_bytes(buffer->bytes());
    bound.set_offset(offset);
    descriptors.push_back(buffer->descriptor());
  }
  return Ask(request, descriptors);
}

absl::Status PackScripts::Run(const wire::LaunchList& list) {
  const std::vector<StandIn>& stand_ins = stand_ins_[&list];
  for (const StandIn& one : stand_ins)
    RETURN_IF_ERROR(kernels_.Copy(one.copy->address(), one.original, one.bytes));
  RETURN_IF_ERROR(backend_.Finish());
  wire::RunnerRequest request;
  request.set_run(list.steps(0).script().files(0).name());
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(Ask(request));
  time_ += absl::Now() - start;
  for (const StandIn& one : stand_ins)
    RETURN_IF_ERROR(kernels_.Copy(one.original, one.copy->address(), one.bytes));
  return absl::OkStatus();
}

absl::Status PackScripts::Ask(const wire::RunnerRequest& request,
                              const std::vector<int>& descriptors) {
  ASSIGN_OR_RETURN(const wire::RunnerReply reply, oracle_->Ask(request, descriptors));
  if (!reply.has_fault()) return absl::OkStatus();
  return {reply.fault().outcome() == v1::INVALID_PLAN ? absl::StatusCode::kInvalidArgument
                                                      : absl::StatusCode::kAborted,
          "the pack's Python fails: " + reply.fault().message()};
}

}  // namespace kernseal
