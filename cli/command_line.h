// The command line: which commands and options there are, and which function each command runs.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace kernseal {

// Where `serve` listens, and where a command that needs a server looks for one.
inline constexpr char kDefaultAddress[] = "127.0.0.1:7600";

// Adds an option that takes a value. The help shows `value_name`, such as FILE, in the value's
// place. `command` owns the option, and `value` must outlive it.
template <typename Value>
CLI::Option* AddOption(CLI::App& command, const std::string& name, const std::string& value_name,
                       Value& value, const std::string& help) {
  return command.add_option(name, value, help)->type_name(value_name);
}

// Likewise, for an option that is given once for each of its values. It never takes the words after
// its value, which may be the command's own arguments.
template <typename Values>
CLI::Option* AddRepeatedOption(CLI::App& command, const std::string& name,
                               const std::string& value_name, Values& values,
                               const std::string& help) {
  return AddOption(command, name, value_name, values, help)->allow_extra_args(false);
}

// The same check, which the help then does not mention.
inline CLI::Validator Undescribed(const CLI::Validator& check) { return check.description(""); }

// Declares every command, parses the arguments into its own members, and runs the chosen command on
// them. The options point at those members, so it stays where it was made. Not thread-safe.
//
// The help lists commands and options in the order in which they are added.
class CommandLine {
 public:
  CommandLine();

  // Call it once. It prints any error, and gives the process's exit code.
  int Run(int argc, char** argv);

 private:
  using BoardFunction = ExitCode (*)(const BoardOptions&, const Remote&);

  // In main.cc: the kinds of command, and the options that many share.

  // `run` is called after parsing, if this command was chosen.
  CLI::App& AddCommand(CLI::App& parent, const std::string& name, const std::string& help,
                       std::function<ExitCode()> run);
  // For a command that cannot do without a server.
  CLI::App& AddClientCommand(CLI::App& parent, const std::string& name, const std::string& help,
                             const std::function<ExitCode()>& run);
  // For a command that only holds other commands.
  CLI::App& AddCommandGroup(const std::string& name, const std::string& help);

  void AddJsonOption(CLI::App& command);
  void AddStateOption(CLI::App& command);
  CLI::Option* AddProblemsOption(CLI::App& command);
  // Gives the --server option, which `help` describes.
  CLI::Option* AddServerOptions(CLI::App& command, const std::string& help);
  // Gives the --problems option.
  CLI::Option* AddMachineOptions(CLI::App& command);

  // In evaluation_options.cc: eval, compare, review, key, verify, replay, problems, problem and
  // doctor.

  ExitCode Evaluate();
  void AddReportOptions(CLI::App& command);
  CLI::Option* AddIncludeOption(CLI::App& command);
  void AddCompilerOptions(CLI::App& command);
  // Those that eval, compare and board submit share.
  void AddSubmissionOptions(CLI::App& command);
  // Those that eval, compare and review share: where, and how far, to judge.
  void AddInspectionOptions(CLI::App& command);
  void AddJudgingOptions(CLI::App& command);
  CLI::App& AddEvaluationCommand(const std::string& name, const std::string& help);
  void AddEval();
  // Shares compare's arguments out between the problem and the two sides. Throws if their number is
  // wrong.
  void AssignComparedPaths();
  void AddSlowdownOptions(CLI::App& command);
  void AddCompare();
  void AddReview();

  void AddKey();
  void AddVerify();
  void AddReplay();

  // A server, or folders on this machine.
  void AddProblemSourceOptions(CLI::App& command);
  void AddProblemList();
  void AddProblemShow(CLI::App& parent);
  void AddProblemNew(CLI::App& parent);
  void AddProblemAdmit(CLI::App& parent);
  // Gives the options, of which each can be asked whether it was used.
  std::vector<CLI::Option*> AddImportOptions(CLI::App& command, ImportOptions& options);
  void AddProblemImport(CLI::App& parent);
  void AddProblemPush(CLI::App& parent);
  void AddProblemWithdraw(CLI::App& parent);
  void AddProblemCommands();
  void AddDoctor();
  void AddCompletion();

  // In service_options.cc: serve, worker, token, prune and board.

  // Gives the chosen command those of the file's settings that it takes, and that its command line
  // lacks. Throws CLI::ParseError for a wrong file.
  void ApplyConfiguration();
  void AddConfigurationOption(CLI::App& command);
  void AddDatabaseOption(CLI::App& command);

  // Those that serve and worker share.
  void AddServiceOptions(CLI::App& command);
  void AddListenerOptions(CLI::App& command);
  void AddQueueOptions(CLI::App& command);
  void AddServe();
  void AddWorker();
  void AddTokenCommands();
  void AddPrune();

  void AddStandingsOptions(CLI::App& command);
  // For a command that takes a board's name, and calls a server about it.
  CLI::App& AddBoardCommand(CLI::App& parent, const std::string& name, const std::string& help,
                            BoardFunction run);
  void AddBoardCreate(CLI::App& parent);
  void AddBoardSubmit(CLI::App& parent);
  void AddBoardAudit(CLI::App& parent);
  void AddBoardCommands();

  CLI::App app_{"Checks, times and signs GPU kernels.", "kernseal"};

  // Parsing sets these two.
  std::function<ExitCode()> run_chosen_;
  CLI::App* chosen_command_ = nullptr;

  // The options' values. Only one command runs, so commands share them.
  Machine machine_;
  EvalOptions eval_;
  ReviewOptions review_;
  ServeOptions serving_{.listen = kDefaultAddress};
  WorkerOptions worker_;
  BoardOptions board_;
  ImportOptions import_;
  DoctorOptions doctor_;
  Remote remote_;
  std::string configuration_file_;
  bool may_bring_problems_ = false;
  std::string role_ = "submitter";
  // The receipt, problem, folder or token that a command is about.
  std::string subject_;
  std::string key_file_;
  std::vector<std::string> paths_;
  double days_ = 0;
  bool json_ = false;
  bool starter_ = false;
  bool all_ = false;
  bool rotate_ = false;
};

}  // namespace kernseal
