#include "evaluator/frontend/registry.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "evaluator/frontend/languages.h"
#include "evaluator/frontend/launcher/launcher_front_end.h"
#include "evaluator/frontend/plan/plan_front_end.h"
#include "evaluator/frontend/python/bare_extension.h"
#include "evaluator/frontend/python/python_front_end.h"
#include "evaluator/frontend/toolchain/disassembler.h"

namespace kernseal {
namespace {

struct Language {
  const char* name;
  bool (*takes)(const BuildRequest& request);
  absl::StatusOr<std::unique_ptr<FrontEnd>> (*make_front_end)(const FrontEndSetting& setting);
};

bool IsAnything(const BuildRequest& /*request*/) { return true; }

// The first that takes a request gets it. Plans come last and take all that is left, since their
// front end can tell a file in no language what to write.
constexpr Language kLanguages[] = {
    {"triton", IsPython, MakePythonFrontEnd},
    {"cuda", IsLauncher, MakeLauncherFrontEnd},
    {"plan", IsAnything, MakePlanFrontEnd},
};

std::string LanguageOf(const BuildRequest& request) {
  const auto uses_extension = [](const wire::Source& file) {
    return absl::StrContains(file.text(), "cpp_extension");
  };
  if (IsPython(request) && UsesTileLang(request)) return "tilelang";
  if (IsPython(request) && std::ranges::any_of(request.files, uses_extension)) return "load_inline";
  if (LacksItsCaller(request)) return "load_inline";

  const auto takes = [&](const Language& language) { return language.takes(request); };
  return std::ranges::find_if(kLanguages, takes)->name;
}

class AllLanguages : public FrontEnd {
 public:
  // One front end for each of kLanguages, in that order.
  AllLanguages(FrontEndSetting setting, std::vector<std::unique_ptr<FrontEnd>> front_ends)
      : setting_(std::move(setting)), front_ends_(std::move(front_ends)) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    for (size_t i = 0; i < front_ends_.size(); ++i) {
      if (kLanguages[i].takes(request)) return front_ends_[i]->Compile(request);
    }
    return Internal("no front end takes these files");
  }

  absl::StatusOr<std::string> Disassemble(const wire::Module& module) override {
    return ReadSass(setting_, module);
  }

 private:
  const FrontEndSetting setting_;
  const std::vector<std::unique_ptr<FrontEnd>> front_ends_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FrontEnd>> MakeFrontEnd(const FrontEndSetting& setting) {
  std::vector<std::unique_ptr<FrontEnd>> front_ends;
  for (const Language& language : kLanguages) {
    ASSIGN_OR_RETURN(front_ends.emplace_back(), language.make_front_end(setting));
  }
  return WithLanguageTests(std::make_unique<AllLanguages>(setting, std::move(front_ends)),
                           LanguageOf);
}

}  // namespace kernseal
