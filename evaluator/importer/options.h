// What `kernseal problem import` is asked to do.
#pragma once

#include <cstdint>
#include <string>

#include "base/limits.h"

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
  // "varied" or "source".
  std::string shapes = "varied";
  // "source", "tf32", or a type to cast the source to: "fp16" or "bf16".
  std::string precision = "source";
  // "forbidden", "allowed", or operators with commas between them.
  std::string libraries = "forbidden";
  double min_own_share = 0;
  // For each source.
  int seconds = limits::kImportSeconds;
  bool compile = false;
  bool replace = false;
};

}  // namespace kernseal
