// What the judge makes of a list from a recorder, and of PTX.

#include "evaluator/launch/launch_list.h"

#include <google/protobuf/text_format.h>

#include "base/limits.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

template <typename Message>
Message Parsed(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message))
    throw std::runtime_error(text);
  return message;
}

// The tensors are an input, a weight if there are any, and an output, of 4096 bytes each.
std::string Complaint(const std::string& list, bool weights = true) {
  const auto scope = Parsed<wire::Scope>(absl::StrCat(
      "tensors { name: 'x' bytes: 4096 } tensors { name: 'w' bytes: 4096 weight: ",
      weights ? "true" : "false", " } tensors { name: 'y' bytes: 4096 writable: true }"));
  const auto module = Parsed<wire::Module>(
      "kernels { expression: 'k' parameters { bytes: 128 } } variables { expression: 'v' bytes: 8 "
      "}");
  return Message(CheckLaunchList(Parsed<wire::LaunchList>(list), module, scope,
                                 Parsed<wire::Target>("max_scratch_bytes: 9000000")));
}

std::string Launch(const std::string& relocation, const std::string& rest = "") {
  return absl::StrCat(
      "launch { grid { x: 6 y: 1 z: 1 } block { x: 1 y: 1 z: 1 } arguments { value: '",
      std::string(128, 'a'), "' relocations { ", relocation, " } } ", rest, " }");
}

std::string Map(const std::string& fields) {
  return absl::StrCat("tensor_maps { type: 7 element_strides: [1, 1] ", fields, " } ");
}

TEST(Lists, EachLimitHoldsJustWithinAndRefusesJustBeyond) {
  const std::string table = "tables { value: '" + std::string(limits::kUploadBytes, 't') +
                            "' } scratch { name: 's' bytes: 2000000 } ";
  const std::string upload =
      "prepare { copy { to { index: 3 } from { space: SPACE_TABLE } bytes: 1048576 } } ";
  const std::string map = Map("sizes: [32, 32] strides: 128 box: [8, 8]");
  const std::array<std::string, 3> cases[] = {
      {"steps { fill { to { index: 2 offset: 96 } bytes: 4000 } }",
       "steps { fill { to { index: 2 offset: 97 } bytes: 4000 } }", "does not fit y"},
      {"steps { fill { to { index: 2 } bytes: 1 } }",
       "steps { fill { to { index: 2 offset: -1 } bytes: 1 } }", "does not fit y"},
      {"steps { copy { to { index: 2 } from { index: 0 } bytes: 8 } }",
       "steps { copy { to { index: 0 } from { index: 2 } bytes: 8 } }", "read-only"},
      {"steps { fill { to { space: SPACE_SYMBOL } bytes: 8 } }",
       "steps { fill { to { space: SPACE_SYMBOL } bytes: 9 } }", "does not fit v"},
      {"steps { " + Launch("offset: 120 address { index: 2 }") + " }",
       "steps { " + Launch("offset: 121 address { index: 2 }") + " }", "out of range"},
      {"steps { " + Launch("address { space: SPACE_SYMBOL }") + " }",
       "steps { " + Launch("address { space: 7 }") + " }", "in no tensor"},
      {map + "steps { " + Launch("tensor_map: 0") + " }",
       map + "steps { " + Launch("tensor_map: 1") + " }", "out of range"},
      {map + "steps { " + Launch("tensor_map: 0") + " }",
       map + "steps { " + Launch("offset: 1 tensor_map: 0") + " }", "out of range"},
      {map, Map("sizes: [32, 33] strides: 128 box: [8, 8]"), "a tensor map of 4224 bytes"},
      {map, Map("base { offset: 16 } sizes: [32, 32] strides: 128 box: [8, 8]"), "does not fit x"},
      {map, Map("sizes: [4, 4294967296] strides: 4294967296 box: [8, 8]"), "does not fit x"},
      {Map("sizes: [32, 32] strides: 128 box: [32, 8] swizzle: 3"),
       Map("sizes: [32, 32] strides: 128 box: [32, 8] swizzle: 2"), "swizzle"},
      {"steps { " + Launch("", "cluster { x: 3 y: 1 z: 1 }") + " }",
       "steps { " + Launch("", "cluster { x: 4 y: 1 z: 1 }") + " }", "whole number of clusters"},
      {"steps { stream: 15 " + Launch("") + " }", "steps { stream: 16 " + Launch("") + " }",
       "streams"},
      {"steps { " + Launch("") + " } steps { after: 0 " + Launch("") + " }",
       "steps { after: 0 " + Launch("") + " }", "waits for"},
      {"prepare { " + Launch("address { index: 1 }") + " }",
       "prepare { " + Launch("address { index: 0 }") + " }", "uses x, which is not a weight"},
      {map + "prepare { " + Launch("address { index: 1 }") + " }",
       map + "prepare { " + Launch("tensor_map: 0") + " }", "not a weight"},
      {table + upload, table + "tables { value: 't' }", "1 MiB"},
      {table + upload, table + upload + upload, "more than once"}};
  for (const auto& [within, beyond, cause] : cases) {
    EXPECT_EQ(Complaint(within), "") << within.substr(0, 400);
    EXPECT_THAT(Complaint(beyond), HasSubstr(cause)) << beyond.substr(0, 400);
  }
}

TEST(Lists, WithoutWeightsOnlyUploadsIntoOwnMemoryAreUntimed) {
  const auto upload = [](const std::string& to) {
    return "scratch { name: 's' bytes: 1 } tables { value: 't' } prepare { copy { to { " + to +
           " } from { space: SPACE_TABLE } bytes: 1 } }";
  };
  EXPECT_EQ(Complaint(upload("index: 3"), false), "");
  EXPECT_EQ(Complaint(upload("space: SPACE_SYMBOL"), false), "");
  EXPECT_THAT(Complaint(upload("index: 2"), false), HasSubstr("not a weight"));
  EXPECT_THAT(Complaint("prepare { " + Launch("address { space: SPACE_SYMBOL }") + " }", false),
              HasSubstr("no weights"));
  EXPECT_THAT(Complaint("prepare { fill { to { space: SPACE_SYMBOL } bytes: 1 } }", false),
              HasSubstr("no weights"));
}

TEST(Ptx, EntriesAndTheirResourcesAreRead) {
  const std::vector<wire::Kernel> entries = ReadEntries(R"(
.func helper(
  .param .b32 ignored
)
{
}
// .entry in_a_comment(
.visible .entry first(
  .param .u64 .ptr .global .align 1 first_param_0,
  .param .align 64 .b8 first_param_1[128],
  .param .u16 first_param_2
)
.maxntid 32, 4, 1
{
  .param .b64 for_a_call;
}
.entry second()
{
})");
  google::protobuf::RepeatedPtrField<wire::Kernel> kernels(entries.begin(), entries.end());
  EXPECT_EQ(TakeResources(R"(k.cu(1): warning: unused
ptxas info    : Function properties for first
    24 bytes stack frame, 16 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 255 registers, used 2 barriers, 24 bytes cumulative stack size, 4096 bytes smem
ptxas info    : (C7510) Potential Performance Loss
)",
                          kernels),
            "k.cu(1): warning: unused\nptxas info    : (C7510) Potential Performance Loss\n");
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(
      kernels[0].ShortDebugString(),
      "symbol: \"first\" parameters { bytes: 8 } parameters { bytes: 128 } parameters { bytes: 2 } "
      "registers: "
      "255 static_shared_bytes: 4096 "
      "stack_bytes: 24 spill_store_bytes: 16 spill_load_bytes: 8 barriers: 2 max_threads: 128");
  EXPECT_EQ(kernels[1].ShortDebugString(), "symbol: \"second\"");
}

}  // namespace
}  // namespace kernseal
