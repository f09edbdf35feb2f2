#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// The calls that the command line makes. Thread-safe.
class Client {
 public:
  static std::unique_ptr<Client> Connect(const std::string& address);
  virtual ~Client() = default;

  // Gives the evaluation's id.
  virtual absl::StatusOr<std::string> Submit(const v1::Submission& submission) = 0;
  // Returns the evaluation once it is done or cancelled.
  virtual absl::StatusOr<v1::Evaluation> Watch(const std::string& id,
                                               const std::function<void(const v1::Evaluation&)>& report) = 0;
  virtual absl::Status Cancel(const std::string& id) = 0;
  virtual absl::StatusOr<std::vector<v1::Problem>> ListProblems() = 0;
  virtual absl::StatusOr<v1::Problem> GetProblem(const std::string& name) = 0;
  virtual absl::StatusOr<std::string> GetPublicKey() = 0;
};

}  // namespace kernseal
