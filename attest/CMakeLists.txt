kernseal_library(attest keys.cc receipt.cc USES secrets messages nlohmann_json::nlohmann_json)
