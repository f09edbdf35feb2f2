kernseal_library(python_front_end
  python_front_end.cc
  USES toolchain nlohmann_json::nlohmann_json)
