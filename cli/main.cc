// The command line. Each Add function declares one subcommand's options and what it runs.

#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>
#include <span>

#include "base/log.h"
#include "cli/commands.h"

namespace kernseal {
namespace {

constexpr char kDefaultAddress[] = "127.0.0.1:7600";

// Throws for a misspelt subcommand, of which CLI11 would only say that one is required.
void CheckCommand(const CLI::App& parent, std::span<char*> words) {
  std::vector<std::string> names;
  for (const CLI::App* command : parent.get_subcommands({})) names.push_back(command->get_name());
  if (names.empty() || words.empty() || *words[0] == '-') return;
  const std::string word = words[0];
  if (std::ranges::count(names, word) == 0) {
    throw CLI::ParseError("there is no command '" + word + "'." + Suggestion(word, names), CLI::ExitCodes::ExtrasError);
  }
  CheckCommand(*parent.get_subcommand(word), words.subspan(1));
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "kernseal " KERNSEAL_VERSION);
    app_.require_subcommand(1);
    app_.footer("Exit codes: 0 passed, 1 rejected, 2 a wrong command line or file, 3 no judgement.");
    AddEval();
    AddCompare();
    AddServing();
    AddReceipts();
    AddProblems();
    AddDoctor();
  }

  int Run(int argc, char** argv) {
    try {
      if (argc == 1) throw CLI::CallForHelp();
      CheckCommand(app_, {argv + 1, argv + argc});
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 && argc > 1 ? kExitPassed : kExitUsage;
    }
    const ExitCode code = chosen_();
    if (code.ok()) return *code;
    Log(code.status().message());
    return absl::IsInvalidArgument(code.status()) || absl::IsNotFound(code.status()) ? kExitUsage : kExitNoJudgement;
  }

 private:
  CLI::App& Command(CLI::App& parent, const std::string& name, const std::string& help, std::function<ExitCode()> run) {
    return *parent.add_subcommand(name, help)->callback([this, run = std::move(run)] { chosen_ = run; });
  }

  void AddJson(CLI::App& command) { command.add_flag("--json", json_, "Print one JSON object"); }
  CLI::Option* AddServer(CLI::App& command, const std::string& help) {
    return command.add_option("--server", server_, help)->type_name("ADDRESS");
  }
  void AddState(CLI::App& command) {
    command.add_option("--state", machine_.state.path, "The folder of the key, the store and caches")
        ->type_name("DIR")
        ->capture_default_str();
  }
  CLI::Option* AddFolders(CLI::App& command) {
    return command.add_option("--problems", machine_.problem_folders, "A folder of more packs or of hidden cases")
        ->type_name("DIR")
        ->allow_extra_args(false)
        ->check(CLI::ExistingDirectory.description(""));
  }

  // Gives the --problems option.
  CLI::Option* AddMachine(CLI::App& command) {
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
    command.add_flag("--allow-unconfined", machine_.allow_unconfined, "Serve with neither Landlock nor bubblewrap");
    command.add_flag("--allow-pageable-access", machine_.allow_pageable_access,
                     "Serve where kernels can address host memory");
    return AddFolders(command);
  }

  CLI::App& AddEvaluating(const std::string& name, const std::string& help) {
    CLI::App& command = Command(app_, name, help, [this] {
      eval_.json = json_;
      eval_.server = server_;
      return Eval(eval_, machine_);
    });
    AddJson(command);
    command.add_flag("--markdown", eval_.markdown, "Print Markdown for a pull request")->excludes("--json");
    command.add_flag("--check-only", eval_.check_only, "Check, but do not time");
    command.add_option("--receipt", eval_.receipt, "Write the signed receipt here")->type_name("OUT");
    command.add_option("--nonce", eval_.nonce, "Text for the receipt to repeat");
    command.add_flag("--fast-math", eval_.fast_math, "Compile with --use_fast_math");
    command.add_option("-D,--define", eval_.defines, "Define a macro")
        ->type_name("NAME[=VALUE]")
        ->allow_extra_args(false);
    command.add_option("-I,--include", eval_.include_folders, "Look for headers in this folder of the submission")
        ->type_name("DIR")
        ->allow_extra_args(false);
    command.add_option("--max-registers", eval_.max_registers, "Cap each thread's registers")->type_name("N");
    command.add_option("--ptx", eval_.ptx, "Write the submission's PTX here")->type_name("OUT");
    command.add_flag("--step-times", eval_.step_times, "Show each launch's share of the time, from one more turn");
    command.add_option("--gpu-model", eval_.gpu_model, "Use only GPUs whose name has this in it")->type_name("TEXT");
    command.add_option("--cards", eval_.cards, "Have this many different GPUs judge it")
        ->type_name("N")
        ->check(CLI::PositiveNumber.description(""));
    AddServer(command, "Use this server, not an embedded one")->excludes(AddMachine(command));
    return command;
  }

  void AddEval() {
    CLI::App& command = AddEvaluating("eval", "Check and score a submission");
    command.add_option("PROBLEM", eval_.problem, "See 'kernseal problems'")->required();
    command.add_option("FILE", eval_.files, "Source files, a folder of them, or - for standard input")->required();
  }

  void AddCompare() {
    CLI::App& command = AddEvaluating("compare", "Time a new kernel against an old one, and check both");
    command
        .add_option("PROBLEM_OLD_NEW", paths_,
                    "The problem, unless there is --tensors; then two source files or folders")
        ->required();
    command.parse_complete_callback([this] {
      if (paths_.size() != (eval_.tensors.empty() ? 3 : 2))
        throw CLI::ValidationError("compare takes PROBLEM OLD NEW, or OLD NEW with --tensors and --shape");
      if (paths_.size() == 3) eval_.problem = paths_[0];
      eval_.old_files = {paths_[paths_.size() - 2]};
      eval_.files = {paths_.back()};
    });
    CLI::Option* tensors =
        command.add_option("--tensors", eval_.tensors, "Make OLD the reference. Such as 'f32 x[m, n] -> f32 y[m]'");
    tensors->needs(
        command.add_option("--shape", eval_.shapes, "A case for --tensors, such as m=4096,n=1024; once for each")
            ->allow_extra_args(false)
            ->needs(tensors));
    command
        .add_option("--tolerance", eval_.tolerance, "The error that --tensors allows, relative to the output's size")
        ->needs(tensors);
    command
        .add_option("--fail-if-slower", eval_.fail_if_slower, "Exit with 1 if NEW is surely slower by more than this")
        ->type_name("PERCENT")
        ->check(CLI::Range(0.0, 1e6).description(""))
        ->excludes("--check-only");
  }

  void AddServing() {
    CLI::App& serve = Command(app_, "serve", "Run the service, with a worker for each GPU",
                              [this] { return Serve(listen_, !no_workers_, machine_); });
    serve.add_option("--listen", listen_, "A loopback address; port 0 picks a free one")
        ->type_name("ADDRESS")
        ->capture_default_str();
    serve.add_flag("--no-workers", no_workers_,
                   "Leave it to 'kernseal worker'. They must have GPUs, unless --device cpu");
    AddMachine(serve);

    CLI::App& worker =
        Command(app_, "worker", "Work for a server, on one GPU", [this] { return RunWorker(worker_, machine_); });
    worker.add_option("--server", worker_.server, "The server")->type_name("ADDRESS")->capture_default_str();
    worker.add_option("--name", worker_.name, "A name that no other worker has");
    worker.add_flag("--list-gpus", worker_.list_gpus, "Print the GPUs' UUIDs and end");
    worker.add_flag("--supervised", worker_.supervised, "End when the parent process does");
    AddMachine(worker);
  }

  void AddReceipts() {
    CLI::App& key = Command(app_, "key", "Print the public key", [this] { return PrintKey(server_, machine_); });
    AddState(key);
    AddServer(key, "Ask this server");

    CLI::App& verify =
        Command(app_, "verify", "Check a receipt offline", [this] { return Verify(subject_, key_, paths_, json_); });
    verify.add_option("RECEIPT", subject_)->required();
    verify.add_option("--key", key_, "The signer's public key")->type_name("PEM")->required();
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

  void AddProblems() {
    CLI::App& list =
        Command(app_, "problems", "List the problems", [this] { return ListProblems(server_, json_, machine_); });
    CLI::App& problem = *app_.add_subcommand("problem", "Show, start or admit a problem")->require_subcommand(1);
    CLI::App& show = Command(problem, "show", "Print a problem, fit for a prompt",
                             [this] { return ShowProblem(subject_, server_, json_, starter_, machine_); });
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
                              [this] { return AdmitProblems(paths_, all_margins_, machine_); });
    admit.add_option("DIR", paths_, "The packs' folders")->required();
    admit.add_flag("--all", all_margins_, "Print every member's margin, not only the nearest");
    AddMachine(admit);
  }

  void AddDoctor() {
    CLI::App& doctor = Command(app_, "doctor", "Test this machine", [this] {
      doctor_.json = json_;
      return Doctor(doctor_, machine_);
    });
    CLI::Option* cheats = doctor.add_flag("--cheats", doctor_.cheats, "Run every pack's cheats and honest solutions");
    doctor.add_option("PROBLEM", doctor_.problems, "Only these problems")->needs(cheats);
    doctor.add_option("--runs", doctor_.runs, "How often to run each cheat")->check(CLI::Range(1, 1000))->needs(cheats);
    AddJson(doctor);
    AddMachine(doctor);
  }

  CLI::App app_{"Checks, times and signs GPU kernels.", "kernseal"};
  std::function<ExitCode()> chosen_;

  Machine machine_;
  EvalOptions eval_;
  WorkerOptions worker_{.server = kDefaultAddress};
  DoctorOptions doctor_;
  std::string server_;
  std::string listen_ = kDefaultAddress;
  // The receipt, problem or folder that a command is about.
  std::string subject_;
  std::string key_;
  std::vector<std::string> paths_;
  bool json_ = false;
  bool no_workers_ = false;
  bool starter_ = false;
  bool all_margins_ = false;
};

}  // namespace
}  // namespace kernseal

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return kernseal::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    kernseal::Log("internal error: ", error.what());
    return kernseal::kExitNoJudgement;
  }
}
