#include "tests/fuzz/targets.h"

#include "base/text_file.h"
#include "evaluator/frontend/plan/plan.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/precompiled.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/source_text.h"
#include "evaluator/runner/schedule.h"
#include "server/attest/receipt.h"
#include "tests/support/small_pack.h"

namespace kernseal::fuzz {
namespace {

constexpr char kPlan[] =
    "let b = min(cdiv(n, 64), 2 * sm_count) // Blocks.\nscratch s: f32[b, 2]\nzero s;\n"
    "if n > 10 && !(n % 3 == 0) { k<<<(b, 1), dim3(32, 2), sizeof(float) << 3>>>(s, n > 1 ? -1 : "
    "0x7f, 1e-3) }\n"
    "else { t<float, n><<<1, 1>>>() }\n";

absl::StatusOr<wire::LaunchList> Resolve(const std::string& text) {
  const Setting setting;
  int line = 0;
  ASSIGN_OR_RETURN(const Plan plan, ParsePlan(text, line));
  std::vector<KernelUse> kernels;
  RETURN_IF_ERROR(CollectKernels(plan, setting.scope, setting.target, kernels, line));
  return ResolvePlan(plan, setting.scope, setting.target, setting.module, line);
}

struct Original {
  SigningKey key = *SigningKey::LoadOrCreate(TemporaryFolder::Create()->path() / "key.pem");
  std::string receipt;

  static const Original& Get() {
    static const Original* const instance = [] {
      auto* made = new Original;
      v1::Submission submission;
      submission.add_files()->set_name("a.cu");
      v1::Verdict verdict;
      verdict.set_outcome(v1::WRONG_ANSWER);
      made->receipt = *SignReceipt(made->key, submission, verdict);
      return made;
    }();
    return *instance;
  }
};

}  // namespace

Setting::Setting() {
  scope.add_tensors()->set_name("x");
  scope.add_tensors()->set_name("y");
  scope.mutable_tensors(1)->set_writable(true);
  (*scope.mutable_integers())["n"] = 1000;
  target.set_sm_count(4);
  target.set_max_shared_bytes(48 << 10);
  target.set_max_scratch_bytes(1 << 20);
  wire::Kernel& kernel = *module.add_kernels();
  kernel.set_expression("k");
  for (const auto& [kind, bytes] : {std::pair(wire::PARAMETER_KIND_POINTER, 8),
                                    {wire::PARAMETER_KIND_SIGNED, 2},
                                    {wire::PARAMETER_KIND_FLOAT, 4}}) {
    wire::Parameter& parameter = *kernel.add_parameters();
    parameter.set_kind(kind);
    parameter.set_bytes(bytes);
  }
}

bool PlanHolds(const std::string& text) {
  const std::string source = NormalizeText(text);
  if (WithoutComments(source).size() != source.size() ||
      FindLeadingIncludes(source).end > source.size())
    return false;
  const Setting setting;
  const absl::StatusOr<wire::LaunchList> list = Resolve(text);
  return !list.ok() || CheckLaunchList(*list, setting.module, setting.scope, setting.target).ok();
}

bool ProblemHolds(const std::string& text) {
  Pack pack = SmallPack();
  pack["problem.toml"] = NormalizeText(text);
  const absl::StatusOr<Problem> problem = ParseProblem("fuzz", pack);
  if (!problem.ok()) return absl::IsInvalidArgument(problem.status());
  Random random("seed");
  for (const Case& shape : CasesToRun(*problem, 2, false, random)) {
    if (shape.extents.size() != problem->tensors.size() || Describe(*problem, shape).empty())
      return false;
  }
  return PublicView(*problem).digest().size() == 64;
}

bool LaunchListHolds(const std::string& bytes) {
  Audit(bytes);
  google::protobuf::RepeatedPtrField<wire::Kernel> kernels;
  for (const wire::Kernel& kernel : ReadEntries(bytes)) *kernels.Add() = kernel;
  TakeResources(bytes, kernels);
  const Setting setting;
  wire::LaunchList list;
  if (!list.ParseFromString(bytes) ||
      !CheckLaunchList(list, setting.module, setting.scope, setting.target).ok())
    return true;
  const Addresses addresses{
      .tensors = std::vector<uint64_t>(2 + list.scratch_size()),
      .tables = std::vector<uint64_t>(list.tables_size()),
      .tensor_maps = {size_t(list.tensor_maps_size()), std::string(kTensorMapBytes, 'm')}};
  // An index or an offset that the check let through ends the process here.
  ForEachPlace(list, [&](const wire::Place& place) { addresses.Of(place); });
  for (const wire::Argument& table : list.tables()) addresses.Relocated(table);
  MakeSchedule(list.steps());
  return std::ranges::all_of(list.steps(), [&](const wire::Step& step) {
    if (step.has_launch()) return Arguments(step.launch(), addresses).pointers()[2] != nullptr;
    return (step.has_fill() ? step.fill().to() : step.copy().to()).index() != 0;
  });
}

bool ReceiptHolds(const std::string& text) {
  ReadUnverifiedReceipt(text).IgnoreError();
  const std::vector<PublicKey> key = {Original::Get().key.public_key()};
  const absl::StatusOr<Receipt> receipt = VerifyReceipt(key, text);
  return !receipt.ok() ||
         ToJson(receipt->verdict) == ToJson(VerifyReceipt(key, Original::Get().receipt)->verdict);
}

Target FindTarget(const std::string& name) {
  if (name == "plan") return {PlanHolds, kPlan};
  if (name == "problem") return {ProblemHolds, SmallPack().at("problem.toml")};
  if (name == "launch_list") return {LaunchListHolds, Resolve(kPlan)->SerializeAsString()};
  return {ReceiptHolds, Original::Get().receipt};
}

}  // namespace kernseal::fuzz
