// kernseal doctor: what this machine can do.

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "base/installation.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

class Checklist {
 public:
  void Add(const std::string& subject, const std::string& finding, bool ok = true) {
    table_.Add({ok ? "ok" : "FAIL", subject, finding});
    json_["checks"].push_back({{"subject", subject}, {"ok", ok}, {"finding", finding}});
    ok_ = ok_ && ok;
  }
  void AddFigure(const std::string& name, double value) { json_["figures"][name] = value; }

  int Finish(bool json) const {
    Print(json ? json_.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"
               : table_.Text());
    return ok_ ? kExitPassed : kExitNoJudgement;
  }

 private:
  Table table_{{"", "check", "finding"}};
  nlohmann::json json_;
  bool ok_ = true;
};

void DescribeGpu(const DeviceInfo& info, Checklist& list) {
  const Capabilities& can = info.capabilities;
  list.Add("driver", info.description.driver());
  list.Add("contexts",
           "the compute mode is Default, MPS is off, and a confined runner took a turn");
  for (const std::string& caveat : info.description.caveats()) list.Add("caveat", caveat);
  list.Add("timer", absl::StrFormat("steps of %.0f ns", can.timer_step_ns));
  list.Add("flush", absl::StrFormat("a load takes %.0f cycles from L2, and %.0f after the flush",
                                    can.hot_latency_cycles, can.flushed_latency_cycles));
  list.Add("memory",
           absl::StrFormat("%.0f GB/s copied, %.0f read, of %.0f at most", can.copy_bytes / 1e3,
                           can.read_bytes / 1e3, can.peak_bytes / 1e3));
  list.AddFigure("copy_gb_s", can.copy_bytes / 1e3);
  list.AddFigure("read_gb_s", can.read_bytes / 1e3);
  std::string rates;
  for (size_t unit = 0; unit < can.unit_flops.size(); ++unit) {
    absl::StrAppendFormat(&rates, "%s%s %.0f", unit == 0 ? "TFLOP/s: " : ", ",
                          kPrecisionNames[unit], can.unit_flops[unit] / 1e6);
    list.AddFigure(absl::StrCat(kPrecisionNames[unit], "_tflop_s"), can.unit_flops[unit] / 1e6);
  }
  list.Add("arithmetic", rates);
}

}  // namespace

ExitCode Doctor(const DoctorOptions& options, const Machine& machine) {
  if (options.cheats) return RunCheats(options, machine);
  Checklist list;
  const absl::StatusOr<Toolkit> toolkit = FindToolkit();
  list.Add("CUDA toolkit", toolkit.ok() ? toolkit->libraries.string() : Message(toolkit.status()),
           toolkit.ok());
  const absl::StatusOr<std::vector<std::string>> gpus = machine.ChooseGpus();
  if (!gpus.ok()) list.Add("device", Message(gpus.status()), false);
  if (!toolkit.ok() || !gpus.ok()) return list.Finish(options.json);

  for (const std::string& uuid : gpus->empty() ? std::vector<std::string>{""} : *gpus) {
    Machine one = machine;
    one.gpu = uuid;
    one.device = uuid.empty() ? "cpu" : "gpu";
    const auto evaluator = one.OpenEvaluator();
    if (!evaluator.ok()) {
      list.Add("device", absl::StrCat(uuid, uuid.empty() ? "" : ": ", evaluator.status().message()),
               false);
      continue;
    }
    const DeviceInfo& info = (*evaluator)->info();
    list.Add("device", absl::StrCat(info.description.name(), " (", info.description.architecture(),
                                    ") ", uuid));
    list.Add("confinement", info.description.confinement(),
             info.description.confinement() != "none");
    if (!uuid.empty()) DescribeGpu(info, list);
  }
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  int served = 0;
  for (const auto& [name, problem] : catalogue.problems()) {
    absl::Status status = problem.ok() ? CheckAdmitted(*problem, gpus->empty()) : problem.status();
    if (status.ok() && problem->gemm && !gpus->empty() &&
        !Exists(toolkit->libraries / "libcublas.so.13")) {
      status = Unmet("problem ", name, " needs cuBLAS 13, which the toolkit lacks");
    }
    if (!status.ok()) list.Add("problem", Message(status), false);
    served += status.ok() ? 1 : 0;
  }
  list.Add("problems", absl::StrCat(served, " can be served"));
  return list.Finish(options.json);
}

}  // namespace kernseal
