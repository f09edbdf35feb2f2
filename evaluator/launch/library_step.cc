#include "evaluator/launch/library_step.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/operators.h"

namespace kernseal {
namespace {

using Parameter = wire::Operator::Parameter;

struct ElementType {
  const char* name;
  int64_t bytes;
};

constexpr ElementType kElementTypes[] = {
    {"float64", 8},
    {"float32", 4},
    {"float16", 2},
    {"bfloat16", 2},
    {"int64", 8},
    {"int32", 4},
    {"int16", 2},
    {"int8", 1},
    {"uint64", 8},
    {"uint32", 4},
    {"uint16", 2},
    {"uint8", 1},
    {"bool", 1},
    {"float8_e4m3fn", 1},
    {"float8_e5m2", 1},
    {"float8_e8m0fnu", 1},
    {"float4_e2m1fn_x2", 1},
};

constexpr const char* kMemoryFormats[] = {"contiguous_format", "preserve_format", "channels_last",
                                          "channels_last_3d"};

// 0 for a name that is no type's.
int64_t ElementBytes(const std::string& name) {
  const auto has_name = [&](const ElementType& type) { return name == type.name; };
  const auto* found = std::ranges::find_if(kElementTypes, has_name);
  return found != std::end(kElementTypes) ? found->bytes : 0;
}

bool IsNone(const wire::Value& value) { return value.kind_case() == wire::Value::KIND_NOT_SET; }
bool IsInteger(const wire::Value& value) { return value.has_integer() || value.has_flag(); }
bool IsNumber(const wire::Value& value) { return IsInteger(value) || value.has_real(); }

// From a view's first byte to its last. 0 for one that is empty.
absl::StatusOr<uint64_t> SpanOf(const wire::View& view) {
  const int64_t element_bytes = ElementBytes(view.type());
  if (element_bytes == 0) return Invalid("a view has an unknown type");
  if (view.place().offset() % element_bytes != 0) return Invalid("a view is misaligned");

  const int sides = view.sizes_size();
  if (sides > limits::kViewSides || sides != view.strides_size()) {
    return Invalid("a view needs one stride for each side, and at most ", limits::kViewSides);
  }

  // Each factor is bounded before it is used, so these cannot overflow.
  __int128 elements = 1;
  __int128 last = 0;
  for (int i = 0; i < sides; ++i) {
    const int64_t size = view.sizes(i);
    const int64_t stride = view.strides(i);
    if (size < 0 || stride < 0) return Invalid("a view has a negative size or stride");

    elements *= std::max<int64_t>(size, 1);
    if (elements > limits::kViewElements || stride > limits::kViewElements) {
      return Invalid("a view is too large");
    }
    last += static_cast<__int128>(std::max<int64_t>(size - 1, 0)) * stride;
  }

  if (std::ranges::count(view.sizes(), 0) > 0) return 0;
  if (last > limits::kViewElements) return Invalid("a view is too large");
  return static_cast<uint64_t>((last + 1) * element_bytes);
}

bool IsOfKind(const wire::Value& value, wire::Operator::Kind kind) {
  const std::string& word = value.word();

  switch (kind) {
    case wire::Operator::KIND_TENSOR:
      return value.has_view() || IsNumber(value);
    case wire::Operator::KIND_INDICES:
      return value.has_view();
    case wire::Operator::KIND_NUMBER:
    case wire::Operator::KIND_ZERO:
      return IsNumber(value);
    case wire::Operator::KIND_INTEGER:
      return IsInteger(value);

    case wire::Operator::KIND_TEXT:
      return value.has_word() && word.size() <= limits::kWordBytes &&
             std::ranges::all_of(word, absl::ascii_isprint);
    case wire::Operator::KIND_TYPE:
      return ElementBytes(word) > 0;
    case wire::Operator::KIND_MEMORY_FORMAT:
      return std::ranges::count(kMemoryFormats, word) > 0;

    default:
      return false;
  }
}

// Refuses the values that would make a listed operator what no listed operator may be.
absl::Status CheckHarmless(const wire::Value& value, wire::Operator::Kind kind) {
  const bool is_zero = !value.flag() && value.integer() == 0 && value.real() == 0;
  if (kind == wire::Operator::KIND_ZERO && !is_zero) {
    return absl::PermissionDeniedError("it must be 0, since nothing may be drawn at random");
  }

  const std::string& type = value.view().type();
  if (kind == wire::Operator::KIND_INDICES && type != "int64" && type != "int32") {
    return absl::PermissionDeniedError("a mask gives a shape that depends on data");
  }
  return absl::OkStatus();
}

absl::Status AddRange(const wire::View& view, bool written, std::vector<ViewRange>& ranges) {
  ASSIGN_OR_RETURN(const uint64_t bytes, SpanOf(view));
  if (bytes == 0) return absl::OkStatus();
  if (view.place().space() != wire::SPACE_UNSPECIFIED) return Invalid("a view lies in no tensor");

  ranges.push_back({view.place(), bytes, written});
  return absl::OkStatus();
}

// For an argument that is no list, or for one item of a list.
absl::Status CheckItem(const wire::Value& value, const Parameter& parameter,
                       std::vector<ViewRange>& ranges) {
  if (IsNone(value) && parameter.optional()) return absl::OkStatus();
  if (!IsOfKind(value, parameter.kind())) return Invalid("the operator takes no such value there");
  RETURN_IF_ERROR(CheckHarmless(value, parameter.kind()));

  if (!value.has_view()) return absl::OkStatus();
  return AddRange(value.view(), parameter.written(), ranges);
}

absl::Status CheckArgument(const wire::Value& value, const Parameter& parameter,
                           std::vector<ViewRange>& ranges) {
  // PyTorch takes one number for a list of equal ones.
  if (!parameter.list() || !value.has_list()) return CheckItem(value, parameter, ranges);

  if (value.list().items_size() > limits::kListItems) {
    return Invalid("it has more than ", limits::kListItems, " items");
  }
  for (const wire::Value& item : value.list().items()) {
    RETURN_IF_ERROR(CheckItem(item, parameter, ranges));
  }
  return absl::OkStatus();
}

absl::Status CheckResults(const wire::Call& call, std::vector<ViewRange>& ranges) {
  if (call.results_size() > limits::kListItems) return Invalid("it has too many results");

  for (const wire::Value& result : call.results()) {
    if (IsNone(result)) continue;
    if (!result.has_view()) return Invalid("a result is not a view");
    RETURN_IF_ERROR(AddRange(result.view(), /*written=*/true, ranges));
  }
  return absl::OkStatus();
}

template <typename Kind>
bool HasStepOfKind(const google::protobuf::RepeatedPtrField<wire::Step>& steps) {
  const auto is_of_kind = [](const wire::Step& step) { return StepAs<Kind>(step) != nullptr; };
  return std::ranges::any_of(steps, is_of_kind);
}

}  // namespace

Operators::Operators(const google::protobuf::RepeatedPtrField<wire::Operator>& operators) {
  for (const wire::Operator& each : operators) operators_[{each.name(), each.overload()}] = each;
}

absl::StatusOr<std::vector<ViewRange>> Operators::Check(const wire::Call& call) const {
  const auto found = operators_.find({call.name(), call.overload()});
  if (found == operators_.end()) {
    const std::string name = Printable(call.name() + "." + call.overload(), limits::kWordBytes);
    return absl::PermissionDeniedError(name + " is not an operator that a library step can call");
  }

  const auto& parameters = found->second.parameters();
  if (call.arguments_size() != parameters.size()) {
    return Invalid(call.name(), " has the wrong number of arguments");
  }

  std::vector<ViewRange> ranges;
  for (int i = 0; i < parameters.size(); ++i) {
    const absl::Status status = CheckArgument(call.arguments(i), parameters[i], ranges);
    if (!status.ok()) return WithContext(status, parameters[i].name() + " of " + call.name());
  }

  RETURN_IF_ERROR(WithContext(CheckResults(call, ranges), call.name()));
  return ranges;
}

bool HasCall(const google::protobuf::RepeatedPtrField<wire::Step>& steps) {
  return HasStepOfKind<wire::Call>(steps);
}

bool HasLaunch(const google::protobuf::RepeatedPtrField<wire::Step>& steps) {
  return HasStepOfKind<wire::Launch>(steps);
}

std::vector<std::string> CalledOperators(const std::vector<wire::LaunchList>& lists) {
  std::set<std::string> names;
  for (const wire::LaunchList& list : lists) {
    for (const wire::Step& step : list.steps()) {
      const auto* call = StepAs<wire::Call>(step);
      if (call != nullptr) names.insert(ListedName(call->name()));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace kernseal
