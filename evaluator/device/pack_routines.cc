#include "evaluator/device/pack_routines.h"

namespace kernseal {
namespace {

constexpr size_t kMaxLibraries = 64;
constexpr uint8_t kPoison = 0xFF;

}  // namespace

absl::StatusOr<std::shared_ptr<Library>> LibraryCache::Get(const wire::Module& module) {
  std::string key = module.digest();
  for (const wire::Kernel& kernel : module.kernels()) absl::StrAppend(&key, " ", kernel.symbol());
  if (const auto found = libraries_.find(key); found != libraries_.end()) return found->second;
  if (libraries_.size() == kMaxLibraries) libraries_.clear();
  ASSIGN_OR_RETURN(std::shared_ptr<Library> library, backend_.Load(module));
  return libraries_[key] = library;
}

absl::StatusOr<PackRoutines> PackRoutines::Bind(Backend& backend, LibraryCache& libraries, const Problem& problem,
                                                const PreparedCase& prepared, std::map<std::string, Address> known) {
  PackRoutines routines(backend);
  routines.named_ = std::move(known);
  // The full reference comes before the sampled one, which then uses the start of its tensors.
  const std::pair<PackKernel, const Routine*> all[] = {{PackKernel::kGenerator, &prepared.generator},
                                                       {PackKernel::kReference, &prepared.reference},
                                                       {PackKernel::kSampledReference, &prepared.sampled_reference},
                                                       {PackKernel::kChecker, &prepared.checker},
                                                       {PackKernel::kProjection, &prepared.projection}};
  for (const auto& [kernel, routine] : all) {
    if (routine->module == nullptr) continue;
    ASSIGN_OR_RETURN(routines.bound_[kernel],
                     routines.BindOne(libraries, *routine, PackScope(problem, prepared.shape, kernel)));
  }
  return routines;
}

absl::StatusOr<PackRoutines::Bound> PackRoutines::BindOne(LibraryCache& libraries, const Routine& routine,
                                                          const wire::Scope& scope) {
  Bound bound{.list = &routine.list};
  ASSIGN_OR_RETURN(bound.library, libraries.Get(*routine.module));
  for (const wire::Scope::Tensor& tensor : scope.tensors()) {
    Address& address = named_[tensor.name()];
    if (address == 0) {
      ASSIGN_OR_RETURN(address, Allocate(tensor.bytes(), kPoison));
    }
    bound.addresses.push_back(address);
    bound.bytes.push_back(tensor.bytes());
  }
  for (const wire::Scratch& scratch : routine.list.scratch()) {
    ASSIGN_OR_RETURN(bound.addresses.emplace_back(), Allocate(scratch.bytes(), kPoison));
    bound.bytes.push_back(scratch.bytes());
  }
  return bound;
}

absl::StatusOr<Address> PackRoutines::Allocate(uint64_t bytes, uint8_t fill) {
  ASSIGN_OR_RETURN(std::unique_ptr<Buffer> buffer, backend_->Allocate(bytes, Sharing::kPrivate));
  const Address address = buffers_.emplace_back(std::move(buffer))->address();
  RETURN_IF_ERROR(backend_->Fill(address, fill, bytes));
  return address;
}

Address PackRoutines::Find(const std::string& name) const {
  const auto found = named_.find(name);
  return found != named_.end() ? found->second : 0;
}

absl::Status PackRoutines::Run(PackKernel kernel) const {
  if (!Has(kernel)) return absl::OkStatus();
  const Bound& bound = bound_.at(kernel);
  for (const wire::Step& step : bound.list->steps()) {
    const uint32_t tensor = step.zero().tensor();
    RETURN_IF_ERROR(WithContext(step.has_zero() ? backend_->Fill(bound.addresses[tensor], 0, bound.bytes[tensor])
                                                : bound.library->Launch(step.launch(), bound.addresses),
                                "one of the pack's own kernels failed"));
  }
  return absl::OkStatus();
}

}  // namespace kernseal
