// Which kernseal this is.
#pragma once

namespace kernseal {

// Such as "0.1.0".
const char* Version();

// The first twelve digits of the commit that it was built from, or "unknown" outside a checkout.
const char* Commit();

}  // namespace kernseal
