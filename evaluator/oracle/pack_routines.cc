#include "evaluator/oracle/pack_routines.h"

#include <utility>

#include "evaluator/launch/step.h"

namespace kernseal {

absl::StatusOr<PackRoutines> PackRoutines::Bind(const OracleTools& tools, const Problem& problem,
                                                const CompiledCase& compiled,
                                                std::map<std::string, Address> known,
                                                std::vector<const Buffer*> buffers) {
  PackRoutines routines(tools.backend, PrivateSharing(problem));
  routines.named_ = std::move(known);
  routines.all_buffers_ = std::move(buffers);

  if (HasPyTorchOracle(problem)) {
    ASSIGN_OR_RETURN(std::shared_ptr<RunnerConnection> oracle, tools.pytorch.Oracle());
    routines.scripts_ =
        std::make_unique<PackScripts>(tools.backend, tools.kernels, std::move(oracle));
  }

  // The full reference comes before the sampled one, which then uses the start of its tensors.
  const std::pair<PackKernel, const Routine*> in_order[] = {
      {PackKernel::kGenerator, &compiled.generator},
      {PackKernel::kReference, &compiled.reference},
      {PackKernel::kSampledReference, &compiled.sampled_reference},
      {PackKernel::kChecker, &compiled.checker},
      {PackKernel::kProjection, &compiled.projection},
      {PackKernel::kVariant, &compiled.variants},
  };
  for (const auto& [kernel, routine] : in_order) {
    if (routine->module == nullptr) continue;

    const wire::Scope scope = PackScope(problem, compiled.shape, kernel);
    ASSIGN_OR_RETURN(routines.bound_[kernel], routines.BindOne(tools.libraries, *routine, scope));
  }
  return routines;
}

absl::StatusOr<PackRoutines::BoundRoutine> PackRoutines::BindOne(LibraryCache& libraries,
                                                                 const Routine& routine,
                                                                 const wire::Scope& scope) {
  if (!routine.module->launcher().empty()) {
    return Unmet("the kernels that the judge runs for a pack need a plan");
  }

  BoundRoutine bound{.list = &routine.list};
  for (const wire::Scope::Tensor& tensor : scope.tensors()) {
    if (Find(tensor.name()) == 0) RETURN_IF_ERROR(Add(tensor.name(), tensor.bytes()));
    bound.addresses.push_back(Find(tensor.name()));
  }

  for (const wire::Scratch& scratch : routine.list.scratch()) {
    ASSIGN_OR_RETURN(const Address address, Allocate(scratch.bytes(), kPoison));
    bound.addresses.push_back(address);
  }

  if (routine.module->pytorch()) {
    RETURN_IF_ERROR(scripts_->Bind(routine.list, bound.addresses, all_buffers_));
  } else {
    ASSIGN_OR_RETURN(bound.library, libraries.Get(*routine.module));
  }
  return bound;
}

absl::StatusOr<Address> PackRoutines::Allocate(uint64_t bytes, uint8_t fill) {
  ASSIGN_OR_RETURN(std::unique_ptr<Buffer> buffer, backend_->Allocate(bytes, sharing_));
  const Address address = buffer->address();
  all_buffers_.push_back(buffer.get());
  own_buffers_.push_back(std::move(buffer));

  RETURN_IF_ERROR(backend_->Fill(address, fill, bytes));
  return address;
}

absl::Status PackRoutines::Add(const std::string& name, uint64_t bytes) {
  ASSIGN_OR_RETURN(named_[name], Allocate(bytes, kPoison));
  return absl::OkStatus();
}

Address PackRoutines::Find(const std::string& name) const {
  const auto found = named_.find(name);
  return found != named_.end() ? found->second : 0;
}

absl::Status PackRoutines::Run(PackKernel kernel, const wire::Run& details) const {
  if (!Has(kernel)) return absl::OkStatus();

  const BoundRoutine& bound = bound_.at(kernel);
  if (bound.library == nullptr) return scripts_->Run(*bound.list, details);

  for (const wire::Step& step : bound.list->steps()) {
    const absl::Status queued = RunStep(bound, step);
    RETURN_IF_ERROR(WithContext(queued, "one of the pack's own kernels failed"));
  }
  return absl::OkStatus();
}

absl::Status PackRoutines::RunStep(const BoundRoutine& bound, const wire::Step& step) const {
  const auto on_launch = [&](const wire::Launch& launch) {
    return bound.library->Launch(launch, bound.addresses);
  };

  // A plan can only zero a whole tensor, so its fills have neither a value nor an offset.
  const auto on_fill = [&](const wire::Fill& fill) {
    return backend_->Fill(bound.addresses[fill.to().index()], 0, fill.bytes());
  };

  const auto refuse = [] { return Internal("a plan has only launches and fills"); };
  const auto on_copy = [&](const wire::Copy&) { return refuse(); };
  const auto on_call = [&](const wire::Call&) { return refuse(); };
  const auto on_gemm = [&](const wire::Gemm&) { return refuse(); };
  const auto on_script = [&](const wire::Script&) { return refuse(); };
  const auto on_empty = [&](EmptyStep) { return refuse(); };

  return VisitStep(step, on_launch, on_fill, on_copy, on_call, on_gemm, on_script, on_empty);
}

}  // namespace kernseal
