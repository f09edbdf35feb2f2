// The tree of commands, and the options of those that evaluate.

#include <csignal>
#include <span>

#include "base/log.h"
#include "base/text.h"
#include "cli/command_line.h"

namespace kernseal {
namespace {

// Throws for a misspelt subcommand, of which CLI11 would only say that one is required.
void CheckCommand(const CLI::App& parent, std::span<char*> words) {
  std::vector<std::string> names;
  for (const CLI::App* command : parent.get_subcommands({})) names.push_back(command->get_name());
  if (names.empty() || words.empty() || *words[0] == '-') return;
  const std::string word = words[0];
  if (std::ranges::count(names, word) == 0) {
    throw CLI::ParseError("there is no command '" + word + "'." + Suggestion(word, names),
                          CLI::ExitCodes::ExtrasError);
  }
  CheckCommand(*parent.get_subcommand(word), words.subspan(1));
}

}  // namespace

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "kernseal " KERNSEAL_VERSION);
  app_.require_subcommand(1);
  app_.footer("Exit codes: 0 passed, 1 rejected, 2 a wrong command line or file, 3 no judgement.");
  AddEval();
  AddCompare();
  AddServing();
  AddTokens();
  AddBoards();
  AddReceipts();
  AddProblems();
  AddDoctor();
}

int CommandLine::Run(int argc, char** argv) {
  try {
    if (argc == 1) throw CLI::CallForHelp();
    CheckCommand(app_, {argv + 1, argv + argc});
    app_.parse(argc, argv);
    if (!configuration_.empty()) Configure();
  } catch (const CLI::ParseError& error) {
    return app_.exit(error) == 0 && argc > 1 ? kExitPassed : kExitUsage;
  }
  const ExitCode code = chosen_();
  if (code.ok()) return *code;
  Log(code.status().message());
  return absl::IsInvalidArgument(code.status()) || absl::IsNotFound(code.status())
             ? kExitUsage
             : kExitNoJudgement;
}

CLI::App& CommandLine::Command(CLI::App& parent, const std::string& name, const std::string& help,
                               std::function<ExitCode()> run) {
  CLI::App& command = *parent.add_subcommand(name, help);
  return *command.callback([this, &command, run = std::move(run)] {
    chosen_ = run;
    chosen_command_ = &command;
  });
}

void CommandLine::AddJson(CLI::App& command) {
  command.add_flag("--json", json_, "Print one JSON object");
}

CLI::Option* CommandLine::AddServer(CLI::App& command, const std::string& help) {
  command
      .add_option("--token-file", remote_.token_file,
                  "Holds the token, in place of $KERNSEAL_TOKEN")
      ->type_name("FILE");
  command
      .add_option("--ca", remote_.authorities_file,
                  "Use TLS, and trust these certificates; or set $KERNSEAL_CA")
      ->type_name("PEM");
  return command.add_option("--server", remote_.server, help)->type_name("ADDRESS");
}

CLI::App& CommandLine::Calling(CLI::App& parent, const std::string& name, const std::string& help,
                               const std::function<ExitCode()>& run) {
  CLI::App& command = Command(parent, name, help, [this, run] {
    if (remote_.server.empty()) remote_.server = kDefaultAddress;
    return run();
  });
  AddServer(command, std::string("The server, if not ") + kDefaultAddress);
  return command;
}

void CommandLine::AddState(CLI::App& command) {
  command.add_option("--state", machine_.state.path, "The folder of the key, the store and caches")
      ->type_name("DIR")
      ->capture_default_str();
}

CLI::Option* CommandLine::AddFolders(CLI::App& command) {
  return command
      .add_option("--problems", machine_.problem_folders,
                  "A folder of more packs or of hidden cases")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory.description(""));
}

CLI::Option* CommandLine::AddMachine(CLI::App& command) {
  command.add_option("--device", machine_.device, "auto emulates only if there is no GPU")
      ->check(CLI::IsMember({"auto", "gpu", "cpu"}))
      ->capture_default_str();
  command.add_option("--gpu", machine_.gpu, "Use only this GPU")->type_name("UUID");
  AddState(command);
  command
      .add_option("--headers", machine_.header_folders,
                  "A folder of headers that submissions may include, such as CUTLASS's")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory.description(""));
  command.add_option("--python", machine_.python, "An interpreter that has Triton and PyTorch")
      ->type_name("FILE")
      ->check(CLI::ExistingFile.description(""));
  command.add_flag("--allow-unconfined", machine_.allow_unconfined,
                   "Serve with neither Landlock nor bubblewrap");
  command.add_flag("--allow-pageable-access", machine_.allow_pageable_access,
                   "Serve where kernels can address host memory");
  return AddFolders(command);
}

ExitCode CommandLine::Evaluate() {
  eval_.json = json_;
  return Eval(eval_, remote_, machine_);
}

void CommandLine::AddSubmitting(CLI::App& command) {
  AddJson(command);
  command.add_flag("--markdown", eval_.markdown, "Print Markdown for a pull request")
      ->excludes("--json");
  command.add_option("--receipt", eval_.receipt, "Write the signed receipt here")->type_name("OUT");
  command
      .add_option("--html", eval_.html,
                  "Write the verdict here as one page, with the sources and feedback")
      ->type_name("OUT");
  command.add_option("--nonce", eval_.nonce, "Text for the receipt to repeat");
  command.add_flag("--fast-math", eval_.fast_math, "Compile with --use_fast_math");
  command.add_option("-D,--define", eval_.defines, "Define a macro")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  command
      .add_option("-I,--include", eval_.include_folders,
                  "Look for headers in this folder of the submission")
      ->type_name("DIR")
      ->allow_extra_args(false);
  command.add_option("--max-registers", eval_.max_registers, "Cap each thread's registers")
      ->type_name("N");
  command.add_option("--ptx", eval_.ptx, "Write the submission's PTX here")->type_name("OUT");
  command.add_flag("--step-times", eval_.step_times,
                   "Show each launch's share of the time, from one more turn");
}

CLI::App& CommandLine::AddEvaluating(const std::string& name, const std::string& help) {
  CLI::App& command = Command(app_, name, help, [this] { return Evaluate(); });
  AddSubmitting(command);
  command.add_flag("--check-only", eval_.check_only, "Check, but do not time");
  command.add_option("--gpu-model", eval_.gpu_model, "Use only GPUs whose name has this in it")
      ->type_name("TEXT");
  command.add_option("--cards", eval_.cards, "Have this many different GPUs judge it")
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""));
  AddServer(command, "Use this server, not an embedded one")->excludes(AddMachine(command));
  return command;
}

void CommandLine::AddEval() {
  CLI::App& command = AddEvaluating("eval", "Check and score a submission");
  command.add_option("PROBLEM", eval_.problem, "See 'kernseal problems'")->required();
  command
      .add_option("FILE", eval_.files, "Source files, a folder of them, or - for standard input")
      ->required();
}

void CommandLine::AddCompare() {
  CLI::App& command =
      AddEvaluating("compare", "Time a new kernel against an old one, and check both");
  command
      .add_option("PROBLEM_OLD_NEW", paths_,
                  "The problem, unless there is --tensors; then two source files or folders")
      ->required();
  command.parse_complete_callback([this] {
    if (paths_.size() != (eval_.tensors.empty() ? 3 : 2))
      throw CLI::ValidationError(
          "compare takes PROBLEM OLD NEW, or OLD NEW with --tensors and --shape");
    if (paths_.size() == 3) eval_.problem = paths_[0];
    eval_.old_files = {paths_[paths_.size() - 2]};
    eval_.files = {paths_.back()};
  });
  CLI::Option* tensors = command.add_option(
      "--tensors", eval_.tensors, "Make OLD the reference. Such as 'f32 x[m, n] -> f32 y[m]'");
  tensors->needs(command
                     .add_option("--shape", eval_.shapes,
                                 "A case for --tensors, such as m=4096,n=1024; once for each")
                     ->allow_extra_args(false)
                     ->needs(tensors));
  command
      .add_option("--tolerance", eval_.tolerance,
                  "The error that --tensors allows, relative to the output's size")
      ->needs(tensors);
  command
      .add_option("--fail-if-slower", eval_.fail_if_slower,
                  "Exit with 1 if NEW is surely slower by more than this")
      ->type_name("PERCENT")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->excludes("--check-only");
}

void CommandLine::AddReceipts() {
  CLI::App& key = Command(app_, "key", "Print the public key",
                          [this] { return PrintKey(all_, rotate_, remote_, machine_); });
  AddState(key);
  AddConfiguration(key);
  key.add_flag("--all", all_, "Print the keys that signed before it too");
  key.add_flag("--rotate", rotate_, "First replace the signing key")
      ->excludes(AddServer(key, "Ask this server"));

  CLI::App& verify = Command(app_, "verify", "Check a receipt offline",
                             [this] { return Verify(subject_, key_, paths_, json_); });
  verify.add_option("RECEIPT", subject_)->required();
  verify.add_option("--key", key_, "The signer's public key, or several")
      ->type_name("PEM")
      ->required();
  verify.add_option("--source", paths_, "A file that the receipt must be for; once for each")
      ->type_name("FILE")
      ->allow_extra_args(false);
  AddJson(verify);

  CLI::App& replay = Command(app_, "replay", "Run the launch that failed in a receipt again",
                             [this] { return Replay(subject_, paths_, json_, machine_); });
  replay.add_option("RECEIPT", subject_)->required();
  replay.add_option("FILE", paths_, "The receipt's sources, or a fix to try")->required();
  AddJson(replay);
  AddMachine(replay);
}

void CommandLine::AddProblems() {
  CLI::App& list = Command(app_, "problems", "List the problems",
                           [this] { return ListProblems(remote_, json_, machine_); });
  CLI::App& problem =
      *app_.add_subcommand("problem", "Show, start, admit, import or push a problem")
           ->require_subcommand(1);
  CLI::App& show = Command(problem, "show", "Print a problem, fit for a prompt", [this] {
    return ShowProblem(subject_, remote_, json_, starter_, machine_);
  });
  show.add_option("NAME", subject_)->required();
  show.add_flag("--starter", starter_, "Print only the starter");
  for (CLI::App* command : {&list, &show}) {
    AddJson(*command);
    AddServer(*command, "Ask this server")->excludes(AddFolders(*command));
  }
  Command(problem, "new", "Write a working pack to edit", [this] { return NewProblem(subject_); })
      .add_option("DIR", subject_)
      ->required();
  CLI::App& admit = Command(problem, "admit", "Calibrate packs, and prove that wrong answers fail",
                            [this] { return AdmitProblems(paths_, all_, machine_); });
  admit.add_option("DIR", paths_, "The packs' folders")->required();
  admit.add_flag("--all", all_, "Print every member's margin, not only the nearest");
  AddMachine(admit);
  CLI::App& importing =
      Command(problem, "import", "Make admitted packs of problems that are written in PyTorch",
              [this] { return ImportProblems(import_, json_, machine_); });
  importing.add_option("PATH", import_.path, "A Python file, a definition, or a folder of them")
      ->required()
      ->check(CLI::ExistingPath.description(""));
  importing.add_option("--out", import_.out, "The folder that gets the packs")
      ->type_name("DIR")
      ->required();
  importing
      .add_option("--entry", import_.entry, "The function or module, where a file has several")
      ->type_name("NAME");
  importing
      .add_option("--max-bytes", import_.max_bytes,
                  "Shrink a problem until its tensors fit, such as 256MiB")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(true).description(""));
  importing.add_flag("--compile", import_.compile,
                     "Make torch.compile the baseline, not eager PyTorch");
  importing.add_flag("--replace", import_.replace,
                     "Import again what the folder has already, discarding edits");
  AddJson(importing);
  AddMachine(importing);
  Calling(problem, "push", "Add admitted packs to a running service",
          [this] { return PushProblems(paths_, remote_); })
      .add_option("DIR", paths_, "The packs' folders")
      ->required();
}

void CommandLine::AddDoctor() {
  CLI::App& doctor = Command(app_, "doctor", "Test this machine", [this] {
    doctor_.json = json_;
    return Doctor(doctor_, machine_);
  });
  CLI::Option* cheats =
      doctor.add_flag("--cheats", doctor_.cheats, "Run every pack's cheats and honest solutions");
  doctor.add_option("PROBLEM", doctor_.problems, "Only these problems")->needs(cheats);
  doctor.add_option("--runs", doctor_.runs, "How often to run each cheat")
      ->check(CLI::Range(1, 1000))
      ->needs(cheats);
  AddJson(doctor);
  AddMachine(doctor);
}

}  // namespace kernseal

int main(int argc, char** argv) {
  // A write then fails, and says why.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  try {
    return kernseal::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    kernseal::Log("internal error: ", error.what());
    return kernseal::kExitNoJudgement;
  }
}
