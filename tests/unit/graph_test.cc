// From a launcher's streams and events to the graph of a turn, with a mock in place of the driver.

#include <random>

#include "base/shared_library.h"
#include "evaluator/frontend/launcher/recorder/stream_order.h"
#include "evaluator/runner/gpu_executor.h"
#include "tests/support/mock_driver.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using Graph = std::vector<MockNode>;

constexpr uint32_t kToken = 77;

wire::Module ModuleOf(const std::vector<std::string>& kernels) {
  wire::Module module;
  module.add_cubins("cubin");

  for (const std::string& symbol : kernels) {
    wire::Kernel& kernel = *module.add_kernels();
    kernel.set_symbol(symbol);
    kernel.add_parameters()->set_bytes(8);
  }
  return module;
}

std::vector<std::string> Names(const Graph& graph) {
  std::vector<std::string> names;
  for (const MockNode& node : graph) names.push_back(node.name);
  return names;
}

// Whether `earlier` has surely ended when `later` begins. What a node may overlap has begun, so
// what that is after has ended.
bool Precedes(const Graph& graph, size_t earlier, size_t later) {
  std::set<size_t> begun = {later};
  for (size_t node = later; node > earlier; --node) {
    if (!begun.contains(node)) continue;
    if (graph[node].after.contains(earlier)) return true;

    begun.insert(graph[node].after.begin(), graph[node].after.end());
    begun.insert(graph[node].overlaps.begin(), graph[node].overlaps.end());
  }
  return false;
}

class Capturing : public testing::Test {
 protected:
  Capturing() {
    const std::string library = Installation::OfThisProgram().Helper("libmock_driver.so");
    decltype(&KernsealMockState) state = nullptr;
    Must(Must(SharedLibrary::Open(library)).Find("KernsealMockState", state));
    driver_ = state();
    *driver_ = {};

    wire::Start start;
    start.set_cuda_library(library);
    start.set_gpu_uuid("GPU-00000000-0000-0000-0000-000000000000");
    *start.mutable_clock() = ModuleOf({"Stamp", "Publish"});
    Must(executor_.Start(start));
    unsetenv("CUDA_VISIBLE_DEVICES");

    Must(executor_.Attach(Must(MemoryFile(std::string(sizeof(cuda::GatePages), '\0')))));
    Must(executor_.Load(ModuleOf({"kernel"}), {}));
  }

  // Gives the tensor's address.
  uint64_t AddTensor(bool writable, uint64_t offset = 0) {
    const uint64_t region = cuda::TensorAddress(bind_.tensors_size());

    wire::Bind::Tensor& tensor = *bind_.add_tensors();
    tensor.set_address(region);
    tensor.set_offset(offset);
    tensor.set_writable(writable);
    return region + offset;
  }

  wire::Step& Launch(size_t stream, bool programmatic = false) {
    wire::Step& step = *bind_.mutable_list()->add_steps();
    order_.Place(stream, step);

    step.mutable_launch()->set_programmatic(programmatic);
    step.mutable_launch()->add_arguments()->mutable_value()->resize(8);
    return step;
  }

  void BindAndArm(wire::Part part = wire::PART_UNSPECIFIED) {
    const wire::RunnerReply bound =
        Must(executor_.Bind(bind_, std::vector<Fd>(bind_.tensors_size())));
    ASSERT_EQ(bound.fault().message(), "");

    wire::Arm arm;
    arm.set_token(kToken);
    arm.set_part(part);
    Must(executor_.Arm(arm));
  }

  Graph Turn(wire::Part part = wire::PART_UNSPECIFIED) {
    BindAndArm(part);

    const int stamped_steps = part == wire::PART_STEP_BY_STEP ? bind_.list().steps_size() : 0;
    EXPECT_EQ(Must(executor_.Collect()).step_ns_size(), stamped_steps);
    return driver_->launched_graph;
  }

  cuda::GatePages& gate() const { return *reinterpret_cast<cuda::GatePages*>(driver_->host_pages); }

  MockState* driver_ = nullptr;
  GpuExecutor executor_;
  recorder::StreamOrder order_;
  wire::Bind bind_;
};

TEST_F(Capturing, EachPartHasItsOwnSteps) {
  const uint64_t tensor = AddTensor(/*writable=*/true, /*offset=*/512);
  wire::LaunchList& list = *bind_.mutable_list();
  list.add_steps()->mutable_fill();
  Launch(0)
      .mutable_launch()
      ->mutable_arguments(0)
      ->add_relocations()
      ->mutable_address()
      ->set_offset(4);
  list.add_tables()->set_value("table");
  list.add_prepare()->mutable_copy()->mutable_from()->set_space(wire::SPACE_TABLE);

  const Graph timed = Turn();
  ASSERT_THAT(Names(timed), ElementsAre("Stamp", "memset", "kernel", "Stamp", "Publish"));
  EXPECT_THAT(timed[2].arguments, ElementsAre(tensor + 4));
  for (size_t i = 1; i < timed.size(); ++i) EXPECT_THAT(timed[i].after, ElementsAre(i - 1));

  EXPECT_THAT(Names(Turn(wire::PART_NOTHING)), ElementsAre("Stamp", "Stamp", "Publish"));
  EXPECT_THAT(Names(Turn(wire::PART_BARE)), ElementsAre("memset", "kernel"));
  EXPECT_THAT(Names(Turn(wire::PART_PREPARE)), ElementsAre("Stamp", "copy", "Stamp", "Publish"));
  EXPECT_THAT(Names(Turn(wire::PART_STEP_BY_STEP)),
              ElementsAre("Stamp", "memset", "Stamp", "kernel", "Stamp", "Stamp", "Publish"));
}

TEST_F(Capturing, FillsAndCopiesGetTheirPlacesAndSizes) {
  const uint64_t input = AddTensor(/*writable=*/false, /*offset=*/256);
  const uint64_t output = AddTensor(/*writable=*/true, /*offset=*/512);

  wire::Fill& fill = *bind_.mutable_list()->add_steps()->mutable_fill();
  fill.mutable_to()->set_index(1);
  fill.set_value(7);
  fill.set_bytes(100);

  wire::Copy& copy = *bind_.mutable_list()->add_steps()->mutable_copy();
  copy.mutable_to()->set_index(1);
  copy.mutable_from()->set_offset(8);
  copy.set_bytes(40);

  const Graph graph = Turn();

  EXPECT_THAT(graph.at(1).arguments, ElementsAre(output, 7, 100));
  EXPECT_THAT(graph.at(2).arguments, ElementsAre(output, input + 8, 40));
}

TEST_F(Capturing, AnInputIsMappedOnlyForReading) {
  const uint64_t input = AddTensor(/*writable=*/false);
  const uint64_t output = AddTensor(/*writable=*/true);

  Turn();

  EXPECT_EQ(driver_->access.at(input), CU_MEM_ACCESS_FLAGS_PROT_READ);
  EXPECT_EQ(driver_->access.at(output), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

TEST_F(Capturing, TheGraphWaitsForGoAndIsFollowedByDone) {
  Turn();

  const MockWork wait{"wait", reinterpret_cast<uint64_t>(&gate().go), kToken};
  const MockWork write{"write", reinterpret_cast<uint64_t>(&gate().done), kToken};
  EXPECT_THAT(driver_->queue, ElementsAre(wait, MockWork{"graph"}, write));
}

TEST_F(Capturing, TheTimeIsThatBetweenTwoStampsThatArePublished) {
  const Graph graph = Turn();
  const uint64_t first_stamp = graph.at(0).arguments[0];
  EXPECT_THAT(graph.at(1).arguments, ElementsAre(first_stamp + sizeof(uint64_t)));
  EXPECT_THAT(graph.at(2).arguments, ElementsAre(first_stamp));

  gate().stamps[0] = 1000;
  gate().stamps[1] = 1500;
  EXPECT_EQ(Must(executor_.Collect()).elapsed_ns(), 500);

  // A forged first stamp must not wrap around to a time of centuries.
  gate().stamps[0] = 2000;
  EXPECT_EQ(Must(executor_.Collect()).elapsed_ns(), 0);
}

TEST_F(Capturing, OnlyFailingMemoryIsNotTheKernelsFault) {
  const auto outcome_of = [&](CUresult result) {
    driver_->result_of_synchronizing = result;
    return Must(executor_.Collect()).fault().outcome();
  };
  BindAndArm();

  EXPECT_EQ(outcome_of(CUDA_ERROR_ILLEGAL_ADDRESS), v1::MEMORY_FAULT);
  EXPECT_EQ(outcome_of(CUDA_ERROR_MISALIGNED_ADDRESS), v1::MEMORY_FAULT);
  EXPECT_EQ(outcome_of(CUDA_ERROR_ASSERT), v1::RUNTIME_ERROR);
  EXPECT_EQ(outcome_of(CUDA_ERROR_ECC_UNCORRECTABLE), v1::INCONCLUSIVE);
}

TEST_F(Capturing, StreamsKeepTheirOrderAndNoMore) {
  const size_t blocking = order_.AddStream(true);
  const size_t free = order_.AddStream(false);
  const size_t event = order_.AddEvent();

  Launch(0);         // 1
  Launch(blocking);  // 2
  Launch(free);      // 3
  order_.Record(event, blocking);
  order_.Wait(free, event);
  Launch(free);  // 4
  Launch(0);     // 5
  order_.AwaitDevice();
  Launch(blocking);  // 6

  const Graph graph = Turn();

  std::vector<std::string> ordered;
  for (size_t later = 1; later <= 6; ++later) {
    for (size_t earlier = 1; earlier < later; ++earlier) {
      if (Precedes(graph, earlier, later)) ordered.push_back(absl::StrCat(earlier, later));
    }
  }
  EXPECT_THAT(ordered,
              ElementsAre("12", "14", "24", "34", "15", "25", "16", "26", "36", "46", "56"));
}

TEST_F(Capturing, OwnKernelsMayOverlap) {
  Launch(0, /*programmatic=*/true);
  Launch(0, /*programmatic=*/true);

  const Graph graph = Turn();

  EXPECT_THAT(graph.at(1).overlaps, ElementsAre());
  EXPECT_THAT(graph.at(2).overlaps, ElementsAre(1));
}

TEST_F(Capturing, WhateverAListSaysEveryStepLiesBetweenTheStamps) {
  std::mt19937 random(1);

  for (int list = 0; list < 500; ++list) {
    bind_.Clear();
    const size_t count = random() % 12;
    for (size_t i = 0; i < count; ++i) {
      wire::Step& step = Launch(0, /*programmatic=*/random() % 2 == 0);
      step.set_stream(random() % (1 + list % 4));
      if (i > 0 && random() % 3 == 0) step.add_after(random() % i);
    }

    const Graph graph = Turn();

    ASSERT_EQ(graph.size(), count + 3);
    for (size_t step = 1; step <= count; ++step) {
      const bool is_between = Precedes(graph, 0, step) && Precedes(graph, step, count + 1);
      ASSERT_TRUE(is_between) << step << " of " << bind_.ShortDebugString();
    }
  }
}

}  // namespace
}  // namespace kernseal
