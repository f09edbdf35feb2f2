// A real evaluator whose seams a test can tamper with.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>

#include "evaluator/judge/open.h"

namespace kernseal {

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

MATCHER_P(Is, outcome, "") {
  *result_listener << v1::Outcome_Name(arg.outcome()) << ": " << arg.feedback().message() << "\n"
                   << arg.feedback().compiler_log();
  return arg.outcome() == outcome;
}

namespace v1 {
inline void PrintTo(const Verdict& verdict, std::ostream* out) {
  *out << "the verdict on " << verdict.problem();
}
}  // namespace v1

// A shipped problem, or one of tests/packs.
Problem LoadPack(const std::string& name);
// A file of tests/kernels.
std::string TestKernel(const std::string& name);
v1::Submission SubmissionOf(const std::string& source, const std::string& old_source = "");

// Prints how the tests of this program went, and gives `code` back.
int Summarize(const char* program, int code);

// Each takes one defence out, or is empty.
struct Tampering {
  std::function<void(Turn&)> before_drawing;
  std::function<void(OutputCheck&)> after_check;
  std::function<void(Clocks&)> after_clocks;
  // Gets the name of each kernel that the judge is about to launch. Returns whether it may.
  std::function<bool(const std::string&)> before_kernel;
  std::function<void(uint64_t bytes)> before_allocation;
  std::function<absl::StatusOr<Build>(FrontEnd&, const BuildRequest&)> compile;
  bool zeros_for_poison = false;
  bool writable_inputs = false;
  bool no_flush = false;
};

// On a GPU, its runners tell kernels where the clock is (see leaky_runner_main.cc).
struct Rig {
  static std::unique_ptr<Rig> Open(const std::string& gpu_uuid);

  Tampering tampering;
  // Both belong to the evaluator.
  FrontEnd* front_end = nullptr;
  Device* device = nullptr;
  std::unique_ptr<Evaluator> evaluator;
};

// Each test program defines this: the rig of its device, or none if the machine lacks that.
Rig* TheRig();

class DeviceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (TheRig() == nullptr) GTEST_SKIP() << "this machine has no GPU";
    tampering() = {};
  }

  static Tampering& tampering() { return TheRig()->tampering; }
  static bool emulated() { return TheRig()->evaluator->info().target.emulated(); }
  static v1::Outcome Passed() { return emulated() ? v1::CHECKED : v1::SCORED; }

  static v1::Verdict Evaluate(const Problem& problem, const std::string& source,
                              const std::string& old_source = "") {
    return TheRig()->evaluator->Evaluate(problem, SubmissionOf(source, old_source));
  }
  static v1::Verdict Check(const Problem& problem, const std::string& source) {
    v1::Submission submission = SubmissionOf(source);
    submission.set_check_only(true);
    return TheRig()->evaluator->Evaluate(problem, submission);
  }
};

}  // namespace kernseal
