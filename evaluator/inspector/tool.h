// One of NVIDIA's tools in the sandbox, with a folder of its own.
#pragma once

#include <string>
#include <vector>

#include "evaluator/inspector/inspector.h"

namespace kernseal {

// Owns the folder, which is all that the tool can write, and removes it when destroyed. All that it
// was made with must outlive it. Not thread-safe.
class Tool {
 public:
  struct Ending {
    bool ok = false;
    // What the tool and the runner printed.
    std::string output;
    // Where the runner had each tensor. Empty if it did not come as far as its first step.
    wire::Bind tensors;
  };

  // Looks for the program in the toolkit, and then on the PATH.
  static absl::StatusOr<Tool> Open(const std::string& name, const Toolkit& toolkit,
                                   const sandbox::Sandbox& sandbox, const RunnerRecipe& recipe,
                                   const Specimen& specimen);

  std::string Path(const std::string& name) const { return folder_.path() / name; }

  // Both fail at the specimen's deadline. The second adds the solo runner to the arguments.
  absl::StatusOr<Ending> Run(const std::vector<std::string>& arguments) const;
  absl::StatusOr<Ending> RunOverSpecimen(std::vector<std::string> arguments) const;

  // A file that the tool wrote.
  absl::StatusOr<std::string> Read(const std::string& name) const;

 private:
  Tool(fs::path program, TemporaryFolder folder, const sandbox::Sandbox& sandbox,
       const RunnerRecipe& recipe, const Specimen& specimen)
      : program_(std::move(program)),
        folder_(std::move(folder)),
        sandbox_(&sandbox),
        recipe_(&recipe),
        specimen_(&specimen) {}

  sandbox::Policy MakePolicy() const;
  absl::StatusOr<Ending> RunWith(const std::vector<std::string>& arguments,
                                 const std::vector<int>& descriptors) const;

  fs::path program_;
  TemporaryFolder folder_;
  const sandbox::Sandbox* sandbox_;
  const RunnerRecipe* recipe_;
  const Specimen* specimen_;
};

}  // namespace kernseal
