#include "evaluator/frontend/module_cache.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/limits.h"

namespace kernseal {
namespace {

// A cached file is the SHA-256 of a module, and then that module.
constexpr size_t kHashBytes = 32;

// The path itself and all that lies under it, in order.
std::vector<fs::path> AllUnder(const fs::path& path) {
  std::vector<fs::path> paths = {path};

  std::error_code error;
  fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    paths.push_back(entry->path());
  }

  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::string VersionOf(const fs::path& path) {
  Digest digest;
  for (const fs::path& file : AllUnder(path)) {
    std::error_code ignored;
    const auto modified = fs::last_write_time(file, ignored).time_since_epoch().count();
    digest.Add(file.string()).Add(absl::StrCat(modified, " ", fs::file_size(file, ignored)));
  }
  return digest.Hex();
}

std::string VersionOfHeaders(const FrontEndSetting& setting) {
  Digest digest;
  for (const std::string& folder : setting.header_folders) digest.Add(VersionOf(folder));
  return digest.Hex();
}

std::string CacheKey(const std::string& compiler, const std::string& headers,
                     const BuildRequest& request) {
  Digest digest;
  digest.Add(compiler).Add(headers);
  digest.Add(request.origin == Origin::kTrusted ? "trusted" : "submitted");

  digest.Add(request.options.SerializeAsString());
  for (const wire::Source& file : request.files) digest.Add(file.name()).Add(file.text());
  return digest.Hex();
}

std::shared_ptr<const wire::Module> ModuleCache::Find(const std::string& key) {
  std::shared_ptr<const wire::Module> module = FindInMemory(key);
  if (module != nullptr) return module;

  module = ReadFromFolder(key);
  if (module != nullptr) KeepInMemory(key, module);
  return module;
}

void ModuleCache::Add(const std::string& key, const std::shared_ptr<const wire::Module>& module,
                      Origin origin) {
  if (origin == Origin::kSubmittedForHiddenCases) return;

  if (origin == Origin::kTrusted) WriteToFolder(key, *module);
  KeepInMemory(key, module);
}

std::shared_ptr<const wire::Module> ModuleCache::FindInMemory(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(recent_, key, &Entry::key);
  if (found == recent_.end()) return nullptr;

  recent_.splice(recent_.begin(), recent_, found);
  return found->module;
}

void ModuleCache::KeepInMemory(const std::string& key,
                               const std::shared_ptr<const wire::Module>& module) {
  const std::scoped_lock lock(mutex_);
  recent_.remove_if([&](const Entry& entry) { return entry.key == key; });
  recent_.push_front({key, module});

  size_t count = 0;
  size_t bytes = 0;
  recent_.remove_if([&](const Entry& entry) {
    ++count;
    bytes += entry.module->SpaceUsedLong();
    return count > limits::kCachedModules || bytes > limits::kCachedModuleBytes;
  });
}

std::shared_ptr<const wire::Module> ModuleCache::ReadFromFolder(const std::string& key) const {
  if (folder_.empty()) return nullptr;

  const std::string file = ReadFile(folder_ / key, limits::kCachedModuleBytes).value_or("");
  const std::string body = file.substr(std::min(kHashBytes, file.size()));
  if (!file.starts_with(Sha256(body))) return nullptr;

  auto module = std::make_shared<wire::Module>();
  return module->ParseFromString(body) ? module : nullptr;
}

void ModuleCache::WriteToFolder(const std::string& key, const wire::Module& module) const {
  if (folder_.empty() || !MakePrivateFolder(folder_).ok()) return;

  const std::string body = module.SerializeAsString();
  ReplaceFile(folder_ / key, Sha256(body) + body, 0600).IgnoreError();
}

}  // namespace kernseal
