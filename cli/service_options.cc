// The options of the commands that run a service: serve, worker, token and board.

#include "base/text.h"
#include "cli/command_line.h"
#include "cli/configuration.h"

namespace kernseal {

void CommandLine::Configure() {
  const auto settings = ReadConfiguration(configuration_);
  if (!settings.ok()) throw CLI::ValidationError(Printable(settings.status().message()));
  std::vector<std::string> known;
  for (const char* command : {"serve", "worker"}) {
    for (const CLI::Option* option : app_.get_subcommand(command)->get_options())
      known.push_back(option->get_single_name());
  }
  for (const auto& [name, values] : *settings) {
    if (std::ranges::count(known, name) == 0 || name == "config" || name == "help")
      throw CLI::ValidationError(
          Printable(configuration_ + ": unknown key '" + name + "'." + Suggestion(name, known)));
    CLI::Option* option = chosen_command_->get_option_no_throw("--" + name);
    const bool names_own_server = name == "server" && chosen_command_->get_name() == "key";
    if (option == nullptr || option->count() > 0 || values.empty() || names_own_server) continue;
    option->add_result(values);
    option->run_callback();
  }
}

void CommandLine::AddConfiguration(CLI::App& command) {
  command.add_option("--config", configuration_, "A TOML file of the options of serve and worker")
      ->type_name("FILE");
}

void CommandLine::AddDatabase(CLI::App& command) {
  command.add_option("--database", machine_.database, "Keep the store in PostgreSQL")
      ->type_name("URL")
      ->envname("KERNSEAL_DATABASE");
}

void CommandLine::AddRunning(CLI::App& command) {
  command
      .add_option("--drain", serving_.drain_seconds, "How long running jobs may take after SIGTERM")
      ->type_name("SECONDS")
      ->check(CLI::Range(0, 3600).description(""))
      ->capture_default_str();
  command.add_option("--log", serving_.log, "The log's format")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  AddMachine(command);
  AddConfiguration(command);
}

void CommandLine::AddServing() {
  CLI::App& serve = Command(app_, "serve", "Run the service, with a worker for each GPU",
                            [this] { return Serve(serving_, machine_); });
  serve
      .add_option("--listen", serving_.listen,
                  "Beyond loopback it needs TLS and tokens. Port 0 picks a free one")
      ->type_name("ADDRESS")
      ->capture_default_str();
  serve.add_option("--web", serving_.web, "Serve the boards' pages here")->type_name("ADDRESS");
  serve.add_option("--metrics", serving_.metrics, "Serve /metrics, /livez and /readyz here")
      ->type_name("ADDRESS");
  serve
      .add_option("--tls-cert", serving_.tls_certificate, "The certificate chain of every listener")
      ->type_name("PEM");
  serve.add_option("--tls-key", serving_.tls_key, "Its private key")->type_name("PEM");
  serve.add_flag("--require-tokens", serving_.require_tokens, "On loopback too");
  serve.add_flag("--allow-pushed-python", serving_.allow_pushed_python,
                 "Let admins push packs that run Python on workers");
  AddDatabase(serve);
  const auto add_limit = [&](const char* name, auto& value, const char* help) {
    serve.add_option(name, value, help)
        ->type_name("N")
        ->check(CLI::Range(0.0, 1e9).description(""))
        ->capture_default_str();
  };
  add_limit("--max-queued", serving_.max_queued,
            "Evaluations that may wait or run; 0 for no limit");
  add_limit("--max-queued-each", serving_.max_queued_each, "The same for one submitter");
  add_limit("--rate", serving_.rate, "One submitter's submissions a second; 0 for no limit");
  serve.add_option("--lease", serving_.lease_seconds, "How long a silent worker keeps its jobs")
      ->type_name("SECONDS")
      ->check(CLI::Range(2, 3600).description(""))
      ->capture_default_str();
  serve.add_flag("--no-workers", serving_.no_workers,
                 "Leave it to 'kernseal worker'. They must have GPUs, unless --device cpu");
  AddRunning(serve);

  CLI::App& worker = Calling(app_, "worker", "Work for a server, on one GPU",
                             [this] { return RunWorker(worker_, serving_, remote_, machine_); });
  worker.add_option("--name", worker_.name, "A name that no other worker has");
  worker.add_flag("--list-gpus", worker_.list_gpus, "Print the GPUs' UUIDs and end");
  worker.add_flag("--supervised", worker_.supervised, "End when the parent process does");
  AddRunning(worker);
}

void CommandLine::AddTokens() {
  CLI::App& token =
      *app_.add_subcommand("token", "Create, list or revoke tokens")->require_subcommand(1);
  CLI::App& create = Command(token, "create", "Print a new token, this once",
                             [this] { return CreateToken(subject_, role_, machine_); });
  create.add_option("NAME", subject_, "Tokens of one name are one submitter")->required();
  create.add_option("--role", role_, "What it may do")
      ->check(CLI::IsMember({"submitter", "worker", "admin"}))
      ->capture_default_str();
  CLI::App& list =
      Command(token, "list", "List the tokens", [this] { return ListTokens(json_, machine_); });
  AddJson(list);
  CLI::App& revoke = Command(token, "revoke", "Revoke a token, or all of a name",
                             [this] { return RevokeToken(subject_, machine_); });
  revoke.add_option("ID_OR_NAME", subject_)->required();
  for (CLI::App* command : {&create, &list, &revoke}) {
    AddState(*command);
    AddDatabase(*command);
    AddConfiguration(*command);
  }
}

void CommandLine::AddStandingsFormats(CLI::App& command) {
  command.add_flag("--csv", board_.csv, "Print the standings as CSV")
      ->excludes(command.add_flag("--json", board_.json, "Print one JSON object"));
}

void CommandLine::AddBoards() {
  CLI::App& board = *app_.add_subcommand("board", "Run a leaderboard, enter one, or audit one")
                         ->require_subcommand(1);
  const auto add = [&](const char* name, const char* help,
                       ExitCode (*run)(const BoardOptions&, const Remote&)) -> CLI::App& {
    CLI::App& command = Calling(board, name, help, [this, run] { return run(board_, remote_); });
    command.add_option("BOARD", board_.name)->required(run != ShowBoard);
    if (run != ExportBoard) AddStandingsFormats(command);
    return command;
  };
  CLI::App& create = add("create", "Create a board", CreateBoard);
  create.add_option("PROBLEM", board_.problems, "Its problems, each NAME or NAME@DIGEST")
      ->required();
  create.add_option("--gpu-model", board_.gpu_model, "Any part of the model's name")
      ->type_name("TEXT")
      ->required();
  create.add_option("--title", board_.title, "For its page");
  create.add_option("--software", board_.software,
                    "The versions to pin, if the model's workers differ");
  create.add_option("--opens", board_.opens, "Such as 2027-01-31T18:00Z; now if unset")
      ->type_name("TIME");
  create.add_option("--closes", board_.closes, "If unset, 'board close' closes it")
      ->type_name("TIME");
  create.add_option("--attempts", board_.attempts, "For each entrant and problem")
      ->type_name("N")
      ->capture_default_str();
  create.add_option("--margin", board_.margin_percent, "The difference to resolve")
      ->type_name("PERCENT")
      ->capture_default_str();
  create.add_option("--cards", board_.cards, "How many GPUs the final uses")
      ->type_name("N")
      ->capture_default_str();

  CLI::App& submit = Calling(board, "submit", "Make an attempt, and nominate it if it is SCORED",
                             [this] { return Evaluate(); });
  submit.add_option("BOARD", eval_.board)->required();
  submit.add_option("PROBLEM", eval_.problem)->required();
  submit.add_option("FILE", eval_.files, "As for eval")->required();
  AddSubmitting(submit);
  add("nominate", "Make an earlier attempt your entry", Nominate)
      .add_option("EVALUATION", board_.subject)
      ->required();
  add("show", "Print a board's standings, or list the boards", ShowBoard);
  add("close", "Close a board, and start its final", CloseBoard);
  CLI::App& disqualify = add("disqualify", "Take an entry out of the ranking", Disqualify);
  disqualify.add_option("ENTRANT", board_.subject)->required();
  for (CLI::App* command :
       {&disqualify, &add("rejudge", "Run every entry again, under the present packs", Rejudge)})
    command->add_option("--reason", board_.reason, "It is public")->required();
  add("export", "Print a board's signed export", ExportBoard)
      .add_option("--out", board_.file, "Write it here instead")
      ->type_name("FILE");

  CLI::App& audit = Command(board, "audit", "Check an export offline, and rank it again",
                            [this] { return AuditBoard(board_); });
  audit.add_option("EXPORT", board_.file)->required();
  audit.add_option("--key", board_.key, "The signer's public keys")->type_name("PEM")->required();
  audit.add_option("--receipt", board_.receipts, "One of yours, to look for; once for each")
      ->type_name("FILE")
      ->allow_extra_args(false);
  AddStandingsFormats(audit);
}

}  // namespace kernseal
