#include "cli/tensor_files.h"

#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/source_folder.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

using TensorInput = v1::Interface::Input;
using TypeNames = std::map<std::string, std::string>;

// The safetensors format allows no longer header, and NumPy's is far shorter.
constexpr uint64_t kMostHeaderBytes = 100'000'000;

absl::StatusOr<std::string> TakeBytes(std::istream& file, uint64_t count, uint64_t limit) {
  if (count > limit)
    return Invalid("it has a part of ", count, " bytes, over the limit of ", SizeText(limit));

  std::string bytes(count, '\0');
  if (!file.read(bytes.data(), static_cast<std::streamsize>(count)))
    return Invalid("it is cut short");
  return bytes;
}

// Both formats put a header's length before it, little-endian in `length_bytes`.
absl::StatusOr<std::string> TakeHeader(std::istream& file, size_t length_bytes) {
  ASSIGN_OR_RETURN(const std::string bytes, TakeBytes(file, length_bytes, sizeof(uint64_t)));
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), bytes.size());
  return TakeBytes(file, length, kMostHeaderBytes);
}

absl::Status SetType(const TypeNames& names, const std::string& type, TensorInput& input) {
  if (!names.contains(type))
    return Invalid("kernseal has no type like its '", Printable(type), "'");
  input.set_type(names.at(type));
  return absl::OkStatus();
}

// The input must have its type and its shape.
absl::Status TakeData(std::istream& file, TensorInput& input) {
  ASSIGN_OR_RETURN(const DataType type, ParseDataType(input.type()));
  uint64_t bytes = SizeOf(type);
  for (const int64_t side : input.shape()) {
    if (side < 0 || __builtin_mul_overflow(bytes, side, &bytes))
      return Invalid("its shape is impossible");
  }

  ASSIGN_OR_RETURN(*input.mutable_data(), TakeBytes(file, bytes, limits::kGivenInputBytes));
  return absl::OkStatus();
}

// Empty if `start` is not there.
std::string TextBetween(const std::string& text, const std::string& start, char end) {
  const size_t found = text.find(start);
  if (found == std::string::npos) return "";

  const std::string rest = text.substr(found + start.size());
  return rest.substr(0, rest.find(end));
}

// Its header is such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
absl::Status ReadNpy(std::istream& file, TensorInput& input) {
  constexpr absl::string_view kMagic = "\x93NUMPY";
  const size_t start_bytes = kMagic.size() + 2;
  ASSIGN_OR_RETURN(const std::string start, TakeBytes(file, start_bytes, start_bytes));
  if (!absl::StartsWith(start, kMagic)) return Invalid("it is not in NumPy's format");

  const bool is_version_1 = start[kMagic.size()] == 1;
  ASSIGN_OR_RETURN(const std::string header, TakeHeader(file, is_version_1 ? 2 : 4));
  if (absl::StrContains(header, "'fortran_order': True")) {
    return Invalid("it is column-major. Save numpy.ascontiguousarray of it");
  }

  const TypeNames names = {{"<f8", "f64"}, {"<f4", "f32"}, {"<f2", "f16"}, {"<i8", "i64"},
                           {"<i4", "i32"}, {"<u4", "u32"}, {"<i2", "i16"}, {"|i1", "i8"},
                           {"|u1", "u8"},  {"|b1", "u8"}};
  RETURN_IF_ERROR(SetType(names, TextBetween(header, "'descr': '", '\''), input));

  const std::string sides = TextBetween(header, "'shape': (", ')');
  for (const absl::string_view text : absl::StrSplit(sides, ',', absl::SkipWhitespace())) {
    int64_t side = 0;
    input.add_shape(absl::SimpleAtoi(text, &side) ? side : -1);
  }
  return TakeData(file, input);
}

// Its header is JSON, with each tensor's type, shape and place after the header.
absl::Status ReadSafetensors(std::istream& file, const std::string& key, TensorInput& input) {
  ASSIGN_OR_RETURN(const std::string text, TakeHeader(file, sizeof(uint64_t)));
  const TypeNames names = {
      {"F64", "f64"},      {"F32", "f32"}, {"F16", "f16"}, {"BF16", "bf16"}, {"F8_E4M3", "e4m3"},
      {"F8_E5M2", "e5m2"}, {"I64", "i64"}, {"I32", "i32"}, {"U32", "u32"},   {"I16", "i16"},
      {"I8", "i8"},        {"U8", "u8"},   {"BOOL", "u8"}};

  try {
    const nlohmann::json header = nlohmann::json::parse(text);
    if (!header.contains(key)) {
      std::vector<std::string> keys;
      for (const auto& item : header.items()) keys.push_back(Printable(item.key()));
      return Invalid("it has no tensor '", key, "'. Name one after a colon.",
                     Suggestion(key, keys));
    }

    const nlohmann::json& tensor = header.at(key);
    RETURN_IF_ERROR(SetType(names, tensor.at("dtype").get<std::string>(), input));
    for (const int64_t side : tensor.at("shape").get<std::vector<int64_t>>()) input.add_shape(side);
    file.seekg(tensor.at("data_offsets").at(0).get<std::streamoff>(), std::ios::cur);
  } catch (const nlohmann::json::exception&) {
    return Invalid("its header is damaged");
  }
  return TakeData(file, input);
}

}  // namespace

absl::StatusOr<InputOption> InputOption::Parse(const std::string& text) {
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
  InputOption option{.tensor = sides.first, .file = sides.second, .key = sides.first};

  const std::string before_key = ".safetensors:";
  const size_t found = option.file.rfind(before_key);
  if (found != std::string::npos) {
    option.key = option.file.substr(found + before_key.size());
    option.file.resize(found + before_key.size() - 1);
  }

  const std::string extension = ExtensionOf(option.file);
  if (IsIdentifier(option.tensor) && (extension == ".npy" || extension == ".safetensors"))
    return option;
  return Invalid("the input '", Printable(text),
                 "' must be TENSOR=FILE.npy or TENSOR=FILE.safetensors[:KEY]");
}

absl::StatusOr<TensorInput> ReadInput(const InputOption& option) {
  std::ifstream file(option.file, std::ios::binary);
  if (!file) return Invalid("cannot read ", option.file);

  TensorInput input;
  input.set_tensor(option.tensor);
  const bool is_npy = ExtensionOf(option.file) == ".npy";
  const absl::Status status =
      is_npy ? ReadNpy(file, input) : ReadSafetensors(file, option.key, input);
  if (!status.ok()) return WithContext(status, option.file);

  // A scalar is declared with one side.
  if (input.shape().empty()) input.add_shape(1);
  return input;
}

}  // namespace kernseal
