// Turns the places that NVIDIA's tools name into lines of a submission.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// A submission's files, and those that its Python gave to the compiler. Thread-safe.
class SourceLines {
 public:
  SourceLines(const std::vector<wire::Source>& submitted,
              const std::vector<wire::Source>& of_extensions);
  // Its lines point into its files.
  SourceLines(const SourceLines&) = delete;

  // `path` is as the binary has it, with the folder of the compilation. Empty for a place that is
  // in none of the files, such as one in a header of the toolkit.
  //
  // A line of an extension is given as that of a submitted file, if just one has its text.
  std::optional<v1::SourceLine> Find(const std::string& path, int line) const;

  // The submitted ones come last.
  const std::vector<wire::Source>& files() const { return files_; }

 private:
  struct File {
    bool is_submitted = false;
    // Without the space around them. Empty if several extensions have a file of this name.
    std::vector<std::string_view> lines;
  };

  struct Place {
    const std::string* file = nullptr;
    int line = 0;
    // How many submitted lines have this one's text.
    int count = 0;
  };

  void Index(const wire::Source& source, bool is_submitted);

  std::vector<wire::Source> files_;
  std::map<std::string, File> by_name_;
  std::map<std::string_view, Place> submitted_by_text_;
};

// Such as "add.cu:7".
std::string PlaceText(const v1::SourceLine& place);

}  // namespace kernseal
