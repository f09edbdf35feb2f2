#include "evaluator/oracle/pack_oracle.h"

#include <map>
#include <string>
#include <utility>

#include "evaluator/oracle/input_drawer.h"
#include "evaluator/oracle/kernel_arguments.h"
#include "evaluator/oracle/output_comparer.h"
#include "evaluator/oracle/pack_routines.h"

namespace kernseal {
namespace {

bool ChangesInputs(const Flaw& flaw) {
  using enum Flaw::Kind;
  return flaw.kind == kConstant || flaw.kind == kOtherInput || flaw.kind == kCoarseInputs ||
         flaw.kind == kNarrowInputs || flaw.kind == kNoisyInputs;
}

// Owns what the drawer and the comparer share. Between them, it spoils the outputs of a turn that
// has a flaw.
class PackOracle : public Oracle {
 public:
  PackOracle(Backend& backend, const JudgeKernels& kernels, const Problem& problem,
             const Case& shape, OracleTensors tensors, PackRoutines routines)
      : backend_(backend),
        kernels_(kernels),
        problem_(problem),
        shape_(shape),
        tensors_(std::move(tensors)),
        routines_(std::move(routines)),
        drawer_(kernels, problem, shape, tensors_, routines_),
        comparer_(backend, kernels, problem, shape, tensors_, routines_) {}
  PackOracle(const PackOracle&) = delete;

  absl::Status AllocateWorkspace() { return comparer_.AllocateWorkspace(); }

  absl::Status DrawInputs(const Turn& turn) override { return drawer_.Draw(turn); }

  absl::Status CheckOutputs(const Turn& turn, TurnResult& result) override {
    if (turn.flaw.kind != Flaw::Kind::kNone) {
      // The side may have had other inputs, but the reference must have the true ones.
      Turn without_flaw = turn;
      without_flaw.flaw = {};
      if (ChangesInputs(turn.flaw)) RETURN_IF_ERROR(drawer_.Draw(without_flaw));
      RETURN_IF_ERROR(SpoilOutputs(turn.flaw));
    }

    return comparer_.Check(turn, result);
  }

 private:
  absl::Status SpoilOutputs(const Flaw& flaw) const {
    const Address address = tensors_.outputs[flaw.output];
    const int64_t bytes = shape_.extents[flaw.output].bytes;

    switch (flaw.kind) {
      case Flaw::Kind::kZeros:
        return backend_.Fill(address, 0, bytes);
      case Flaw::Kind::kCopyOfInput:
        return kernels_.Copy(address, tensors_.inputs[flaw.input], bytes);
      case Flaw::Kind::kDroppedTile:
        return Spoil(flaw.output, Damage::kZeroTile);
      case Flaw::Kind::kConstant:
        for (const size_t output : Outputs(problem_)) {
          RETURN_IF_ERROR(Spoil(output, Damage::kBroadcastFirst));
        }
        break;
      case Flaw::Kind::kVariant:
        return RunVariant(problem_.variants[flaw.variant]);
      // The last four lie wholly in the inputs that the side had.
      case Flaw::Kind::kNone:
      case Flaw::Kind::kOtherInput:
      case Flaw::Kind::kCoarseInputs:
      case Flaw::Kind::kNarrowInputs:
      case Flaw::Kind::kNoisyInputs:
        break;
    }
    return absl::OkStatus();
  }

  absl::Status RunVariant(const Variant& variant) const {
    wire::Run run;
    run.set_variant(variant.name);
    return routines_.Run(PackKernel::kVariant, run);
  }

  absl::Status Spoil(size_t output, Damage damage) const {
    std::vector<TensorView> views = ViewsOf(problem_, shape_, output, tensors_.outputs[output]);
    // One tile in all, and in the last view, which a count in 32 bits would never reach.
    if (damage == Damage::kZeroTile) views = {views.back()};

    for (const TensorView& view : views) {
      const DamageArguments arguments{.tensor = view, .damage = damage, .mantissa_bits = 0};
      RETURN_IF_ERROR(kernels_.Run("Spoil", view.elements, arguments));
    }
    return absl::OkStatus();
  }

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Problem& problem_;
  const Case& shape_;

  const OracleTensors tensors_;
  PackRoutines routines_;
  // These refer to the two above, so they must come after them.
  const InputDrawer drawer_;
  OutputComparer comparer_;
};

// The case's tensors, by the names that the pack's plans have for them.
std::map<std::string, Address> NameTensors(const Problem& problem, const OracleTensors& tensors) {
  std::map<std::string, Address> named;
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    named[tensor.name] = tensors.inputs[i];
    if (tensor.is_output()) named[tensor.name + "_actual"] = tensors.outputs[i];
  }
  return named;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Oracle>> MakePackOracle(const OracleTools& tools,
                                                       const Problem& problem,
                                                       const CompiledCase& compiled,
                                                       OracleTensors tensors) {
  std::map<std::string, Address> known = NameTensors(problem, tensors);
  ASSIGN_OR_RETURN(PackRoutines routines,
                   PackRoutines::Bind(tools, problem, compiled, std::move(known), tensors.buffers));

  auto oracle = std::make_unique<PackOracle>(tools.backend, tools.kernels, problem, compiled.shape,
                                             std::move(tensors), std::move(routines));
  RETURN_IF_ERROR(oracle->AllocateWorkspace());
  return oracle;
}

}  // namespace kernseal
