// The target for the check of library steps.

#include <google/protobuf/text_format.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <map>

#include "evaluator/launch/launch_list.h"
#include "tests/fuzz/targets.h"

namespace kernseal::fuzz {
namespace {

using boost::multiprecision::cpp_int;

constexpr char kOperators[] = R"(
  operators { name: "add" overload: "Tensor"
    parameters { name: "self" kind: KIND_TENSOR }
    parameters { name: "other" kind: KIND_TENSOR }
    parameters { name: "alpha" kind: KIND_NUMBER } }
  operators { name: "fill_" overload: "Scalar"
    parameters { name: "self" kind: KIND_TENSOR written: true }
    parameters { name: "value" kind: KIND_NUMBER } }
  operators { name: "index" overload: "Tensor"
    parameters { name: "self" kind: KIND_TENSOR }
    parameters { name: "indices" kind: KIND_INDICES list: true optional: true } }
  operators { name: "gelu" overload: "default"
    parameters { name: "self" kind: KIND_TENSOR }
    parameters { name: "approximate" kind: KIND_TEXT } }
  operators { name: "scaled_dot_product_attention" overload: "default"
    parameters { name: "query" kind: KIND_TENSOR }
    parameters { name: "dropout_p" kind: KIND_ZERO } }
)";

// The bytes of the tensor with that index, or 0 if there is none.
uint64_t BytesOf(uint32_t index, const wire::LaunchList& list) {
  const wire::Scope scope = Setting().scope;
  if (std::cmp_less(index, scope.tensors_size()))
    return scope.tensors(static_cast<int>(index)).bytes();

  const int64_t scratch = int64_t{index} - scope.tensors_size();
  return scratch < list.scratch_size() ? list.scratch(static_cast<int>(scratch)).bytes() : 0;
}

// This is worked out apart from the check, in numbers that cannot overflow.
bool IsSafe(const wire::View& view, bool written, const wire::LaunchList& list) {
  if (view.sizes_size() != view.strides_size()) return false;
  if (std::ranges::count(view.sizes(), 0) > 0) return true;

  // The bits are the first number in a type's name, and a bool or a pair of fp4 takes a byte.
  const size_t digits = view.type().find_first_of("0123456789");
  const int bits = digits == std::string::npos ? 8 : std::stoi(view.type().substr(digits));
  const int element_bytes = std::max(bits / 8, 1);

  cpp_int first = view.place().offset();
  cpp_int last = first + element_bytes;
  for (int i = 0; i < view.sizes_size(); ++i) {
    const cpp_int reach = (cpp_int(view.sizes(i)) - 1) * view.strides(i) * element_bytes;
    (reach < 0 ? first : last) += reach;
  }

  const wire::Place& place = view.place();
  const bool writes_input = written && place.index() == 0;
  const bool is_within = first >= 0 && last <= BytesOf(place.index(), list);
  return place.space() == wire::SPACE_UNSPECIFIED && is_within && !writes_input;
}

bool IsSafe(const wire::Value& value, bool written, const wire::LaunchList& list) {
  const auto is_safe_item = [&](const wire::Value& item) { return IsSafe(item, written, list); };
  if (value.has_view()) return IsSafe(value.view(), written, list);
  return std::ranges::all_of(value.list().items(), is_safe_item);
}

bool IsSafe(const wire::Call& call, const wire::LaunchList& list) {
  const std::map<std::string, int> counts = {
      {"add", 3}, {"fill_", 2}, {"index", 2}, {"gelu", 2}, {"scaled_dot_product_attention", 2}};
  const auto count = counts.find(call.name());
  if (count == counts.end() || count->second != call.arguments_size()) return false;

  bool is_safe = true;
  for (int i = 0; i < call.arguments_size(); ++i) {
    is_safe &= IsSafe(call.arguments(i), call.name() == "fill_" && i == 0, list);
  }
  for (const wire::Value& result : call.results()) is_safe &= IsSafe(result, true, list);

  const bool draws = call.name().ends_with("attention") && call.arguments(1).real() != 0;
  return is_safe && !draws;
}

}  // namespace

const char* const kLibrarySteps = R"(
  scratch { name: "s" bytes: 800 }
  steps { call { name: "fill_" overload: "Scalar"
    arguments { view { place { index: 2 } type: "int64" sizes: 100 strides: 1 } }
    arguments { integer: 3 } } }
  steps { call { name: "index" overload: "Tensor"
    arguments { view { type: "float32" sizes: [10, 100] strides: [100, 1] } }
    arguments { list { items {} items { view { place { index: 2 offset: 8 } type: "int64" sizes: 99 strides: 1 } } } }
    results { view { place { index: 1 offset: 40 } type: "float32" sizes: [10, 99] strides: [99, 1] } } } }
  steps { call { name: "scaled_dot_product_attention" overload: "default"
    arguments { view { place { index: 0 offset: 3998 } type: "float16" sizes: [7, 1] strides: [0, 5] } }
    arguments { real: 0 } results {} } }
)";

Operators SomeOperators() {
  wire::RecordReply reply;
  google::protobuf::TextFormat::ParseFromString(kOperators, &reply);
  return Operators(reply.operators());
}

Result TryLibraryStep(const std::string& text) {
  const google::protobuf::LogSilencer quiet;
  wire::LaunchList list;
  if (!google::protobuf::TextFormat::ParseFromString(text, &list)) return Result::kRefused;

  Setting setting;
  setting.scope.mutable_libraries()->set_all(true);
  static const auto* const operators = new Operators(SomeOperators());
  if (!CheckLaunchList(list, setting.module, setting.scope, setting.target, *operators).ok()) {
    return Result::kRefused;
  }

  for (const auto* steps : {&list.prepare(), &list.steps()}) {
    for (const wire::Step& step : *steps) {
      if (step.has_call() && !IsSafe(step.call(), list)) return Result::kBroken;
    }
  }
  return Result::kHolds;
}

}  // namespace kernseal::fuzz
