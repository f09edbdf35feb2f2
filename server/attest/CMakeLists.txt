kernseal_library(attest
  envelope.cc keys.cc receipt.cc
  USES secrets messages nlohmann_json::nlohmann_json)
