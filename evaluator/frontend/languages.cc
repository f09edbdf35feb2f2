#include "evaluator/frontend/languages.h"

#include <map>
#include <mutex>

#include "absl/time/clock.h"
#include "evaluator/launch/fault.h"

namespace kernseal {
namespace {

constexpr char kKernel[] = "__global__ void nothing() {}\n";

// It has no cases, so nothing of it is run but Python's imports.
BuildRequest TestSource(const std::string& language) {
  // No cache keeps a build of this origin.
  BuildRequest request{.origin = Origin::kSubmittedForHiddenCases};

  if (language == "plan") {
    request.files = {MakeSource("test.cu", kKernel)};
    request.kernels = {"nothing"};
  } else if (language == "cuda") {
    const std::string launcher = "void solution() { nothing<<<1, 1>>>(); }\n";
    request.files = {MakeSource("test.cu", kKernel + launcher)};
  } else if (language == "tilelang") {
    // With a case, the file is executed.
    request.files = {MakeSource("test.py", "import tilelang\ndef solution(): pass\n")};
    request.scopes.resize(1);
  } else {
    request.files = {MakeSource("test.py", "import torch, triton\ndef solution(): pass\n")};
  }
  return request;
}

class TestedLanguages : public FrontEnd {
 public:
  TestedLanguages(std::unique_ptr<FrontEnd> inner, LanguageFinder language_of)
      : inner_(std::move(inner)), language_of_(language_of) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    const auto compile = [&] { return inner_->Compile(request); };

    // Hidden cases have a fixed time, and their language has just built the public ones.
    if (request.origin == Origin::kSubmittedForHiddenCases) return compile();

    absl::StatusOr<Build> build = RetryIfDisturbed(compile);
    if (IsDisturbed(build) || absl::IsCancelled(build.status())) return build;

    const bool compiles =
        build.ok() && (!build->refusal || build->refusal->outcome() != v1::COMPILE_ERROR);
    if (compiles || request.origin == Origin::kTrusted) return build;

    // Many sources have a mistake, and a compiler that can point to it is seldom broken.
    const std::string language = language_of_(request);
    const bool points_to_a_line = build.ok() && build->refusal.value_or(wire::Fault()).line() > 0;
    if (points_to_a_line && WasSoundLately(language)) return build;

    const absl::Status tested = Test(language);
    if (tested.ok()) return build;
    if (IsDisturbed(tested)) return tested;

    const std::string message = absl::StrCat("this worker lacks the language ", language,
                                             ", whatever the source: ", tested.message());
    return Build{.refusal = MakeFault(v1::UNSUPPORTED, message), .missing_language = language};
  }

  absl::StatusOr<std::string> Disassemble(const wire::Module& module) override {
    return inner_->Disassemble(module);
  }

 private:
  bool WasSoundLately(const std::string& language) {
    const std::scoped_lock lock(mutex_);
    return absl::AbsDuration(absl::Now() - last_sound_[language]) < limits::kLanguageTrustTime;
  }

  absl::Status Test(const std::string& language) {
    RETURN_IF_ERROR(TestLanguage(*inner_, language));

    const std::scoped_lock lock(mutex_);
    last_sound_[language] = absl::Now();
    return absl::OkStatus();
  }

  const std::unique_ptr<FrontEnd> inner_;
  const LanguageFinder language_of_;
  std::mutex mutex_;
  std::map<std::string, absl::Time> last_sound_;
};

}  // namespace

absl::Status TestLanguage(FrontEnd& front_end, const std::string& language) {
  // These need nvcc as well as Python.
  const bool builds_cuda = language == "load_inline" || language == "tilelang";
  if (builds_cuda) RETURN_IF_ERROR(TestLanguage(front_end, "cuda"));

  const BuildRequest request = TestSource(language);
  ASSIGN_OR_RETURN(const Build build, RetryIfDisturbed([&] { return front_end.Compile(request); }));
  if (build.refusal) return Unmet("a test source gives: ", build.refusal->message());
  return absl::OkStatus();
}

std::unique_ptr<FrontEnd> WithLanguageTests(std::unique_ptr<FrontEnd> front_end,
                                            LanguageFinder language_of) {
  return std::make_unique<TestedLanguages>(std::move(front_end), language_of);
}

}  // namespace kernseal
