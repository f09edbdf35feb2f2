#include "evaluator/launch/encoding.h"

#include <google/protobuf/util/json_util.h>

namespace kernseal {

namespace json = google::protobuf::util;

std::string Encode(const google::protobuf::Message& message, Encoding encoding) {
  if (encoding == Encoding::kBinary) return message.SerializeAsString();

  json::JsonPrintOptions options;
  options.preserve_proto_field_names = true;

  std::string text;
  if (!json::MessageToJsonString(message, &text, options).ok()) return "";
  return text;
}

bool Decode(const std::string& bytes, Encoding encoding, google::protobuf::Message& message) {
  if (encoding == Encoding::kBinary) return message.ParseFromString(bytes);
  return json::JsonStringToMessage(bytes, &message).ok();
}

}  // namespace kernseal
