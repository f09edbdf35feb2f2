// The version of the way in which turns are timed. Workers sign it, and boards pin it.
#pragma once

namespace kernseal {

// Changes when scores under the old and the new protocol should not be compared.
inline constexpr int kProtocolVersion = 3;

}  // namespace kernseal
