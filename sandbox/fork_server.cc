#include "sandbox/fork_server.h"

#include <poll.h>

#include <csignal>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"

namespace kernseal::sandbox {
namespace {

// A status of waitpid's, in decimal.
constexpr size_t kStatusBytes = 16;

// Only the program can reap a fork, so it passes on how the fork ended.
struct Ending {
  std::shared_ptr<Child> program;
  Channel news;
  std::optional<Exit> exit;

  std::optional<Exit> Wait(absl::Time deadline) {
    if (exit || !AwaitReady(news.fd(), POLLIN, deadline).ok()) return exit;

    // Without news the program has died, and has taken its forks with it.
    const absl::StatusOr<Packet> packet = news.Receive(kStatusBytes, absl::InfiniteFuture());
    int status = 0;
    const bool was_told = packet.ok() && absl::SimpleAtoi(packet->bytes, &status);
    exit = was_told ? Exit::Of(status) : Exit{.signal = SIGKILL};
    return exit;
  }
};

}  // namespace

absl::Status ForkServer::Start() {
  const std::scoped_lock lock(mutex_);
  return StartUnlessRunning();
}

absl::Status ForkServer::StartUnlessRunning() {
  if (program_ != nullptr) {
    const bool runs = !program_->Wait(absl::InfinitePast());
    if (runs && !program_->channel().watch().IsStopped()) return absl::OkStatus();
  }

  Policy policy = policy_;
  ASSIGN_OR_RETURN(std::unique_ptr<Child> program, sandbox_.StartForForking(policy, command_));

  // It says that it is ready with an empty message.
  const absl::Time deadline = absl::Now() + limits::kRecorderStartTime;
  const absl::Status ready = program->channel().Receive(/*limit=*/0, deadline).status();
  if (!ready.ok()) {
    ASSIGN_OR_RETURN(const Exit exit, program->Explain(ready));
    return Internal("Python did not start: ", exit.Describe(), " ", program->Output());
  }
  program_ = std::move(program);

  std::vector<std::string> words = ToArguments(policy);
  words.emplace_back(sandbox_.level().landlock ? "landlock" : "no-landlock");
  request_ = absl::StrJoin(words, std::string(1, '\0'));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Child>> ForkServer::Fork() {
  ASSIGN_OR_RETURN(ChildEnds ends, ChildEnds::Create());
  ASSIGN_OR_RETURN(auto news, Channel::Pair());
  const auto ending = std::make_shared<Ending>(Ending{.news = std::move(news.first)});

  std::vector<int> descriptors = ends.inherited();
  descriptors.push_back(news.second.fd());
  {
    const std::scoped_lock lock(mutex_);
    RETURN_IF_ERROR(StartUnlessRunning());

    ending->program = program_;
    const absl::Time deadline = absl::Now() + limits::kSandboxTestTime;
    const absl::Status sent = program_->channel().Send(request_, deadline, descriptors);
    if (!sent.ok()) return Disturbed("Python took no request for a fork: ", sent.message());
  }
  // While this process holds that end too, the program's death would not close it.
  news.second = Channel(Fd());

  const auto wait = [ending](absl::Time deadline) { return ending->Wait(deadline); };
  return std::move(ends).AwaitConfined(wait);
}

}  // namespace kernseal::sandbox
