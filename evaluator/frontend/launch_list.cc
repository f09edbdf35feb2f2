#include "evaluator/frontend/launch_list.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace kernseal {
namespace {

absl::Status CheckDim3(const char* what, const wire::Dim3& size, uint32_t max_x, uint32_t max_y, uint32_t max_z) {
  const std::string text = absl::StrCat("the ", what, " (", size.x(), ", ", size.y(), ", ", size.z(), ")");
  if (size.x() == 0 || size.y() == 0 || size.z() == 0) return Invalid(text, " is empty");
  if (size.x() <= max_x && size.y() <= max_y && size.z() <= max_z) return absl::OkStatus();
  return Invalid(text, " is over the limit of (", max_x, ", ", max_y, ", ", max_z, ")");
}

absl::Status CheckArguments(const wire::Launch& launch, const wire::Kernel& kernel, uint32_t tensors) {
  if (launch.arguments_size() != kernel.parameters_size()) return Invalid("a launch has the wrong number of arguments");
  for (int i = 0; i < launch.arguments_size(); ++i) {
    const wire::Argument& argument = launch.arguments(i);
    if (argument.value().size() != kernel.parameters(i).bytes()) return Invalid("an argument has the wrong size");
    for (const wire::Relocation& relocation : argument.relocations()) {
      if (relocation.tensor() >= tensors || relocation.offset() + sizeof(uint64_t) > argument.value().size()) {
        return Invalid("a relocation is out of range");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckGeometry(const wire::Launch& launch, const wire::Target& target) {
  const wire::Dim3& block = launch.block();
  RETURN_IF_ERROR(CheckDim3("grid", launch.grid(), INT32_MAX, 65535, 65535));
  RETURN_IF_ERROR(CheckDim3("block", block, 1024, 1024, 64));
  if (const uint32_t threads = block.x() * block.y() * block.z(); threads > 1024) {
    return Invalid("the block has ", threads, " threads, over the limit of 1024");
  }
  if (launch.shared_bytes() > static_cast<uint32_t>(target.max_shared_bytes())) {
    return Invalid(launch.shared_bytes(), " bytes of shared memory are over the limit of ", target.max_shared_bytes());
  }
  return absl::OkStatus();
}

absl::Status CheckScratch(const wire::LaunchList& list, const wire::Target& target) {
  if (list.scratch_size() > kMaxScratch) return Invalid("more than ", kMaxScratch, " scratch tensors");
  uint64_t left = target.max_scratch_bytes();
  for (const wire::Scratch& scratch : list.scratch()) {
    if (!IsIdentifier(scratch.name()) || scratch.name().size() > 100) return Invalid("a scratch tensor has a bad name");
    if (scratch.bytes() == 0) return Invalid("the scratch tensor ", scratch.name(), " is empty");
    if (scratch.bytes() > left)
      return Invalid("the scratch is over the limit of ", target.max_scratch_bytes() >> 20, " MiB");
    left -= scratch.bytes();
  }
  return absl::OkStatus();
}

absl::Status CheckLaunchList(const wire::LaunchList& list, const wire::Module& module, const wire::Scope& scope,
                             const wire::Target& target) {
  RETURN_IF_ERROR(CheckScratch(list, target));
  if (list.steps_size() > kMaxSteps) return Invalid("more than ", kMaxSteps, " steps");
  const uint32_t own = scope.tensors_size();
  const uint32_t tensors = own + list.scratch_size();
  for (const wire::Step& step : list.steps()) {
    if (step.has_zero()) {
      const uint32_t tensor = step.zero().tensor();
      if (tensor >= tensors || (tensor < own && !scope.tensors(static_cast<int>(tensor)).writable())) {
        return Invalid("a step zeroes a tensor that it may not write");
      }
      continue;
    }
    const wire::Launch& launch = step.launch();
    if (!step.has_launch() || launch.kernel() >= static_cast<uint32_t>(module.kernels_size())) {
      return Invalid("a step is not a launch of one of the module's kernels");
    }
    RETURN_IF_ERROR(CheckGeometry(launch, target));
    RETURN_IF_ERROR(CheckArguments(launch, module.kernels(static_cast<int>(launch.kernel())), tensors));
  }
  return absl::OkStatus();
}

Arguments::Arguments(const wire::Launch& launch, std::span<const uint64_t> tensors) {
  for (const wire::Argument& argument : launch.arguments()) {
    std::string& value = values_.emplace_back(argument.value());
    for (const wire::Relocation& relocation : argument.relocations()) {
      std::memcpy(value.data() + relocation.offset(), &tensors[relocation.tensor()], sizeof(uint64_t));
    }
  }
  for (std::string& value : values_) pointers_.push_back(value.data());
}

wire::Fault MakeFault(v1::Outcome outcome, const std::string& message) {
  wire::Fault fault;
  fault.set_outcome(outcome);
  fault.set_message(Printable(message, 4096));
  return fault;
}

absl::StatusOr<wire::Fault> AcceptFault(wire::Fault fault, std::initializer_list<v1::Outcome> allowed) {
  fault.set_message(Printable(fault.message(), 4096));
  fault.set_file(Printable(fault.file(), 256));
  fault.set_log(Printable(fault.log()));
  if (std::ranges::count(allowed, fault.outcome()) == 0) return Internal(fault.message());
  return fault;
}

}  // namespace kernseal
