kernseal_library(launch_list
  encoding.cc fault.cc launch_list.cc library_step.cc nominal_target.cc occupancy.cc relocation.cc
  step.cc tensor_map.cc uploads.cc
  USES base messages operators submission cuda_headers)

kernseal_library(scopes
  scopes.cc
  USES problem)
