#include "evaluator/runner/gpu_executor.h"

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/step.h"
#include "evaluator/runner/schedule.h"

namespace kernseal {
namespace {

// The stamps are the turn's first and last, and then those after each step.
constexpr size_t kFirstStamp = 0;
constexpr size_t kLastStamp = 1;
constexpr size_t kFirstStepStamp = 2;
constexpr uint64_t kAllStampsBytes = (kFirstStepStamp + limits::kSteps) * sizeof(uint64_t);

// CUDA allows a larger cluster only to a kernel that asks for it.
constexpr uint32_t kPortableClusterBlocks = 8;

uint32_t Volume(const wire::Dim3& size) { return size.x() * size.y() * size.z(); }

absl::Status CheckResources(CUfunction kernel, const std::string& name,
                            const wire::Launch& launch) {
  const uint32_t max_threads = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  const uint32_t max_shared =
      cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);

  const uint32_t threads = Volume(launch.block());
  if (threads > max_threads) {
    const int registers = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS);
    return Invalid(name, " is launched with ", threads, " threads, but its ", registers,
                   " registers or its launch bounds allow ", max_threads);
  }

  if (launch.shared_bytes() > max_shared) {
    return Invalid(name, " is launched with ", launch.shared_bytes(),
                   " bytes of dynamic shared memory, but its static shared memory leaves ",
                   max_shared);
  }
  return absl::OkStatus();
}

// A cluster's size comes from the launch, or from the kernel's own declaration.
absl::Status AllowCluster(CUfunction kernel, const wire::Launch& launch) {
  const int width = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  const int height = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  const int depth = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  const uint32_t blocks = std::max<uint32_t>(Volume(launch.cluster()), width * height * depth);

  if (blocks <= kPortableClusterBlocks) return absl::OkStatus();
  return CU(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

// Fails if the kernel cannot be launched so.
absl::Status PrepareLaunch(CUfunction kernel, const std::string& name, const wire::Launch& launch) {
  RETURN_IF_ERROR(CheckResources(kernel, name, launch));
  return AllowCluster(kernel, launch);
}

// For a turn that ended with this error.
wire::Fault FaultOf(CUresult error) {
  switch (error) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
      return MakeFault(
          v1::MEMORY_FAULT,
          "an illegal memory access: outside a tensor or shared memory, or a write to an input");
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
      return MakeFault(v1::MEMORY_FAULT, cuda::Describe(error));
    case CUDA_ERROR_ECC_UNCORRECTABLE:
      return MakeFault(v1::INCONCLUSIVE, "the GPU's memory failed: " + cuda::Describe(error));
    default:
      return MakeFault(v1::RUNTIME_ERROR, "the kernel stopped: " + cuda::Describe(error));
  }
}

bool IsBarePart(wire::Part part) {
  return part == wire::PART_BARE || part == wire::PART_BARE_NOTHING;
}

// Stamps that a kernel has forged can run backwards.
uint64_t Elapsed(uint64_t from, uint64_t to) { return to > from ? to - from : 0; }

}  // namespace

absl::Status GpuExecutor::Start(const wire::Start& start) {
  // The driver reads these as it starts.
  setenv("CUDA_VISIBLE_DEVICES", start.gpu_uuid().c_str(), 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);

  toolkit_libraries_ = start.toolkit_libraries();
  RETURN_IF_ERROR(cuda::LoadDriver(start.cuda_library()));
  ASSIGN_OR_RETURN(context_, cuda::Context::Open(start.gpu_uuid()));
  streams_.SetMainStream(stream());

  ASSIGN_OR_RETURN(clock_, cuda::Module::Load(start.clock(), context_));
  ASSIGN_OR_RETURN(stamps_, cuda::Region::Create(context_, kAllStampsBytes, /*shareable=*/false));

  if (host_ == nullptr) return absl::OkStatus();
  return host_->Open(start.cuda_library(), reinterpret_cast<uint64_t>(stream()));
}

absl::Status GpuExecutor::Attach(Fd gate) {
  ASSIGN_OR_RETURN(gate_, cuda::HostPages::Map(gate.get(), sizeof(cuda::GatePages)));
  return Capture(wire::PART_NOTHING);
}

Executor::Reply GpuExecutor::Load(const wire::Module& module, std::vector<Fd> /*descriptors*/) {
  DropGraphsOfList();

  absl::StatusOr<std::unique_ptr<cuda::Module>> loaded = cuda::Module::Load(module, context_);
  if (absl::IsResourceExhausted(loaded.status())) return loaded.status();
  if (!loaded.ok()) {
    return Faulted(v1::COMPILE_ERROR,
                   "the GPU cannot load the binary: " + Message(loaded.status()));
  }
  module_ = *std::move(loaded);
  if (host_ != nullptr) host_->SetPrecision(module.library_precision());

  kernel_names_.clear();
  for (const wire::Kernel& kernel : module.kernels()) kernel_names_.push_back(kernel.expression());

  return ReserveLocalMemory();
}

// Growing the stack at launch would wait for the stream, which by then waits for the judge.
Executor::Reply GpuExecutor::ReserveLocalMemory() const {
  int most_bytes = 0;
  for (size_t i = 0; i < kernel_names_.size(); ++i) {
    const int bytes = cuda::Attribute(module_->kernels()[i], CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    if (bytes > limits::kLocalBytes) {
      const std::string need = absl::StrCat(kernel_names_[i], " needs ", bytes, " bytes");
      const std::string message = absl::StrCat(
          need, " of local memory for each thread, over the limit of ", limits::kLocalBytes);
      return Faulted(v1::INVALID_PLAN, message);
    }
    most_bytes = std::max(most_bytes, bytes);
  }

  size_t stack_bytes = 0;
  RETURN_IF_ERROR(CU(cuCtxGetLimit, &stack_bytes, CU_LIMIT_STACK_SIZE));
  if (static_cast<size_t>(most_bytes) > stack_bytes) {
    RETURN_IF_ERROR(CU(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, most_bytes));
  }
  return wire::RunnerReply();
}

Executor::Reply GpuExecutor::Bind(const wire::Bind& bind, std::vector<Fd> descriptors) {
  DropGraphsOfList();
  list_ = bind.list();
  RETURN_IF_ERROR(memory_.MapTensors(context_, bind, descriptors, module_->variables()));

  ASSIGN_OR_RETURN(wire::RunnerReply reply, PrepareSteps());
  if (reply.has_fault()) return reply;

  if (host_ != nullptr) {
    ASSIGN_OR_RETURN(reply, host_->Bind(bind, memory_.addresses().tensors));
    if (reply.has_fault() || reply.workspace_bytes() > 0) return reply;
  }

  RETURN_IF_ERROR(memory_.UploadTables(context_, list_));
  RETURN_IF_ERROR(streams_.Prepare(list_.steps()));
  uploads_ = UploadWatch(list_, memory_.addresses(), stream());

  const absl::Status captured = CaptureList();
  if (captured.ok()) return reply;
  if (absl::IsResourceExhausted(captured)) return captured;

  // The empty graph was captured the same way, so what fails now is the launch list.
  return Faulted(v1::INVALID_PLAN, "the GPU refuses a launch: " + Message(captured));
}

Executor::Reply GpuExecutor::PerformOnce(const wire::LaunchList& list,
                                         std::vector<uint64_t> tensors) {
  list_ = list;
  memory_.UseTensors({.tensors = std::move(tensors), .symbols = module_->variables()});

  ASSIGN_OR_RETURN(const wire::RunnerReply reply, PrepareSteps());
  if (reply.has_fault()) return reply;
  RETURN_IF_ERROR(memory_.UploadTables(context_, list_));

  RETURN_IF_ERROR(EnqueueInOrder(list_.prepare(), /*stamp_each=*/false));
  RETURN_IF_ERROR(EnqueueInOrder(list_.steps(), /*stamp_each=*/false));

  const CUresult result = cuda::Api().cuStreamSynchronize(stream());
  return result == CUDA_SUCCESS ? reply : ReplyWith(FaultOf(result));
}

// Readies the tensor maps, the kernels and cuBLAS. The reply has the first thing that the GPU
// cannot do as its fault, or else names the library that the list calls.
Executor::Reply GpuExecutor::PrepareSteps() {
  absl::Status refusal = memory_.EncodeTensorMaps(list_);
  const auto on_launch = [&](const wire::Launch& launch) {
    CUfunction kernel = module_->kernels()[launch.kernel()];
    refusal.Update(PrepareLaunch(kernel, kernel_names_[launch.kernel()], launch));
    return absl::OkStatus();
  };

  wire::RunnerReply reply;
  const auto on_gemm = [&](const wire::Gemm& gemm) -> absl::Status {
    RETURN_IF_ERROR(PrepareCublas(gemm));
    reply.set_library(cublas_->version());
    return absl::OkStatus();
  };

  const auto on_fill = [](const wire::Fill&) { return absl::OkStatus(); };
  const auto on_copy = [](const wire::Copy&) { return absl::OkStatus(); };
  const auto on_call = [&](const wire::Call&) {
    return host_ != nullptr ? absl::OkStatus() : Internal("a library step needs a library runner");
  };
  const auto on_script = [](const wire::Script&) { return Internal("a script needs Python"); };
  const auto on_empty = [](EmptyStep) { return Internal("a step is empty"); };

  for (const Steps* steps : {&list_.prepare(), &list_.steps()}) {
    for (const wire::Step& step : *steps) {
      RETURN_IF_ERROR(
          VisitStep(step, on_launch, on_gemm, on_fill, on_copy, on_call, on_script, on_empty));
    }
  }

  if (!refusal.ok()) return Faulted(v1::INVALID_PLAN, Message(refusal));
  return reply;
}

absl::Status GpuExecutor::PrepareCublas(const wire::Gemm& gemm) {
  if (cublas_ == nullptr) {
    ASSIGN_OR_RETURN(cublas_, Cublas::Load(toolkit_libraries_, context_));
  }

  // A first call loads the kernel that cuBLAS chooses.
  RETURN_IF_ERROR(cublas_->Multiply(gemm, memory_.addresses().tensors));
  return CU(cuStreamSynchronize, stream());
}

// They hold the module's kernels and the tensors' addresses. Those of the empty turns hold neither.
void GpuExecutor::DropGraphsOfList() {
  std::erase_if(graphs_, [](const auto& graph) { return !IsEmptyPart(graph.first); });
}

// Few lists are played bare or step by step, so those graphs are left until Arm asks for them.
absl::Status GpuExecutor::CaptureList() {
  RETURN_IF_ERROR(Capture(wire::PART_UNSPECIFIED));
  if (list_.prepare().empty()) return absl::OkStatus();
  return Capture(wire::PART_PREPARE);
}

// Makes that part's graph, unless it exists.
absl::Status GpuExecutor::Capture(wire::Part part) {
  if (graphs_.contains(part)) return absl::OkStatus();

  // The capture must end, even if a step is refused.
  RETURN_IF_ERROR(CU(cuStreamBeginCapture, stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  absl::Status status = EnqueueTurn(part);
  CUgraph captured = nullptr;
  status.Update(CU(cuStreamEndCapture, stream(), &captured));

  CUgraphExec instance = nullptr;
  if (status.ok()) status = CU(cuGraphInstantiate, &instance, captured, 0);
  if (captured != nullptr) cuda::Api().cuGraphDestroy(captured);
  RETURN_IF_ERROR(status);
  graphs_[part].reset(instance);

  RETURN_IF_ERROR(CU(cuGraphUpload, instance, stream()));
  return CU(cuStreamSynchronize, stream());
}

absl::Status GpuExecutor::EnqueueTurn(wire::Part part) const {
  if (part == wire::PART_BARE) return EnqueueAsScheduled(list_.steps());
  // A stamp that nobody reads is the least that a kernel can do.
  if (part == wire::PART_BARE_NOTHING) return EnqueueStamp(kFirstStamp);

  RETURN_IF_ERROR(EnqueueStamp(kFirstStamp));
  if (part == wire::PART_UNSPECIFIED) {
    RETURN_IF_ERROR(EnqueueAsScheduled(list_.steps()));
  } else if (part == wire::PART_PREPARE) {
    RETURN_IF_ERROR(EnqueueInOrder(list_.prepare(), /*stamp_each=*/false));
  } else if (part == wire::PART_STEP_BY_STEP) {
    RETURN_IF_ERROR(EnqueueInOrder(list_.steps(), /*stamp_each=*/true));
  }
  RETURN_IF_ERROR(EnqueueStamp(kLastStamp));

  // Reading the stamps back after `done` would cost two more changes of context.
  const CUdeviceptr on_host = gate_->device() + offsetof(cuda::GatePages, stamps);
  return clock_->LaunchOne(cuda::kPublishKernel, {stamps(), on_host}, stream());
}

absl::Status GpuExecutor::EnqueueAsScheduled(const Steps& steps) const {
  const Schedule schedule = MakeSchedule(steps);
  if (schedule.loose_ends.empty()) return EnqueueInOrder(steps, /*stamp_each=*/false);

  const auto enqueue_step = [this](const wire::Step& step, CUstream own, bool may_overlap) {
    return EnqueueStep(step, own, may_overlap);
  };
  return streams_.Enqueue(steps, schedule, enqueue_step);
}

// All in stream 0, whatever streams they name.
absl::Status GpuExecutor::EnqueueInOrder(const Steps& steps, bool stamp_each) const {
  for (int i = 0; i < steps.size(); ++i) {
    RETURN_IF_ERROR(EnqueueStep(steps[i], stream(), /*may_overlap=*/false));
    if (stamp_each) RETURN_IF_ERROR(EnqueueStamp(kFirstStepStamp + i));
  }
  return absl::OkStatus();
}

absl::Status GpuExecutor::EnqueueStep(const wire::Step& step, CUstream stream,
                                      bool may_overlap) const {
  const Addresses& addresses = memory_.addresses();

  return VisitStep(
      step,
      [&](const wire::Launch& launch) {
        return module_->Launch(launch, addresses, stream, may_overlap);
      },
      [&](const wire::Fill& fill) {
        const auto value = static_cast<uint8_t>(fill.value());
        return CU(cuMemsetD8Async, addresses.Of(fill.to()), value, fill.bytes(), stream);
      },
      [&](const wire::Copy& copy) {
        const CUdeviceptr to = addresses.Of(copy.to());
        const CUdeviceptr from = addresses.Of(copy.from());
        return CU(cuMemcpyDtoDAsync, to, from, copy.bytes(), stream);
      },
      [&](const wire::Call&) { return EnqueueCall(step); },
      [&](const wire::Gemm& gemm) { return cublas_->Multiply(gemm, addresses.tensors); },
      [](const wire::Script&) { return Internal("a script needs Python"); },
      [](EmptyStep) { return Internal("a step is empty"); });
}

// The step must be one of the bound list's own. It goes into stream 0.
absl::Status GpuExecutor::EnqueueCall(const wire::Step& step) const {
  const auto index_in = [&](const Steps& steps) {
    const auto is_it = [&](const wire::Step& other) { return &other == &step; };
    return static_cast<int>(std::ranges::find_if(steps, is_it) - steps.begin());
  };
  const int untimed_index = index_in(list_.prepare());
  const bool prepares = untimed_index < list_.prepare_size();

  ASSIGN_OR_RETURN(const wire::RunnerReply reply,
                   host_->Perform(prepares, prepares ? untimed_index : index_in(list_.steps())));
  return reply.has_fault() ? Invalid(reply.fault().message()) : absl::OkStatus();
}

absl::Status GpuExecutor::EnqueueStamp(size_t index) const {
  const CUdeviceptr stamp = stamps() + index * sizeof(uint64_t);
  return clock_->LaunchOne(cuda::kStampKernel, {stamp}, stream());
}

Executor::Reply GpuExecutor::Arm(const wire::Arm& arm) {
  return QueueTurn(arm, /*sets_started=*/IsBarePart(arm.part()));
}

Executor::Reply GpuExecutor::QueueTurn(const wire::Arm& arm, bool sets_started) {
  armed_ = arm.part();
  RETURN_IF_ERROR(Capture(armed_));

  const uint32_t token = arm.token();
  RETURN_IF_ERROR(CU(cuStreamWaitValue32, stream(), go(), token, CU_STREAM_WAIT_VALUE_EQ));
  if (sets_started) {
    const CUdeviceptr started = gate_->device() + offsetof(cuda::GatePages, started);
    RETURN_IF_ERROR(
        CU(cuStreamWriteValue32, stream(), started, token, CU_STREAM_WRITE_VALUE_DEFAULT));
  }
  RETURN_IF_ERROR(CU(cuGraphLaunch, graphs_[armed_].get(), stream()));
  RETURN_IF_ERROR(CU(cuStreamWriteValue32, stream(), done(), token, CU_STREAM_WRITE_VALUE_DEFAULT));
  return wire::RunnerReply();
}

Executor::Reply GpuExecutor::Collect() {
  const CUresult result = cuda::Api().cuStreamSynchronize(stream());
  if (result != CUDA_SUCCESS) return ReplyWith(FaultOf(result));

  const auto* pages = static_cast<const cuda::GatePages*>(gate_->host());
  const volatile uint64_t* published = pages->stamps;
  wire::RunnerReply reply;
  if (!IsBarePart(armed_))
    reply.set_elapsed_ns(Elapsed(published[kFirstStamp], published[kLastStamp]));

  if (armed_ == wire::PART_STEP_BY_STEP) RETURN_IF_ERROR(AddStepTimes(reply));
  if (!uploads_.empty()) RETURN_IF_ERROR(WatchUploads(reply));
  return reply;
}

absl::Status GpuExecutor::WatchUploads(wire::RunnerReply& reply) {
  if (armed_ == wire::PART_PREPARE) return uploads_.Remember();
  if (armed_ != wire::PART_UNSPECIFIED && armed_ != wire::PART_BARE) return absl::OkStatus();

  // Work of this context before the judge's last stamp would be charged to the turn.
  RETURN_IF_ERROR(CU(cuStreamWaitValue32, stream(), go(), 0, CU_STREAM_WAIT_VALUE_EQ));
  return uploads_.ReportChanged(reply);
}

absl::Status GpuExecutor::AddStepTimes(wire::RunnerReply& reply) const {
  std::vector<uint64_t> times(kFirstStepStamp + list_.steps_size());
  const size_t bytes = times.size() * sizeof(uint64_t);
  RETURN_IF_ERROR(CU(cuMemcpyDtoHAsync, times.data(), stamps(), bytes, stream()));
  RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));

  uint64_t previous = times[kFirstStamp];
  for (size_t i = kFirstStepStamp; i < times.size(); ++i) {
    reply.add_step_ns(Elapsed(previous, times[i]));
    previous = times[i];
  }
  return absl::OkStatus();
}

}  // namespace kernseal
