#include "evaluator/frontend/module_cache.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/limits.h"

namespace kernseal {
namespace {

constexpr size_t kHashBytes = 32;

}  // namespace

std::string VersionOf(const fs::path& path) {
  std::error_code error;
  std::vector<fs::path> files = {path};
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error))
    files.push_back(entry.path());
  std::ranges::sort(files);
  std::string version;
  for (const fs::path& file : files) {
    absl::StrAppend(&version, file.string(),
                    fs::last_write_time(file, error).time_since_epoch().count());
  }
  return version;
}

std::string CacheKey(const std::string& identity, const BuildRequest& request) {
  Digest digest;
  digest.Add(identity).Add(request.origin == Origin::kTrusted ? "trusted" : "submitted");
  digest.Add(request.options.SerializeAsString());
  for (const wire::Source& file : request.files) digest.Add(file.name()).Add(file.text());
  return digest.Hex();
}

std::shared_ptr<const wire::Module> ModuleCache::Find(const std::string& key) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::ranges::find_if(recent_, [&](const auto& entry) { return entry.first == key; });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return found->second;
    }
  }
  std::shared_ptr<const wire::Module> module = Read(key);
  if (module != nullptr) Add(key, module, false);
  return module;
}

std::shared_ptr<const wire::Module> ModuleCache::Read(const std::string& key) const {
  if (folder_.empty()) return nullptr;
  const std::string file = ReadFile(folder_ / key, limits::kCachedModuleBytes).value_or("");
  const std::string body = file.substr(std::min(kHashBytes, file.size()));
  auto module = std::make_shared<wire::Module>();
  return file.starts_with(Sha256(body)) && module->ParseFromString(body) ? module : nullptr;
}

void ModuleCache::Add(const std::string& key, const std::shared_ptr<const wire::Module>& module,
                      bool lasting) {
  if (lasting && !folder_.empty() && MakePrivateFolder(folder_).ok()) {
    const std::string body = module->SerializeAsString();
    ReplaceFile(folder_ / key, Sha256(body) + body, 0600).IgnoreError();
  }
  const std::scoped_lock lock(mutex_);
  recent_.remove_if([&](const auto& entry) { return entry.first == key; });
  recent_.emplace_front(key, module);
  size_t count = 0;
  size_t bytes = 0;
  recent_.remove_if([&](const auto& entry) {
    bytes += entry.second->SpaceUsedLong();
    return ++count > limits::kCachedModules || bytes > limits::kCachedModuleBytes;
  });
}

}  // namespace kernseal
