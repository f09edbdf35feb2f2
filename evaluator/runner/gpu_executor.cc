#include "evaluator/runner/gpu_executor.h"

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/step.h"
#include "evaluator/runner/schedule.h"

namespace kernseal {
namespace {

// The stamps are the turn's first and last, and then those after each step.
constexpr uint64_t kFirstStepStamp = 2;

constexpr auto kIsOfAList = [](const auto& graph) { return graph.first != wire::PART_NOTHING; };

}  // namespace

absl::Status GpuExecutor::Start(const wire::Start& start) {
  setenv("CUDA_VISIBLE_DEVICES", start.gpu_uuid().c_str(), 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  toolkit_libraries_ = start.toolkit_libraries();
  RETURN_IF_ERROR(cuda::LoadDriver(start.cuda_library()));
  ASSIGN_OR_RETURN(context_, cuda::Context::Open(start.gpu_uuid()));
  ASSIGN_OR_RETURN(clock_, cuda::Module::Load(start.clock(), context_));
  ASSIGN_OR_RETURN(
      stamps_,
      cuda::Region::Create(context_, (kFirstStepStamp + limits::kSteps) * sizeof(uint64_t), false));
  streams_[0] = stream();
  return absl::OkStatus();
}

absl::Status GpuExecutor::Attach(Fd gate) {
  ASSIGN_OR_RETURN(gate_, cuda::HostPages::Map(gate.get(), sizeof(cuda::GatePages)));
  return Capture(wire::PART_NOTHING);
}

Executor::Reply GpuExecutor::Load(const wire::Module& module, std::vector<Fd> /*descriptors*/) {
  std::erase_if(graphs_, kIsOfAList);
  auto loaded = cuda::Module::Load(module, context_);
  if (absl::IsResourceExhausted(loaded.status())) return loaded.status();
  if (!loaded.ok())
    return Faulted(v1::COMPILE_ERROR,
                   absl::StrCat("the GPU cannot load the binary: ", loaded.status().message()));
  module_ = *std::move(loaded);
  kernel_names_.clear();
  int local_bytes = 0;
  for (int i = 0; i < module.kernels_size(); ++i) {
    kernel_names_.push_back(module.kernels(i).expression());
    local_bytes = std::max(
        local_bytes, cuda::Attribute(module_->kernels()[i], CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    if (local_bytes > limits::kLocalBytes) {
      return Faulted(
          v1::INVALID_PLAN,
          absl::StrCat(kernel_names_.back(), " needs ", local_bytes, " bytes of local memory ",
                       "for each thread, over the limit of ", limits::kLocalBytes));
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
  const uint32_t max_shared =
      cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (threads > max_threads) {
    return Invalid(name, " is launched with ", threads, " threads, but its ",
                   cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS),
                   " registers or its launch bounds allow ", max_threads);
  }
  if (launch.shared_bytes() > max_shared) {
    return Invalid(name, " is launched with ", launch.shared_bytes(),
                   " bytes of dynamic shared memory, but its static ", "shared memory leaves ",
                   max_shared);
  }
  constexpr uint32_t kPortableBlocks = 8;
  const wire::Dim3& cluster = launch.cluster();
  const int required = cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) *
                       cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT) *
                       cuda::Attribute(kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  if (std::max<uint32_t>(cluster.x() * cluster.y() * cluster.z(), required) <= kPortableBlocks)
    return absl::OkStatus();
  return CU(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

absl::Status GpuExecutor::PrepareLibrary(const wire::Gemm& gemm) {
  if (cublas_ == nullptr) {
    ASSIGN_OR_RETURN(cublas_, Cublas::Load(toolkit_libraries_, context_));
  }
  // A first call loads the kernel that cuBLAS chooses.
  RETURN_IF_ERROR(cublas_->Multiply(gemm, addresses_.tensors));
  return CU(cuStreamSynchronize, stream());
}

absl::Status GpuExecutor::EncodeTensorMaps() {
  for (const wire::TensorMap& map : list_.tensor_maps()) {
    ASSIGN_OR_RETURN(addresses_.tensor_maps.emplace_back(),
                     cuda::Encode(map, addresses_.Of(map.base())));
  }
  return absl::OkStatus();
}

absl::Status GpuExecutor::UploadTables() {
  if (list_.tables().empty()) return absl::OkStatus();
  constexpr size_t kAlignment = 256;
  if (tables_ == nullptr) {
    ASSIGN_OR_RETURN(
        tables_,
        cuda::Region::Create(context_, limits::kUploadBytes + limits::kSteps * kAlignment, false));
  }
  std::string bytes;
  for (const wire::Argument& table : list_.tables()) {
    addresses_.tables.push_back(tables_->address() + bytes.size());
    bytes += addresses_.Relocated(table);
    bytes.resize((bytes.size() + kAlignment - 1) / kAlignment * kAlignment);
  }
  RETURN_IF_ERROR(CU(cuMemcpyHtoDAsync, tables_->address(), bytes.data(), bytes.size(), stream()));
  return CU(cuStreamSynchronize, stream());
}

absl::Status GpuExecutor::MakeStreamsAndEvents() {
  const Schedule schedule = MakeSchedule(list_.steps());
  for (const uint32_t number : schedule.side_streams) {
    if (!streams_.contains(number))
      RETURN_IF_ERROR(CU(cuStreamCreate, &streams_[number], CU_STREAM_NON_BLOCKING));
  }
  while (!schedule.loose_ends.empty() && std::ssize(events_) <= list_.steps_size()) {
    CUevent event = nullptr;
    RETURN_IF_ERROR(CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    events_.emplace_back(event);
  }
  return absl::OkStatus();
}

Executor::Reply GpuExecutor::Bind(const wire::Bind& bind, std::vector<Fd> descriptors) {
  std::erase_if(graphs_, kIsOfAList);
  regions_.clear();
  list_ = bind.list();
  addresses_ = {.symbols = module_->variables()};
  for (int i = 0; i < bind.tensors_size(); ++i) {
    const wire::Bind::Tensor& tensor = bind.tensors(i);
    std::shared_ptr<cuda::AddressRange>& range = ranges_[tensor.address()];
    if (range == nullptr) {
      ASSIGN_OR_RETURN(range,
                       cuda::AddressRange::Reserve(tensor.address(), tensor.reserved_bytes()));
    }
    ASSIGN_OR_RETURN(regions_.emplace_back(),
                     cuda::Region::Import(context_, descriptors[i].get(), tensor.region_bytes(),
                                          tensor.writable(), range));
    addresses_.tensors.push_back(regions_.back()->address() + tensor.offset());
  }
  wire::RunnerReply reply;
  absl::Status fits = EncodeTensorMaps();
  for (const Steps* steps : {&list_.prepare(), &list_.steps()}) {
    for (const wire::Step& step : *steps) {
      RETURN_IF_ERROR(VisitStep(
          step,
          [&](const wire::Launch& launch) {
            fits.Update(CheckFits(launch));
            return absl::OkStatus();
          },
          [&](const wire::Gemm& gemm) {
            RETURN_IF_ERROR(PrepareLibrary(gemm));
            reply.set_library(cublas_->version());
            return absl::OkStatus();
          },
          [](const wire::Fill&) { return absl::OkStatus(); },
          [](const wire::Copy&) { return absl::OkStatus(); },
          [](const wire::Script&) { return Internal("a script needs Python"); },
          [](EmptyStep) { return Internal("a step is empty"); }));
    }
  }
  if (!fits.ok()) return Faulted(v1::INVALID_PLAN, Message(fits));
  RETURN_IF_ERROR(UploadTables());
  RETURN_IF_ERROR(MakeStreamsAndEvents());
  absl::Status captured = Capture(wire::PART_UNSPECIFIED);
  if (captured.ok() && !list_.prepare().empty()) captured = Capture(wire::PART_PREPARE);
  if (absl::IsResourceExhausted(captured)) return captured;
  // The empty graph was captured the same way, so what fails now is the launch list.
  return captured.ok() ? reply
                       : Faulted(v1::INVALID_PLAN,
                                 absl::StrCat("the GPU refuses a launch: ", captured.message()));
}

absl::Status GpuExecutor::Enqueue(const wire::Step& step, CUstream stream, bool may_overlap) const {
  return VisitStep(
      step,
      [&](const wire::Launch& launch) {
        return module_->Launch(launch, addresses_, stream, may_overlap);
      },
      [&](const wire::Fill& fill) {
        const auto value = static_cast<uint8_t>(fill.value());
        return CU(cuMemsetD8Async, addresses_.Of(fill.to()), value, fill.bytes(), stream);
      },
      [&](const wire::Copy& copy) {
        const CUdeviceptr to = addresses_.Of(copy.to());
        const CUdeviceptr from = addresses_.Of(copy.from());
        return CU(cuMemcpyDtoDAsync, to, from, copy.bytes(), stream);
      },
      [&](const wire::Gemm& gemm) { return cublas_->Multiply(gemm, addresses_.tensors); },
      [](const wire::Script&) { return Internal("a script needs Python"); },
      [](EmptyStep) { return Internal("a step is empty"); });
}

absl::Status GpuExecutor::EnqueueInOrder(const Steps& steps, bool stamp_each) const {
  for (int i = 0; i < steps.size(); ++i) {
    RETURN_IF_ERROR(Enqueue(steps[i], stream(), false));
    if (stamp_each)
      RETURN_IF_ERROR(clock_->LaunchOne(
          cuda::kStampKernel, {stamps() + (kFirstStepStamp + i) * sizeof(uint64_t)}, stream()));
  }
  return absl::OkStatus();
}

absl::Status GpuExecutor::EnqueueOnStreams(const Steps& steps) const {
  const Schedule schedule = MakeSchedule(steps);
  if (schedule.loose_ends.empty()) return EnqueueInOrder(steps, false);
  CUevent start = events_[steps.size()].get();
  RETURN_IF_ERROR(CU(cuEventRecord, start, stream()));
  for (const uint32_t number : schedule.side_streams)
    RETURN_IF_ERROR(CU(cuStreamWaitEvent, streams_.at(number), start, 0));
  for (int i = 0; i < steps.size(); ++i) {
    CUstream own = streams_.at(steps[i].stream());
    for (const uint32_t earlier : steps[i].after())
      RETURN_IF_ERROR(CU(cuStreamWaitEvent, own, events_[earlier].get(), 0));
    RETURN_IF_ERROR(Enqueue(steps[i], own, schedule.overlaps[i]));
    if (schedule.awaited[i]) RETURN_IF_ERROR(CU(cuEventRecord, events_[i].get(), own));
  }
  for (const uint32_t step : schedule.loose_ends)
    RETURN_IF_ERROR(CU(cuStreamWaitEvent, stream(), events_[step].get(), 0));
  return absl::OkStatus();
}

absl::Status GpuExecutor::EnqueueTurn(wire::Part part) const {
  RETURN_IF_ERROR(clock_->LaunchOne(cuda::kStampKernel, {stamps()}, stream()));
  if (part == wire::PART_UNSPECIFIED) RETURN_IF_ERROR(EnqueueOnStreams(list_.steps()));
  if (part == wire::PART_PREPARE) RETURN_IF_ERROR(EnqueueInOrder(list_.prepare(), false));
  if (part == wire::PART_STEP_BY_STEP) RETURN_IF_ERROR(EnqueueInOrder(list_.steps(), true));
  RETURN_IF_ERROR(clock_->LaunchOne(cuda::kStampKernel, {stamps() + sizeof(uint64_t)}, stream()));
  // Reading the stamps back after `done` would cost two more changes of context.
  return clock_->LaunchOne(cuda::kPublishKernel,
                           {stamps(), gate_->device() + offsetof(cuda::GatePages, stamps)},
                           stream());
}

absl::Status GpuExecutor::Capture(wire::Part part) {
  if (graphs_.contains(part)) return absl::OkStatus();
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

Executor::Reply GpuExecutor::Arm(const wire::Arm& arm) {
  armed_ = arm.part();
  RETURN_IF_ERROR(Capture(armed_));
  RETURN_IF_ERROR(CU(cuStreamWaitValue32, stream(), gate_->device() + offsetof(cuda::GatePages, go),
                     arm.token(), CU_STREAM_WAIT_VALUE_EQ));
  RETURN_IF_ERROR(CU(cuGraphLaunch, graphs_[armed_].get(), stream()));
  RETURN_IF_ERROR(
      CU(cuStreamWriteValue32, stream(), done(), arm.token(), CU_STREAM_WRITE_VALUE_DEFAULT));
  return wire::RunnerReply();
}

Executor::Reply GpuExecutor::Collect() {
  switch (const CUresult result = cuda::Api().cuStreamSynchronize(stream())) {
    case CUDA_SUCCESS:
      break;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
      return Faulted(
          v1::MEMORY_FAULT,
          "an illegal memory access: outside a tensor or shared memory, or a write to an input");
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
      return Faulted(v1::MEMORY_FAULT, cuda::Describe(result));
    case CUDA_ERROR_ECC_UNCORRECTABLE:
      return Faulted(v1::INCONCLUSIVE, "the GPU's memory failed: " + cuda::Describe(result));
    default:
      return Faulted(v1::RUNTIME_ERROR, "the kernel stopped: " + cuda::Describe(result));
  }
  const auto elapsed = [](uint64_t from, uint64_t to) { return to > from ? to - from : 0; };
  const volatile uint64_t* ends = static_cast<const cuda::GatePages*>(gate_->host())->stamps;
  wire::RunnerReply reply;
  reply.set_elapsed_ns(elapsed(ends[0], ends[1]));
  if (armed_ != wire::PART_STEP_BY_STEP) return reply;
  std::vector<uint64_t> all(kFirstStepStamp + list_.steps_size());
  RETURN_IF_ERROR(
      CU(cuMemcpyDtoHAsync, all.data(), stamps(), all.size() * sizeof(uint64_t), stream()));
  RETURN_IF_ERROR(CU(cuStreamSynchronize, stream()));
  all[kFirstStepStamp - 1] = all[0];
  for (size_t i = kFirstStepStamp; i < all.size(); ++i)
    reply.add_step_ns(elapsed(all[i - 1], all[i]));
  return reply;
}

}  // namespace kernseal
