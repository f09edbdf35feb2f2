// kernseal doctor: what this machine can do.

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/installation.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "evaluator/frontend/languages.h"
#include "evaluator/judge/evaluator.h"
#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/catalogue.h"

namespace kernseal {
namespace {

constexpr char kGetAToolkit[] =
    "install the wheel with its extra [cuda], or set CUDA_HOME to a CUDA 13 toolkit";
constexpr char kGetPyTorch[] =
    "install the wheel with its extras [cuda,torch], or give --python an interpreter that has "
    "PyTorch and Triton";
constexpr char kGetTileLang[] = "install the wheel with its extras [cuda,torch,tilelang]";
constexpr char kGetASandbox[] = "use Linux 5.13 or later with Landlock on, or install bubblewrap";
constexpr char kDoWithoutTheGpu[] =
    "do as that says, or see that nvidia-smi shows a driver of release 580 or later. Until then, "
    "--device cpu checks kernels without timing them";
constexpr char kGetAnEmulator[] = "do as that says, and see that g++ is installed";

std::string WithRemedy(const std::string& finding, const std::string& remedy) {
  return absl::StrCat(absl::StripSuffix(finding, "."), ". To mend it: ", remedy);
}

// The findings so far, kept both as a table and as JSON.
class Checklist {
 public:
  void Add(const std::string& subject, const std::string& finding) {
    AddRow(subject, finding, /*ok=*/true);
  }

  // Something is missing that a worker can serve without.
  void AddLack(const std::string& subject, const std::string& finding, const std::string& remedy) {
    AddRow(subject, WithRemedy(finding, remedy), /*ok=*/true);
  }

  void AddFailure(const std::string& subject, const std::string& finding,
                  const std::string& remedy) {
    AddRow(subject, WithRemedy(finding, remedy), /*ok=*/false);
    all_ok_ = false;
  }

  // Only the JSON has it.
  void AddFigure(const std::string& name, double value) { json_["figures"][name] = value; }

  // Prints the findings, and gives the exit code.
  int Finish(bool json) const {
    if (json) {
      // A finding may quote bytes that are not UTF-8.
      constexpr auto kOnBadText = nlohmann::json::error_handler_t::replace;
      Print(json_.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, kOnBadText) + "\n");
    } else {
      Print(table_.Text());
    }
    return all_ok_ ? kExitPassed : kExitNoJudgement;
  }

 private:
  void AddRow(const std::string& subject, const std::string& finding, bool ok) {
    table_.Add({ok ? "ok" : "FAIL", subject, finding});
    json_["checks"].push_back({{"subject", subject}, {"ok", ok}, {"finding", finding}});
  }

  Table table_{{"", "check", "finding"}};
  nlohmann::json json_;
  bool all_ok_ = true;
};

// A device's rates are for each microsecond.
double GigaPerSecond(double per_microsecond) { return per_microsecond / 1e3; }
double TeraPerSecond(double per_microsecond) { return per_microsecond / 1e6; }

void DescribeMemory(const Capabilities& capabilities, Checklist& list) {
  const double copied = GigaPerSecond(capabilities.copy_bytes);
  const double read = GigaPerSecond(capabilities.read_bytes);
  const double peak = GigaPerSecond(capabilities.peak_bytes);

  list.Add("memory",
           absl::StrFormat("%.0f GB/s copied, %.0f read, of %.0f at most", copied, read, peak));
  list.AddFigure("copy_gb_s", copied);
  list.AddFigure("read_gb_s", read);
}

void DescribeArithmetic(const Capabilities& capabilities, Checklist& list) {
  std::vector<std::string> rates;
  for (size_t unit = 0; unit < capabilities.unit_flops.size(); ++unit) {
    const double rate = TeraPerSecond(capabilities.unit_flops[unit]);
    rates.push_back(absl::StrFormat("%s %.0f", kPrecisionNames[unit], rate));
    list.AddFigure(absl::StrCat(kPrecisionNames[unit], "_tflop_s"), rate);
  }

  list.Add("arithmetic", "TFLOP/s: " + absl::StrJoin(rates, ", "));
  if (capabilities.tensor_ceilings_are_low) {
    list.Add("caveat", "the tensor cores were measured with mma.sync, which is not their fastest");
  }
}

void DescribeGpu(const DeviceInfo& info, Checklist& list) {
  list.Add("driver", info.description.driver());
  // Otherwise the evaluator would not have opened.
  list.Add("contexts",
           "the compute mode is Default, MPS is off, and a confined runner took a turn");
  for (const std::string& caveat : info.description.caveats()) list.Add("caveat", caveat);

  const Capabilities& capabilities = info.capabilities;
  const std::string latencies =
      absl::StrFormat("a load takes %.0f cycles from L2, and %.0f after the flush",
                      capabilities.hot_latency_cycles, capabilities.flushed_latency_cycles);
  list.Add("timer", absl::StrFormat("steps of %.0f ns", capabilities.timer_step_ns));
  list.Add("flush", latencies);

  DescribeMemory(capabilities, list);
  DescribeArithmetic(capabilities, list);
}

// A worker can serve without any but plans.
void ExamineLanguage(Evaluator& evaluator, const std::string& language, Checklist& list) {
  const std::string subject = "language " + language;
  const absl::Status tested = evaluator.TestLanguage(language);
  const std::string lack = "UNSUPPORTED: " + Message(tested);

  if (tested.ok()) {
    list.Add(subject, "works");
  } else if (language == "plan") {
    list.AddFailure(subject, lack, kGetAToolkit);
  } else if (language == "tilelang") {
    list.AddLack(subject, lack, kGetTileLang);
  } else {
    list.AddLack(subject, lack, language == "cuda" ? kGetAToolkit : kGetPyTorch);
  }
}

// Opens an evaluator on this GPU, or with an empty `uuid` under emulation.
void ExamineDevice(Machine machine, const std::string& uuid, Checklist& list) {
  const bool emulated = uuid.empty();
  machine.gpu = uuid;
  machine.device = emulated ? "cpu" : "gpu";

  const absl::StatusOr<std::unique_ptr<Evaluator>> evaluator = machine.OpenEvaluator();
  if (!evaluator.ok()) {
    const std::string reason = Message(evaluator.status());
    list.AddFailure("device", emulated ? reason : uuid + ": " + reason,
                    emulated ? kGetAnEmulator : kDoWithoutTheGpu);
    return;
  }

  const DeviceInfo& info = (*evaluator)->info();
  const v1::Device& device = info.description;
  list.Add("device", absl::StrCat(device.name(), " (", device.architecture(), ") ", uuid));

  if (device.confinement() == "none") {
    list.AddFailure("confinement", "none", kGetASandbox);
  } else {
    list.Add("confinement", device.confinement());
  }
  if (!emulated) DescribeGpu(info, list);
  for (const char* language : kLanguageNames) ExamineLanguage(**evaluator, language, list);
}

absl::Status CheckServable(const std::string& name, const absl::StatusOr<Problem>& problem,
                           const Toolkit& toolkit, bool emulated) {
  RETURN_IF_ERROR(problem.status());
  RETURN_IF_ERROR(CheckAdmitted(*problem, emulated));

  const bool needs_cublas = problem->gemm && !emulated;
  if (needs_cublas && !Exists(toolkit.libraries / "libcublas.so.13")) {
    return Unmet("problem ", name, " needs cuBLAS 13, which the toolkit lacks");
  }
  return absl::OkStatus();
}

void ExamineProblems(const Catalogue& catalogue, const Toolkit& toolkit, bool emulated,
                     Checklist& list) {
  int servable = 0;
  for (const auto& [name, problem] : catalogue.problems()) {
    const absl::Status status = CheckServable(name, problem, toolkit, emulated);
    if (status.ok()) {
      ++servable;
    } else {
      const char* remedy = absl::StrContains(status.message(), "cuBLAS")
                               ? kGetAToolkit
                               : "correct the pack, and run 'kernseal problem admit' on it";
      list.AddFailure("problem", Message(status), remedy);
    }
  }

  list.Add("problems", absl::StrCat(servable, " can be served"));
}

}  // namespace

ExitCode Doctor(const DoctorOptions& options, const Machine& machine) {
  if (options.cheats) return RunCheats(options, machine);
  Checklist list;

  const absl::StatusOr<Toolkit> toolkit = FindToolkit();
  if (toolkit.ok()) {
    list.Add("CUDA toolkit", toolkit->libraries.string());
  } else {
    list.AddFailure("CUDA toolkit", Message(toolkit.status()), kGetAToolkit);
  }

  const absl::StatusOr<std::vector<std::string>> gpus = machine.ChooseGpus();
  if (!gpus.ok()) list.AddFailure("device", Message(gpus.status()), kDoWithoutTheGpu);
  if (!toolkit.ok() || !gpus.ok()) return list.Finish(options.json);

  const bool emulated = gpus->empty();
  if (emulated) ExamineDevice(machine, "", list);
  for (const std::string& uuid : *gpus) ExamineDevice(machine, uuid, list);

  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Load(machine.AllProblemFolders()));
  ExamineProblems(catalogue, *toolkit, emulated, list);
  return list.Finish(options.json);
}

}  // namespace kernseal
