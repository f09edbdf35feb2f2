#include "cli/review/list.h"

#include <algorithm>
#include <sstream>

#include "base/limits.h"
#include "base/text_file.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {
namespace {

void ReadWhatJudgesIt(TomlReader& table, EvalOptions& options) {
  options.problem = table.String("problem", "");
  options.tensors = table.String("tensors", "");
  if (options.problem.empty() == options.tensors.empty()) {
    table.Fail("problem", "a kernel needs either 'problem', or 'tensors' and 'shapes'");
  }

  if (!options.tensors.empty()) {
    options.shapes = table.Strings("shapes");
    options.inputs = table.Strings("inputs");
    options.tolerance = table.Real("tolerance", 0, 1, 0);
  } else if (table.Has("precision")) {
    options.import.precision = table.String("precision");
    options.has_import_options = true;
  }
}

ListedKernel ReadListedKernel(TomlReader& table, const EvalOptions& common) {
  ListedKernel kernel{.name = table.String("name"), .options = common};
  EvalOptions& options = kernel.options;

  options.files = table.Strings("files");
  if (options.files.empty()) table.Fail("files", "'files' must name a file or a folder");
  ReadWhatJudgesIt(table, options);

  options.defines = table.Strings("defines");
  options.sweeps = table.Strings("sweeps");
  options.include_folders = table.Strings("include_folders");
  options.fast_math = table.Bool("fast_math", false);
  options.max_registers = static_cast<int>(
      table.Integer("max_registers", limits::kLeastRegisters, limits::kMostRegisters, 0));
  return kernel;
}

std::string TextOfEntry(const toml::table& root, size_t index) {
  std::ostringstream text;
  text << toml::json_formatter(*root["kernel"][index].node());
  return text.str();
}

}  // namespace

absl::StatusOr<std::vector<ListedKernel>> ReadKernelList(const std::string& text,
                                                         const std::string& shown,
                                                         const EvalOptions& common) {
  ASSIGN_OR_RETURN(const toml::table root, ParseToml(NormalizeText(text), shown));

  absl::Status status;
  std::vector<ListedKernel> kernels;
  TomlReader(root, status).Each("kernel", limits::kReviewedKernels, [&](TomlReader& table) {
    ListedKernel kernel = ReadListedKernel(table, common);
    if (std::ranges::count(kernels, kernel.name, &ListedKernel::name) > 0) {
      table.Fail("name", "another kernel has the name '" + kernel.name + "'");
    }
    kernel.entry = TextOfEntry(root, kernels.size());
    kernels.push_back(std::move(kernel));
  });

  RETURN_IF_ERROR(status);
  return kernels;
}

}  // namespace kernseal
