#include "evaluator/inspector/tool.h"

#include <fcntl.h>

#include "base/limits.h"
#include "evaluator/runner/solo_run.h"

namespace kernseal {
namespace {

// Each tool is started by a shell script, which finds the real program in one of these.
std::vector<std::string> InstallationsOf(const fs::path& program) {
  const fs::path folder = program.parent_path();
  const fs::path above = folder.parent_path();
  std::vector<std::string> folders = {folder, above / "compute-sanitizer", above / "nsight-compute",
                                      "/opt/nvidia", "/usr/lib/nsight-compute"};

  // The toolkit's installer adds the version to that name.
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(above, ignored)) {
    if (entry.path().filename().string().starts_with("nsight-compute-")) {
      folders.push_back(entry.path());
    }
  }
  return folders;
}

}  // namespace

absl::StatusOr<Tool> Tool::Open(const std::string& name, const Toolkit& toolkit,
                                const sandbox::Sandbox& sandbox, const RunnerRecipe& recipe,
                                const Specimen& specimen) {
  fs::path program = toolkit.Program(name);
  if (!Exists(program)) program = FindProgram(name);
  if (program.empty()) return Unmet("this worker has no ", name, ", in its toolkit or on its PATH");

  ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  return Tool(RealPath(program), std::move(folder), sandbox, recipe, specimen);
}

sandbox::Policy Tool::MakePolicy() const {
  sandbox::Policy policy = recipe_->policy;
  policy.may_start_programs = true;
  policy.may_inspect_programs = true;
  policy.file_bytes = limits::kInspectionFileBytes;

  const std::vector<std::string> installations = InstallationsOf(program_);
  policy.readable.insert(policy.readable.end(), installations.begin(), installations.end());
  policy.readable.insert(policy.readable.end(),
                         {recipe_->command[0], "/bin", "/usr/bin", "/sys", "/dev/urandom"});

  // The driver grants its counters through the second.
  for (const char* node : {"/dev/null", "/dev/nvidia-caps", "/dev/nvidia-uvm-tools"}) {
    if (Exists(node)) policy.devices.emplace_back(node);
  }

  const std::string home = folder_.path();
  policy.writable = {home};
  policy.environment = {
      "HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin",
      "LD_LIBRARY_PATH=" + fs::path(recipe_->start.cuda_library()).parent_path().string()};

  // The profiler would copy its sections to its home, where a confined process cannot chmod them.
  policy.environment.emplace_back("NV_COMPUTE_PROFILER_DISABLE_STOCK_FILE_DEPLOYMENT=1");
  return policy;
}

absl::StatusOr<Tool::Ending> Tool::Run(const std::vector<std::string>& arguments) const {
  return RunWith(arguments, {});
}

absl::StatusOr<Tool::Ending> Tool::RunOverSpecimen(std::vector<std::string> arguments) const {
  wire::SoloRun run = specimen_->run;
  *run.mutable_start() = recipe_->start;
  ASSIGN_OR_RETURN(const Fd request, MemoryFile(run.SerializeAsString()));
  ASSIGN_OR_RETURN(const Fd addresses, MemoryFile());

  std::vector<int> descriptors = {request.get(), addresses.get()};
  descriptors.insert(descriptors.end(), specimen_->descriptors.begin(),
                     specimen_->descriptors.end());
  arguments.insert(arguments.end(), {recipe_->command[0], kSoloArgument});

  ASSIGN_OR_RETURN(Ending ending, RunWith(arguments, descriptors));
  if (!ending.tensors.ParseFromString(ReadStart(addresses.get(), limits::kRunnerReplyBytes))) {
    ending.tensors.Clear();
  }
  return ending;
}

absl::StatusOr<Tool::Ending> Tool::RunWith(const std::vector<std::string>& arguments,
                                           const std::vector<int>& descriptors) const {
  std::vector<std::string> command = {program_};
  command.insert(command.end(), arguments.begin(), arguments.end());

  ASSIGN_OR_RETURN(const std::unique_ptr<sandbox::Child> child,
                   sandbox_->Start(MakePolicy(), command, descriptors));
  ASSIGN_OR_RETURN(const std::optional<sandbox::Exit> exit,
                   child->AwaitExit(specimen_->deadline, specimen_->cancelled));
  if (!exit) {
    return absl::DeadlineExceededError(absl::StrCat("it took longer than the limit of ",
                                                    absl::FormatDuration(limits::kInspectionTime)));
  }

  return Ending{.ok = exit->ok(), .output = child->Output()};
}

// The tool could have left a link to a file that only this process can read.
absl::StatusOr<std::string> Tool::Read(const std::string& name) const {
  const Fd file(open(Path(name).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file.valid()) return Unmet(program_.filename().string(), " wrote no ", name);
  return ReadStart(file.get(), limits::kInspectionFileBytes);
}

}  // namespace kernseal
