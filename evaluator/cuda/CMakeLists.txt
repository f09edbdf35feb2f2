kernseal_library(cuda_driver driver.cc memory.cc USES launch_list cuda_headers)
