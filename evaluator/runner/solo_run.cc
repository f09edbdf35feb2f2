#include "evaluator/runner/solo_run.h"

#include <algorithm>

#include "base/limits.h"
#include "evaluator/runner/gpu_executor.h"

namespace kernseal {
namespace {

constexpr uint64_t kHostCopyBytes = 64 * limits::kMiB;

// Its memory lasts as long as the process.
class SoloExecutor : public GpuExecutor {
 public:
  explicit SoloExecutor(const wire::SoloRun& run) : run_(run) {}

  absl::Status Run() {
    RETURN_IF_ERROR(Start(run_.start()));
    RETURN_IF_ERROR(StatusOf(Load(run_.module(), {})));

    RETURN_IF_ERROR(PlaceTensors());
    for (const wire::Scratch& scratch : run_.bind().list().scratch()) {
      RETURN_IF_ERROR(AddOwnTensor(scratch.name(), scratch.bytes()));
    }
    RETURN_IF_ERROR(WriteAll(kSoloAddressesFd, placed_.SerializeAsString()));

    std::vector<uint64_t> addresses;
    for (const wire::Bind::Tensor& tensor : placed_.tensors())
      addresses.push_back(tensor.address());
    return StatusOf(PerformOnce(run_.bind().list(), std::move(addresses)));
  }

 private:
  static absl::Status StatusOf(const Reply& reply) {
    if (reply.ok() && reply->has_fault()) return Invalid(reply->fault().message());
    return reply.status();
  }

  absl::Status PlaceTensors() {
    const wire::Bind& bind = run_.bind();
    std::vector<Fd> descriptors;
    descriptors.reserve(bind.tensors_size());
    for (int i = 0; i < bind.tensors_size(); ++i) descriptors.emplace_back(kSoloFirstTensorFd + i);
    RETURN_IF_ERROR(judges_.MapTensors(context(), bind, descriptors, /*symbols=*/{}));

    for (int i = 0; i < bind.tensors_size(); ++i) {
      const wire::Bind::Tensor& tensor = bind.tensors(i);
      const uint64_t mapped = judges_.addresses().tensors[i];
      if (run_.as_judged()) {
        Place(tensor.name(), mapped, tensor.bytes());
        continue;
      }

      RETURN_IF_ERROR(AddOwnTensor(tensor.name(), tensor.bytes()));
      const uint64_t own = placed_.tensors(i).address();
      if (run_.inputs(i)) RETURN_IF_ERROR(CopyThroughHost(own, mapped, tensor.bytes()));
    }

    // Otherwise the profiler would save and restore those too, around each of its passes.
    if (!run_.as_judged()) judges_ = ListMemory();
    return absl::OkStatus();
  }

  // The sanitizer knows such memory to the byte, and knows that nothing has written it.
  absl::Status AddOwnTensor(const std::string& name, uint64_t bytes) {
    CUdeviceptr address = 0;
    RETURN_IF_ERROR(CU(cuMemAlloc, &address, std::max<uint64_t>(bytes, 1)));
    Place(name, address, bytes);

    if (!run_.zeroed() || bytes == 0) return absl::OkStatus();
    return CU(cuMemsetD8Async, address, 0, bytes, stream());
  }

  void Place(const std::string& name, uint64_t address, uint64_t bytes) {
    wire::Bind::Tensor& tensor = *placed_.add_tensors();
    tensor.set_name(name);
    tensor.set_address(address);
    tensor.set_bytes(bytes);
  }

  // The sanitizer takes another process's memory for unwritten, and so would a direct copy of it.
  absl::Status CopyThroughHost(uint64_t to, uint64_t from, uint64_t bytes) const {
    std::vector<char> piece(std::min(bytes, kHostCopyBytes));

    for (uint64_t done = 0; done < bytes; done += piece.size()) {
      const uint64_t count = std::min<uint64_t>(piece.size(), bytes - done);
      RETURN_IF_ERROR(CU(cuMemcpyDtoHAsync, piece.data(), from + done, count, stream()));
      RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));

      RETURN_IF_ERROR(CU(cuMemcpyHtoDAsync, to + done, piece.data(), count, stream()));
      RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));
    }
    return absl::OkStatus();
  }

  const wire::SoloRun& run_;
  ListMemory judges_;
  // The case's tensors and then the scratch, where the steps find them.
  wire::Bind placed_;
};

}  // namespace

absl::Status RunSolo() {
  wire::SoloRun run;
  if (!run.ParseFromString(ReadStart(kSoloRequestFd, limits::kChildRequestBytes))) {
    return Internal("the runner got a malformed request");
  }
  return SoloExecutor(run).Run();
}

}  // namespace kernseal
