#include "evaluator/launch/launch_list.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"
#include "evaluator/launch/tensor_map.h"

namespace kernseal {
namespace {

absl::Status CheckDim3(const char* what, const wire::Dim3& size, uint32_t max_x, uint32_t max_y,
                       uint32_t max_z) {
  const std::string text =
      absl::StrCat("the ", what, " (", size.x(), ", ", size.y(), ", ", size.z(), ")");
  if (size.x() == 0 || size.y() == 0 || size.z() == 0) return Invalid(text, " is empty");
  if (size.x() <= max_x && size.y() <= max_y && size.z() <= max_z) return absl::OkStatus();
  return Invalid(text, " is over the limit of (", max_x, ", ", max_y, ", ", max_z, ")");
}

absl::Status CheckCluster(const wire::Launch& launch) {
  constexpr uint32_t kMaxBlocks = 16;
  const wire::Dim3& cluster = launch.cluster();
  const wire::Dim3& grid = launch.grid();
  RETURN_IF_ERROR(CheckDim3("cluster", cluster, kMaxBlocks, kMaxBlocks, kMaxBlocks));
  if (cluster.x() * cluster.y() * cluster.z() > kMaxBlocks)
    return Invalid("the cluster has more than ", kMaxBlocks, " blocks");
  if (grid.x() % cluster.x() != 0 || grid.y() % cluster.y() != 0 || grid.z() % cluster.z() != 0)
    return Invalid("the grid is not a whole number of clusters");
  return absl::OkStatus();
}

class ListChecker {
 public:
  ListChecker(const wire::LaunchList& list, const wire::Module& module, const wire::Scope& scope,
              const wire::Target& target)
      : list_(list), module_(module), scope_(scope), target_(target) {}

  absl::Status Run() {
    RETURN_IF_ERROR(CheckScratch(list_, target_));
    if (list_.steps_size() + list_.prepare_size() > limits::kSteps)
      return Invalid("more than ", limits::kSteps, " steps");
    RETURN_IF_ERROR(CheckTensorMaps());
    RETURN_IF_ERROR(CheckTables());
    for (int i = 0; i < list_.steps_size(); ++i) RETURN_IF_ERROR(CheckStep(list_.steps(i), i));
    preparing_ = true;
    return CheckPreparation();
  }

 private:
  struct Area {
    std::string name;
    uint64_t bytes = 0;
    bool writable = false;
  };

  absl::StatusOr<Area> AreaOf(const wire::Place& place) const {
    const int64_t index = place.index();
    const int own = scope_.tensors_size();
    if (place.space() == wire::SPACE_UNSPECIFIED && index < own) {
      const wire::Scope::Tensor& tensor = scope_.tensors(static_cast<int>(index));
      if (preparing_ && !tensor.weight())
        return Invalid("`prepare` uses ", tensor.name(), ", which is not a weight");
      return Area{tensor.name(), tensor.bytes(), tensor.writable()};
    }
    if (place.space() == wire::SPACE_UNSPECIFIED && index - own < list_.scratch_size()) {
      const wire::Scratch& scratch = list_.scratch(static_cast<int>(index - own));
      return Area{scratch.name(), scratch.bytes(), true};
    }
    if (place.space() == wire::SPACE_SYMBOL && index < module_.variables_size()) {
      const wire::Variable& variable = module_.variables(static_cast<int>(index));
      return Area{variable.expression(), variable.bytes(), true};
    }
    if (place.space() == wire::SPACE_TABLE && index < list_.tables_size())
      return Area{"a table", list_.tables(static_cast<int>(index)).value().size(), false};
    return Invalid("an address lies in no tensor");
  }

  absl::Status CheckRange(const char* what, const wire::Place& place, uint64_t bytes,
                          bool written) const {
    ASSIGN_OR_RETURN(const Area area, AreaOf(place));
    if (written && !area.writable)
      return Invalid(what, " writes to ", area.name, ", which is read-only");
    const auto offset = static_cast<uint64_t>(place.offset());
    if (bytes > 0 && offset <= area.bytes && bytes <= area.bytes - offset) return absl::OkStatus();
    return Invalid(what, " of ", bytes, " bytes from byte ", place.offset(), " does not fit ",
                   area.name, ", which has ", area.bytes);
  }

  absl::Status CheckTensorMaps() const {
    if (list_.tensor_maps_size() > limits::kTensorMaps)
      return Invalid("more than ", limits::kTensorMaps, " tensor maps");
    for (const wire::TensorMap& map : list_.tensor_maps()) {
      ASSIGN_OR_RETURN(const uint64_t extent, ExtentOf(map));
      if (map.base().space() == wire::SPACE_TABLE) return Invalid("a tensor map lies in no tensor");
      RETURN_IF_ERROR(CheckRange("a tensor map", map.base(), extent, false));
    }
    return absl::OkStatus();
  }

  absl::Status CheckTables() const {
    uint64_t bytes = 0;
    for (const wire::Argument& table : list_.tables()) {
      bytes += table.value().size();
      RETURN_IF_ERROR(CheckRelocations(table));
    }
    if (bytes <= limits::kUploadBytes && list_.tables_size() <= limits::kSteps)
      return absl::OkStatus();
    return Invalid("the uploads from the host are over the limit of ",
                   SizeText(limits::kUploadBytes));
  }

  absl::Status CheckRelocations(const wire::Argument& argument) const {
    if (argument.relocations_size() * sizeof(uint64_t) > argument.value().size())
      return Invalid("relocations overlap");
    for (const wire::Relocation& relocation : argument.relocations()) {
      const bool is_map = relocation.has_tensor_map();
      if (relocation.offset() + (is_map ? kTensorMapBytes : sizeof(uint64_t)) >
              argument.value().size() ||
          (is_map ? relocation.tensor_map() >= static_cast<uint32_t>(list_.tensor_maps_size())
                  : relocation.address().space() == wire::SPACE_TABLE)) {
        return Invalid("a relocation is out of range");
      }
      RETURN_IF_ERROR(
          AreaOf(is_map ? list_.tensor_maps(static_cast<int>(relocation.tensor_map())).base()
                        : relocation.address())
              .status());
    }
    return absl::OkStatus();
  }

  absl::Status CheckLaunch(const wire::Launch& launch) const {
    if (launch.kernel() >= static_cast<uint32_t>(module_.kernels_size()))
      return Invalid("a launch is not of one of the module's kernels");
    const wire::Kernel& kernel = module_.kernels(static_cast<int>(launch.kernel()));
    RETURN_IF_ERROR(WithContext(CheckGeometry(launch, target_), kernel.expression()));
    if (launch.arguments_size() != kernel.parameters_size())
      return Invalid("a launch has the wrong number of arguments");
    for (int i = 0; i < launch.arguments_size(); ++i) {
      if (launch.arguments(i).value().size() != kernel.parameters(i).bytes())
        return Invalid("an argument has the wrong size");
      RETURN_IF_ERROR(CheckRelocations(launch.arguments(i)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckCopy(const wire::Copy& copy) const {
    RETURN_IF_ERROR(CheckRange("a copy", copy.from(), copy.bytes(), false));
    return CheckRange("a copy", copy.to(), copy.bytes(), true);
  }

  absl::Status CheckStep(const wire::Step& step, uint32_t index) const {
    if (step.stream() >= limits::kStreams)
      return Invalid("more than ", limits::kStreams, " streams");
    if (std::cmp_greater(step.after_size(), limits::kStreams) ||
        std::ranges::any_of(step.after(), [&](uint32_t earlier) { return earlier >= index; })) {
      return Invalid("a step waits for one that does not come before it");
    }

    // Library calls and scripts are for trusted lists, which are never checked.
    const auto refuse = [] { return Invalid("a step is not a launch, a memset or a copy"); };
    return VisitStep(
        step, [&](const wire::Launch& launch) { return CheckLaunch(launch); },
        [&](const wire::Fill& fill) {
          return CheckRange("a memset", fill.to(), fill.bytes(), true);
        },
        [&](const wire::Copy& copy) { return CheckCopy(copy); },
        [&](const wire::Gemm&) { return refuse(); }, [&](const wire::Script&) { return refuse(); },
        [&](EmptyStep) { return refuse(); });
  }

  absl::Status CheckPreparation() const {
    const bool has_weights = std::ranges::any_of(scope_.tensors(), &wire::Scope::Tensor::weight);
    uint64_t uploaded = 0;
    for (int i = 0; i < list_.prepare_size(); ++i) {
      const wire::Step& step = list_.prepare(i);
      RETURN_IF_ERROR(CheckStep(step, i));

      const auto* copy = StepAs<wire::Copy>(step);
      const bool is_upload = copy != nullptr && copy->from().space() == wire::SPACE_TABLE;
      if (!is_upload && !has_weights)
        return Invalid("this problem has no weights, so nothing can be prepared");
      uploaded += is_upload ? copy->bytes() : 0;
    }
    return uploaded <= limits::kUploadBytes ? absl::OkStatus()
                                            : Invalid("a table is uploaded more than once");
  }

  const wire::LaunchList& list_;
  const wire::Module& module_;
  const wire::Scope& scope_;
  const wire::Target& target_;
  bool preparing_ = false;
};

}  // namespace

absl::Status CheckGeometry(const wire::Launch& launch, const wire::Target& target) {
  const wire::Dim3& block = launch.block();
  RETURN_IF_ERROR(CheckDim3("grid", launch.grid(), INT32_MAX, 65535, 65535));
  RETURN_IF_ERROR(CheckDim3("block", block, 1024, 1024, 64));
  if (const uint32_t threads = block.x() * block.y() * block.z(); threads > 1024) {
    return Invalid("the block has ", threads, " threads, over the limit of 1024");
  }
  if (launch.shared_bytes() > static_cast<uint32_t>(target.max_shared_bytes())) {
    return Invalid(launch.shared_bytes(), " bytes of shared memory are over the limit of ",
                   target.max_shared_bytes());
  }
  if (launch.carveout() > 100) return Invalid("the shared memory carveout is over 100%");
  return launch.has_cluster() ? CheckCluster(launch) : absl::OkStatus();
}

absl::Status CheckScratch(const wire::LaunchList& list, const wire::Target& target) {
  if (list.scratch_size() > limits::kScratchTensors)
    return Invalid("more than ", limits::kScratchTensors, " scratch tensors");
  uint64_t left = target.max_scratch_bytes();
  for (const wire::Scratch& scratch : list.scratch()) {
    if (!IsIdentifier(scratch.name()) || scratch.name().size() > limits::kScratchNameBytes)
      return Invalid("a scratch tensor has a bad name");
    if (scratch.bytes() == 0) return Invalid("the scratch tensor ", scratch.name(), " is empty");
    if (scratch.bytes() > left)
      return Invalid("the scratch is over the limit of ", target.max_scratch_bytes() >> 20, " MiB");
    left -= scratch.bytes();
  }
  return absl::OkStatus();
}

absl::Status CheckLaunchList(const wire::LaunchList& list, const wire::Module& module,
                             const wire::Scope& scope, const wire::Target& target) {
  return ListChecker(list, module, scope, target).Run();
}

}  // namespace kernseal
