// A real PostgreSQL for tests.
#pragma once

#include <string>

namespace kernseal {

// The connection string of a new, empty database. The PostgreSQL that has it starts at the first
// call, and ends with this process. Throws if there is none to start. Not thread-safe.
std::string NewPostgresDatabase();

}  // namespace kernseal
