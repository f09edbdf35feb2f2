#include "evaluator/device/library_cache.h"

#include "base/limits.h"

namespace kernseal {

absl::StatusOr<std::shared_ptr<Library>> LibraryCache::Get(const wire::Module& module) {
  // Launches name kernels by number, so the same binary with another list is another library.
  std::string key = module.digest();
  for (const wire::Kernel& kernel : module.kernels()) absl::StrAppend(&key, " ", kernel.symbol());

  const auto found = libraries_.find(key);
  if (found != libraries_.end()) return found->second;

  if (libraries_.size() == limits::kLoadedPackModules) libraries_.clear();
  ASSIGN_OR_RETURN(const std::shared_ptr<Library> library, backend_.Load(module));
  libraries_[key] = library;
  return library;
}

}  // namespace kernseal
