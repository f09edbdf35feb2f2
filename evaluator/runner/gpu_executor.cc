#include "evaluator/runner/gpu_executor.h"

#include <algorithm>
#include <cstdlib>

namespace kernseal {
namespace {

// Every resident thread gets this much, so a larger frame could take the judge's memory.
constexpr int kMaxLocalBytes = 16 << 10;

}  // namespace

absl::Status GpuExecutor::Start(const wire::Start& start) {
  setenv("CUDA_VISIBLE_DEVICES", start.gpu_uuid().c_str(), 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  toolkit_libraries_ = start.toolkit_libraries();
  RETURN_IF_ERROR(cuda::LoadDriver(start.cuda_library()));
  ASSIGN_OR_RETURN(context_, cuda::Context::Open(start.gpu_uuid()));
  ASSIGN_OR_RETURN(clock_, cuda::Module::Load(start.clock(), context_));
  ASSIGN_OR_RETURN(stamps_, cuda::Region::Create(context_, 2 * sizeof(uint64_t), false));
  return absl::OkStatus();
}

absl::Status GpuExecutor::Attach(Fd gate) {
  ASSIGN_OR_RETURN(gate_, cuda::HostPages::Map(gate.get(), sizeof(cuda::GatePages)));
  ASSIGN_OR_RETURN(empty_graph_, Capture({}));
  return absl::OkStatus();
}

Executor::Reply GpuExecutor::Load(const wire::Module& module, std::vector<Fd> /*descriptors*/) {
  graph_.reset();
  auto loaded = cuda::Module::Load(module, context_);
  if (absl::IsResourceExhausted(loaded.status())) return loaded.status();
  if (!loaded.ok())
    return Faulted(v1::COMPILE_ERROR, absl::StrCat("the GPU cannot load the binary: ", loaded.status().message()));
  module_ = *std::move(loaded);
  kernel_names_.clear();
  int local_bytes = 0;
  for (int i = 0; i < module.kernels_size(); ++i) {
    kernel_names_.push_back(module.kernels(i).expression());
    local_bytes = std::max(local_bytes, cuda::Attribute(module_->kernels()[i], CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    if (local_bytes > kMaxLocalBytes) {
      return Faulted(v1::INVALID_PLAN,
                     absl::StrCat(kernel_names_.back(), " needs ", local_bytes, " bytes of local memory ",
                                  "for each thread, over the limit of ", kMaxLocalBytes));
    }
  }
  // Growing the stack at launch would wait for the stream, which by then waits for the judge.
  size_t stack_bytes = 0;
  RETURN_IF_ERROR(CU(cuCtxGetLimit, &stack_bytes, CU_LIMIT_STACK_SIZE));
  if (static_cast<size_t>(local_bytes) > stack_bytes)
    RETURN_IF_ERROR(CU(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, local_bytes));
  return wire::RunnerReply();
}

absl::Status GpuExecutor::CheckFits(const wire::Launch& launch) const {
  CUfunction kernel = module_->kernels()[launch.kernel()];
  const std::string& name = kernel_names_[launch.kernel()];
  const uint32_t threads = launch.block().x() * launch.block().y() * launch.block().z();
  const uint32_t max_threads = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  const uint32_t max_shared = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (threads > max_threads) {
    return Invalid(name, " is launched with ", threads, " threads, but its ",
                   cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS), " registers or its launch bounds allow ",
                   max_threads);
  }
  if (launch.shared_bytes() > max_shared) {
    return Invalid(name, " is launched with ", launch.shared_bytes(),
                   " bytes of dynamic shared memory, but its static ", "shared memory leaves ", max_shared);
  }
  return absl::OkStatus();
}

absl::Status GpuExecutor::PrepareLibrary(const wire::Gemm& gemm) {
  if (cublas_ == nullptr) {
    ASSIGN_OR_RETURN(cublas_, Cublas::Load(toolkit_libraries_, context_));
  }
  // A first call loads the kernel that cuBLAS chooses.
  RETURN_IF_ERROR(cublas_->Multiply(gemm, addresses_));
  return CU(cuStreamSynchronize, stream());
}

Executor::Reply GpuExecutor::Bind(const wire::Bind& bind, std::vector<Fd> descriptors) {
  graph_.reset();
  regions_.clear();
  addresses_.clear();
  for (int i = 0; i < bind.tensors_size(); ++i) {
    const wire::Bind::Tensor& tensor = bind.tensors(i);
    ASSIGN_OR_RETURN(regions_.emplace_back(),
                     cuda::Region::Import(context_, descriptors[i].get(), tensor.region_bytes(), tensor.writable()));
    addresses_.push_back(regions_.back()->address() + tensor.offset());
  }
  wire::RunnerReply reply;
  for (const wire::Step& step : bind.list().steps()) {
    if (step.has_gemm()) {
      RETURN_IF_ERROR(PrepareLibrary(step.gemm()));
      reply.set_library(cublas_->version());
    } else if (const absl::Status fits = step.has_launch() ? CheckFits(step.launch()) : absl::OkStatus(); !fits.ok()) {
      return Faulted(v1::INVALID_PLAN, Message(fits));
    }
  }
  absl::StatusOr<Graph> graph = Capture(bind);
  if (absl::IsResourceExhausted(graph.status())) return graph.status();
  // The empty graph was captured the same way, so what fails now is the launch list.
  if (!graph.ok())
    return Faulted(v1::INVALID_PLAN, absl::StrCat("the GPU refuses a launch: ", graph.status().message()));
  graph_ = *std::move(graph);
  return reply;
}

absl::Status GpuExecutor::Enqueue(const wire::Bind& bind) const {
  RETURN_IF_ERROR(clock_->LaunchOne(cuda::kStampKernel, {stamps()}, stream()));
  for (const wire::Step& step : bind.list().steps()) {
    if (step.has_launch()) RETURN_IF_ERROR(module_->Launch(step.launch(), addresses_, stream()));
    if (step.has_gemm()) RETURN_IF_ERROR(cublas_->Multiply(step.gemm(), addresses_));
    if (step.has_zero()) {
      const uint32_t tensor = step.zero().tensor();
      RETURN_IF_ERROR(
          CU(cuMemsetD8Async, addresses_[tensor], 0, bind.tensors(static_cast<int>(tensor)).bytes(), stream()));
    }
  }
  RETURN_IF_ERROR(clock_->LaunchOne(cuda::kStampKernel, {stamps() + sizeof(uint64_t)}, stream()));
  // Reading the stamps back after `done` would cost two more changes of context.
  return clock_->LaunchOne(cuda::kPublishKernel, {stamps(), gate_->device() + offsetof(cuda::GatePages, stamps)},
                           stream());
}

absl::StatusOr<GpuExecutor::Graph> GpuExecutor::Capture(const wire::Bind& bind) const {
  RETURN_IF_ERROR(CU(cuStreamBeginCapture, stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  absl::Status status = Enqueue(bind);
  CUgraph captured = nullptr;
  status.Update(CU(cuStreamEndCapture, stream(), &captured));
  CUgraphExec instance = nullptr;
  if (status.ok()) status = CU(cuGraphInstantiate, &instance, captured, 0);
  if (captured != nullptr) cuda::Api().cuGraphDestroy(captured);
  RETURN_IF_ERROR(status);
  Graph graph(instance);
  RETURN_IF_ERROR(CU(cuGraphUpload, instance, stream()));
  RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));
  return graph;
}

Executor::Reply GpuExecutor::Arm(const wire::Arm& arm) {
  RETURN_IF_ERROR(CU(cuStreamWaitValue32, stream(), gate_->device() + offsetof(cuda::GatePages, go), arm.token(),
                     CU_STREAM_WAIT_VALUE_EQ));
  RETURN_IF_ERROR(CU(cuGraphLaunch, (arm.empty() ? empty_graph_ : graph_).get(), stream()));
  RETURN_IF_ERROR(CU(cuStreamWriteValue32, stream(), done(), arm.token(), CU_STREAM_WRITE_VALUE_DEFAULT));
  return wire::RunnerReply();
}

Executor::Reply GpuExecutor::Collect() {
  switch (const CUresult result = cuda::Api().cuStreamSynchronize(stream())) {
    case CUDA_SUCCESS:
      break;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
      return Faulted(v1::MEMORY_FAULT,
                     "an illegal memory access: outside a tensor or shared memory, or a write to an input");
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
      return Faulted(v1::MEMORY_FAULT, cuda::Describe(result));
    case CUDA_ERROR_ECC_UNCORRECTABLE:
      return Faulted(v1::INCONCLUSIVE, "the GPU's memory failed: " + cuda::Describe(result));
    default:
      return Faulted(v1::RUNTIME_ERROR, "the kernel stopped: " + cuda::Describe(result));
  }
  const volatile uint64_t* stamps = static_cast<const cuda::GatePages*>(gate_->host())->stamps;
  wire::RunnerReply reply;
  reply.set_elapsed_ns(stamps[1] > stamps[0] ? stamps[1] - stamps[0] : 0);
  return reply;
}

}  // namespace kernseal
