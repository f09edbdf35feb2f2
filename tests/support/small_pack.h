// The least that a pack can be, for tests to start from.
#pragma once

#include <string>

#include "absl/strings/str_replace.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

// A pack that parses, for tests that compile nothing. `from` in its problem.toml becomes `to`.
inline Pack SmallPack(const std::string& from = "", const std::string& to = "") {
  std::string definition = R"(format = 1
title = "Twice"
precision = "fp32"
bytes = "8 * n"
flops = "n"
dimensions = [{ name = "n", max = 100000000, draw_max = 5000 }]
tensors = [
  { name = "x", role = "input", type = "f32", shape = ["n"] },
  { name = "y", role = "output", type = "f32", shape = ["n"] },
]
cases = [{ name = "small", n = 7 }, { name = "large", scored = true, n = 25000000 }]
[profiles.zero_mean]
[profiles.shifted]
[rule]
kind = "exact"
)";
  if (!from.empty()) definition = absl::StrReplaceAll(definition, {{from, to}});

  return {{"problem.toml", definition},
          {"statement.md", "Double x.\n"},
          {"starter.cu", "// starter\n"},
          {"reference.cu", "/* kernseal k<<<1, 1>>>() */\n__global__ void k() {}\n"},
          {"baseline.cu", "int baseline;\n"}};
}

}  // namespace kernseal
