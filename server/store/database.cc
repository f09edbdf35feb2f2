#include "server/store/database.h"

#include <google/protobuf/message_lite.h>

namespace kernseal {

absl::Status CheckValues(const std::vector<Value>& values) {
  for (const Value& value : values) {
    const auto* text = std::get_if<std::string>(&value);
    if (text != nullptr && text->find('\0') != std::string::npos) {
      return Invalid("a name or an id holds a NUL character");
    }
  }
  return absl::OkStatus();
}

absl::Status Decode(const Cell& cell, google::protobuf::MessageLite& message) {
  if (!message.ParseFromString(cell.bytes)) {
    return absl::DataLossError("the store holds a damaged record");
  }
  return absl::OkStatus();
}

}  // namespace kernseal
