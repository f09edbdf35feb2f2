// The view of what the profiler found: each kernel's counters, and a roofline.
//
// The roofline is in shares of the GPU's peaks, so that one roof holds for every precision. Upwards
// is the use of the busiest pipeline of arithmetic. Rightwards is that over the use of DRAM, which
// is 1 at the ridge. Both are logarithmic.

#include <cmath>

#include "absl/strings/str_cat.h"
#include "server/pages/view.h"

namespace kernseal::pages {
namespace {

// Below the peak, and to either side of the ridge.
constexpr double kDecadesUp = 3;
constexpr double kDecadesAside = 3;

std::string SharePercent(double share) { return Fixed(100 * ClampShare(share), 0); }

Object RooflinePoint(const v1::KernelProfile& profile) {
  const double arithmetic = profile.arithmetic_throughput();
  const double intensity = arithmetic / profile.dram_throughput();

  const double left = (std::log10(intensity) + kDecadesAside) / (2 * kDecadesAside);
  const double bottom = 1 + std::log10(arithmetic) / kDecadesUp;
  return {{"left", Fixed(100 * ClampShare(left), 2)},
          {"bottom", Fixed(100 * ClampShare(bottom), 2)}};
}

List StallsView(const v1::KernelProfile& profile) {
  List stalls;
  for (const v1::KernelProfile::Stall& stall : profile.stalls()) {
    stalls.emplace_back(
        Object{{"reason", Text(stall.reason())}, {"share", SharePercent(stall.share())}});
  }
  return stalls;
}

List HotLinesView(const v1::KernelProfile& profile) {
  List lines;
  for (const v1::KernelProfile::HotLine& hot : profile.hot_lines()) {
    const v1::SourceLine& place = hot.place();
    lines.emplace_back(Object{{"place", Text(absl::StrCat(place.file(), ":", place.line()))},
                              {"text", Text(place.text())},
                              {"share", SharePercent(hot.share())}});
  }
  return lines;
}

}  // namespace

List ProfilesView(const v1::Feedback& feedback) {
  List views;
  for (const v1::KernelProfile& profile : feedback.profiles()) {
    views.emplace_back(Object{
        {"number", absl::StrCat(views.size() + 1)},
        {"name", Text(profile.name())},
        {"case", Text(profile.case_name())},
        {"time", Fixed(profile.time_us(), 1)},
        {"limit", Text(profile.limiting_unit())},
        {"memory", SharePercent(profile.memory_throughput())},
        {"compute", SharePercent(profile.compute_throughput())},
        {"occupancy", SharePercent(profile.achieved_occupancy())},
        {"conflicts", SharePercent(profile.bank_conflicts())},
        {"wasted", SharePercent(profile.wasted_sectors())},
        {"stalls", StallsView(profile)},
        {"lines", HotLinesView(profile)},
        {"point", RooflinePoint(profile)},
    });
  }
  return views;
}

}  // namespace kernseal::pages
