// Signs and opens in-toto Statements in DSSE envelopes, which is the form of a receipt and of a
// board's export. docs/receipts.md specifies it.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "server/attest/keys.h"

namespace kernseal {

// One thing that a statement is about, such as a source file.
struct Subject {
  std::string name;
  // In hexadecimal.
  std::string sha256;

  bool operator==(const Subject&) const = default;
};

// What an envelope says beside its predicate.
struct Signed {
  // From the signed bytes, with their names made printable.
  std::vector<Subject> subjects;
  // Of the key that signed. Empty if the signature was not checked.
  std::string key_id;
  // The same however the envelope around the payload is spelt.
  std::string payload_sha256;
};

// Gives the envelope, as one line of JSON.
absl::StatusOr<std::string> SignStatement(const SigningKey& key,
                                          const std::vector<Subject>& subjects,
                                          const std::string& predicate_type,
                                          const google::protobuf::Message& predicate);

// Reads an envelope, which may be hostile, and fills in `predicate`. Fields that the predicate's
// message does not have are ignored.
//
// INVALID_ARGUMENT if the envelope is malformed, if it has another `predicate_type`, or if none of
// `keys` signed it. With a null `keys`, checks no signature.
absl::StatusOr<Signed> OpenStatement(const std::vector<PublicKey>* keys,
                                     const std::string& envelope, const std::string& predicate_type,
                                     google::protobuf::Message& predicate);

// One JSON object, with the field names of the API. It is empty if Protobuf cannot print the
// message.
std::string ToJson(const google::protobuf::Message& message, bool indented = false);

}  // namespace kernseal
