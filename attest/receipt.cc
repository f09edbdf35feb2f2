#include "attest/receipt.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "base/crypto.h"
#include "base/text.h"

namespace kernseal {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kPayloadType[] = "application/vnd.in-toto+json";
constexpr char kStatementType[] = "https://in-toto.io/Statement/v1";
constexpr char kPredicateType[] = "urn:kernseal:verdict:v1";
constexpr int kMaxDepth = 32;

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
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth < kMaxDepth; });
}

absl::StatusOr<Receipt> ReadStatement(const Json& statement) {
  if (statement.at("_type") != kStatementType) return Invalid("the payload is not an in-toto statement");
  if (statement.at("predicateType") != kPredicateType)
    return Invalid("the statement is not a verdict that this kernseal can read");
  Receipt receipt;
  for (const Json& subject : statement.at("subject")) {
    receipt.subjects.push_back({Printable(subject.at("name").get<std::string>()), subject.at("digest").at("sha256")});
  }
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (!google::protobuf::util::JsonStringToMessage(statement.at("predicate").dump(), &receipt.verdict, options).ok()) {
    return Invalid("the statement's verdict is malformed");
  }
  return receipt;
}

absl::Status CheckSignature(const PublicKey& key, const Json& envelope, const std::string& payload) {
  const std::string id = key.Id();
  std::string other = "no key";
  for (const Json& signature : envelope.at("signatures")) {
    other = signature.at("keyid");
    if (other != id) continue;
    ASSIGN_OR_RETURN(const std::string bytes, FromBase64(signature.at("sig")));
    if (key.Verifies(SignedBytes(kPayloadType, payload), bytes)) return absl::OkStatus();
  }
  if (other == id) return Invalid("the signature does not match: the receipt has been changed");
  return Invalid("the receipt is signed by ", Printable(other, 100), ", not by ", id);
}

absl::StatusOr<Receipt> Open(const PublicKey* key, const std::string& text) {
  try {
    const Json envelope = Parse(NormalizeText(text));
    if (envelope.at("payloadType") != kPayloadType) return Invalid("the receipt's payload type is not ", kPayloadType);
    ASSIGN_OR_RETURN(const std::string payload, FromBase64(envelope.at("payload")));
    if (key != nullptr) RETURN_IF_ERROR(CheckSignature(*key, envelope, payload));
    return ReadStatement(Parse(payload));
  } catch (const Json::exception& error) {
    return Invalid("not a receipt: ", Printable(error.what(), 200));
  }
}

// Zeros and empty lists are spelt out, since a wrong value of 0 is a value. What is unset for want of a score is not.
Json ToTree(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(message, &text, options).ok()) return Json::object();
  Json tree = Json::parse(text);
  if (tree.value("comparison", "") == "COMPARISON_UNSPECIFIED") tree.erase("comparison");
  if (tree.contains("phases") && tree["phases"].empty()) tree.erase("phases");
  return tree;
}

}  // namespace

std::string ToJson(const google::protobuf::Message& message, bool indented) {
  return ToTree(message).dump(indented ? 2 : -1);
}

absl::StatusOr<std::string> SignReceipt(const SigningKey& key, const v1::Submission& submission, v1::Verdict verdict) {
  verdict.clear_feedback();
  Json subjects = Json::array();
  const auto add = [&](const auto& files, const std::string& prefix) {
    for (const v1::SourceFile& file : files)
      subjects.push_back({{"name", prefix + file.name()}, {"digest", {{"sha256", Sha256Hex(file.content())}}}});
  };
  add(submission.files(), verdict.compared() ? "new/" : "");
  add(submission.old_files(), "old/");
  const std::string payload = Json{
      {"_type", kStatementType},
      {"subject", subjects},
      {"predicateType", kPredicateType},
      {"predicate",
       ToTree(verdict)}}.dump();
  ASSIGN_OR_RETURN(const std::string signature, key.Sign(SignedBytes(kPayloadType, payload)));
  const Json entry = {{"keyid", key.public_key().Id()}, {"sig", absl::Base64Escape(signature)}};
  return Json{
      {"payloadType", kPayloadType}, {"payload", absl::Base64Escape(payload)}, {"signatures", Json::array({entry})}}
      .dump();
}

absl::StatusOr<Receipt> VerifyReceipt(const PublicKey& key, const std::string& envelope) {
  return Open(&key, envelope);
}

absl::StatusOr<Receipt> ReadUnverifiedReceipt(const std::string& envelope) { return Open(nullptr, envelope); }

absl::StatusOr<v1::Submission> MatchSources(const Receipt& receipt, const std::vector<v1::SourceFile>& files) {
  std::vector<std::string> hashes;
  for (const v1::SourceFile& file : files) {
    hashes.push_back(Sha256Hex(file.content()));
    if (std::ranges::count(receipt.subjects, hashes.back(), &Subject::sha256) == 0) {
      return Invalid(file.name(), " is not a file that this receipt is for");
    }
  }
  v1::Submission submission;
  submission.set_problem(receipt.verdict.problem());
  const bool compared = receipt.verdict.compared();
  for (const Subject& subject : receipt.subjects) {
    const bool old = compared && subject.name.starts_with("old/");
    const auto found = std::ranges::find(hashes, subject.sha256);
    if (found == hashes.end() && old) continue;
    if (found == hashes.end()) return Invalid("the receipt is also for ", subject.name, ", which was not given");
    v1::SourceFile& file = old ? *submission.add_old_files() : *submission.add_files();
    file.set_name(compared ? subject.name.substr(subject.name.find('/') + 1) : subject.name);
    file.set_content(files[found - hashes.begin()].content());
  }
  return submission;
}

}  // namespace kernseal
