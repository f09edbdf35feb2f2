// The command line. Each Add function declares some options, or a subcommand and what it runs.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace kernseal {

inline constexpr char kDefaultAddress[] = "127.0.0.1:7600";

class CommandLine {
 public:
  CommandLine();
  int Run(int argc, char** argv);

 private:
  CLI::App& Command(CLI::App& parent, const std::string& name, const std::string& help,
                    std::function<ExitCode()> run);
  void AddJson(CLI::App& command);
  CLI::Option* AddServer(CLI::App& command, const std::string& help);
  // For a command that cannot do without a server.
  CLI::App& Calling(CLI::App& parent, const std::string& name, const std::string& help,
                    const std::function<ExitCode()>& run);
  void AddState(CLI::App& command);
  CLI::Option* AddFolders(CLI::App& command);
  // Gives the --problems option.
  CLI::Option* AddMachine(CLI::App& command);
  ExitCode Evaluate();
  void AddSubmitting(CLI::App& command);
  CLI::App& AddEvaluating(const std::string& name, const std::string& help);
  void AddEval();
  void AddCompare();
  void AddReceipts();
  void AddProblems();
  void AddDoctor();

  // These are in service_options.cc.
  // Gives the chosen command those of the file's settings that it takes, and that its command line
  // lacks.
  void Configure();
  void AddConfiguration(CLI::App& command);
  void AddDatabase(CLI::App& command);
  void AddRunning(CLI::App& command);
  void AddServing();
  void AddTokens();
  void AddStandingsFormats(CLI::App& command);
  void AddBoards();

  CLI::App app_{"Checks, times and signs GPU kernels.", "kernseal"};
  std::function<ExitCode()> chosen_;
  CLI::App* chosen_command_ = nullptr;

  Machine machine_;
  EvalOptions eval_;
  ServeOptions serving_{.listen = kDefaultAddress};
  WorkerOptions worker_;
  BoardOptions board_;
  ImportOptions import_;
  DoctorOptions doctor_;
  Remote remote_;
  std::string configuration_;
  std::string role_ = "submitter";
  // The receipt, problem or folder that a command is about.
  std::string subject_;
  std::string key_;
  std::vector<std::string> paths_;
  bool json_ = false;
  bool starter_ = false;
  bool all_ = false;
  bool rotate_ = false;
};

}  // namespace kernseal
