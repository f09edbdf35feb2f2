#include "server/attest/envelope.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "base/crypto.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kPayloadType[] = "application/vnd.in-toto+json";
constexpr char kStatementType[] = "https://in-toto.io/Statement/v1";

// DSSE's pre-authentication encoding.
std::string SignedBytes(const std::string& type, const std::string& body) {
  return absl::StrCat("DSSEv1 ", type.size(), " ", type, " ", body.size(), " ", body);
}

// Either alphabet, with or without padding, but no other spelling of the same bytes.
absl::StatusOr<std::string> FromBase64(const std::string& text) {
  std::string standard = absl::StrReplaceAll(text, {{"-", "+"}, {"_", "/"}});
  standard.resize((standard.size() + 3) / 4 * 4, '=');
  std::string bytes;
  if (absl::Base64Unescape(standard, &bytes) && absl::Base64Escape(bytes) == standard) return bytes;
  return Invalid("the receipt holds damaged base64");
}

// Throws, as nlohmann does.
Json Parse(const std::string& text) {
  return Json::parse(
      text, [](int depth, Json::parse_event_t, Json&) { return depth < limits::kReceiptDepth; });
}

absl::Status ReadStatement(const Json& statement, const std::string& predicate_type, Signed& result,
                           google::protobuf::Message& predicate) {
  if (statement.at("_type") != kStatementType)
    return Invalid("the payload is not an in-toto statement");
  if (statement.at("predicateType") != predicate_type)
    return Invalid("the statement is not of the type ", predicate_type,
                   ", which this kernseal reads");
  for (const Json& subject : statement.at("subject"))
    result.subjects.push_back(
        {Printable(subject.at("name").get<std::string>()), subject.at("digest").at("sha256")});
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const bool read = google::protobuf::util::JsonStringToMessage(statement.at("predicate").dump(),
                                                                &predicate, options)
                        .ok();
  return read ? absl::OkStatus() : Invalid("the statement's predicate is malformed");
}

// Gives the id of the key that signed.
absl::StatusOr<std::string> CheckSignature(const std::vector<PublicKey>& keys, const Json& envelope,
                                           const std::string& payload) {
  std::string id = "no key";
  bool changed = false;
  for (const Json& signature : envelope.at("signatures")) {
    id = signature.at("keyid");
    const auto key = std::ranges::find(keys, id, &PublicKey::Id);
    if (key == keys.end()) continue;
    ASSIGN_OR_RETURN(const std::string bytes, FromBase64(signature.at("sig")));
    if (key->Verifies(SignedBytes(kPayloadType, payload), bytes)) return id;
    changed = true;
  }
  if (changed) return Invalid("the signature does not match: the receipt has been changed");
  return Invalid("the receipt is signed by ", Printable(id, 100), ", not by ",
                 keys.size() == 1 ? keys[0].Id() : "any of these keys");
}

// Zeros and empty lists are spelt out, since a wrong value of 0 is a value. What is unset for want
// of a score is not.
Json ToTree(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(message, &text, options).ok())
    return Json::object();
  Json tree = Json::parse(text);
  if (tree.value("comparison", "") == "COMPARISON_UNSPECIFIED") tree.erase("comparison");
  if (tree.contains("phases") && tree["phases"].empty()) tree.erase("phases");
  return tree;
}

}  // namespace

std::string ToJson(const google::protobuf::Message& message, bool indented) {
  return ToTree(message).dump(indented ? 2 : -1);
}

absl::StatusOr<std::string> SignStatement(const SigningKey& key,
                                          const std::vector<Subject>& subjects,
                                          const std::string& predicate_type,
                                          const google::protobuf::Message& predicate) {
  Json listed = Json::array();
  for (const Subject& subject : subjects)
    listed.push_back({{"name", subject.name}, {"digest", {{"sha256", subject.sha256}}}});
  const Json statement = {{"_type", kStatementType},
                          {"subject", listed},
                          {"predicateType", predicate_type},
                          {"predicate", ToTree(predicate)}};
  const std::string payload = statement.dump();
  ASSIGN_OR_RETURN(const std::string signature, key.Sign(SignedBytes(kPayloadType, payload)));
  const Json entry = {{"keyid", key.public_key().Id()}, {"sig", absl::Base64Escape(signature)}};
  return Json{{"payloadType", kPayloadType},
              {"payload", absl::Base64Escape(payload)},
              {"signatures", Json::array({entry})}}
      .dump();
}

absl::StatusOr<Signed> OpenStatement(const std::vector<PublicKey>* keys, const std::string& text,
                                     const std::string& predicate_type,
                                     google::protobuf::Message& predicate) {
  try {
    const Json envelope = Parse(NormalizeText(text));
    if (envelope.at("payloadType") != kPayloadType)
      return Invalid("the receipt's payload type is not ", kPayloadType);
    ASSIGN_OR_RETURN(const std::string payload, FromBase64(envelope.at("payload")));
    Signed result{.payload_sha256 = Sha256Hex(payload)};
    ASSIGN_OR_RETURN(result.key_id,
                     keys != nullptr ? CheckSignature(*keys, envelope, payload) : "");
    RETURN_IF_ERROR(ReadStatement(Parse(payload), predicate_type, result, predicate));
    return result;
  } catch (const Json::exception& error) {
    return Invalid("not a receipt: ", Printable(error.what(), 200));
  }
}

}  // namespace kernseal
