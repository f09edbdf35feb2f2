// What one run of a launcher has done so far. The stand-in runtime's C functions reach it through
// Recording::Get.
#pragma once

#include <driver_types.h>
#include <vector_types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "evaluator/frontend/launcher/recorder/memory.h"
#include "evaluator/frontend/launcher/recorder/stream_order.h"

namespace kernseal::recorder {

// Turns a launcher's CUDA calls into a launch list. There is one for the process, and it is never
// destroyed. Not thread-safe; a launcher can start no thread.
//
// No member returns an error. What cannot be recorded is refused, which sends the fault to the
// worker and ends the process. `call` is always the function whose use was the cause.
//
// It shares its process with the launcher, so its refusals are only for clear messages: the judge
// checks the list again.
class Recording {
 public:
  // A kernel, and what the launcher has set for it.
  struct Function {
    wire::Kernel kernel;
    // As cudaFuncSetAttribute left them. A negative carveout leaves the choice to the driver.
    int64_t max_dynamic_shared_bytes = 0;
    int carveout = -1;
    bool large_clusters = false;
  };

  // What stands between <<< and >>>.
  struct Configuration {
    dim3 grid;
    dim3 block;
    size_t shared_bytes = 0;
    cudaStream_t stream = nullptr;
  };

  // Call Start once, before any Get. The request must have one scope.
  static Recording& Start(wire::RecordRequest request);
  static Recording& Get();

  // Both send the reply and end the process.
  [[noreturn]] void Refuse(v1::Outcome outcome, const std::string& message,
                           const std::string& call = "");
  [[noreturn]] void Finish();

  // These choose the part of the list that later steps go to.
  void StartPreparing() { steps_ = list_.mutable_prepare(); }
  void StartTimedSteps();

  // nvcc's start-up code makes these calls as the launcher is loaded. Host code knows a kernel by
  // the address of its `stub`, and a variable by that of its `shadow`. A kernel that the request
  // lacks is ignored.
  void RegisterFunction(const void* stub, const std::string& symbol);
  void RegisterVariable(const void* shadow, const std::string& symbol, uint64_t bytes);
  bool IsKernel(const void* stub) const { return functions_.contains(stub); }

  // Each of these refuses a pointer or a handle that it does not know.
  Function& FunctionAt(const void* stub);
  char* AddressOfVariable(const void* shadow, const char* call);
  uint64_t BytesOfVariable(const void* shadow, const char* call);
  size_t StreamOf(cudaStream_t stream);
  wire::Place PlaceOf(const void* address, const char* call);

  // New scratch, which is never freed. Null for no bytes.
  void* Allocate(uint64_t bytes, const char* call);

  // Each adds a step, and copies what it needs of host memory at once. A fill or a copy of no bytes
  // adds none, and a copy from host to host is simply done.
  void Launch(const void* stub, const Configuration& configuration, void** arguments,
              std::span<const cudaLaunchAttribute> attributes);
  void Fill(void* to, int value, uint64_t bytes, cudaStream_t stream, const char* call);
  void Copy(void* to, const void* from, uint64_t bytes, cudaStream_t stream, const char* call);

  const wire::Scope& scope() const { return request_.scopes(0); }
  const wire::Target& target() const { return request_.target(); }
  Memory& memory() { return memory_; }
  StreamOrder& order() { return order_; }
  // Those of the <<<>>> launches whose arguments are being evaluated.
  std::vector<Configuration>& configurations() { return configurations_; }

 private:
  explicit Recording(wire::RecordRequest request);

  std::string NameOf(const wire::Kernel& kernel) const;
  const wire::Variable& VariableAt(const void* shadow, const char* call);
  uint32_t AddKernel(const wire::Kernel& kernel);
  wire::Step& AddStep(cudaStream_t stream);
  void Apply(const cudaLaunchAttribute& attribute, const Function& function, wire::Launch& launch);
  void Upload(const wire::Place& to, const void* from, uint64_t bytes, cudaStream_t stream,
              const char* call);

  const wire::RecordRequest request_;
  wire::RecordReply reply_;
  // The reply's only list, and the part of it that new steps go to.
  wire::LaunchList& list_;
  google::protobuf::RepeatedPtrField<wire::Step>* steps_;

  Memory memory_;
  StreamOrder order_;
  // By stub, and by shadow.
  std::map<const void*, Function> functions_;
  std::map<const void*, wire::Variable> variables_;
  std::vector<Configuration> configurations_;
  uint64_t uploaded_bytes_ = 0;
};

// The handle of a stream or an event is its number plus this. The first few values are CUDA's own
// streams.
inline constexpr uintptr_t kFirstHandle = 0x1000;

// The message for any way of asking L2 to keep lines.
inline constexpr char kNoPersistence[] =
    "L2 persistence cannot be set: the problem decides which inputs start hot";

}  // namespace kernseal::recorder
