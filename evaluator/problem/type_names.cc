#include "evaluator/problem/type_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace kernseal {
namespace {

// The names of one type: kernseal's, CUDA's, and then any others that are accepted.
using Spellings = std::vector<std::string>;
constexpr size_t kOwnSpelling = 0;
constexpr size_t kCudaSpelling = 1;

// In the order of DataType.
const std::vector<Spellings>& AllSpellings() {
  static const auto* const spellings = new std::vector<Spellings>{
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

const Spellings& SpellingsOf(DataType type) { return AllSpellings()[static_cast<size_t>(type)]; }

}  // namespace

absl::StatusOr<DataType> ParseDataType(const std::string& name) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(name, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
  const std::string spelling = absl::StrJoin(words, " ");

  std::string known;
  for (size_t i = 0; i < AllSpellings().size(); ++i) {
    const auto type = static_cast<DataType>(i);
    if (std::ranges::count(SpellingsOf(type), spelling) > 0) return type;
    absl::StrAppend(&known, " ", NameOf(type));
  }
  return Invalid("unknown type '", spelling, "'; the types are", known);
}

const char* NameOf(DataType type) { return SpellingsOf(type)[kOwnSpelling].c_str(); }

const char* CudaNameOf(DataType type) { return SpellingsOf(type)[kCudaSpelling].c_str(); }

}  // namespace kernseal
