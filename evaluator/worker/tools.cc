#include "evaluator/worker/tools.h"

#include "evaluator/device/pytorch_setting.h"

namespace kernseal {
namespace {

bool HasNvcc() {
  const absl::StatusOr<Toolkit> toolkit = FindToolkit();
  return toolkit.ok() && Exists(toolkit->Program("nvcc"));
}

}  // namespace

Tools Tools::Of(const DeviceInfo& info) {
  return {HasNvcc(), info.pytorch.ok(), info.has_triton, info.has_tilelang};
}

Tools Tools::Find(const Installation& installation, const fs::path& python) {
  const PyTorchSetting pytorch = FindPyTorch(installation, python, /*cache_folder=*/{});
  return {HasNvcc(), pytorch.found.ok(), pytorch.has_triton, pytorch.has_tilelang};
}

bool Tools::HasMoreThan(const Tools& other) const {
  return (has_nvcc && !other.has_nvcc) || (has_pytorch && !other.has_pytorch) ||
         (has_triton && !other.has_triton);
}

std::vector<std::string> Tools::MissingLanguages() const {
  std::vector<std::string> names;
  if (!has_nvcc) names.emplace_back("cuda");
  if (!has_triton) names.emplace_back("triton");
  if (!names.empty()) names.emplace_back("load_inline");
  if (!names.empty() || !has_tilelang) names.emplace_back("tilelang");
  return names;
}

}  // namespace kernseal
