#include "base/version.h"

#include "commit.h"

namespace kernseal {

const char* Version() { return KERNSEAL_VERSION; }
const char* Commit() { return KERNSEAL_COMMIT; }

}  // namespace kernseal
