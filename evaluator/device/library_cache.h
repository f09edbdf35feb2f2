// The packs' modules that are loaded in the judge.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "evaluator/device/backend.h"

namespace kernseal {

// Keeps modules loaded from one evaluation to the next. One that it drops stays loaded while a
// caller holds it. The backend must outlive the cache. Not thread-safe.
class LibraryCache {
 public:
  explicit LibraryCache(Backend& backend) : backend_(backend) {}

  // For trusted modules only, since it loads them in the judge's own context.
  absl::StatusOr<std::shared_ptr<Library>> Get(const wire::Module& module);

 private:
  Backend& backend_;
  std::map<std::string, std::shared_ptr<Library>> libraries_;
};

}  // namespace kernseal
