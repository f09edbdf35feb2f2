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

class Capturing : public testing::Test {
 protected:
  Capturing() {
    wire::Start start;
    start.set_cuda_library(library_);
    start.set_gpu_uuid("GPU-00000000-0000-0000-0000-000000000000");
    *start.mutable_clock() = ModuleOf({"Stamp", "Publish"});
    Must(executor_.Start(start));
    unsetenv("CUDA_VISIBLE_DEVICES");
    Must(executor_.Attach(Must(MemoryFile(std::string(sizeof(cuda::GatePages), '\0')))));
    Must(executor_.Load(ModuleOf({"kernel"}), {}));
  }

  static wire::Module ModuleOf(const std::vector<std::string>& names) {
    wire::Module module;
    module.add_cubins("cubin");
    for (const std::string& name : names) {
      module.add_kernels()->set_symbol(name);
      module.mutable_kernels()->rbegin()->add_parameters()->set_bytes(8);
    }
    return module;
  }

  wire::Step& Launch(size_t stream, bool programmatic = false) {
    wire::Step& step = *bind_.mutable_list()->add_steps();
    order_.Place(stream, step);
    step.mutable_launch()->set_programmatic(programmatic);
    step.mutable_launch()->add_arguments()->mutable_value()->resize(8);
    return step;
  }

  Graph Turn(wire::Part part = wire::PART_UNSPECIFIED) {
    std::vector<Fd> descriptors(bind_.tensors_size());
    const wire::RunnerReply bound = Must(executor_.Bind(bind_, std::move(descriptors)));
    EXPECT_EQ(bound.fault().message(), "");
    wire::Arm arm;
    arm.set_part(part);
    Must(executor_.Arm(arm));
    EXPECT_EQ(Must(executor_.Collect()).step_ns_size(),
              part == wire::PART_STEP_BY_STEP ? bind_.list().steps_size() : 0);
    decltype(&KernsealLaunchedGraph) launched = nullptr;
    Must(Must(SharedLibrary::Open(library_)).Find("KernsealLaunchedGraph", launched));
    return *launched();
  }

  // Whether `earlier` has surely ended when `later` begins. What a node may overlap has begun, so
  // what that is after has ended.
  static bool Precedes(const Graph& graph, size_t earlier, size_t later) {
    std::set<size_t> begun = {later};
    for (size_t node = later; node > earlier; --node) {
      if (!begun.contains(node)) continue;
      if (graph[node].after.contains(earlier)) return true;
      begun.insert(graph[node].after.begin(), graph[node].after.end());
      begun.insert(graph[node].overlaps.begin(), graph[node].overlaps.end());
    }
    return false;
  }

  static std::vector<std::string> Names(const Graph& graph) {
    std::vector<std::string> names;
    for (const MockNode& node : graph) names.push_back(node.name);
    return names;
  }

  const std::string library_ = Installation::OfThisProgram().Helper("libmock_driver.so");
  GpuExecutor executor_;
  recorder::StreamOrder order_;
  wire::Bind bind_;
};

TEST_F(Capturing, EachPartHasItsOwnSteps) {
  bind_.add_tensors()->set_offset(512);
  bind_.mutable_tensors(0)->set_address(cuda::TensorAddress(0));
  bind_.mutable_list()->add_steps()->mutable_fill();
  wire::Argument& argument = *Launch(0).mutable_launch()->mutable_arguments(0);
  argument.add_relocations()->mutable_address()->set_offset(4);
  bind_.mutable_list()->add_tables()->set_value("table");
  bind_.mutable_list()->add_prepare()->mutable_copy()->mutable_from()->set_space(wire::SPACE_TABLE);
  const Graph timed = Turn();
  EXPECT_THAT(Names(timed), ElementsAre("Stamp", "memset", "kernel", "Stamp", "Publish"));
  EXPECT_EQ(timed[2].first_argument, cuda::TensorAddress(0) + 516);
  for (size_t i = 1; i < timed.size(); ++i) EXPECT_THAT(timed[i].after, ElementsAre(i - 1));
  EXPECT_THAT(Names(Turn(wire::PART_NOTHING)), ElementsAre("Stamp", "Stamp", "Publish"));
  EXPECT_THAT(Names(Turn(wire::PART_PREPARE)), ElementsAre("Stamp", "copy", "Stamp", "Publish"));
  EXPECT_THAT(Names(Turn(wire::PART_STEP_BY_STEP)),
              ElementsAre("Stamp", "memset", "Stamp", "kernel", "Stamp", "Stamp", "Publish"));
}

TEST_F(Capturing, StreamsKeepTheirOrderAndNoMore) {
  const size_t blocking = order_.AddStream(true);
  const size_t free = order_.AddStream(false);
  const size_t event = order_.AddEvent();
  Launch(0);
  Launch(blocking);
  Launch(free);
  order_.Record(event, blocking);
  order_.Wait(free, event);
  Launch(free);
  Launch(0);
  order_.AwaitDevice();
  Launch(blocking);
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
  Launch(0, true);
  Launch(0, true);
  const Graph graph = Turn();
  EXPECT_THAT(graph[1].overlaps, ElementsAre());
  EXPECT_THAT(graph[2].overlaps, ElementsAre(1));
}

TEST_F(Capturing, WhateverAListSaysEveryStepLiesBetweenTheStamps) {
  std::mt19937 random(1);
  for (int list = 0; list < 500; ++list) {
    bind_.Clear();
    const size_t count = random() % 12;
    for (size_t i = 0; i < count; ++i) {
      wire::Step& step = Launch(0, random() % 2 == 0);
      step.set_stream(random() % (1 + list % 4));
      if (i > 0 && random() % 3 == 0) step.add_after(random() % i);
    }
    const Graph graph = Turn();
    ASSERT_EQ(graph.size(), count + 3);
    for (size_t step = 1; step <= count; ++step)
      ASSERT_TRUE(Precedes(graph, 0, step) && Precedes(graph, step, count + 1))
          << step << " of " << bind_.ShortDebugString();
  }
}

}  // namespace
}  // namespace kernseal
