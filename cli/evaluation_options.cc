// The options of the commands that evaluate, and of those about receipts, problems and this
// machine.

#include "base/limits.h"
#include "cli/command_line.h"
#include "evaluator/problem/operators.h"

namespace kernseal {

ExitCode CommandLine::Evaluate() {
  eval_.json = json_;
  return Eval(eval_, remote_, machine_);
}

void CommandLine::AddReportOptions(CLI::App& command) {
  AddJsonOption(command);
  CLI::Option* markdown =
      command.add_flag("--markdown", eval_.markdown, "Print Markdown for a pull request");
  markdown->excludes("--json");

  AddOption(command, "--receipt", "OUT", eval_.receipt, "Write the signed receipt here");
  AddOption(command, "--html", "OUT", eval_.html,
            "Write the verdict here as one page, with the sources and feedback");
  command.add_option("--nonce", eval_.nonce, "Text for the receipt to repeat");
}

CLI::Option* CommandLine::AddIncludeOption(CLI::App& command) {
  return AddRepeatedOption(command, "-I,--include", "DIR", eval_.include_folders,
                           "Look for headers in this folder, and take those that are included");
}

void CommandLine::AddCompilerOptions(CLI::App& command) {
  command.add_flag("--fast-math", eval_.fast_math, "Compile with --use_fast_math");
  AddRepeatedOption(command, "-D,--define", "NAME[=VALUE]", eval_.defines, "Define a macro");
  AddRepeatedOption(command, "--sweep", "NAME=A,B,C", eval_.sweeps,
                    "Try each value of a macro, and score the fastest");
  AddIncludeOption(command);
  AddOption(command, "--max-registers", "N", eval_.max_registers, "Cap each thread's registers");
}

void CommandLine::AddSubmissionOptions(CLI::App& command) {
  AddReportOptions(command);
  AddCompilerOptions(command);

  AddOption(command, "--ptx", "OUT", eval_.ptx, "Write the submission's PTX here");
  AddOption(command, "--sass", "OUT", eval_.sass, "Write the submission's machine code here");
  command.add_flag("--step-times", eval_.step_times,
                   "Show each launch's share of the time, from one more turn");

  AddInspectionOptions(command);
  AddOption(command, "--profile-report", "OUT", eval_.profile_report,
            "Profile, and write Nsight Compute's whole report here");
}

void CommandLine::AddInspectionOptions(CLI::App& command) {
  command.add_flag("--profile", eval_.profile, "Say what limits each kernel, from its counters");
  command.add_flag("--sanitize", eval_.sanitize,
                   "Look for stray accesses, races, bad barriers and unwritten memory");
}

void CommandLine::AddJudgingOptions(CLI::App& command) {
  command.add_flag("--check-only", eval_.check_only, "Check, but do not time");

  CLI::Option* compile_only = command.add_flag("--compile-only", eval_.compile_only,
                                               "Build, record and audit, but run nothing");
  CLI::Option* architecture = AddOption(command, "--arch", "sm_NN", eval_.architecture,
                                        "Compile for sm_80, 86, 89, 90, 100 or 120");
  architecture->needs(compile_only);

  const std::map<std::string, v1::Effort> efforts = {{"quick", v1::EFFORT_QUICK},
                                                     {"standard", v1::EFFORT_STANDARD},
                                                     {"thorough", v1::EFFORT_THOROUGH}};
  const auto set_effort = [this, efforts](const std::string& name) {
    eval_.effort = efforts.at(name);
  };
  CLI::Option* effort = command.add_option_function<std::string>(
      "--effort", set_effort, "How long to time and to stress; standard by default");
  effort->type_name("quick|standard|thorough")->check(Undescribed(CLI::IsMember(efforts)));

  AddOption(command, "--gpu-model", "TEXT", eval_.gpu_model,
            "Use only GPUs whose name has this in it");
  CLI::Option* cards =
      AddOption(command, "--cards", "N", eval_.cards, "Have this many different GPUs judge it");
  cards->check(Undescribed(CLI::PositiveNumber));

  CLI::Option* server = AddServerOptions(command, "Use this server, not an embedded one");
  CLI::Option* problems = AddMachineOptions(command);
  server->excludes(problems);
}

CLI::App& CommandLine::AddEvaluationCommand(const std::string& name, const std::string& help) {
  CLI::App& command = AddCommand(app_, name, help, [this] { return Evaluate(); });
  AddSubmissionOptions(command);
  command.add_flag("--practice", eval_.practice,
                   "Check only the public unscored cases, which costs no attempt on a board");
  AddJudgingOptions(command);

  for (CLI::Option* option : AddImportOptions(command, eval_.import)) {
    option->group("For a problem that is a Python file");
    option->each([this](const std::string&) { eval_.has_import_options = true; });
  }
  return command;
}

void CommandLine::AddEval() {
  CLI::App& command = AddEvaluationCommand("eval", "Check and score a submission");
  command
      .add_option("PROBLEM", eval_.problem,
                  "One of 'kernseal problems', or a Python file to import")
      ->required();

  CLI::Option* files = command.add_option(
      "FILE", eval_.files, "Source files, a folder of them, or - for standard input");
  files->required();
}

void CommandLine::AssignComparedPaths() {
  const bool names_problem = eval_.tensors.empty();
  const size_t old_index = names_problem ? 1 : 0;
  const size_t new_index = old_index + 1;
  if (paths_.size() != new_index + 1) {
    throw CLI::ValidationError(
        "compare takes PROBLEM OLD NEW, or OLD NEW with --tensors and --shape");
  }

  if (names_problem) eval_.problem = paths_[0];
  eval_.old_files = {paths_[old_index]};
  eval_.files = {paths_[new_index]};
}

void CommandLine::AddCompare() {
  CLI::App& command =
      AddEvaluationCommand("compare", "Time a new kernel against an old one, and check both");

  CLI::Option* paths = command.add_option(
      "PROBLEM_OLD_NEW", paths_,
      "The problem, unless there is --tensors; then two source files or folders");
  paths->required();
  command.parse_complete_callback([this] { AssignComparedPaths(); });

  CLI::Option* tensors = command.add_option(
      "--tensors", eval_.tensors, "Make OLD the reference. Such as 'f32 x[m, n] -> f32 y[m]'");

  CLI::Option* shape = command.add_option(
      "--shape", eval_.shapes, "A case for --tensors, such as m=4096,n=1024; once for each");
  shape->allow_extra_args(false);
  shape->needs(tensors);
  tensors->needs(shape);

  CLI::Option* tolerance =
      command.add_option("--tolerance", eval_.tolerance,
                         "The error that --tensors allows, relative to the output's size");
  tolerance->needs(tensors);

  CLI::Option* input = command.add_option(
      "--input", eval_.inputs, "Real values for an input of --tensors, from .npy or .safetensors");
  input->type_name("TENSOR=FILE[:KEY]")->allow_extra_args(false)->needs(tensors);
  AddSlowdownOptions(command);
}

void CommandLine::AddSlowdownOptions(CLI::App& command) {
  CLI::Option* slower = AddOption(command, "--fail-if-slower", "PERCENT", eval_.fail_if_slower,
                                  "Exit with 1 if NEW is surely slower by more than this");
  slower->check(Undescribed(CLI::Range(0.0, limits::kMostPercentSlower)));
  slower->excludes("--check-only", "--compile-only");

  CLI::Option* each_case = command.add_flag("--each-case", eval_.each_case,
                                            "Hold every case to that limit, not only their mean");
  each_case->needs(slower);
}

void CommandLine::AddReview() {
  const auto run = [this] { return Review(review_, eval_, remote_, machine_); };
  CLI::App& command =
      AddCommand(app_, "review", "Compare the kernels that changed between two revisions", run);

  command.add_option("BASE", review_.base, "The old revision")->required();
  command.add_option("HEAD", review_.head, "The new revision; the working tree by default");
  AddOption(command, "--list", "FILE", review_.list,
            "The list of kernels, from the repository's top; " + review_.list + " by default");
  AddOption(command, "--html", "OUT", eval_.html,
            "Write the report here as one page, with the differences");

  AddInspectionOptions(command);
  AddJudgingOptions(command);
  AddSlowdownOptions(command);
}

void CommandLine::AddKey() {
  const auto run = [this] { return PrintKey(all_, rotate_, remote_, machine_); };
  CLI::App& command = AddCommand(app_, "key", "Print the public key", run);

  AddStateOption(command);
  AddDatabaseOption(command);
  AddConfigurationOption(command);
  command.add_flag("--all", all_, "Print the keys that signed before it too");

  CLI::Option* rotate = command.add_flag("--rotate", rotate_, "First replace the signing key");
  CLI::Option* server = AddServerOptions(command, "Ask this server");
  rotate->excludes(server);
}

void CommandLine::AddVerify() {
  const auto run = [this] {
    return Verify(subject_, key_file_, paths_, eval_.include_folders, json_);
  };
  CLI::App& command = AddCommand(app_, "verify", "Check a receipt offline", run);

  command.add_option("RECEIPT", subject_)->required();
  AddOption(command, "--key", "PEM", key_file_, "The signer's public key, or several")->required();
  AddRepeatedOption(command, "--source", "FILE", paths_,
                    "A file that the receipt must be for; once for each");
  AddIncludeOption(command)->needs("--source");
  AddJsonOption(command);
}

void CommandLine::AddReplay() {
  const auto run = [this] {
    return Replay(subject_, paths_, eval_.include_folders, json_, machine_);
  };
  CLI::App& command =
      AddCommand(app_, "replay", "Run the launch that failed in a receipt again", run);

  command.add_option("RECEIPT", subject_)->required();
  command.add_option("FILE", paths_, "The receipt's sources, or a fix to try")->required();
  AddIncludeOption(command);
  AddJsonOption(command);
  AddMachineOptions(command);
}

void CommandLine::AddProblemSourceOptions(CLI::App& command) {
  CLI::Option* server = AddServerOptions(command, "Ask this server");
  CLI::Option* problems = AddProblemsOption(command);
  server->excludes(problems);
}

void CommandLine::AddProblemList() {
  const auto run = [this] { return ListProblems(remote_, json_, machine_); };
  CLI::App& command = AddCommand(app_, "problems", "List the problems", run);

  AddJsonOption(command);
  AddProblemSourceOptions(command);
}

void CommandLine::AddProblemShow(CLI::App& parent) {
  const auto run = [this] { return ShowProblem(subject_, remote_, json_, starter_, machine_); };
  CLI::App& command = AddCommand(parent, "show", "Print a problem, fit for a prompt", run);

  command.add_option("NAME", subject_)->required();
  command.add_flag("--starter", starter_, "Print only the starter, or a skeleton to fill in");
  AddJsonOption(command);
  AddProblemSourceOptions(command);
}

void CommandLine::AddProblemNew(CLI::App& parent) {
  const auto run = [this] { return NewProblem(subject_); };
  CLI::App& command = AddCommand(parent, "new", "Write a working pack to edit", run);

  command.add_option("DIR", subject_)->required();
}

void CommandLine::AddProblemAdmit(CLI::App& parent) {
  const auto run = [this] { return AdmitProblems(paths_, all_, machine_); };
  CLI::App& command =
      AddCommand(parent, "admit", "Calibrate packs, and prove that wrong answers fail", run);

  command.add_option("DIR", paths_, "The packs' folders")->required();
  command.add_flag("--all", all_, "Print every member's margin, not only the nearest");
  AddMachineOptions(command);
}

std::vector<CLI::Option*> CommandLine::AddImportOptions(CLI::App& command, ImportOptions& options) {
  CLI::Option* entry = AddOption(command, "--entry", "NAME", options.entry,
                                 "The function or module, where a file has several");

  CLI::Option* max_bytes = AddOption(command, "--max-bytes", "SIZE", options.max_bytes,
                                     "Shrink a problem until its tensors fit, such as 256MiB");
  max_bytes->transform(Undescribed(CLI::AsSizeValue(/*kb_is_1000=*/true)));

  CLI::Option* shapes =
      AddOption(command, "--shapes", "varied|source", options.shapes,
                "With source, only the source's sizes are promised and checked; " + options.shapes +
                    " by default");
  shapes->check(Undescribed(CLI::IsMember({"varied", "source"})));

  CLI::Option* precision =
      AddOption(command, "--precision", "source|tf32|fp16|bf16", options.precision,
                "tf32 lets products of fp32 operands be in TF32; fp16 and bf16 cast the source");
  precision->check(Undescribed(CLI::IsMember({"source", "tf32", "fp16", "bf16"})));

  CLI::Option* libraries =
      AddOption(command, "--libraries", "forbidden|allowed|OP,...", options.libraries,
                "What an answer may leave to PyTorch; " + options.libraries + " by default");
  libraries->check([](const std::string& text) { return Message(ParseLibraries(text).status()); });

  CLI::Option* share =
      AddOption(command, "--min-own-share", "SHARE", options.min_own_share,
                "Forbid an answer whose own kernels take less of its time, from 0 to 1");
  share->check(Undescribed(CLI::Range(0.0, 1.0)));

  CLI::Option* seconds =
      AddOption(command, "--time-limit", "SECONDS", options.seconds,
                absl::StrCat("For each import; ", limits::kImportSeconds, " by default"));
  seconds->check(Undescribed(CLI::PositiveNumber));

  CLI::Option* compile = command.add_flag("--compile", options.compile,
                                          "Make torch.compile the baseline, not eager PyTorch");
  return {entry, max_bytes, shapes, precision, libraries, share, seconds, compile};
}

void CommandLine::AddProblemImport(CLI::App& parent) {
  const auto run = [this] { return ImportProblems(import_, json_, machine_); };
  CLI::App& command = AddCommand(
      parent, "import", "Make admitted packs of problems that are written in PyTorch", run);

  CLI::Option* path =
      command.add_option("PATH", import_.path, "A Python file, a definition, or a folder of them");
  path->required();
  path->check(Undescribed(CLI::ExistingPath));

  AddOption(command, "--out", "DIR", import_.out, "The folder that gets the packs")->required();
  AddImportOptions(command, import_);
  command.add_flag("--replace", import_.replace,
                   "Import again what the folder has already, discarding edits");
  AddJsonOption(command);
  AddMachineOptions(command);
}

void CommandLine::AddProblemPush(CLI::App& parent) {
  const auto run = [this] { return PushProblems(paths_, remote_); };
  CLI::App& command =
      AddClientCommand(parent, "push", "Add admitted packs to a running service", run);

  command.add_option("DIR", paths_, "The packs' folders")->required();
}

void CommandLine::AddProblemWithdraw(CLI::App& parent) {
  const auto run = [this] { return WithdrawProblem(subject_, remote_); };
  CLI::App& command = AddClientCommand(parent, "withdraw", "Stop serving a pushed pack", run);

  command.add_option("NAME", subject_)->required();
}

void CommandLine::AddProblemCommands() {
  CLI::App& problem =
      AddCommandGroup("problem", "Show, start, admit, import, push or withdraw a problem");
  AddProblemShow(problem);
  AddProblemNew(problem);
  AddProblemAdmit(problem);
  AddProblemImport(problem);
  AddProblemPush(problem);
  AddProblemWithdraw(problem);
}

void CommandLine::AddDoctor() {
  const auto run = [this] {
    doctor_.json = json_;
    return Doctor(doctor_, machine_);
  };
  CLI::App& command = AddCommand(app_, "doctor", "Test this machine", run);

  CLI::Option* cheats =
      command.add_flag("--cheats", doctor_.cheats, "Run every pack's cheats and honest solutions");
  command.add_option("PROBLEM", doctor_.problems, "Only these problems")->needs(cheats);

  CLI::Option* runs = command.add_option("--runs", doctor_.runs, "How often to run each cheat");
  runs->check(CLI::Range(1, limits::kMostCheatRuns));
  runs->needs(cheats);

  AddJsonOption(command);
  AddMachineOptions(command);
}

}  // namespace kernseal
