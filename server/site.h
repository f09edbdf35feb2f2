// The public web pages. They show boards, their problems and their runs, and no other evaluation.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "server/http.h"
#include "server/pages/pages.h"

namespace kernseal {

// Makes the page for a path, and decides what of a board is public yet. docs/boards.md lists the
// paths.
//
// Anyone can ask for pages. So they are made one at a time and kept for a second, and cannot crowd
// out the workers.
//
// Thread-safe.
class Site {
 public:
  // `service` must outlive it.
  Site(Service& service, Pages pages) : service_(service), pages_(std::move(pages)) {}

  // A failure becomes an error page, which does not give its cause. The log does, unless there is
  // just no such page.
  HttpReply Get(const std::string& path);

 private:
  struct CachedPage {
    absl::Time made;
    HttpReply reply;
  };

  void DropOldPages();
  HttpReply ErrorPage(const std::string& path, const absl::Status& failure) const;

  absl::StatusOr<HttpReply> Route(const std::string& path);
  // `rest` is the parts of the path after /boards/NAME.
  absl::StatusOr<HttpReply> RouteInBoard(const std::string& name,
                                         const std::vector<std::string>& rest);

  // As a board pins it. The server may have replaced it since.
  absl::StatusOr<Problem> PinnedProblem(const std::string& name, const std::string& digest);
  // It leaves out a problem whose pack is damaged.
  WorkOfCases WorkOf(const v1::BoardRecord& record);

  absl::StatusOr<HttpReply> IndexPage();
  absl::StatusOr<HttpReply> ExportFile(const std::string& board);
  absl::StatusOr<HttpReply> ProblemPage(const v1::BoardRecord& record, const std::string& name);
  absl::StatusOr<HttpReply> RunPage(const v1::BoardRecord& record, const std::string& id);
  absl::StatusOr<HttpReply> ReceiptFile(const v1::BoardRecord& record, const std::string& id);

  // NOT_FOUND for any evaluation but one of this board's own runs that is done.
  absl::StatusOr<v1::Evaluation> GetFinishedRun(const v1::BoardRecord& record,
                                                const std::string& id);

  Service& service_;
  const Pages pages_;

  // Held while a page is made, too.
  std::mutex mutex_;
  // By path.
  std::map<std::string, CachedPage> cache_;
};

}  // namespace kernseal
