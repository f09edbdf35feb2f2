// The options of the commands that run a service: serve, worker, token, prune and board.

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/configuration.h"

namespace kernseal {
namespace {

// One configuration file serves several commands, so it may have any option of these two.
std::vector<std::string> ServiceOptionNames(const CLI::App& app) {
  std::vector<std::string> names;
  for (const char* command : {"serve", "worker"}) {
    for (const CLI::Option* option : app.get_subcommand(command)->get_options()) {
      names.push_back(option->get_single_name());
    }
  }
  return names;
}

template <typename Number>
void AddQueueLimit(CLI::App& command, const std::string& name, Number& value,
                   const std::string& help) {
  CLI::Option* limit = AddOption(command, name, "N", value, help);
  limit->check(Undescribed(CLI::Range(0.0, limits::kHighestQueueLimit)));
  limit->capture_default_str();
}

}  // namespace

void CommandLine::ApplyConfiguration() {
  const absl::StatusOr<ConfiguredValues> settings = ReadConfiguration(configuration_file_);
  if (!settings.ok()) throw CLI::ValidationError(Printable(settings.status().message()));
  const std::vector<std::string> known = ServiceOptionNames(app_);

  for (const auto& [name, values] : *settings) {
    const bool is_option = std::ranges::count(known, name) > 0;
    if (!is_option || name == "config" || name == "help") {
      const std::string message =
          configuration_file_ + ": unknown key '" + name + "'." + Suggestion(name, known);
      throw CLI::ValidationError(Printable(message));
    }

    // The file's server is a worker's. It must not make `key` ask there, in place of reading the
    // state folder.
    if (name == "server" && chosen_command_->get_name() == "key") continue;

    CLI::Option* option = chosen_command_->get_option_no_throw("--" + name);
    const bool lacks_value = option != nullptr && option->count() == 0;
    if (!lacks_value || values.empty()) continue;

    option->add_result(values);
    option->run_callback();
  }
}

void CommandLine::AddConfigurationOption(CLI::App& command) {
  AddOption(command, "--config", "FILE", configuration_file_,
            "A TOML file of the options of serve and worker");
}

void CommandLine::AddDatabaseOption(CLI::App& command) {
  CLI::Option* database =
      AddOption(command, "--database", "URL", machine_.database, "Keep the store in PostgreSQL");
  database->envname("KERNSEAL_DATABASE");
}

void CommandLine::AddServiceOptions(CLI::App& command) {
  CLI::Option* drain = AddOption(command, "--drain", "SECONDS", serving_.drain_seconds,
                                 "How long running jobs may take after SIGTERM");
  drain->check(Undescribed(CLI::Range(0, limits::kMostDrainSeconds)));
  drain->capture_default_str();

  CLI::Option* log_format = command.add_option("--log", serving_.log, "The log's format");
  log_format->check(CLI::IsMember({"text", "json"}));
  log_format->capture_default_str();

  AddMachineOptions(command);
  AddConfigurationOption(command);
}

void CommandLine::AddListenerOptions(CLI::App& command) {
  CLI::Option* address =
      AddOption(command, "--listen", "ADDRESS", serving_.listen,
                "Beyond loopback it needs TLS and tokens. Port 0 picks a free one");
  address->capture_default_str();

  AddOption(command, "--web", "ADDRESS", serving_.web, "Serve the boards' pages here");
  AddOption(command, "--metrics", "ADDRESS", serving_.metrics,
            "Serve /metrics, /livez and /readyz here");

  AddOption(command, "--tls-cert", "PEM", serving_.tls_certificate,
            "The certificate chain of every listener");
  AddOption(command, "--tls-key", "PEM", serving_.tls_key, "Its private key");
  command.add_flag("--require-tokens", serving_.require_tokens, "On loopback too");
}

void CommandLine::AddQueueOptions(CLI::App& command) {
  AddQueueLimit(command, "--max-queued", serving_.max_queued,
                "Evaluations that may wait or run; 0 for no limit");
  AddQueueLimit(command, "--max-queued-each", serving_.max_queued_each,
                "The same for one submitter");
  AddQueueLimit(command, "--rate", serving_.rate,
                "One submitter's submissions a second; 0 for no limit");

  CLI::Option* quota = AddOption(command, "--max-bytes-each", "SIZE", serving_.max_bytes_each,
                                 "The sources and feedback kept for one submitter, such as 1GiB");
  quota->transform(Undescribed(CLI::AsSizeValue(/*kb_is_1000=*/true)));

  CLI::Option* keep = AddOption(command, "--keep-days", "DAYS", serving_.keep_days,
                                "Prune evaluations that are older; by default none is");
  keep->check(Undescribed(CLI::Range(0.0, limits::kMostKeptDays)));

  CLI::Option* lease = AddOption(command, "--lease", "SECONDS", serving_.lease_seconds,
                                 "How long a silent worker keeps its jobs");
  lease->check(Undescribed(CLI::Range(limits::kLeastLeaseSeconds, limits::kMostLeaseSeconds)));
  lease->capture_default_str();
}

void CommandLine::AddServe() {
  const auto run = [this] { return Serve(serving_, machine_); };
  CLI::App& command = AddCommand(app_, "serve", "Run the service, with a worker for each GPU", run);

  AddListenerOptions(command);
  command.add_flag("--allow-pushed-python", serving_.allow_pushed_python,
                   "Let admins push packs that run Python on workers");
  AddDatabaseOption(command);
  AddQueueOptions(command);
  command.add_flag("--no-workers", serving_.no_workers,
                   "Leave it to 'kernseal worker'. They must have GPUs, unless --device cpu");
  AddServiceOptions(command);
}

void CommandLine::AddWorker() {
  const auto run = [this] { return RunWorker(worker_, serving_, remote_, machine_); };
  CLI::App& command = AddClientCommand(app_, "worker", "Work for a server, on one GPU", run);

  command.add_option("--name", worker_.name, "A name that no other worker has");
  AddOption(command, "--probes", "ADDRESS", worker_.probes, "Serve /livez and /readyz here");
  command.add_flag("--list-gpus", worker_.list_gpus, "Print the GPUs' UUIDs and end");
  command.add_flag("--supervised", worker_.supervised, "End when the parent process does");
  AddServiceOptions(command);
}

void CommandLine::AddTokenCommands() {
  CLI::App& token = AddCommandGroup("token", "Create, list or revoke tokens");

  const auto run_create = [this] {
    return CreateToken(subject_, role_, may_bring_problems_, machine_);
  };
  CLI::App& create = AddCommand(token, "create", "Print a new token, this once", run_create);
  create.add_option("NAME", subject_, "Tokens of one name are one submitter")->required();
  CLI::Option* role = create.add_option("--role", role_, "What it may do");
  role->check(CLI::IsMember({"submitter", "worker", "admin"}));
  role->capture_default_str();
  create.add_flag("--may-bring-problems", may_bring_problems_,
                  "Let it have workers import PyTorch problems, and run their Python");

  const auto run_list = [this] { return ListTokens(json_, machine_); };
  CLI::App& list = AddCommand(token, "list", "List the tokens", run_list);
  AddJsonOption(list);

  const auto run_revoke = [this] { return RevokeToken(subject_, machine_); };
  CLI::App& revoke = AddCommand(token, "revoke", "Revoke a token, or all of a name", run_revoke);
  revoke.add_option("ID_OR_NAME", subject_)->required();

  for (CLI::App* command : {&create, &list, &revoke}) {
    AddStateOption(*command);
    AddDatabaseOption(*command);
    AddConfigurationOption(*command);
  }
}

void CommandLine::AddPrune() {
  const auto run = [this] { return Prune(days_, machine_); };
  CLI::App& command =
      AddCommand(app_, "prune", "Free the sources and feedback of old evaluations", run);

  CLI::Option* age = AddOption(command, "--older-than", "DAYS", days_,
                               "Receipts stay, and all that a board needs");
  age->check(Undescribed(CLI::Range(0.0, limits::kMostKeptDays)));
  age->required();

  AddStateOption(command);
  AddDatabaseOption(command);
  AddConfigurationOption(command);
}

void CommandLine::AddStandingsOptions(CLI::App& command) {
  CLI::Option* csv = command.add_flag("--csv", board_.csv, "Print the standings as CSV");
  CLI::Option* json = command.add_flag("--json", board_.json, "Print one JSON object");
  csv->excludes(json);
}

CLI::App& CommandLine::AddBoardCommand(CLI::App& parent, const std::string& name,
                                       const std::string& help, BoardFunction run) {
  const auto run_on_board = [this, run] { return run(board_, remote_); };
  CLI::App& command = AddClientCommand(parent, name, help, run_on_board);

  const bool needs_board = run != ShowBoard;
  command.add_option("BOARD", board_.name)->required(needs_board);

  const bool prints_standings = run != ExportBoard;
  if (prints_standings) AddStandingsOptions(command);
  return command;
}

void CommandLine::AddBoardCreate(CLI::App& parent) {
  CLI::App& command = AddBoardCommand(parent, "create", "Create a board", CreateBoard);

  CLI::Option* problems =
      command.add_option("PROBLEM", board_.problems, "Its problems, each NAME or NAME@DIGEST");
  problems->required();

  CLI::Option* gpu_model =
      AddOption(command, "--gpu-model", "TEXT", board_.gpu_model, "Any part of the model's name");
  gpu_model->required();

  command.add_option("--title", board_.title, "For its page");
  command.add_option("--software", board_.software,
                     "The versions to pin, if the model's workers differ");
  AddOption(command, "--opens", "TIME", board_.opens, "Such as 2027-01-31T18:00Z; now if unset");
  AddOption(command, "--closes", "TIME", board_.closes, "If unset, 'board close' closes it");

  AddOption(command, "--attempts", "N", board_.attempts, "For each entrant and problem")
      ->capture_default_str();
  AddOption(command, "--margin", "PERCENT", board_.margin_percent,
            "Refuse a problem that cannot resolve this difference");
  AddOption(command, "--cards", "N", board_.cards, "How many GPUs the final uses")
      ->capture_default_str();
  command.add_flag("--head-to-head,!--no-head-to-head", board_.head_to_head,
                   "In the final, play close entries against each other, and let them share places "
                   "(the default)");
}

void CommandLine::AddBoardSubmit(CLI::App& parent) {
  const auto run = [this] { return Evaluate(); };
  CLI::App& command =
      AddClientCommand(parent, "submit", "Make an attempt, and nominate it if it is SCORED", run);

  command.add_option("BOARD", eval_.board)->required();
  command.add_option("PROBLEM", eval_.problem)->required();
  command.add_option("FILE", eval_.files, "As for eval")->required();
  AddSubmissionOptions(command);
}

void CommandLine::AddBoardAudit(CLI::App& parent) {
  const auto run = [this] { return AuditBoard(board_); };
  CLI::App& command =
      AddCommand(parent, "audit", "Check an export offline, and rank it again", run);

  command.add_option("EXPORT", board_.file)->required();
  AddOption(command, "--key", "PEM", board_.key, "The signer's public keys")->required();
  AddRepeatedOption(command, "--receipt", "FILE", board_.receipts,
                    "One of yours, to look for; once for each");
  AddStandingsOptions(command);
}

void CommandLine::AddBoardCommands() {
  CLI::App& board = AddCommandGroup("board", "Run a leaderboard, enter one, or audit one");
  AddBoardCreate(board);
  AddBoardSubmit(board);

  CLI::App& nominate =
      AddBoardCommand(board, "nominate", "Make an earlier attempt your entry", Nominate);
  nominate.add_option("EVALUATION", board_.subject)->required();

  AddBoardCommand(board, "show", "Print a board's standings, or list the boards", ShowBoard);
  AddBoardCommand(board, "close", "Close a board, and start its final", CloseBoard);

  CLI::App& disqualify =
      AddBoardCommand(board, "disqualify", "Take an entry out of the ranking", Disqualify);
  disqualify.add_option("ENTRANT", board_.subject)->required();

  CLI::App& reinstate = AddBoardCommand(board, "reinstate", "Undo a disqualification", Reinstate);
  reinstate.add_option("ENTRANT", board_.subject)->required();

  CLI::App& extend =
      AddBoardCommand(board, "extend", "Move the closing time to a later one", Extend);
  extend.add_option("TIME", board_.closes, "Such as 2027-01-31T18:00Z")->required();

  CLI::App& grant = AddBoardCommand(board, "grant", "Give an entrant more attempts", Grant);
  grant.add_option("ENTRANT", board_.subject)->required();
  grant.add_option("ATTEMPTS", board_.attempts, "How many more, at each problem")->required();

  CLI::App& rejudge =
      AddBoardCommand(board, "rejudge", "Run every entry again, under the present packs", Rejudge);

  for (CLI::App* ruling : {&disqualify, &reinstate, &extend, &grant, &rejudge}) {
    ruling->add_option("--reason", board_.reason, "It is public")->required();
  }

  CLI::App& exporting =
      AddBoardCommand(board, "export", "Print a board's signed export", ExportBoard);
  AddOption(exporting, "--out", "FILE", board_.file, "Write it here instead");

  AddBoardAudit(board);
}

}  // namespace kernseal
