// Reading what the profiler and the sanitizer print. tests/gpu/inspection_test.cc runs them.

#include <gmock/gmock.h>

#include "evaluator/frontend/front_end.h"
#include "evaluator/inspector/advice.h"
#include "evaluator/inspector/findings.h"
#include "evaluator/problem/missed_elements.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

SourceLines ThreeLines() { return {{MakeSource("src/add.cu", "one\n  two\nthree\n")}, {}}; }

// A raw page with one kernel, whose symbol is "add".
std::string RawPage(const std::map<std::string, double>& metrics) {
  std::string heading = "\"Kernel Name\"";
  std::string units = "\"\"";
  std::string values = "\"add\"";
  for (const auto& [name, value] : metrics) {
    absl::StrAppend(&heading, ",\"", name, "\"");
    absl::StrAppend(&units, ",\"\"");
    absl::StrAppend(&values, ",\"", value, "\"");
  }
  return absl::StrCat("==WARNING== A remark\n", heading, "\n", units, "\n", values, "\n");
}

constexpr char kSourcePage[] = R"("File Path","/elsewhere/src/add.cu"
"Function Name","add"
"Line No","Source","Address","Source","# Samples","L1 Wavefronts Shared Excessive"
"1","printf("a","b");","-","-","30","0"
"","","0x10","MOV R1, R2","30","0"
"2","two","-","-","10","310"
"File Path","/toolkit/header.h"
"Function Name","add"
"Line No","Source","Address","Source","# Samples","L1 Wavefronts Shared Excessive"
"3","a secret","-","-","60","999"
)";

v1::KernelProfile ProfileWith(std::map<std::string, double> metrics) {
  metrics.insert({{"smsp__pcsamp_sample_count", 100},
                  {"sm__warps_active.avg.pct_of_peak_sustained_active", 80},
                  {"smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", 31},
                  {"launch__block_size", 256}});
  return Summarize(ReadCounters(RawPage(metrics), kSourcePage, ThreeLines()).at(0), {});
}

TEST(Profile, ACauseHasTheSubmittedLineThatHasMostOfIt) {
  const v1::KernelProfile profile =
      ProfileWith({{"memory_l1_wavefronts_shared", 320},
                   {"derived__memory_l1_wavefronts_shared_excessive", 310}});

  ASSERT_EQ(profile.causes_size(), 1);
  EXPECT_EQ(profile.causes(0).place().text(), "two");
  EXPECT_THAT(DescribeProfile(profile), HasSubstr("Bank conflicts cause 97%"));
  EXPECT_THAT(DescribeProfile(profile), HasSubstr("src/add.cu:1, with 30% of the samples"));
  EXPECT_EQ(profile.hot_lines_size(), 2);
}

TEST(Profile, FewWarpsAreNoCauseWhileAUnitIsBusy) {
  const std::pair<std::string, double> few = {"sm__warps_active.avg.pct_of_peak_sustained_active",
                                              12};
  const std::pair<std::string, double> busy = {"sm__throughput.avg.pct_of_peak_sustained_elapsed",
                                               90};

  EXPECT_THAT(DescribeProfile(ProfileWith({few})), HasSubstr("Occupancy is low, at 12%"));
  EXPECT_THAT(ProfileWith({few, busy}).causes(), IsEmpty());
  EXPECT_EQ(ProfileWith({few, busy}).limiting_unit(), "compute");
}

TEST(Findings, RepeatsAreOneFindingWithItsCallersLineAndItsTensor) {
  const std::string record = R"(========= Invalid __global__ atomic of size 4 bytes
=========     at atomicAdd(float *, float)+0x90 in /toolkit/header.h:3
=========     by thread (7,0,0) in block (0,0,0)
=========     Access to 0x1028 is out of bounds
=========         Device Frame: add(float *)+0x30 in /elsewhere/src/add.cu:2
=========
)";
  const std::string log =
      "========= COMPUTE-SANITIZER\n" + record + record + "========= ERROR SUMMARY: 2\n";
  wire::Bind tensors;
  for (const auto& [name, address] : {std::pair("c", 0x1000), std::pair("d", 0x2000)}) {
    wire::Bind::Tensor& tensor = *tensors.add_tensors();
    tensor.set_name(name);
    tensor.set_address(address);
    tensor.set_bytes(40);
  }

  const std::vector<v1::SanitizerFinding> findings = ReadFindings(log, tensors, ThreeLines());

  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(DescribeFinding(findings[0]),
              HasSubstr("at byte 40 of c, which has 40 bytes: src/add.cu:2 `two`"));
}

TEST(SourceLines, ALineOfAnExtensionIsFoundInThePythonThatHoldsIt) {
  const SourceLines sources(
      {MakeSource("answer.py", "import torch\nSOURCE = (\n  y = x;\n}\n}\n)")},
      {MakeSource("inline.cu", "y = x;\n}\n")});

  EXPECT_EQ(PlaceText(*sources.Find("/build/inline.cu", 1)), "answer.py:3");
  EXPECT_EQ(PlaceText(*sources.Find("/build/inline.cu", 2)), "inline.cu:2");
  EXPECT_FALSE(sources.Find("/build/not_inline.cu", 1));
}

TEST(MissedElements, OnlyRangesThatSaySomethingAreNamed) {
  const std::vector<int64_t> shape = {2, 5, 100};
  const std::vector<std::string> texts = {
      DescribeMissed(
          {.first = 96, .last = 999, .first_column = 96, .last_column = 99, .columns = 100}, 40,
          1000, shape),
      DescribeMissed({.first = 900, .last = 999, .last_column = 99, .columns = 100}, 100, 1000,
                     shape),
      DescribeMissed({.first = 0, .last = 999, .last_column = 99, .columns = 100}, 150, 200,
                     shape)};

  EXPECT_THAT(texts, ElementsAre("40 of 1000 elements are wrong, all in the last 4 columns",
                                 "100 of 1000 elements are wrong, all in the last row",
                                 "150 of 200 sampled elements are wrong, all over"));
}

}  // namespace
}  // namespace kernseal
