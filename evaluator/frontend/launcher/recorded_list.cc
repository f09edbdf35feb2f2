#include "evaluator/frontend/launcher/recorded_list.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

// A module keeps this much of the name that a launcher gives to a kernel or a variable.
constexpr size_t kExpressionBytes = 1000;

// For each of a reply's kernels, or each of its variables, the index that it has in the module.
using Renumbering = std::vector<uint32_t>;

// An index that was out of range stays so, and CheckLaunchList refuses it.
uint32_t NewIndex(const Renumbering& renumbering, uint32_t index) {
  return index < renumbering.size() ? renumbering[index] : UINT32_MAX;
}

absl::Status CheckSizes(const wire::RecordReply& reply, const wire::Module& used) {
  const int most_in_reply = std::max(reply.kernels_size(), reply.variables_size());
  const int most_in_module = std::max(used.kernels_size(), used.variables_size());
  if (most_in_reply > limits::kKernels || most_in_module > limits::kKernels) {
    return Invalid("more than ", limits::kKernels, " different kernels or variables");
  }

  for (const wire::Variable& variable : reply.variables()) {
    if (variable.symbol().size() > limits::kSymbolBytes) {
      return Invalid("a variable's name is too long");
    }
  }
  return absl::OkStatus();
}

// Only a kernel's name is the launcher's to give. All else is taken from the binary.
absl::Status UseRealKernels(wire::RecordReply& reply, const wire::Module& whole) {
  for (wire::Kernel& kernel : *reply.mutable_kernels()) {
    const auto listed = std::ranges::count(reply.kernels(), kernel.symbol(), &wire::Kernel::symbol);
    if (listed > 1) return Invalid("a kernel is listed twice");

    const auto real = std::ranges::find(whole.kernels(), kernel.symbol(), &wire::Kernel::symbol);
    if (real == whole.kernels().end()) {
      return Invalid("a launch is not of one of the binary's kernels");
    }

    const std::string name = kernel.expression();
    kernel = *real;
    kernel.set_expression(name);
  }
  return absl::OkStatus();
}

// Adds those of `listed` whose symbols are not yet in `all`. `Named` is a kernel or a variable.
template <typename Named>
Renumbering Merge(const google::protobuf::RepeatedPtrField<Named>& listed,
                  google::protobuf::RepeatedPtrField<Named>& all) {
  Renumbering renumbering;
  for (const Named& named : listed) {
    const auto found = std::ranges::find(all, named.symbol(), &Named::symbol);
    renumbering.push_back(static_cast<uint32_t>(found - all.begin()));
    if (found != all.end()) continue;

    Named& added = *all.Add();
    added = named;
    added.set_cubin(0);
    added.set_expression(Printable(named.expression(), kExpressionBytes));
  }
  return renumbering;
}

void RenumberKernels(wire::LaunchList& list, const Renumbering& kernels) {
  ForEachStep(list, [&](wire::Step& step) {
    const auto* launch = StepAs<wire::Launch>(step);
    if (launch != nullptr) step.mutable_launch()->set_kernel(NewIndex(kernels, launch->kernel()));
  });
}

void RenumberVariables(wire::LaunchList& list, const Renumbering& variables) {
  ForEachPlace(list, [&](wire::Place& place) {
    if (place.space() == wire::SPACE_SYMBOL) place.set_index(NewIndex(variables, place.index()));
  });
}

}  // namespace

absl::StatusOr<wire::LaunchList> AdoptRecordedList(wire::RecordReply reply,
                                                   const wire::Module& whole, wire::Module& used) {
  RETURN_IF_ERROR(CheckSizes(reply, used));
  RETURN_IF_ERROR(UseRealKernels(reply, whole));

  const Renumbering kernels = Merge(reply.kernels(), *used.mutable_kernels());
  const Renumbering variables = Merge(reply.variables(), *used.mutable_variables());

  wire::LaunchList& list = *reply.mutable_lists(0);
  RenumberKernels(list, kernels);
  RenumberVariables(list, variables);
  return std::move(list);
}

}  // namespace kernseal
