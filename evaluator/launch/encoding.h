// How messages go to and from a child process. Python children have no Protobuf, and speak JSON.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

namespace kernseal {

enum class Encoding : uint8_t { kBinary, kJson };

// Empty if the message cannot be encoded.
std::string Encode(const google::protobuf::Message& message, Encoding encoding);
bool Decode(const std::string& bytes, Encoding encoding, google::protobuf::Message& message);

}  // namespace kernseal
