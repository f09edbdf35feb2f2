// What `kernseal problem import` is asked to do.
#pragma once

#include <cstdint>
#include <string>

namespace kernseal {

struct ImportOptions {
  // A source, or a folder of them.
  std::string path;
  // The folder that gets the packs.
  std::string out;
  // The function or class, where a file has several.
  std::string entry;
  // 0 for full size.
  uint64_t max_bytes = 0;
  bool compile = false;
  bool replace = false;
};

}  // namespace kernseal
