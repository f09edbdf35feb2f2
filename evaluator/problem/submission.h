// The checks that a submission must pass before any work is done on it. Each failure is
// INVALID_ARGUMENT, with a message for the submitter.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/status.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// Refuses anything but a plain relative path. `what` is for the message, such as "file name".
absl::Status CheckPath(const std::string& what, const std::string& path);

// Checks sizes, file names and options. What the files say is for a front end to judge.
absl::Status CheckSubmission(const v1::Submission& submission);

// Whether this Python is an answer that builds the CUDA files beside it. Any other Python beside
// CUDA is a project's tooling, such as a setup.py.
bool BuildsCudaFiles(const std::string& python);

// Whether these texts of C++ and CUDA are a PyTorch extension, with no plan and no `solution`.
bool IsBareExtension(const std::vector<std::string>& texts);

}  // namespace kernseal
