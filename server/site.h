// The public web pages. They show boards, their problems and their runs, and no other evaluation.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/http.h"
#include "server/pages/pages.h"

namespace kernseal {

// Thread-safe.
class Site {
 public:
  Site(Service& service, Pages pages) : service_(service), pages_(std::move(pages)) {}

  HttpReply Get(const std::string& path);

 private:
  absl::StatusOr<HttpReply> Route(const std::vector<std::string>& parts);
  absl::StatusOr<HttpReply> Index();
  absl::StatusOr<HttpReply> OfBoard(const std::string& name, const std::vector<std::string>& rest);
  absl::StatusOr<HttpReply> OfProblem(const v1::BoardRecord& record, const std::string& name);
  absl::StatusOr<HttpReply> OfEntry(const v1::BoardRecord& record, const std::string& id,
                                    bool only_receipt);

  Service& service_;
  const Pages pages_;
  // Anyone can ask for pages, so they are made one at a time and kept for a second, and cannot
  // crowd out the workers.
  std::mutex mutex_;
  std::map<std::string, std::pair<absl::Time, HttpReply>> recent_;
};

}  // namespace kernseal
