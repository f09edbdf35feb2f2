#include "evaluator/launch/launch_list.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"
#include "evaluator/launch/tensor_map.h"
#include "evaluator/problem/operators.h"

namespace kernseal {
namespace {

struct Sides {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;
};

// No GPU can launch more than these.
constexpr uint32_t kMostThreadsInABlock = 1024;
constexpr uint32_t kMostBlocksInACluster = 16;
constexpr Sides kLargestGrid = {INT32_MAX, 65535, 65535};
constexpr Sides kLargestBlock = {kMostThreadsInABlock, kMostThreadsInABlock, 64};
constexpr Sides kLargestCluster = {kMostBlocksInACluster, kMostBlocksInACluster,
                                   kMostBlocksInACluster};

constexpr uint32_t kWholeCarveoutPercent = 100;
constexpr size_t kAddressBytes = sizeof(uint64_t);

absl::Status CheckSides(const char* what, const wire::Dim3& size, const Sides& most) {
  const std::string text =
      absl::StrCat("the ", what, " (", size.x(), ", ", size.y(), ", ", size.z(), ")");
  if (size.x() == 0 || size.y() == 0 || size.z() == 0) return Invalid(text, " is empty");

  if (size.x() > most.x || size.y() > most.y || size.z() > most.z) {
    return Invalid(text, " is over the limit of (", most.x, ", ", most.y, ", ", most.z, ")");
  }
  return absl::OkStatus();
}

absl::Status CheckBlock(const wire::Dim3& block) {
  RETURN_IF_ERROR(CheckSides("block", block, kLargestBlock));

  const uint32_t threads = block.x() * block.y() * block.z();
  if (threads > kMostThreadsInABlock) {
    return Invalid("the block has ", threads, " threads, over the limit of ", kMostThreadsInABlock);
  }
  return absl::OkStatus();
}

absl::Status CheckCluster(const wire::Dim3& cluster, const wire::Dim3& grid) {
  RETURN_IF_ERROR(CheckSides("cluster", cluster, kLargestCluster));

  const uint32_t blocks = cluster.x() * cluster.y() * cluster.z();
  if (blocks > kMostBlocksInACluster) {
    return Invalid("the cluster has more than ", kMostBlocksInACluster, " blocks");
  }

  const bool divides_grid =
      grid.x() % cluster.x() == 0 && grid.y() % cluster.y() == 0 && grid.z() % cluster.z() == 0;
  if (!divides_grid) return Invalid("the grid is not a whole number of clusters");
  return absl::OkStatus();
}

// `index` is the step's own, among the timed steps or among those that prepare.
absl::Status CheckOrder(const wire::Step& step, uint32_t index) {
  if (step.stream() >= limits::kStreams) return Invalid("more than ", limits::kStreams, " streams");

  const auto is_earlier = [index](uint32_t awaited) { return awaited < index; };
  const bool awaits_too_many = std::cmp_greater(step.after_size(), limits::kStreams);
  if (awaits_too_many || !std::ranges::all_of(step.after(), is_earlier)) {
    return Invalid("a step waits for one that does not come before it");
  }
  return absl::OkStatus();
}

// One run of CheckLaunchList, whose arguments it refers to.
class ListChecker {
 public:
  ListChecker(const wire::LaunchList& list, const wire::Module& module, const wire::Scope& scope,
              const wire::Target& target, const Operators& operators)
      : list_(list), module_(module), scope_(scope), target_(target), operators_(operators) {}

  absl::Status Run() {
    RETURN_IF_ERROR(CheckScratch(list_, ScratchLimit(target_, scope_)));
    if (list_.steps_size() + list_.prepare_size() > limits::kSteps) {
      return Invalid("more than ", limits::kSteps, " steps");
    }

    RETURN_IF_ERROR(CheckOneStreamForLibrary());
    RETURN_IF_ERROR(CheckTensorMaps());
    RETURN_IF_ERROR(CheckTables());
    for (int i = 0; i < list_.steps_size(); ++i) RETURN_IF_ERROR(CheckStep(list_.steps(i), i));

    preparing_ = true;
    return CheckPreparation();
  }

 private:
  enum class Access : uint8_t { kRead, kWrite };

  // The tensor, variable or table in which a place lies.
  struct Area {
    std::string name;
    uint64_t bytes = 0;
    bool writable = false;
  };

  absl::StatusOr<Area> AreaOf(const wire::Place& place) const {
    const int64_t index = place.index();
    const bool is_tensor = place.space() == wire::SPACE_UNSPECIFIED;
    if (is_tensor && index < scope_.tensors_size()) {
      return AreaOfTensor(scope_.tensors(static_cast<int>(index)));
    }

    const int64_t scratch_index = index - scope_.tensors_size();
    if (is_tensor && scratch_index < list_.scratch_size()) {
      const wire::Scratch& scratch = list_.scratch(static_cast<int>(scratch_index));
      return Area{scratch.name(), scratch.bytes(), /*writable=*/true};
    }

    if (place.space() == wire::SPACE_SYMBOL && index < module_.variables_size()) {
      const wire::Variable& variable = module_.variables(static_cast<int>(index));
      return Area{variable.expression(), variable.bytes(), /*writable=*/true};
    }

    if (place.space() == wire::SPACE_TABLE && index < list_.tables_size()) {
      const wire::Argument& table = list_.tables(static_cast<int>(index));
      return Area{"a table", table.value().size(), /*writable=*/false};
    }
    return Invalid("an address lies in no tensor");
  }

  absl::StatusOr<Area> AreaOfTensor(const wire::Scope::Tensor& tensor) const {
    if (preparing_ && !tensor.weight()) {
      return Invalid("`prepare` uses ", tensor.name(), ", which is not a weight");
    }
    return Area{tensor.name(), tensor.bytes(), tensor.writable()};
  }

  absl::Status CheckRange(const char* what, const wire::Place& place, uint64_t bytes,
                          Access access) const {
    ASSIGN_OR_RETURN(const Area area, AreaOf(place));
    if (access == Access::kWrite && !area.writable) {
      return Invalid(what, " writes to ", area.name, ", which is read-only");
    }

    // A negative offset becomes one that is too large.
    const auto offset = static_cast<uint64_t>(place.offset());
    const bool fits = bytes > 0 && offset <= area.bytes && bytes <= area.bytes - offset;
    if (fits) return absl::OkStatus();

    return Invalid(what, " of ", bytes, " bytes from byte ", place.offset(), " does not fit ",
                   area.name, ", which has ", area.bytes);
  }

  absl::Status CheckTensorMaps() const {
    if (list_.tensor_maps_size() > limits::kTensorMaps) {
      return Invalid("more than ", limits::kTensorMaps, " tensor maps");
    }

    for (const wire::TensorMap& map : list_.tensor_maps()) {
      ASSIGN_OR_RETURN(const uint64_t extent, ExtentOf(map));
      if (map.base().space() == wire::SPACE_TABLE) return Invalid("a tensor map lies in no tensor");
      RETURN_IF_ERROR(CheckRange("a tensor map", map.base(), extent, Access::kRead));
    }
    return absl::OkStatus();
  }

  absl::Status CheckTables() const {
    uint64_t bytes = 0;
    for (const wire::Argument& table : list_.tables()) {
      bytes += table.value().size();
      RETURN_IF_ERROR(CheckRelocations(table));
    }

    if (bytes > limits::kUploadBytes || list_.tables_size() > limits::kSteps) {
      const std::string limit = SizeText(limits::kUploadBytes);
      return Invalid("the uploads from the host are over the limit of ", limit);
    }
    return absl::OkStatus();
  }

  absl::Status CheckRelocations(const wire::Argument& argument) const {
    const size_t value_bytes = argument.value().size();
    const size_t least_bytes = argument.relocations_size() * kAddressBytes;
    if (least_bytes > value_bytes) return Invalid("relocations overlap");

    for (const wire::Relocation& relocation : argument.relocations()) {
      if (!IsInRange(relocation, value_bytes)) return Invalid("a relocation is out of range");
      RETURN_IF_ERROR(AreaOf(PlaceOf(relocation)).status());
    }
    return absl::OkStatus();
  }

  bool IsInRange(const wire::Relocation& relocation, size_t value_bytes) const {
    const size_t offset = relocation.offset();
    if (relocation.has_tensor_map()) {
      const bool exists = std::cmp_less(relocation.tensor_map(), list_.tensor_maps_size());
      return offset + kTensorMapBytes <= value_bytes && exists;
    }

    // Only a copy may read a table.
    const bool is_in_table = relocation.address().space() == wire::SPACE_TABLE;
    return offset + kAddressBytes <= value_bytes && !is_in_table;
  }

  // Where a relocation leads. It must be in range.
  const wire::Place& PlaceOf(const wire::Relocation& relocation) const {
    if (!relocation.has_tensor_map()) return relocation.address();
    return list_.tensor_maps(static_cast<int>(relocation.tensor_map())).base();
  }

  absl::Status CheckLaunch(const wire::Launch& launch) const {
    if (std::cmp_greater_equal(launch.kernel(), module_.kernels_size())) {
      return Invalid("a launch is not of one of the module's kernels");
    }

    const wire::Kernel& kernel = module_.kernels(static_cast<int>(launch.kernel()));
    RETURN_IF_ERROR(WithContext(CheckGeometry(launch, target_), kernel.expression()));
    return CheckArguments(launch, kernel);
  }

  absl::Status CheckArguments(const wire::Launch& launch, const wire::Kernel& kernel) const {
    if (launch.arguments_size() != kernel.parameters_size()) {
      return Invalid("a launch has the wrong number of arguments");
    }

    for (int i = 0; i < launch.arguments_size(); ++i) {
      const wire::Argument& argument = launch.arguments(i);
      if (argument.value().size() != kernel.parameters(i).bytes()) {
        return Invalid("an argument has the wrong size");
      }
      RETURN_IF_ERROR(CheckRelocations(argument));
    }
    return absl::OkStatus();
  }

  absl::Status CheckFill(const wire::Fill& fill) const {
    return CheckRange("a memset", fill.to(), fill.bytes(), Access::kWrite);
  }

  absl::Status CheckCopy(const wire::Copy& copy) const {
    RETURN_IF_ERROR(CheckRange("a copy", copy.from(), copy.bytes(), Access::kRead));
    return CheckRange("a copy", copy.to(), copy.bytes(), Access::kWrite);
  }

  // Library steps share one workspace, so no two may run at once.
  absl::Status CheckOneStreamForLibrary() const {
    const bool has_streams = std::ranges::any_of(list_.steps(), &wire::Step::stream);
    if (has_streams && HasCall(list_.steps())) return Invalid("library steps need a single stream");
    return absl::OkStatus();
  }

  absl::Status CheckCall(const wire::Call& call) {
    ASSIGN_OR_RETURN(const std::vector<ViewRange> ranges, operators_.Check(call));
    const std::string what = "a view for " + call.name();

    bool is_constant = preparing_;
    for (const ViewRange& range : ranges) {
      const Access access = range.written ? Access::kWrite : Access::kRead;
      RETURN_IF_ERROR(CheckRange(what.c_str(), range.place, range.bytes, access));
      is_constant = is_constant && !Varies(range.place);
    }
    if (is_constant) return absl::OkStatus();

    for (const ViewRange& range : ranges) {
      if (range.written) NoteVarying(range.place);
    }
    if (AllowsOperator(scope_.libraries(), call.name())) return absl::OkStatus();
    return absl::PermissionDeniedError("this problem does not leave " + call.name() +
                                       " to PyTorch");
  }

  // Whether, at this step of the preparation, a place may hold what depends on the weights.
  bool Varies(const wire::Place& place) const {
    const bool is_case_tensor = std::cmp_less(place.index(), scope_.tensors_size());
    return kernel_has_prepared_ || is_case_tensor || varying_scratch_.contains(place.index());
  }

  void NoteVarying(const wire::Place& place) {
    if (preparing_) varying_scratch_.insert(place.index());
  }

  absl::Status CheckStep(const wire::Step& step, uint32_t index) {
    RETURN_IF_ERROR(CheckOrder(step, index));

    const auto on_launch = [&](const wire::Launch& launch) { return CheckLaunch(launch); };
    const auto on_fill = [&](const wire::Fill& fill) { return CheckFill(fill); };
    const auto on_copy = [&](const wire::Copy& copy) { return CheckCopy(copy); };
    const auto on_call = [&](const wire::Call& call) { return CheckCall(call); };

    // These are for trusted lists, which are never checked.
    const auto refuse = [] { return Invalid("a step is not a launch, a memset or a copy"); };
    const auto on_gemm = [&](const wire::Gemm&) { return refuse(); };
    const auto on_script = [&](const wire::Script&) { return refuse(); };
    const auto on_empty = [&](EmptyStep) { return refuse(); };

    return VisitStep(step, on_launch, on_fill, on_copy, on_call, on_gemm, on_script, on_empty);
  }

  // These steps are not timed, so they must not reach an input. The check of its places shows that
  // of any step but a launch. Only where there are weights are the inputs held back from a kernel.
  absl::Status CheckPreparation() {
    const bool has_weights = std::ranges::any_of(scope_.tensors(), &wire::Scope::Tensor::weight);

    uint64_t uploaded_bytes = 0;
    for (int i = 0; i < list_.prepare_size(); ++i) {
      const wire::Step& step = list_.prepare(i);
      RETURN_IF_ERROR(CheckStep(step, i));

      if (StepAs<wire::Launch>(step) != nullptr) {
        if (!has_weights) return Invalid("this problem has no weights, so nothing can be prepared");
        kernel_has_prepared_ = true;
      }

      const auto* copy = StepAs<wire::Copy>(step);
      if (copy == nullptr) continue;
      if (copy->from().space() == wire::SPACE_TABLE) {
        uploaded_bytes += copy->bytes();
      } else if (copy->from().space() == wire::SPACE_SYMBOL || Varies(copy->from())) {
        NoteVarying(copy->to());
      }
    }

    // The tables themselves are within this limit.
    if (uploaded_bytes > limits::kUploadBytes) return Invalid("a table is uploaded more than once");
    return absl::OkStatus();
  }

  const wire::LaunchList& list_;
  const wire::Module& module_;
  const wire::Scope& scope_;
  const wire::Target& target_;
  const Operators& operators_;

  // While it is set, a place may lie in none of the case's tensors but the weights.
  bool preparing_ = false;
  // A kernel can write anywhere, so after one nothing counts as a constant.
  bool kernel_has_prepared_ = false;
  std::set<uint32_t> varying_scratch_;
};

}  // namespace

absl::Status CheckGeometry(const wire::Launch& launch, const wire::Target& target) {
  RETURN_IF_ERROR(CheckSides("grid", launch.grid(), kLargestGrid));
  RETURN_IF_ERROR(CheckBlock(launch.block()));

  if (launch.shared_bytes() > static_cast<uint32_t>(target.max_shared_bytes())) {
    return Invalid(launch.shared_bytes(), " bytes of shared memory are over the limit of ",
                   target.max_shared_bytes());
  }
  if (launch.carveout() > kWholeCarveoutPercent) {
    return Invalid("the shared memory carveout is over 100%");
  }

  if (!launch.has_cluster()) return absl::OkStatus();
  return CheckCluster(launch.cluster(), launch.grid());
}

uint64_t ScratchLimit(const wire::Target& target, const wire::Scope& scope) {
  uint64_t left = target.max_scratch_bytes();
  for (const wire::Scope::Tensor& tensor : scope.tensors()) left -= std::min(left, tensor.bytes());

  const uint64_t assured = std::min(target.max_scratch_bytes(), limits::kAssuredScratchBytes);
  return std::max(left, assured);
}

absl::Status CheckScratch(const wire::LaunchList& list, uint64_t limit) {
  if (list.scratch_size() > limits::kScratchTensors) {
    return Invalid("more than ", limits::kScratchTensors, " scratch tensors");
  }

  // Counted down, since a sum could overflow.
  uint64_t bytes_left = limit;
  for (const wire::Scratch& scratch : list.scratch()) {
    const std::string& name = scratch.name();
    if (!IsIdentifier(name) || name.size() > limits::kScratchNameBytes) {
      return Invalid("a scratch tensor has a bad name");
    }
    if (scratch.bytes() == 0) return Invalid("the scratch tensor ", name, " is empty");

    if (scratch.bytes() > bytes_left) {
      return Invalid("the scratch is over the limit of ", limit / limits::kMiB, " MiB");
    }
    bytes_left -= scratch.bytes();
  }
  return absl::OkStatus();
}

absl::Status CheckLaunchList(const wire::LaunchList& list, const wire::Module& module,
                             const wire::Scope& scope, const wire::Target& target,
                             const Operators& operators) {
  return ListChecker(list, module, scope, target, operators).Run();
}

}  // namespace kernseal
