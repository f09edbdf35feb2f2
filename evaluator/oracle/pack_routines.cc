#include "evaluator/oracle/pack_routines.h"

#include "base/limits.h"

namespace kernseal {

absl::StatusOr<std::shared_ptr<Library>> LibraryCache::Get(const wire::Module& module) {
  std::string key = module.digest();
  for (const wire::Kernel& kernel : module.kernels()) absl::StrAppend(&key, " ", kernel.symbol());
  if (const auto found = libraries_.find(key); found != libraries_.end()) return found->second;
  if (libraries_.size() == limits::kLoadedPackModules) libraries_.clear();
  ASSIGN_OR_RETURN(std::shared_ptr<Library> library, backend_.Load(module));
  return libraries_[key] = library;
}

absl::StatusOr<PackRoutines> PackRoutines::Bind(const JudgeTools& tools, const Problem& problem,
                                                const PreparedCase& prepared,
                                                std::map<std::string, Address> known,
                                                std::vector<const Buffer*> buffers) {
  PackRoutines routines(tools.backend, PrivateSharing(problem));
  routines.all_buffers_ = std::move(buffers);
  if (HasPyTorchOracle(problem)) {
    ASSIGN_OR_RETURN(auto oracle, tools.pytorch.Oracle());
    routines.scripts_ =
        std::make_unique<PackScripts>(tools.backend, tools.kernels, std::move(oracle));
  }
  routines.named_ = std::move(known);
  // The full reference comes before the sampled one, which then uses the start of its tensors.
  const std::pair<PackKernel, const Routine*> all[] = {
      {PackKernel::kGenerator, &prepared.generator},
      {PackKernel::kReference, &prepared.reference},
      {PackKernel::kSampledReference, &prepared.sampled_reference},
      {PackKernel::kChecker, &prepared.checker},
      {PackKernel::kProjection, &prepared.projection}};
  for (const auto& [kernel, routine] : all) {
    if (routine->module == nullptr) continue;
    ASSIGN_OR_RETURN(
        routines.bound_[kernel],
        routines.BindOne(tools.libraries, *routine, PackScope(problem, prepared.shape, kernel)));
  }
  return routines;
}

absl::StatusOr<PackRoutines::Bound> PackRoutines::BindOne(LibraryCache& libraries,
                                                          const Routine& routine,
                                                          const wire::Scope& scope) {
  if (!routine.module->launcher().empty())
    return Unmet("the kernels that the judge runs for a pack need a plan");
  Bound bound{.list = &routine.list};
  for (const wire::Scope::Tensor& tensor : scope.tensors()) {
    if (Find(tensor.name()) == 0) RETURN_IF_ERROR(Add(tensor.name(), tensor.bytes()));
    bound.addresses.push_back(Find(tensor.name()));
  }
  for (const wire::Scratch& scratch : routine.list.scratch()) {
    ASSIGN_OR_RETURN(bound.addresses.emplace_back(), Allocate(scratch.bytes(), kPoison));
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
  all_buffers_.push_back(buffer.get());
  const Address address = buffers_.emplace_back(std::move(buffer))->address();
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

absl::Status PackRoutines::Run(PackKernel kernel) const {
  if (!Has(kernel)) return absl::OkStatus();
  const Bound& bound = bound_.at(kernel);
  if (bound.library == nullptr) return scripts_->Run(*bound.list);
  for (const wire::Step& step : bound.list->steps()) {
    const wire::Fill& fill = step.fill();
    RETURN_IF_ERROR(WithContext(
        step.has_fill() ? backend_->Fill(bound.addresses[fill.to().index()], 0, fill.bytes())
                        : bound.library->Launch(step.launch(), bound.addresses),
        "one of the pack's own kernels failed"));
  }
  return absl::OkStatus();
}

}  // namespace kernseal
