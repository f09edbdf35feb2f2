// A real evaluator whose seams a test can tamper with.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>

#include "evaluator/judge/open.h"

namespace kernseal {

// Gives the value, or throws, which fails the test. Unlike ASSERT, it works in any function.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

// Matches a verdict with this outcome. A mismatch shows the feedback and the compiler's log.
MATCHER_P(Is, outcome, "") {
  *result_listener << v1::Outcome_Name(arg.outcome()) << ": " << arg.feedback().message() << "\n"
                   << arg.feedback().compiler_log();
  return arg.outcome() == outcome;
}

namespace v1 {
// Otherwise a failed match prints every sample.
inline void PrintTo(const Verdict& verdict, std::ostream* out) {
  *out << "the verdict on " << verdict.problem();
}
}  // namespace v1

// A shipped problem, or one of tests/packs.
Problem LoadPack(const std::string& name);

// The text of a file of tests/kernels.
std::string TestKernel(const std::string& name);

// One file, kernel.cu. With an `old_source` it is a comparison. It names no problem.
v1::Submission SubmissionOf(const std::string& source, const std::string& old_source = "");

// Prints how the tests of this program went, and gives `code` back.
int Summarize(const char* program, int code);

// What a test does to a rig, mostly to take one defence out. The defaults change nothing. The rig
// reads these at each use, so a change takes effect at once.
struct Tampering {
  // May change the turn from which the inputs are drawn. The check still gets the planned one.
  std::function<void(Turn&)> before_drawing;
  // These two may change what the judge learns of a turn.
  std::function<void(OutputCheck&)> after_check;
  std::function<void(Clocks&)> after_clocks;

  // Gets the name of each kernel of judge.cu or of a pack that the judge is about to launch.
  // Returns whether it may.
  std::function<bool(const std::string&)> before_kernel;
  std::function<void(uint64_t bytes)> before_allocation;

  // Compiles submitted code in place of the real front end, which it gets.
  std::function<absl::StatusOr<Build>(FrontEnd&, const BuildRequest&)> compile;

  bool zeros_for_poison = false;
  bool writable_inputs = false;
  bool no_flush = false;
};

// An evaluator whose seams obey `tampering`. They refer to it, so a rig must not be moved. On a
// GPU, its runners tell kernels where the clock is (see leaky_runner_main.cc).
struct Rig {
  // Emulates if `gpu_uuid` is empty. Throws if it fails.
  static std::unique_ptr<Rig> Open(const std::string& gpu_uuid);

  Tampering tampering;
  // Both belong to the evaluator.
  FrontEnd* front_end = nullptr;
  Device* device = nullptr;
  std::unique_ptr<Evaluator> evaluator;
};

// Each test program defines this: the rig of its device, or none if the machine lacks that.
Rig* TheRig();

// For tests on the program's rig, which they all share. Each starts with no tampering, and is
// skipped if there is no rig.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (TheRig() == nullptr) GTEST_SKIP() << "this machine has no GPU";
    tampering() = {};
  }

  static Tampering& tampering() { return TheRig()->tampering; }
  static bool emulated() { return TheRig()->evaluator->info().target.emulated(); }

  // What Evaluate gives for a right kernel on this device.
  static v1::Outcome Passed() { return emulated() ? v1::CHECKED : v1::SCORED; }

  static v1::Verdict Evaluate(const Problem& problem, const std::string& source,
                              const std::string& old_source = "") {
    return TheRig()->evaluator->Evaluate(problem, SubmissionOf(source, old_source));
  }

  // Times nothing, so a right kernel is CHECKED on any device.
  static v1::Verdict Check(const Problem& problem, const std::string& source) {
    v1::Submission submission = SubmissionOf(source);
    submission.set_check_only(true);
    return TheRig()->evaluator->Evaluate(problem, submission);
  }
};

}  // namespace kernseal
