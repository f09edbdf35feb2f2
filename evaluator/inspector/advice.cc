#include "evaluator/inspector/advice.h"

#include <algorithm>
#include <array>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

// A unit limits a kernel from this share of its peak on. Nsight Compute's own rules say the same.
constexpr double kBusyShare = 0.6;

// All of DRAM's traffic passes L2, so L2 is the limit only where it is this much busier.
constexpr double kLeadOverDram = 0.15;

// From these shares on, each is worth mending.
constexpr double kNotableWaste = 0.25;
constexpr double kNotableLocalShare = 0.1;
constexpr double kLowOccupancy = 0.3;
// Predicated instructions cost a kernel without any branch two or three of its 32.
constexpr double kLeastActiveShare = 0.65;

constexpr double kWarpSize = 32;
constexpr int kListed = 3;

using LineMeasure = std::function<double(const Counters&)>;

double Ratio(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}

std::string PercentText(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

double Throughput(const Counters& totals, const std::string& unit) {
  return totals[unit + ".avg.pct_of_peak_sustained_elapsed"] / 100;
}

// The tensor cores' counter has another name on each generation.
double ArithmeticThroughput(const Counters& totals) {
  double busiest = 0;
  for (const auto& [name, percent] : totals.all()) {
    const bool is_arithmetic = std::ranges::any_of(
        std::array{"sm__pipe_alu", "sm__pipe_fma", "sm__pipe_fp64", "sm__pipe_tensor"},
        [&](const char* pipeline) { return name.starts_with(pipeline); });
    if (is_arithmetic && name.ends_with("_elapsed")) busiest = std::max(busiest, percent / 100);
  }
  return busiest;
}

std::string LimitingUnit(const Counters& totals, const v1::KernelProfile& profile) {
  if (std::max(profile.memory_throughput(), profile.compute_throughput()) < kBusyShare) {
    return "latency";
  }
  if (profile.compute_throughput() > profile.memory_throughput()) return "compute";

  const double l1 = totals["l1tex__throughput.avg.pct_of_peak_sustained_active"] / 100;
  const double l2 = Throughput(totals, "lts__throughput");
  if (profile.dram_throughput() + kLeadOverDram >= std::max(l1, l2)) return "DRAM";
  return l2 >= l1 ? "L2" : "L1 and shared memory";
}

void SetMeasures(const Counters& totals, v1::KernelProfile& profile) {
  profile.set_time_us(totals["gpu__time_duration.sum"] / 1000);
  profile.set_memory_throughput(Throughput(totals, "gpu__compute_memory_throughput"));
  profile.set_compute_throughput(Throughput(totals, "sm__throughput"));
  profile.set_dram_throughput(Throughput(totals, "gpu__dram_throughput"));
  profile.set_arithmetic_throughput(ArithmeticThroughput(totals));
  profile.set_limiting_unit(LimitingUnit(totals, profile));

  profile.set_achieved_occupancy(totals["sm__warps_active.avg.pct_of_peak_sustained_active"] / 100);
  profile.set_active_threads(totals["smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"]);

  const double shared = totals["memory_l1_wavefronts_shared"];
  profile.set_bank_conflicts(
      Ratio(totals["derived__memory_l1_wavefronts_shared_excessive"], shared));

  const double global = totals["memory_l2_theoretical_sectors_global"];
  const double excess = totals["derived__memory_l2_theoretical_sectors_global_excessive"];
  const double local = totals["memory_l2_theoretical_sectors_local"];
  profile.set_wasted_sectors(Ratio(excess, global));
  profile.set_local_sectors(Ratio(local, global + local));
}

// Keeps the few with the largest shares, in order.
template <typename Item>
void KeepLargest(google::protobuf::RepeatedPtrField<Item>& items) {
  std::stable_sort(items.begin(), items.end(),
                   [](const Item& one, const Item& other) { return one.share() > other.share(); });
  while (items.size() > kListed || (!items.empty() && items.rbegin()->share() == 0)) {
    items.RemoveLast();
  }
}

void AddStalls(const Counters& totals, v1::KernelProfile& profile) {
  const double all_cycles = totals["smsp__average_warp_latency_per_inst_issued.ratio"];

  for (const auto& [name, cycles] : totals.all()) {
    absl::string_view reason = name;
    const bool is_stall = absl::ConsumePrefix(&reason, "smsp__average_warps_issue_stalled_") &&
                          absl::ConsumeSuffix(&reason, "_per_issue_active.ratio");
    // A warp that is selected is not waiting.
    if (!is_stall || reason == "selected") continue;

    v1::KernelProfile::Stall& stall = *profile.add_stalls();
    stall.set_reason(Printable(reason));
    stall.set_share(Ratio(cycles, all_cycles));
  }
  KeepLargest(*profile.mutable_stalls());
}

void AddHotLines(const KernelCounters& counters, v1::KernelProfile& profile) {
  for (const LineCounters& line : counters.lines) {
    v1::KernelProfile::HotLine& hot = *profile.add_hot_lines();
    *hot.mutable_place() = line.place;
    hot.set_share(Ratio(line.counters["# Samples"], counters.totals["smsp__pcsamp_sample_count"]));
  }
  KeepLargest(*profile.mutable_hot_lines());
}

LineMeasure Column(const char* heading) {
  return [heading](const Counters& line) { return line[heading]; };
}

// Its place is the line that has the most of `measure`, if any has some.
void AddCause(const char* kind, const std::string& message, const std::vector<LineCounters>& lines,
              const LineMeasure& measure, v1::KernelProfile& profile) {
  v1::KernelProfile::Cause& cause = *profile.add_causes();
  cause.set_kind(kind);
  cause.set_message(message);

  const auto of_line = [&](const LineCounters& line) { return measure(line.counters); };
  const auto worst = std::ranges::max_element(lines, {}, of_line);
  if (worst != lines.end() && of_line(*worst) > 0) *cause.mutable_place() = worst->place;
}

void AddCausesInMemory(const KernelCounters& counters, const wire::Kernel& kernel,
                       v1::KernelProfile& profile) {
  const std::vector<LineCounters>& lines = counters.lines;

  if (profile.wasted_sectors() >= kNotableWaste) {
    AddCause("uncoalesced",
             "Uncoalesced accesses waste " + PercentText(profile.wasted_sectors()) +
                 " of the global memory traffic. Give neighbouring threads neighbouring addresses",
             lines, Column("L2 Theoretical Sectors Global Excessive"), profile);
  }
  if (profile.bank_conflicts() >= kNotableWaste) {
    AddCause("bank conflicts",
             "Bank conflicts cause " + PercentText(profile.bank_conflicts()) +
                 " of the shared memory accesses. Pad or swizzle the array",
             lines, Column("L1 Wavefronts Shared Excessive"), profile);
  }
  if (profile.local_sectors() < kNotableLocalShare) return;

  const std::string share = PercentText(profile.local_sectors()) + " of the memory traffic. ";
  const LineMeasure local = Column("L2 Theoretical Sectors Local");
  if (kernel.spill_store_bytes() > 0) {
    AddCause("spills",
             "Register spills are " + share + "Keep fewer values live, or allow more registers",
             lines, local, profile);
  } else {
    AddCause(
        "local arrays",
        "Arrays in local memory are " + share + "Unroll their loops, so that they fit registers",
        lines, local, profile);
  }
}

// Why an SM holds few warps, with the remedy.
std::string ExplainOccupancy(const Counters& totals) {
  if (totals["launch__waves_per_multiprocessor"] < 1) {
    return absl::StrFormat("a grid of %.0f blocks does not fill the GPU. Launch more blocks",
                           totals["launch__grid_size"]);
  }

  const double by_registers = totals["launch__occupancy_limit_registers"];
  const double by_shared = totals["launch__occupancy_limit_shared_mem"];
  const double by_count =
      std::min(totals["launch__occupancy_limit_blocks"], totals["launch__occupancy_limit_warps"]);
  if (by_count <= std::min(by_registers, by_shared)) {
    return "its blocks are small or short. Give each more threads or more work";
  }

  const char* const resource = by_registers < by_shared ? "registers" : "shared memory";
  return absl::StrFormat("an SM has the %s for only %.0f of its blocks. Use less, or larger blocks",
                         resource, std::min(by_registers, by_shared));
}

void AddCausesInWarps(const KernelCounters& counters, v1::KernelProfile& profile) {
  // A kernel that keeps a unit busy has all the warps that it needs.
  if (profile.limiting_unit() == "latency" && profile.achieved_occupancy() < kLowOccupancy) {
    AddCause("low occupancy",
             "Occupancy is low, at " + PercentText(profile.achieved_occupancy()) + ", since " +
                 ExplainOccupancy(counters.totals),
             {}, {}, profile);
  }

  const double launched = std::min(kWarpSize, counters.totals["launch__block_size"]);
  if (profile.active_threads() >= kLeastActiveShare * launched) return;

  const auto idle_threads = [&](const Counters& line) {
    return launched * line["Instructions Executed"] -
           line["Predicated-On Thread Instructions Executed"];
  };
  AddCause(
      "divergence",
      absl::StrFormat("Divergence leaves only %.0f of a warp's threads active. Let the threads "
                      "of a warp take the same branch",
                      profile.active_threads()),
      counters.lines, idle_threads, profile);
}

// What warps wait for, by the name of a reason.
std::string ExplainStall(const std::string& reason) {
  const std::map<std::string, std::string> meanings = {
      {"long_scoreboard", "global or local memory"},
      {"short_scoreboard", "shared memory or a special function"},
      {"lg_throttle", "room in the queue of global accesses"},
      {"mio_throttle", "room in the queue of shared accesses"},
      {"math_pipe_throttle", "a busy pipeline of arithmetic"},
      {"wait", "the result of the instruction before"},
      {"branch_resolving", "the target of a branch"},
      {"drain", "their last stores"},
      {"barrier", "a barrier"},
      {"not_selected", "their turn to issue"},
      {"no_instruction", "instructions to be fetched"},
      {"gmma", "the tensor cores"},
  };

  const auto found = meanings.find(reason);
  return found != meanings.end() ? absl::StrCat(found->second, " (", reason, ")") : reason;
}

}  // namespace

v1::KernelProfile Summarize(const KernelCounters& counters, const wire::Kernel& kernel) {
  v1::KernelProfile profile;
  profile.set_name(Printable(kernel.expression(), limits::kShownKernelNameBytes));

  SetMeasures(counters.totals, profile);
  AddStalls(counters.totals, profile);
  AddHotLines(counters, profile);

  AddCausesInMemory(counters, kernel, profile);
  AddCausesInWarps(counters, profile);
  return profile;
}

std::string DescribeProfile(const v1::KernelProfile& profile) {
  std::string text =
      absl::StrCat("Profile of ", profile.name(), ": limited by ", profile.limiting_unit(),
                   ", with memory at ", PercentText(profile.memory_throughput()),
                   " of its peak and compute at ", PercentText(profile.compute_throughput()), ".");

  for (const v1::KernelProfile::Cause& cause : profile.causes()) {
    const std::string place = cause.has_place() ? " (" + PlaceText(cause.place()) + ")" : "";
    absl::StrAppend(&text, " ", cause.message(), place, ".");
  }

  if (!profile.stalls().empty()) {
    const v1::KernelProfile::Stall& stall = profile.stalls(0);
    absl::StrAppend(&text, " For ", PercentText(stall.share()), " of their time, warps wait for ",
                    ExplainStall(stall.reason()), ".");
  }
  if (!profile.hot_lines().empty()) {
    const v1::KernelProfile::HotLine& hot = profile.hot_lines(0);
    absl::StrAppend(&text, " The hottest line is ", PlaceText(hot.place()), ", with ",
                    PercentText(hot.share()), " of the samples.");
  }
  return text;
}

}  // namespace kernseal
