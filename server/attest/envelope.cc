#include "server/attest/envelope.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"

namespace kernseal {
namespace {

// It throws Json::exception for a missing field or a wrong type. So do the functions here that read
// an envelope, and OpenStatement catches it.
using Json = nlohmann::json;
// For writing. It takes quadratic time over an object with many keys, so it reads no outside text.
using OrderedJson = nlohmann::ordered_json;

constexpr char kPayloadType[] = "application/vnd.in-toto+json";
constexpr char kStatementType[] = "https://in-toto.io/Statement/v1";

// How much an error repeats of an envelope's key id, and of the JSON parser's complaint.
constexpr size_t kShownKeyIdBytes = 100;
constexpr size_t kShownJsonErrorBytes = 200;

// DSSE's pre-authentication encoding.
std::string SignedBytes(const std::string& type, const std::string& body) {
  return absl::StrCat("DSSEv1 ", type.size(), " ", type, " ", body.size(), " ", body);
}

// Takes either alphabet, with or without padding, but no other spelling of the same bytes.
absl::StatusOr<std::string> FromBase64(const std::string& text) {
  constexpr size_t kGroupSize = 4;
  std::string standard = absl::StrReplaceAll(text, {{"-", "+"}, {"_", "/"}});
  while (standard.size() % kGroupSize != 0) standard += '=';

  std::string bytes;
  const bool decoded = absl::Base64Unescape(standard, &bytes);
  if (!decoded || absl::Base64Escape(bytes) != standard) {
    return Invalid("the receipt holds damaged base64");
  }
  return bytes;
}

// Empties whatever is nested too deeply.
void CutBelow(int depth, Json& json) {
  if (!json.is_structured()) return;
  if (depth == 0) json.clear();
  for (Json& inner : json) CutBelow(depth - 1, inner);
}

// The parser could cut it through a callback, but then takes quadratic time over a long list.
Json Parse(const std::string& text) {
  Json json = Json::parse(text);
  CutBelow(limits::kReceiptDepth, json);
  return json;
}

absl::Status CheckStatementType(const Json& statement, const std::string& predicate_type) {
  if (statement.at("_type") != kStatementType) {
    return Invalid("the payload is not an in-toto statement");
  }

  if (statement.at("predicateType") != predicate_type) {
    return Invalid("the statement is not of the type ", predicate_type,
                   ", which this kernseal reads");
  }
  return absl::OkStatus();
}

std::vector<Subject> ReadSubjects(const Json& statement) {
  std::vector<Subject> subjects;
  for (const Json& subject : statement.at("subject")) {
    const std::string name = subject.at("name").get<std::string>();
    const std::string sha256 = subject.at("digest").at("sha256").get<std::string>();
    subjects.push_back({.name = Printable(name), .sha256 = sha256});
  }
  return subjects;
}

absl::Status ReadPredicate(const Json& statement, google::protobuf::Message& predicate) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;

  const std::string text = statement.at("predicate").dump();
  const bool parsed = google::protobuf::util::JsonStringToMessage(text, &predicate, options).ok();
  if (!parsed) return Invalid("the statement's predicate is malformed");
  return absl::OkStatus();
}

// Gives the id of the key that signed. One good signature by one of `keys` is enough.
absl::StatusOr<std::string> CheckSignature(const std::vector<PublicKey>& keys, const Json& envelope,
                                           const std::string& payload) {
  const std::string signed_bytes = SignedBytes(kPayloadType, payload);
  std::string key_id = "no key";
  bool any_mismatch = false;
  for (const Json& signature : envelope.at("signatures")) {
    // DSSE makes the id an optional hint.
    const bool has_id = signature.contains("keyid") && !signature.at("keyid").is_null();
    key_id = has_id ? signature.at("keyid").get<std::string>() : "";

    for (const PublicKey& key : keys) {
      if (!key_id.empty() && key_id != key.Id()) continue;

      ASSIGN_OR_RETURN(const std::string bytes, FromBase64(signature.at("sig")));
      if (key.Verifies(signed_bytes, bytes)) return key.Id();
      any_mismatch = true;
    }
  }

  if (any_mismatch) {
    const char* const or_else = key_id.empty() ? ", or is signed by another key" : "";
    return Invalid("the signature does not match: the receipt has been changed", or_else);
  }

  const std::string signer = Printable(key_id, kShownKeyIdBytes);
  const std::string expected = keys.size() == 1 ? keys[0].Id() : "any of these keys";
  return Invalid("the receipt is signed by ", signer, ", not by ", expected);
}

// OpenStatement, but for the exceptions.
absl::StatusOr<Signed> ReadEnvelope(const std::vector<PublicKey>* keys, const std::string& text,
                                    const std::string& predicate_type,
                                    google::protobuf::Message& predicate) {
  const Json envelope = Parse(NormalizeText(text));
  if (envelope.at("payloadType") != kPayloadType) {
    return Invalid("the receipt's payload type is not ", kPayloadType);
  }
  ASSIGN_OR_RETURN(const std::string payload, FromBase64(envelope.at("payload")));

  // The payload is parsed only after its signature has been checked.
  Signed result{.payload_sha256 = Sha256Hex(payload)};
  if (keys != nullptr) {
    ASSIGN_OR_RETURN(result.key_id, CheckSignature(*keys, envelope, payload));
  }

  const Json statement = Parse(payload);
  RETURN_IF_ERROR(CheckStatementType(statement, predicate_type));
  result.subjects = ReadSubjects(statement);
  RETURN_IF_ERROR(ReadPredicate(statement, predicate));
  return result;
}

// Zeros and empty lists are spelt out, since a wrong value of 0 is a value. What is unset for want
// of a score is not.
OrderedJson ToTree(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;

  std::string text;
  const bool printed = google::protobuf::util::MessageToJsonString(message, &text, options).ok();
  if (!printed) return OrderedJson::object();

  OrderedJson tree = OrderedJson::parse(text);
  if (tree.value("comparison", "") == "COMPARISON_UNSPECIFIED") tree.erase("comparison");
  if (tree.contains("phases") && tree["phases"].empty()) tree.erase("phases");
  return tree;
}

// The payload of an envelope.
std::string WriteStatement(const std::vector<Subject>& subjects, const std::string& predicate_type,
                           const google::protobuf::Message& predicate) {
  OrderedJson listed = OrderedJson::array();
  for (const Subject& subject : subjects) {
    listed.push_back({{"name", subject.name}, {"digest", {{"sha256", subject.sha256}}}});
  }

  const OrderedJson statement = {
      {"_type", kStatementType},
      {"subject", listed},
      {"predicateType", predicate_type},
      {"predicate", ToTree(predicate)},
  };
  return statement.dump();
}

}  // namespace

std::string ToJson(const google::protobuf::Message& message, bool indented) {
  constexpr int kIndentWidth = 2;
  const OrderedJson tree = ToTree(message);
  return indented ? tree.dump(kIndentWidth) : tree.dump();
}

absl::StatusOr<std::string> SignStatement(const SigningKey& key,
                                          const std::vector<Subject>& subjects,
                                          const std::string& predicate_type,
                                          const google::protobuf::Message& predicate) {
  const std::string payload = WriteStatement(subjects, predicate_type, predicate);
  ASSIGN_OR_RETURN(const std::string bytes, key.Sign(SignedBytes(kPayloadType, payload)));

  const OrderedJson signature = {
      {"keyid", key.public_key().Id()},
      {"sig", absl::Base64Escape(bytes)},
  };
  const OrderedJson envelope = {
      {"payloadType", kPayloadType},
      {"payload", absl::Base64Escape(payload)},
      {"signatures", OrderedJson::array({signature})},
  };
  return envelope.dump();
}

absl::StatusOr<Signed> OpenStatement(const std::vector<PublicKey>* keys,
                                     const std::string& envelope, const std::string& predicate_type,
                                     google::protobuf::Message& predicate) {
  try {
    return ReadEnvelope(keys, envelope, predicate_type, predicate);
  } catch (const Json::exception& error) {
    return Invalid("not a receipt: ", Printable(error.what(), kShownJsonErrorBytes));
  }
}

}  // namespace kernseal
