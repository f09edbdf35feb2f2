#include "evaluator/problem/given_inputs.h"

#include <algorithm>
#include <functional>
#include <numeric>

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

// Its elements come row by row, whatever its strides. Gaps hold zeros.
absl::StatusOr<std::string> StoredBytes(const v1::Interface::Input& input, const Extent& extent,
                                        size_t element_bytes) {
  const std::vector<int64_t>& sizes = extent.view_sizes.empty() ? extent.shape : extent.view_sizes;
  if (!std::ranges::equal(input.shape(), sizes)) {
    return Invalid("they have the shape [",
                   Printable(absl::StrJoin(input.shape(), ", "), kShownGivenBytes), "], not [",
                   absl::StrJoin(sizes, ", "), "]");
  }

  const std::string& data = input.data();
  const double elements = std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
  if (static_cast<double>(data.size()) != elements * static_cast<double>(element_bytes)) {
    return Invalid("their ", data.size(), " bytes do not fit their shape");
  }
  if (extent.view_sizes.empty()) return data;

  std::string stored(extent.bytes, 0);
  for (size_t from = 0; from < data.size(); from += element_bytes) {
    auto rest = static_cast<int64_t>(from / element_bytes);
    int64_t to = 0;
    for (size_t side = sizes.size(); side > 0; rest /= sizes[--side]) {
      to += rest % sizes[side - 1] * extent.view_strides[side - 1];
    }
    data.copy(&stored[to * element_bytes], element_bytes, from);
  }
  return stored;
}

absl::StatusOr<std::string> BytesForEveryCase(const v1::Interface::Input& input,
                                              const Problem& problem, size_t index) {
  const DataType type = problem.tensors[index].type;
  if (input.type() != NameOf(type)) {
    return Invalid("they are ", Printable(input.type(), kShownGivenBytes),
                   ", but it is declared as ", NameOf(type));
  }

  const Extent& extent = problem.cases[0].extents[index];
  for (const Case& shape : problem.cases) {
    const Extent& other = shape.extents[index];
    if (other.shape != extent.shape || other.view_sizes != extent.view_sizes ||
        other.view_strides != extent.view_strides) {
      return Invalid("it must have the same sides and strides in every shape");
    }
  }

  const size_t bytes = std::max<size_t>(extent.bytes, input.data().size());
  if (GivenBytes(problem) + bytes > limits::kGivenInputBytes) {
    return Invalid("all given values are over the limit of ", SizeText(limits::kGivenInputBytes));
  }
  return StoredBytes(input, extent, SizeOf(type));
}

}  // namespace

absl::Status GiveInput(const v1::Interface::Input& input, Problem& problem) {
  const auto tensor = std::ranges::find(problem.tensors, input.tensor(), &Tensor::name);
  if (tensor == problem.tensors.end() || !tensor->is_input()) {
    return Invalid("values are given for '", Printable(input.tensor(), kShownGivenBytes),
                   "', which is no input");
  }
  if (tensor->given != nullptr) return Invalid("values are given twice for ", tensor->name);

  absl::StatusOr<std::string> bytes =
      BytesForEveryCase(input, problem, tensor - problem.tensors.begin());
  if (!bytes.ok()) return WithContext(bytes.status(), "the values of " + tensor->name);

  tensor->given = std::make_shared<const std::string>(*std::move(bytes));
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
