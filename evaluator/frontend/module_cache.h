#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "base/file.h"
#include "evaluator/frontend/front_end.h"

namespace kernseal {

// Changes when the file, or a file in the folder, does.
std::string VersionOf(const fs::path& path);

// `identity` stands for the compiler.
std::string CacheKey(const std::string& identity, const BuildRequest& request);

// Modules by the digest of what they were built from. The least recently used go first.
// Thread-safe.
class ModuleCache {
 public:
  // Modules that are to last are also kept in `folder`, unless it is empty. It may be deleted at
  // any time.
  explicit ModuleCache(fs::path folder) : folder_(std::move(folder)) {}

  std::shared_ptr<const wire::Module> Find(const std::string& key);
  void Add(const std::string& key, const std::shared_ptr<const wire::Module>& module, bool lasting);

 private:
  std::shared_ptr<const wire::Module> Read(const std::string& key) const;

  const fs::path folder_;
  std::mutex mutex_;
  std::list<std::pair<std::string, std::shared_ptr<const wire::Module>>> recent_;
};

}  // namespace kernseal
