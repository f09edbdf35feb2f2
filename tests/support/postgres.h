#pragma once

#include <string>

namespace kernseal {

// The connection string of a new, empty database in a real PostgreSQL, which starts at the first
// call and ends with this process. Throws if there is none to start.
std::string NewPostgresDatabase();

}  // namespace kernseal
