// kernseal completion: a script for the shell, made from the tree of commands itself.

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/command_line.h"
#include "cli/terminal.h"

namespace kernseal {
namespace {

// What is neither a command nor an option is left to the shell, which offers files.
constexpr char kBashScript[] = R"sh(_kernseal() {
  local commands options typed=${COMP_WORDS[COMP_CWORD]}
  case "${COMP_WORDS[*]:1:$((COMP_CWORD - 1))} " in
{branches}  esac

  if [[ $typed == -* ]]; then commands=$options; fi
  COMPREPLY=($(compgen -W "$commands" -- "$typed"))
}
complete -o default -F _kernseal kernseal
)sh";

constexpr char kBashInZsh[] = "autoload -U +X bashcompinit && bashcompinit\n";

// `path` is the words that lead to the command, each with a space after it. The first branch that
// matches is taken, so those of its subcommands come before its own.
std::string BranchesOf(const CLI::App& command, const std::string& path) {
  std::string branches;
  std::vector<std::string> names;
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    names.push_back(subcommand->get_name());
    branches += BranchesOf(*subcommand, path + subcommand->get_name() + " ");
  }

  std::vector<std::string> options;
  for (const CLI::Option* option : command.get_options()) {
    const bool is_hidden = option->get_group().empty();
    if (is_hidden) continue;
    for (const std::string& name : option->get_lnames()) options.push_back("--" + name);
  }

  return absl::StrCat(branches, "    '", path, "'*) commands='", absl::StrJoin(names, " "),
                      "' options='", absl::StrJoin(options, " "), "' ;;\n");
}

}  // namespace

void CommandLine::AddCompletion() {
  const auto run = [this]() -> ExitCode {
    if (subject_ == "zsh") Print(kBashInZsh);
    Print(absl::StrReplaceAll(kBashScript, {{"{branches}", BranchesOf(app_, "")}}));
    return kExitPassed;
  };

  CLI::App& command = AddCommand(app_, "completion", "Print a shell's completion script", run);
  command.add_option("SHELL", subject_)->required()->check(CLI::IsMember({"bash", "zsh"}));
}

}  // namespace kernseal
