#include "evaluator/problem/given_inputs.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

constexpr size_t kShownGivenBytes = 100;

size_t GivenBytes(const Problem& problem) {
  size_t bytes = 0;
  for (const Tensor& tensor : problem.tensors) bytes += tensor.given ? tensor.given->size() : 0;
  return bytes;
}

absl::Status CheckFitsCase(const v1::Interface::Input& input, const Extent& extent,
                           const Case& shape) {
  if (!std::ranges::equal(input.shape(), extent.shape)) {
    return Invalid("the values of ", input.tensor(), " have the shape [",
                   Printable(absl::StrJoin(input.shape(), ", "), kShownGivenBytes), "], but in ",
                   shape.name, " it is stored as [", absl::StrJoin(extent.shape, ", "), "]");
  }

  if (std::ssize(input.data()) == extent.bytes) return absl::OkStatus();
  return Invalid("the values of ", input.tensor(), " have ", input.data().size(), " bytes, not ",
                 extent.bytes);
}

}  // namespace

absl::Status GiveInput(const v1::Interface::Input& input, Problem& problem) {
  const auto tensor = std::ranges::find(problem.tensors, input.tensor(), &Tensor::name);
  if (tensor == problem.tensors.end() || !tensor->is_input()) {
    return Invalid("values are given for '", Printable(input.tensor(), kShownGivenBytes),
                   "', which is no input");
  }
  if (tensor->given != nullptr) return Invalid("values are given twice for ", tensor->name);

  if (input.type() != NameOf(tensor->type)) {
    return Invalid("the values of ", tensor->name, " are ",
                   Printable(input.type(), kShownGivenBytes), ", but it is declared as ",
                   NameOf(tensor->type));
  }
  const size_t index = tensor - problem.tensors.begin();
  for (const Case& shape : problem.cases)
    RETURN_IF_ERROR(CheckFitsCase(input, shape.extents[index], shape));

  if (GivenBytes(problem) + input.data().size() > limits::kGivenInputBytes) {
    return Invalid("the given values are over the limit of ", SizeText(limits::kGivenInputBytes));
  }
  tensor->given = std::make_shared<const std::string>(input.data());
  return absl::OkStatus();
}

v1::Interface WithHashesForData(v1::Interface interface) {
  for (v1::Interface::Input& input : *interface.mutable_inputs()) {
    input.set_sha256(Sha256Hex(input.data()));
    input.clear_data();
  }
  return interface;
}

}  // namespace kernseal
