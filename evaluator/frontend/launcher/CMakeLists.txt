add_subdirectory(recorder)

kernseal_library(launcher_front_end
  diagnostics.cc launcher_front_end.cc recorded_list.cc
  USES toolchain)
