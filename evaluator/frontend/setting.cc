#include "evaluator/frontend/setting.h"

#include <algorithm>

#include "evaluator/frontend/launcher_front_end.h"
#include "evaluator/frontend/plan_front_end.h"
#include "evaluator/frontend/triton_front_end.h"
#include "evaluator/problem/source_text.h"

namespace kernseal {
namespace {

bool HasPlan(const wire::Source& file) { return std::ranges::any_of(FindComments(file.text()), &Comment::is_plan); }

class Router : public FrontEnd {
 public:
  Router(std::unique_ptr<FrontEnd> plans, const FrontEndSetting& setting)
      : plans_(std::move(plans)), launchers_(MakeLauncherFrontEnd(setting)), triton_(MakeTritonFrontEnd(setting)) {}

  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    const auto any = [&](const auto& holds) { return std::ranges::any_of(request.files, holds); };
    const auto has = [&](const char* end) {
      return any([&](const wire::Source& file) { return file.name().ends_with(end); });
    };
    if (has(".py") && !has(".cu")) return triton_->Compile(request);
    const bool is_launcher = request.kernels.empty() && !any(HasPlan) &&
                             any([](const wire::Source& file) { return NamesFunction(file.text(), "solution"); });
    return (is_launcher ? launchers_ : plans_)->Compile(request);
  }

 private:
  const std::unique_ptr<FrontEnd> plans_;
  const std::unique_ptr<FrontEnd> launchers_;
  const std::unique_ptr<FrontEnd> triton_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FrontEnd>> MakeFrontEnd(const FrontEndSetting& setting) {
  ASSIGN_OR_RETURN(std::unique_ptr<FrontEnd> plans, PlanFrontEnd::Create(setting));
  return std::make_unique<Router>(std::move(plans), setting);
}

}  // namespace kernseal
