// The tensors of one case, in a backend's memory.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/device/oracle_tools.h"

namespace kernseal {

// The CaseTensors of a real device. Every buffer that a runner gets is first overwritten, and the
// slack around a writable tensor holds a pattern that CheckSlack looks for.
class CaseMemory : public CaseTensors {
 public:
  // The backend, the kernels and the problem must outlive the result.
  static absl::StatusOr<std::unique_ptr<CaseMemory>> Allocate(Backend& backend,
                                                              const JudgeKernels& kernels,
                                                              const Problem& problem,
                                                              const Case& shape);

  const OracleTensors& for_oracle() const { return for_oracle_; }

  MaybeFault Bind(Runner& runner, const wire::LaunchList& list) override;
  bool HasPreparation(const Runner& runner) const override;
  absl::Status PoisonScratch(const Runner& runner) override;
  absl::Status ZeroScratch(const Runner& runner) override;
  absl::Status PoisonOutputs() override;
  absl::Status RevealHeldInputs() override;
  absl::Status WarmHotInputs() override;
  absl::Status CopyOutputs(OutputsAre role) override;
  MaybeFault CheckSlack(const Runner& runner) override;
  absl::StatusOr<SharedTensors> Share() override;

 private:
  // A tensor that a runner maps. It ends as near to the end of its buffer as its alignment allows,
  // so that an access far beyond it meets unmapped addresses.
  struct SharedTensor {
    std::string name;
    std::shared_ptr<Buffer> buffer;
    uint64_t bytes = 0;
    // An output or scratch.
    bool writable = false;

    uint64_t offset() const;
    Address address() const { return buffer->address() + offset(); }
  };

  struct Binding {
    bool prepares = false;
    std::vector<SharedTensor> scratch;
  };

  CaseMemory(Backend& backend, const JudgeKernels& kernels, const Problem& problem)
      : backend_(backend), kernels_(kernels), problem_(problem) {}

  absl::Status AddTensor(const Tensor& tensor, uint64_t bytes);
  absl::StatusOr<SharedTensor> AllocateShared(const std::string& name, uint64_t bytes,
                                              bool writable);
  absl::StatusOr<Address> AllocatePrivate(uint64_t bytes, uint8_t slack = kSlackByte);
  absl::StatusOr<SharedTensor> ScratchFor(const wire::Scratch& wanted,
                                          const std::vector<SharedTensor>& taken);

  absl::Status AddScratch(const wire::Scratch& wanted, Binding& binding);
  absl::StatusOr<SharedTensors> Describe(const std::vector<const SharedTensor*>& tensors);
  // `bind` lacks only its tensors.
  MaybeFault SendBinding(Runner& runner, wire::Bind bind);

  bool IsHeldBack(const Tensor& tensor) const;
  // The case's tensors and then the runner's scratch, as its list numbers them.
  std::vector<const SharedTensor*> TensorsOf(const Runner& runner) const;
  absl::Status Poison(const std::vector<SharedTensor>& tensors);

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Problem& problem_;

  // Indexed like the problem's tensors.
  std::vector<SharedTensor> tensors_;
  std::map<const Runner*, Binding> bindings_;
  std::vector<std::unique_ptr<Buffer>> private_buffers_;
  OracleTensors for_oracle_;
  // One word for each writable tensor, which stays 0 while its slack is whole.
  Address slack_results_ = 0;
};

}  // namespace kernseal
