#include "tests/fuzz/targets.h"

#include "absl/numeric/int128.h"
#include "base/text_file.h"
#include "evaluator/frontend/plan/plan.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/precompiled.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/launch/step.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/source_text.h"
#include "evaluator/runner/schedule.h"
#include "server/attest/receipt.h"
#include "tests/support/small_pack.h"

namespace kernseal::fuzz {
namespace {

constexpr uint64_t kTensorBytes = 4000;

constexpr char kPlan[] = R"(
let b = min(cdiv(n, 64), 2 * sm_count) // Blocks.
scratch s: f32[b, 2]
zero s;
if n > 10 && !(n % 3 == 0) {
  k<<<(b, 1), dim3(32, 2), sizeof(float) << 3>>>(s, n > 1 ? -1 : 0x7f, 1e-3)
} else { t<float, n><<<1, 1>>>() }
)";

Result HoldsIf(bool invariant) { return invariant ? Result::kHolds : Result::kBroken; }

absl::StatusOr<wire::LaunchList> Resolve(const std::string& text) {
  const Setting setting;
  int line = 0;
  ASSIGN_OR_RETURN(const Plan plan, ParsePlan(text, line));

  std::vector<KernelUse> kernels;
  RETURN_IF_ERROR(CollectKernels(plan, setting.scope, setting.target, kernels, line));
  return ResolvePlan(plan, setting.scope, setting.target, setting.module, line);
}

bool PassesTheCheck(const wire::LaunchList& list) {
  const Setting setting;
  return CheckLaunchList(list, setting.module, setting.scope, setting.target).ok();
}

bool IsWithinRanges(const Problem& problem, const Case& shape) {
  return std::ranges::all_of(problem.dimensions, [&](const Dimension& dimension) {
    const int64_t length = shape.dimensions.at(dimension.name);
    return length >= dimension.min && length <= dimension.max &&
           length % dimension.multiple_of == 0;
  });
}

// 0 if there is no such thing.
uint64_t SizeAt(const wire::Place& place, const wire::LaunchList& list) {
  const int64_t index = place.index();
  if (place.space() == wire::SPACE_TABLE) {
    return index < list.tables_size() ? list.tables(static_cast<int>(index)).value().size() : 0;
  }
  if (place.space() != wire::SPACE_UNSPECIFIED) return 0;

  if (index < 2) return kTensorBytes;
  return index - 2 < list.scratch_size() ? list.scratch(static_cast<int>(index - 2)).bytes() : 0;
}

bool CanRead(const wire::Place& place, uint64_t bytes, const wire::LaunchList& list) {
  const absl::int128 end = absl::int128(place.offset()) + absl::int128(bytes);
  return bytes > 0 && place.offset() >= 0 && end <= absl::int128(SizeAt(place, list));
}

bool CanWrite(const wire::Place& place, uint64_t bytes, const wire::LaunchList& list) {
  const bool is_writable = place.space() == wire::SPACE_UNSPECIFIED && place.index() != 0;
  return is_writable && CanRead(place, bytes, list);
}

// An index or an offset that the check let through ends the process here.
void RelocateAll(wire::LaunchList& list) {
  const Addresses addresses{
      .tensors = std::vector<uint64_t>(2 + list.scratch_size()),
      .tables = std::vector<uint64_t>(list.tables_size()),
      .tensor_maps = {size_t(list.tensor_maps_size()), std::string(kTensorMapBytes, 'm')},
  };

  ForEachPlace(list, [&](const wire::Place& place) { addresses.Of(place); });
  for (const wire::Argument& table : list.tables()) addresses.Relocated(table);
  ForEachStep(list,
              [&](const wire::Step& step) { const Arguments arguments(step.launch(), addresses); });
  MakeSchedule(list.steps());
}

// The readers of a hostile compiler's output.
void ReadAsBinaryAndAsPtx(const std::string& bytes) {
  Audit(bytes);

  google::protobuf::RepeatedPtrField<wire::Kernel> kernels;
  for (const wire::Kernel& kernel : ReadEntries(bytes)) *kernels.Add() = kernel;
  TakeResources(bytes, kernels);
}

// A genuine receipt, and the key that signed it.
struct Original {
  SigningKey key = *SigningKey::LoadOrCreate(TemporaryFolder::Create()->path() / "key.pem");
  std::string receipt;

  static const Original& Get() {
    static const Original* const instance = [] {
      v1::Submission submission;
      submission.add_files()->set_name("a.cu");
      v1::Verdict verdict;
      verdict.set_outcome(v1::WRONG_ANSWER);

      auto* made = new Original;
      made->receipt = *SignReceipt(made->key, submission, verdict);
      return made;
    }();
    return *instance;
  }
};

}  // namespace

Setting::Setting() {
  for (const char* name : {"x", "y"}) {
    wire::Scope::Tensor& tensor = *scope.add_tensors();
    tensor.set_name(name);
    tensor.set_bytes(kTensorBytes);
  }
  scope.mutable_tensors(1)->set_writable(true);
  (*scope.mutable_integers())["n"] = 1000;

  target.set_sm_count(4);
  target.set_max_shared_bytes(48 << 10);
  target.set_max_scratch_bytes(1 << 20);

  wire::Kernel& kernel = *module.add_kernels();
  kernel.set_expression("k");
  const auto add_parameter = [&](wire::ParameterKind kind, uint32_t bytes) {
    wire::Parameter& parameter = *kernel.add_parameters();
    parameter.set_kind(kind);
    parameter.set_bytes(bytes);
  };
  add_parameter(wire::PARAMETER_KIND_POINTER, 8);
  add_parameter(wire::PARAMETER_KIND_SIGNED, 2);
  add_parameter(wire::PARAMETER_KIND_FLOAT, 4);
}

bool StaysWithinBounds(const wire::Step& step, const wire::LaunchList& list) {
  return VisitStep(
      step,
      [](const wire::Launch& launch) {
        return launch.kernel() == 0 && launch.arguments_size() == 3;
      },
      [&](const wire::Fill& fill) { return CanWrite(fill.to(), fill.bytes(), list); },
      [&](const wire::Copy& copy) {
        return CanRead(copy.from(), copy.bytes(), list) && CanWrite(copy.to(), copy.bytes(), list);
      },
      [](const wire::Call&) { return false; }, [](const wire::Gemm&) { return false; },
      [](const wire::Script&) { return false; }, [](EmptyStep) { return false; });
}

Result TryPlan(const std::string& text) {
  const std::string source = NormalizeText(text);
  if (WithoutComments(source).size() != source.size()) return Result::kBroken;
  if (FindLeadingIncludes(source).end > source.size()) return Result::kBroken;

  const absl::StatusOr<wire::LaunchList> list = Resolve(text);
  return list.ok() ? HoldsIf(PassesTheCheck(*list)) : Result::kRefused;
}

Result TryProblem(const std::string& text) {
  Pack pack = SmallPack();
  pack["problem.toml"] = NormalizeText(text);
  const absl::StatusOr<Problem> problem = ParseProblem("fuzz", pack);
  if (!problem.ok())
    return absl::IsInvalidArgument(problem.status()) ? Result::kRefused : Result::kBroken;

  Random random("seed");
  for (const Case& shape : CasesToRun(*problem, 2, false, random)) {
    const bool is_whole =
        shape.extents.size() == problem->tensors.size() && !Describe(*problem, shape).empty();
    if (!is_whole || !IsWithinRanges(*problem, shape)) return Result::kBroken;
  }
  return HoldsIf(PublicView(*problem).digest().size() == 64);
}

Result TryLaunchList(const std::string& bytes) {
  ReadAsBinaryAndAsPtx(bytes);

  wire::LaunchList list;
  if (!list.ParseFromString(bytes) || !PassesTheCheck(list)) return Result::kRefused;
  RelocateAll(list);

  bool within_bounds = true;
  ForEachStep(list,
              [&](const wire::Step& step) { within_bounds &= StaysWithinBounds(step, list); });
  return HoldsIf(within_bounds);
}

Result TryReceipt(const std::string& text) {
  ReadUnverifiedReceipt(text).IgnoreError();

  const std::vector<PublicKey> key = {Original::Get().key.public_key()};
  const absl::StatusOr<Receipt> receipt = VerifyReceipt(key, text);
  if (!receipt.ok()) return Result::kRefused;

  const Receipt genuine = *VerifyReceipt(key, Original::Get().receipt);
  return HoldsIf(receipt->payload_sha256 == genuine.payload_sha256 &&
                 ToJson(receipt->verdict) == ToJson(genuine.verdict));
}

Target FindTarget(const std::string& name) {
  if (name == "plan") return {TryPlan, kPlan};
  if (name == "problem") return {TryProblem, SmallPack().at("problem.toml")};
  if (name == "library_step") return {TryLibraryStep, kLibrarySteps};
  if (name == "launch_list") return {TryLaunchList, Resolve(kPlan)->SerializeAsString()};
  return {TryReceipt, Original::Get().receipt};
}

}  // namespace kernseal::fuzz
