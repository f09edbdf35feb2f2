#include "evaluator/launch/relocation.h"

#include <cstring>

#include "evaluator/launch/step.h"

namespace kernseal {

uint64_t Addresses::Of(const wire::Place& place) const {
  const std::vector<uint64_t>* spaces[] = {&tensors, &symbols, &tables};
  return (*spaces[place.space()])[place.index()] + place.offset();
}

std::string Addresses::Relocated(const wire::Argument& argument) const {
  std::string value = argument.value();
  for (const wire::Relocation& relocation : argument.relocations()) {
    if (relocation.has_tensor_map()) {
      value.replace(relocation.offset(), kTensorMapBytes, tensor_maps[relocation.tensor_map()]);
    } else {
      const uint64_t address = Of(relocation.address());
      std::memcpy(value.data() + relocation.offset(), &address, sizeof address);
    }
  }
  return value;
}

Arguments::Arguments(const wire::Launch& launch, const Addresses& addresses) {
  for (const wire::Argument& argument : launch.arguments())
    values_.push_back(addresses.Relocated(argument));
  for (std::string& value : values_) pointers_.push_back(value.data());
}

void ForEachStep(wire::LaunchList& list, const std::function<void(wire::Step&)>& visit) {
  for (auto* steps : {list.mutable_prepare(), list.mutable_steps()}) {
    for (wire::Step& step : *steps) visit(step);
  }
}

void ForEachPlace(wire::LaunchList& list, const std::function<void(wire::Place&)>& visit) {
  const auto visit_all = [&](google::protobuf::RepeatedPtrField<wire::Argument>& arguments) {
    for (wire::Argument& argument : arguments) {
      for (wire::Relocation& relocation : *argument.mutable_relocations()) {
        if (relocation.has_address()) visit(*relocation.mutable_address());
      }
    }
  };
  visit_all(*list.mutable_tables());
  for (wire::TensorMap& map : *list.mutable_tensor_maps()) visit(*map.mutable_base());
  ForEachStep(list, [&](wire::Step& step) {
    VisitStep(
        step, [&](wire::Launch& launch) { visit_all(*launch.mutable_arguments()); },
        [&](wire::Fill& fill) { visit(*fill.mutable_to()); },
        [&](wire::Copy& copy) {
          visit(*copy.mutable_to());
          visit(*copy.mutable_from());
        },
        // These name tensors by number and by name, and have no places.
        [](wire::Gemm&) {}, [](wire::Script&) {}, [](EmptyStep) {});
  });
}

}  // namespace kernseal
