// in-toto Statements in DSSE envelopes. docs/receipts.md specifies the format.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "server/attest/keys.h"

namespace kernseal {

struct Subject {
  std::string name;
  std::string sha256;

  bool operator==(const Subject&) const = default;
};

// What an envelope says beside its predicate. All of it comes from the signed bytes.
struct Signed {
  std::vector<Subject> subjects;
  // Empty if the signature was not checked.
  std::string key_id;
  // The same however the envelope around the payload is spelt.
  std::string payload_sha256;
};

absl::StatusOr<std::string> SignStatement(const SigningKey& key,
                                          const std::vector<Subject>& subjects,
                                          const std::string& predicate_type,
                                          const google::protobuf::Message& predicate);

// Fails unless one of `keys` signed it. With a null `keys`, checks no signature.
absl::StatusOr<Signed> OpenStatement(const std::vector<PublicKey>* keys,
                                     const std::string& envelope, const std::string& predicate_type,
                                     google::protobuf::Message& predicate);

// One JSON object, with the field names of the API.
std::string ToJson(const google::protobuf::Message& message, bool indented = false);

}  // namespace kernseal
