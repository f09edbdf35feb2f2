#include "evaluator/problem/submission.h"

#include <set>

#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/text.h"
#include "evaluator/problem/compiler_options.h"

namespace kernseal {
namespace {

absl::Status CheckNames(const google::protobuf::RepeatedPtrField<v1::SourceFile>& files) {
  std::set<std::string> names;
  for (const v1::SourceFile& file : files) {
    const std::string& name = file.name();
    RETURN_IF_ERROR(CheckPath("file name", name));
    if (!names.insert(name).second) return Invalid("two files are called ", name);
  }
  for (const std::string& name : names) {
    const auto inside = names.lower_bound(name + "/");
    if (inside != names.end() && inside->starts_with(name + "/"))
      return Invalid(name, " is both a file and a folder");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPath(const std::string& what, const std::string& path) {
  bool plain = Printable(path, limits::kFileNameBytes) == path &&
               path.find_first_of("\"\\\n\t") == std::string::npos;
  for (const absl::string_view part : absl::StrSplit(path, '/'))
    plain = plain && !part.empty() && part != "." && part != "..";
  if (plain) return absl::OkStatus();
  return Invalid("the ", what, " '", Printable(path, limits::kFileNameBytes),
                 "' must be a relative path of at most ", limits::kFileNameBytes,
                 " bytes, without '..', quotes or backslashes");
}

absl::Status CheckSubmission(const v1::Submission& submission) {
  if (submission.files().empty()) return Invalid("the submission has no files");
  if (submission.files_size() + submission.old_files_size() > limits::kSubmissionFiles)
    return Invalid("the submission has more than ", limits::kSubmissionFiles, " files");
  if (submission.nonce().size() > limits::kNonceBytes)
    return Invalid("the nonce is over the limit of ", limits::kNonceBytes, " bytes");
  if (!v1::DeviceKind_IsValid(submission.device()))
    return Invalid("unknown device kind ", submission.device());
  if (submission.has_interface() &&
      (!submission.problem().empty() || submission.old_files().empty()))
    return Invalid("tensors and shapes are for a comparison, in place of a problem");
  if (submission.cards() < 0 || submission.cards() > limits::kCards)
    return Invalid("cards must be 1 to ", limits::kCards);
  RETURN_IF_ERROR(CheckOptions(submission.options()));
  size_t bytes = 0;
  for (const auto* files : {&submission.files(), &submission.old_files()}) {
    RETURN_IF_ERROR(CheckNames(*files));
    for (const v1::SourceFile& file : *files) bytes += file.content().size();
  }
  return bytes <= limits::kSubmissionBytes
             ? absl::OkStatus()
             : Invalid("the submission has ", bytes, " bytes, over the limit of ",
                       SizeText(limits::kSubmissionBytes));
}

}  // namespace kernseal
