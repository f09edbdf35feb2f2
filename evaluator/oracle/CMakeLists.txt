kernseal_library(oracle
  input_drawer.cc output_comparer.cc pack_oracle.cc pack_routines.cc pack_scripts.cc
  USES device scopes)
