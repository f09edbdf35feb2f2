#include "evaluator/launch/relocation.h"

#include <cstring>

#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

using PlaceVisitor = std::function<void(wire::Place&)>;

void VisitPlacesInArguments(google::protobuf::RepeatedPtrField<wire::Argument>& arguments,
                            const PlaceVisitor& visit) {
  for (wire::Argument& argument : arguments) {
    for (wire::Relocation& relocation : *argument.mutable_relocations()) {
      if (relocation.has_address()) visit(*relocation.mutable_address());
    }
  }
}

void VisitPlacesInValues(google::protobuf::RepeatedPtrField<wire::Value>& values,
                         const PlaceVisitor& visit) {
  for (wire::Value& value : values) {
    if (value.view().has_place()) visit(*value.mutable_view()->mutable_place());
    if (value.has_list()) VisitPlacesInValues(*value.mutable_list()->mutable_items(), visit);
  }
}

void VisitPlacesInStep(wire::Step& step, const PlaceVisitor& visit) {
  const auto on_launch = [&](wire::Launch& launch) {
    VisitPlacesInArguments(*launch.mutable_arguments(), visit);
  };
  const auto on_fill = [&](wire::Fill& fill) { visit(*fill.mutable_to()); };
  const auto on_copy = [&](wire::Copy& copy) {
    visit(*copy.mutable_to());
    visit(*copy.mutable_from());
  };
  const auto on_call = [&](wire::Call& call) {
    VisitPlacesInValues(*call.mutable_arguments(), visit);
    VisitPlacesInValues(*call.mutable_results(), visit);
  };

  // These name tensors by number and by name, and have no places.
  const auto on_gemm = [](wire::Gemm&) {};
  const auto on_script = [](wire::Script&) {};

  VisitStep(step, on_launch, on_fill, on_copy, on_call, on_gemm, on_script, [](EmptyStep) {});
}

}  // namespace

uint64_t Addresses::Of(const wire::Place& place) const {
  // In the order of wire::Space.
  const std::vector<uint64_t>* spaces[] = {&tensors, &symbols, &tables};

  const std::vector<uint64_t>& bases = *spaces[place.space()];
  return bases[place.index()] + place.offset();
}

std::string Addresses::Relocated(const wire::Argument& argument) const {
  std::string value = argument.value();

  for (const wire::Relocation& relocation : argument.relocations()) {
    if (relocation.has_tensor_map()) {
      const std::string& map = tensor_maps[relocation.tensor_map()];
      value.replace(relocation.offset(), kTensorMapBytes, map);
    } else {
      const uint64_t address = Of(relocation.address());
      std::memcpy(value.data() + relocation.offset(), &address, sizeof address);
    }
  }
  return value;
}

Arguments::Arguments(const wire::Launch& launch, const Addresses& addresses) {
  for (const wire::Argument& argument : launch.arguments()) {
    values_.push_back(addresses.Relocated(argument));
  }

  // Only now have the values stopped moving.
  for (std::string& value : values_) pointers_.push_back(value.data());
}

void ForEachStep(wire::LaunchList& list, const std::function<void(wire::Step&)>& visit) {
  for (wire::Step& step : *list.mutable_prepare()) visit(step);
  for (wire::Step& step : *list.mutable_steps()) visit(step);
}

void ForEachPlace(wire::LaunchList& list, const std::function<void(wire::Place&)>& visit) {
  VisitPlacesInArguments(*list.mutable_tables(), visit);
  for (wire::TensorMap& map : *list.mutable_tensor_maps()) visit(*map.mutable_base());
  ForEachStep(list, [&](wire::Step& step) { VisitPlacesInStep(step, visit); });
}

}  // namespace kernseal
