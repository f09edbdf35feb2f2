// Compiled modules, by all that they were built from.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "base/file.h"
#include "evaluator/frontend/front_end.h"
#include "evaluator/frontend/setting.h"

namespace kernseal {

// A digest that changes when the file does, or any file under the folder.
std::string VersionOf(const fs::path& path);

// Likewise for the operator's header folders, in their order. It looks at every file anew, since
// they can change while a worker runs.
std::string VersionOfHeaders(const FrontEndSetting& setting);

// Covers the request's files, options and trust. `headers` comes from VersionOfHeaders, and
// `compiler` stands for all else that goes into a module.
std::string CacheKey(const std::string& compiler, const std::string& headers,
                     const BuildRequest& request);

// Modules by their CacheKey. The least recently used go first. Nothing here fails: what cannot be
// read or kept is compiled again. Thread-safe.
class ModuleCache {
 public:
  // Trusted modules are also kept in `folder`, unless it is empty. It may be deleted at any time.
  explicit ModuleCache(fs::path folder) : folder_(std::move(folder)) {}

  // Null if there is none.
  std::shared_ptr<const wire::Module> Find(const std::string& key);
  // Keeps nothing of a build for hidden cases.
  void Add(const std::string& key, const std::shared_ptr<const wire::Module>& module,
           Origin origin);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const wire::Module> module;
  };

  std::shared_ptr<const wire::Module> FindInMemory(const std::string& key);
  void KeepInMemory(const std::string& key, const std::shared_ptr<const wire::Module>& module);
  std::shared_ptr<const wire::Module> ReadFromFolder(const std::string& key) const;
  void WriteToFolder(const std::string& key, const wire::Module& module) const;

  const fs::path folder_;
  std::mutex mutex_;
  // The most recently used first.
  std::list<Entry> recent_;
};

}  // namespace kernseal
