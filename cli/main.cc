// The program's entry, the tree of commands, and the options that many commands share.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <span>

#include "base/installation.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command_line.h"
#include "cli/terminal.h"

namespace kernseal {
namespace {

// Throws for a misspelt subcommand, of which CLI11 would only say that one is required.
void CheckCommand(const CLI::App& parent, std::span<char*> words) {
  std::vector<std::string> names;
  for (const CLI::App* command : parent.get_subcommands({})) {
    names.push_back(command->get_name());
  }
  if (names.empty() || words.empty()) return;

  const std::string word = words[0];
  if (word.starts_with('-')) return;
  if (std::ranges::count(names, word) == 0) {
    const std::string message = "there is no command '" + word + "'." + Suggestion(word, names);
    throw CLI::ParseError(message, CLI::ExitCodes::ExtrasError);
  }

  CheckCommand(*parent.get_subcommand(word), words.subspan(1));
}

// It returns only if it fails.
ExitCode RunDemo() {
  const Installation installation = Installation::OfThisProgram();
  const fs::path script = installation.Data("demo") / "demo.sh";

  execlp("bash", "bash", script.c_str(), installation.root().c_str(), nullptr);
  return SystemError("cannot run bash");
}

int ExitCodeOfError(const absl::Status& error) {
  const bool is_users_mistake = absl::IsInvalidArgument(error) || absl::IsNotFound(error);
  return is_users_mistake ? kExitUsage : kExitNoJudgement;
}

}  // namespace

CommandLine::CommandLine() {
  // The version stays the last word, where scripts look for it.
  app_.set_version_flag("--version", absl::StrCat("kernseal (commit ", Commit(), ") ", Version()));
  app_.require_subcommand(1);
  app_.footer("Exit codes: 0 passed, 1 rejected, 2 a wrong command line or file, 3 no judgement.");

  AddEval();
  AddCompare();
  AddReview();

  AddServe();
  AddWorker();
  AddTokenCommands();
  AddPrune();
  AddBoardCommands();

  AddKey();
  AddVerify();
  AddReplay();

  AddProblemList();
  AddProblemCommands();
  AddDoctor();
  AddCommand(app_, "demo", "Send an honest kernel and a cheat through a server", RunDemo);
  AddCompletion();
}

int CommandLine::Run(int argc, char** argv) {
  try {
    if (argc == 1) throw CLI::CallForHelp();
    CheckCommand(app_, {argv + 1, argv + argc});
    app_.parse(argc, argv);
    if (!configuration_file_.empty()) ApplyConfiguration();
  } catch (const CLI::ParseError& error) {
    // --help and --version throw too. This prints them, and gives 0.
    const int parser_code = app_.exit(error);
    const bool only_asked = parser_code == 0 && argc > 1;
    return only_asked ? kExitPassed : kExitUsage;
  }

  const ExitCode code = run_chosen_();
  if (code.ok()) return *code;

  Log(code.status().message());
  return ExitCodeOfError(code.status());
}

CLI::App& CommandLine::AddCommand(CLI::App& parent, const std::string& name,
                                  const std::string& help, std::function<ExitCode()> run) {
  CLI::App& command = *parent.add_subcommand(name, help);

  // It cannot run yet, since the configuration file has still to be applied.
  command.callback([this, &command, run = std::move(run)] {
    run_chosen_ = run;
    chosen_command_ = &command;
  });
  return command;
}

CLI::App& CommandLine::AddClientCommand(CLI::App& parent, const std::string& name,
                                        const std::string& help,
                                        const std::function<ExitCode()>& run) {
  const auto run_with_server = [this, run] {
    if (remote_.server.empty()) remote_.server = kDefaultAddress;
    return run();
  };

  CLI::App& command = AddCommand(parent, name, help, run_with_server);
  AddServerOptions(command, std::string("The server, if not ") + kDefaultAddress);
  return command;
}

CLI::App& CommandLine::AddCommandGroup(const std::string& name, const std::string& help) {
  CLI::App& group = *app_.add_subcommand(name, help);
  group.require_subcommand(1);
  return group;
}

void CommandLine::AddJsonOption(CLI::App& command) {
  command.add_flag("--json", json_, "Print one JSON object");
}

void CommandLine::AddStateOption(CLI::App& command) {
  CLI::Option* state = AddOption(command, "--state", "DIR", machine_.state.path,
                                 "The folder of the key, the store and caches");
  state->capture_default_str();
}

CLI::Option* CommandLine::AddProblemsOption(CLI::App& command) {
  CLI::Option* problems = AddRepeatedOption(command, "--problems", "DIR", machine_.problem_folders,
                                            "A folder of more packs or of hidden cases");
  problems->check(Undescribed(CLI::ExistingDirectory));
  return problems;
}

CLI::Option* CommandLine::AddServerOptions(CLI::App& command, const std::string& help) {
  AddOption(command, "--token-file", "FILE", remote_.token_file,
            "Holds the token, in place of $KERNSEAL_TOKEN");
  AddOption(command, "--ca", "PEM", remote_.authorities_file,
            "Use TLS, and trust these certificates; or set $KERNSEAL_CA");
  return AddOption(command, "--server", "ADDRESS", remote_.server, help);
}

CLI::Option* CommandLine::AddMachineOptions(CLI::App& command) {
  CLI::Option* device =
      command.add_option("--device", machine_.device, "auto emulates only if there is no GPU");
  device->check(CLI::IsMember({"auto", "gpu", "cpu"}));
  device->capture_default_str();

  AddOption(command, "--gpu", "UUID", machine_.gpu, "Use only this GPU");
  AddStateOption(command);

  CLI::Option* headers =
      AddRepeatedOption(command, "--headers", "DIR", machine_.header_folders,
                        "A folder of headers that submissions may include, such as CUTLASS's");
  headers->check(Undescribed(CLI::ExistingDirectory));

  CLI::Option* python = AddOption(command, "--python", "FILE", machine_.python,
                                  "An interpreter that has Triton and PyTorch");
  python->check(Undescribed(CLI::ExistingFile));

  command.add_flag("--allow-unconfined", machine_.allow_unconfined,
                   "Serve with neither Landlock nor bubblewrap");
  command.add_flag("--allow-pageable-access", machine_.allow_pageable_access,
                   "Serve others even where kernels can address host memory");
  command.add_flag("--allow-inspection", machine_.allow_inspection,
                   "Let others use --profile and --sanitize");
  return AddProblemsOption(command);
}

}  // namespace kernseal

int main(int argc, char** argv) {
  // A write then fails, and says why.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  try {
    const int code = kernseal::CommandLine().Run(argc, argv);

    // The help goes through std::cout.
    const bool lost_output = kernseal::HasFailedToPrint() || !std::cout.flush();
    return lost_output ? kernseal::kExitNoJudgement : code;
  } catch (const std::exception& error) {
    kernseal::Log("internal error: ", error.what());
    return kernseal::kExitNoJudgement;
  }
}
