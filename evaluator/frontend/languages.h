// Tells a source that is wrong from a language whose tools are missing or broken.
#pragma once

#include <memory>
#include <string>

#include "evaluator/frontend/front_end.h"

namespace kernseal {

// As verdicts and prompts name them.
inline constexpr const char* kLanguageNames[] = {"plan", "cuda", "triton", "load_inline",
                                                 "tilelang"};

// Builds the least source of that language, and fails with the cause if that does not work.
absl::Status TestLanguage(FrontEnd& front_end, const std::string& language);

// Gives one of kLanguageNames.
using LanguageFinder = std::string (*)(const BuildRequest& request);

// Wraps the front end of all languages. A build that was disturbed is made again. One that fails,
// or does not compile, is held against a test source: if that fails too, the refusal is
// UNSUPPORTED.
std::unique_ptr<FrontEnd> WithLanguageTests(std::unique_ptr<FrontEnd> front_end,
                                            LanguageFinder language_of);

}  // namespace kernseal
