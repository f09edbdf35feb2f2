// Turns the places that NVIDIA's tools name into lines of a submission.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// A submission's files, and those that its Python gave to the compiler. Thread-safe.
class SourceLines {
 public:
  SourceLines(std::vector<wire::Source> submitted, std::vector<wire::Source> of_extensions)
      : submitted_(std::move(submitted)), of_extensions_(std::move(of_extensions)) {}

  // `path` is as the binary has it, with the folder of the compilation. Empty for a place that is
  // in none of the files, such as one in a header of the toolkit.
  std::optional<v1::SourceLine> Find(const std::string& path, int line) const;

  // The submitted files come last.
  std::vector<wire::Source> AllFiles() const;

 private:
  // For C++ that stands in a string of a Python file. It stays as it is unless its text is on just
  // one submitted line.
  v1::SourceLine InSubmittedFile(const v1::SourceLine& of_extension) const;

  std::vector<wire::Source> submitted_;
  std::vector<wire::Source> of_extensions_;
};

// Such as "add.cu:7".
std::string PlaceText(const v1::SourceLine& place);

}  // namespace kernseal
