// What the judge makes of a list from a recorder, and of PTX.

#include "evaluator/launch/launch_list.h"

#include <google/protobuf/text_format.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "base/limits.h"
#include "evaluator/frontend/toolchain/ptx.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

constexpr size_t kParameterBytes = 128;
// A failure shows this much of a list.
constexpr size_t kShownListBytes = 400;

template <typename Proto>
Proto Parsed(const std::string& text) {
  Proto message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) {
    throw std::runtime_error(text);
  }
  return message;
}

// What CheckLaunchList says of a list in Protobuf's text format, or "" if it passes.
//
// Tensors 0 to 2 are the input x, then w, which is a weight if there are any, and the output y. So
// the first scratch tensor is 3. The module has one kernel and one variable.
std::string Complaint(const std::string& list, bool has_weights = true) {
  auto scope = Parsed<wire::Scope>(
      "tensors { name: 'x' bytes: 4096 } "
      "tensors { name: 'w' bytes: 4096 } "
      "tensors { name: 'y' bytes: 4096 writable: true }");
  scope.mutable_tensors(1)->set_weight(has_weights);

  const auto module = Parsed<wire::Module>(
      "kernels { expression: 'k' parameters { bytes: 128 } } "
      "variables { expression: 'v' bytes: 8 }");
  const auto target = Parsed<wire::Target>("max_scratch_bytes: 9000000");

  return Message(CheckLaunchList(Parsed<wire::LaunchList>(list), module, scope, target));
}

std::string ComplaintWithoutWeights(const std::string& list) {
  return Complaint(list, /*has_weights=*/false);
}

// A launch of six blocks, whose one argument has this relocation.
std::string Launch(const std::string& relocation, const std::string& more_fields = "") {
  const std::string geometry = "grid { x: 6 y: 1 z: 1 } block { x: 1 y: 1 z: 1 }";
  const std::string value(kParameterBytes, 'a');
  const std::string argument =
      absl::StrCat("arguments { value: '", value, "' relocations { ", relocation, " } }");

  return absl::StrCat("launch { ", geometry, " ", argument, " ", more_fields, " }");
}

std::string Timed(const std::string& step) { return "steps { " + step + " } "; }

std::string Prepared(const std::string& step) { return "prepare { " + step + " } "; }

// A tensor map of floats in two dimensions. Its base is the start of x, unless the fields have one.
std::string Map(const std::string& fields) {
  return absl::StrCat("tensor_maps { type: 7 element_strides: [1, 1] ", fields, " } ");
}

std::string MapOfAllOfX() { return Map("sizes: [32, 32] strides: 128 box: [8, 8]"); }

// Two lists on either side of a limit, and a part of the complaint about the second.
struct Boundary {
  std::string within;
  std::string beyond;
  std::string cause;
};

std::vector<Boundary> BoundariesOfFillsAndCopies() {
  return {
      {.within = Timed("fill { to { index: 2 offset: 96 } bytes: 4000 }"),
       .beyond = Timed("fill { to { index: 2 offset: 97 } bytes: 4000 }"),
       .cause = "does not fit y"},

      {.within = Timed("fill { to { index: 2 } bytes: 1 }"),
       .beyond = Timed("fill { to { index: 2 offset: -1 } bytes: 1 }"),
       .cause = "does not fit y"},

      {.within = Timed("copy { to { index: 2 } from { index: 0 } bytes: 8 }"),
       .beyond = Timed("copy { to { index: 0 } from { index: 2 } bytes: 8 }"),
       .cause = "read-only"},

      {.within = Timed("fill { to { space: SPACE_SYMBOL } bytes: 8 }"),
       .beyond = Timed("fill { to { space: SPACE_SYMBOL } bytes: 9 }"),
       .cause = "does not fit v"},
  };
}

std::vector<Boundary> BoundariesOfRelocations() {
  const std::string map = MapOfAllOfX();

  return {
      {.within = Timed(Launch("offset: 120 address { index: 2 }")),
       .beyond = Timed(Launch("offset: 121 address { index: 2 }")),
       .cause = "out of range"},

      {.within = Timed(Launch("address { space: SPACE_SYMBOL }")),
       .beyond = Timed(Launch("address { space: 7 }")),
       .cause = "in no tensor"},

      {.within = map + Timed(Launch("tensor_map: 0")),
       .beyond = map + Timed(Launch("tensor_map: 1")),
       .cause = "out of range"},

      {.within = map + Timed(Launch("tensor_map: 0")),
       .beyond = map + Timed(Launch("offset: 1 tensor_map: 0")),
       .cause = "out of range"},
  };
}

std::vector<Boundary> BoundariesOfTensorMaps() {
  return {
      {.within = MapOfAllOfX(),
       .beyond = Map("sizes: [32, 33] strides: 128 box: [8, 8]"),
       .cause = "a tensor map of 4224 bytes"},

      {.within = MapOfAllOfX(),
       .beyond = Map("base { offset: 16 } sizes: [32, 32] strides: 128 box: [8, 8]"),
       .cause = "does not fit x"},

      {.within = MapOfAllOfX(),
       .beyond = Map("sizes: [4, 4294967296] strides: 4294967296 box: [8, 8]"),
       .cause = "does not fit x"},

      {.within = Map("sizes: [32, 32] strides: 128 box: [32, 8] swizzle: 3"),
       .beyond = Map("sizes: [32, 32] strides: 128 box: [32, 8] swizzle: 2"),
       .cause = "swizzle"},
  };
}

std::vector<Boundary> BoundariesOfLaunches() {
  const std::string launch = Launch("");

  return {
      {.within = Timed(Launch("", "cluster { x: 3 y: 1 z: 1 }")),
       .beyond = Timed(Launch("", "cluster { x: 4 y: 1 z: 1 }")),
       .cause = "whole number of clusters"},

      {.within = Timed("stream: 15 " + launch),
       .beyond = Timed("stream: 16 " + launch),
       .cause = "streams"},

      {.within = Timed(launch) + Timed("after: 0 " + launch),
       .beyond = Timed("after: 0 " + launch),
       .cause = "waits for"},
  };
}

std::vector<Boundary> BoundariesOfPreparation() {
  const std::string map = MapOfAllOfX();
  const std::string scratch = "scratch { name: 's' bytes: 2000000 } ";
  const std::string table = "tables { value: '" + std::string(limits::kUploadBytes, 't') + "' } ";
  const std::string upload =
      Prepared("copy { to { index: 3 } from { space: SPACE_TABLE } bytes: 1048576 }");

  return {
      {.within = Prepared(Launch("address { index: 1 }")),
       .beyond = Prepared(Launch("address { index: 0 }")),
       .cause = "uses x, which is not a weight"},

      {.within = map + Prepared(Launch("address { index: 1 }")),
       .beyond = map + Prepared(Launch("tensor_map: 0")),
       .cause = "not a weight"},

      {.within = table + scratch + upload,
       .beyond = table + scratch + "tables { value: 't' }",
       .cause = "1 MiB"},

      {.within = table + scratch + upload,
       .beyond = table + scratch + upload + upload,
       .cause = "more than once"},
  };
}

void ExpectEachHolds(const std::vector<Boundary>& boundaries) {
  for (const auto& [within, beyond, cause] : boundaries) {
    EXPECT_EQ(Complaint(within), "") << within.substr(0, kShownListBytes);
    EXPECT_THAT(Complaint(beyond), HasSubstr(cause)) << beyond.substr(0, kShownListBytes);
  }
}

TEST(Lists, EachLimitHoldsJustWithinAndRefusesJustBeyond) {
  ExpectEachHolds(BoundariesOfFillsAndCopies());
  ExpectEachHolds(BoundariesOfRelocations());
  ExpectEachHolds(BoundariesOfTensorMaps());
  ExpectEachHolds(BoundariesOfLaunches());
  ExpectEachHolds(BoundariesOfPreparation());
}

// A list that prepares by uploading one byte to this place.
std::string UploadTo(const std::string& place) {
  const std::string memory = "scratch { name: 's' bytes: 1 } tables { value: 't' } ";
  return memory + Prepared("copy { to { " + place + " } from { space: SPACE_TABLE } bytes: 1 }");
}

TEST(Lists, WithoutWeightsOnlyConstantsInOwnMemoryAreUntimed) {
  const std::string upload_to_scratch = UploadTo("index: 3");
  const std::string upload_to_variable = UploadTo("space: SPACE_SYMBOL");
  const std::string upload_to_output = UploadTo("index: 2");
  const std::string launch = Prepared(Launch("address { space: SPACE_SYMBOL }"));
  const std::string fill = Prepared("fill { to { space: SPACE_SYMBOL } bytes: 1 }");

  EXPECT_EQ(ComplaintWithoutWeights(upload_to_scratch), "");
  EXPECT_EQ(ComplaintWithoutWeights(upload_to_variable), "");
  EXPECT_EQ(ComplaintWithoutWeights(fill), "");

  EXPECT_THAT(ComplaintWithoutWeights(upload_to_output), HasSubstr("not a weight"));
  EXPECT_THAT(ComplaintWithoutWeights(launch), HasSubstr("no weights"));
}

constexpr char kPtx[] = R"(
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
})";

constexpr char kPtxasLog[] = R"(k.cu(1): warning: unused
ptxas info    : Function properties for first
    24 bytes stack frame, 16 bytes spill stores, 8 bytes spill loads
ptxas info    : Used 255 registers, used 2 barriers, 24 bytes cumulative stack size, 4096 bytes smem
ptxas info    : (C7510) Potential Performance Loss
)";

TEST(Ptx, EntriesAndTheirResourcesAreRead) {
  const std::vector<wire::Kernel> entries = ReadEntries(kPtx);
  google::protobuf::RepeatedPtrField<wire::Kernel> kernels(entries.begin(), entries.end());

  const std::string rest_of_log = TakeResources(kPtxasLog, kernels);

  EXPECT_EQ(rest_of_log,
            "k.cu(1): warning: unused\n"
            "ptxas info    : (C7510) Potential Performance Loss\n");
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_EQ(kernels[0].ShortDebugString(),
            "symbol: \"first\" "
            "parameters { bytes: 8 } parameters { bytes: 128 } parameters { bytes: 2 } "
            "registers: 255 static_shared_bytes: 4096 "
            "stack_bytes: 24 spill_store_bytes: 16 spill_load_bytes: 8 "
            "barriers: 2 max_threads: 128");
  EXPECT_EQ(kernels[1].ShortDebugString(), "symbol: \"second\"");
}

}  // namespace
}  // namespace kernseal
