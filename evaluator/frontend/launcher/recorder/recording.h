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

// Turns CUDA calls into steps, for a launcher or for an extension of a Python answer. A subclass
// says what becomes of them. The one that was made last gets all calls, for as long as there are
// any. Not thread-safe; submitted code can start no thread.
//
// No member returns an error. What cannot be recorded is refused, which sends the fault to the
// worker and ends the process. `call` is always the function whose use was the cause.
//
// It shares its process with submitted code, so its refusals are only for clear messages: the
// worker checks the list again.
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

  Recording(const Recording&) = delete;
  virtual ~Recording() = default;
  static Recording& Get();

  [[noreturn]] void Refuse(v1::Outcome outcome, const std::string& message,
                           const std::string& call = "");

  // Comes before a binary is loaded, with all its kernels. Its units have the cubins from this on.
  void Expect(const google::protobuf::RepeatedPtrField<wire::Kernel>& kernels,
              uint32_t first_cubin);

  // nvcc's start-up code makes these calls as the binary is loaded. Host code knows a kernel by the
  // address of its `stub`, and a variable by that of its `shadow`. A kernel that was not expected
  // is ignored.
  void RegisterFunction(uint32_t unit, const void* stub, const std::string& symbol);
  void RegisterVariable(uint32_t unit, const void* shadow, const std::string& symbol,
                        uint64_t bytes);
  bool IsKernel(const void* stub) const { return functions_.contains(stub); }

  // Each of these refuses a pointer or a handle that it does not know.
  Function& FunctionAt(const void* stub);
  char* AddressOfVariable(const void* shadow, const char* call);
  uint64_t BytesOfVariable(const void* shadow, const char* call);
  size_t StreamOf(cudaStream_t stream);
  wire::Place PlaceOf(const void* address, const char* call);

  // New scratch, of at least one byte.
  virtual void* Allocate(uint64_t bytes, const char* call) = 0;
  virtual void Free(void* address) = 0;

  // Each adds a step, and copies what it needs of host memory at once. A fill or a copy of no bytes
  // adds none, and a copy from host to host is simply done.
  void Launch(const void* stub, const Configuration& configuration, void** arguments,
              std::span<const cudaLaunchAttribute> attributes);
  void Fill(void* to, int value, uint64_t bytes, cudaStream_t stream, const char* call);
  void Copy(void* to, const void* from, uint64_t bytes, cudaStream_t stream, const char* call);

  const wire::Target& target() const { return target_; }
  Memory& memory() { return memory_; }
  StreamOrder& order() { return order_; }
  // Those of the <<<>>> launches whose arguments are being evaluated.
  std::vector<Configuration>& configurations() { return configurations_; }

 protected:
  explicit Recording(wire::Target target);

  // Sends the fault, and ends the process.
  virtual void End(const wire::Fault& fault) = 0;
  virtual void AddStep(wire::Step step, cudaStream_t stream) = 0;
  // For a copy from the host's memory.
  virtual void Upload(const wire::Place& to, const void* from, uint64_t bytes, cudaStream_t stream,
                      const char* call) = 0;

  // It has the kernels and the variables that were used so far, and one list with the tensor maps.
  wire::RecordReply& reply() { return reply_; }
  wire::LaunchList& list() { return list_; }

 private:
  // A __device__ or __constant__ variable. It gets its address at its first use.
  struct Variable {
    wire::Variable declared;
    char* address = nullptr;
  };

  std::string NameOf(const wire::Kernel& kernel) const;
  Variable& VariableAt(const void* shadow, const char* call);
  uint32_t AddKernel(const wire::Kernel& kernel);
  void Apply(const cudaLaunchAttribute& attribute, const Function& function, wire::Launch& launch);

  const wire::Target target_;
  wire::RecordReply reply_;
  wire::LaunchList& list_;

  std::vector<wire::Kernel> expected_kernels_;
  uint32_t first_cubin_ = 0;

  Memory memory_;
  StreamOrder order_;
  // By stub, and by shadow.
  std::map<const void*, Function> functions_;
  std::map<const void*, Variable> variables_;
  std::vector<Configuration> configurations_;
};

// The step that copies a table to this place.
wire::Step UploadStep(const wire::Place& to, uint32_t table, uint64_t bytes);

// From now on, a crash that comes from following a stand-in address is refused in those words.
void ExplainBadAccesses();

// The handle of a stream or an event is its number plus this. The first few values are CUDA's own
// streams.
inline constexpr uintptr_t kFirstHandle = 0x1000;

// The message for any way of asking L2 to keep lines.
inline constexpr char kNoPersistence[] =
    "L2 persistence cannot be set: the problem decides which inputs start hot";

}  // namespace kernseal::recorder
