#include "evaluator/problem/type_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace kernseal {
namespace {

// In the order of DataType, each with kernseal's name and then CUDA's.
const std::vector<std::vector<std::string>>& Spellings() {
  static const auto* const spellings = new std::vector<std::vector<std::string>>{
      {"f64", "double"},
      {"f32", "float"},
      {"f16", "__half", "half"},
      {"bf16", "__nv_bfloat16", "nv_bfloat16"},
      {"e4m3", "__nv_fp8_e4m3"},
      {"e5m2", "__nv_fp8_e5m2"},
      {"i8", "int8_t", "char", "signed char"},
      {"u8", "uint8_t", "unsigned char", "bool"},
      {"i16", "int16_t", "short"},
      {"i32", "int32_t", "int"},
      {"u32", "uint32_t", "unsigned", "unsigned int"},
      {"i64", "int64_t", "long", "long long", "uint64_t", "size_t", "unsigned long long"}};
  return *spellings;
}

}  // namespace

absl::StatusOr<DataType> ParseDataType(const std::string& name) {
  const std::string words =
      absl::StrJoin(absl::StrSplit(name, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " ");
  std::string known;
  for (size_t i = 0; i < Spellings().size(); ++i) {
    if (std::ranges::count(Spellings()[i], words) > 0) return static_cast<DataType>(i);
    absl::StrAppend(&known, " ", Spellings()[i][0]);
  }
  return Invalid("unknown type '", words, "'; the types are", known);
}

const char* NameOf(DataType type) { return Spellings()[static_cast<size_t>(type)][0].c_str(); }

const char* CudaNameOf(DataType type) { return Spellings()[static_cast<size_t>(type)][1].c_str(); }

}  // namespace kernseal
