// What no number of turns can resolve, in microseconds and as shares of a time. docs/timing.md
// gives the reasons.
#pragma once

namespace kernseal::stats {

// The steady difference that two runners can have, and that the placing of tensors in memory can
// make.
inline constexpr double kRunnerFloorUs = 0.13;
inline constexpr double kRunnerFloorShare = 0.002;

// The hand-over is what the witness's time has beyond the runner's: two changes of context. It is
// longer after a kernel that leaves L2 dirty, and after one that pulls the clocks down. A side is
// allowed the larger of these two for that.
inline constexpr double kAllowanceUs = 7;
inline constexpr double kAllowanceShare = 0.015;

// A kernel's hand-over may be this much shorter than the shortest of a case's empty turns, if it
// has the runner's stamps skipped and sets `done` itself.
inline constexpr double kShortfallUs = 5;

// The mean of those empty turns lies about this far above the shortest. A verdict has its own
// figure.
inline constexpr double kUsualSpreadUs = 2;

// By what it leaves in L2, a kernel moves its bare turns by at most the larger of these two.
inline constexpr double kBareBoundUs = 2;
inline constexpr double kBareBoundShare = 0.005;
// Where the keeper waits for `done`, a kernel that sets it early moves them by this much more.
inline constexpr double kEarlyDoneUs = 3;

}  // namespace kernseal::stats
