// How messages go to and from a child process. Python children have no Protobuf, and speak JSON.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

namespace kernseal {

// The JSON is Protobuf's own, with the names that fields have in the .proto files.
enum class Encoding : uint8_t { kBinary, kJson };

// Empty if the message cannot be encoded.
std::string Encode(const google::protobuf::Message& message, Encoding encoding);

// False if the bytes are malformed. `message` may then hold a part of them.
bool Decode(const std::string& bytes, Encoding encoding, google::protobuf::Message& message);

}  // namespace kernseal
