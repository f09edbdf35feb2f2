kernseal_library(oracle
  pack_oracle.cc pack_routines.cc pack_scripts.cc
  USES device scopes)
