kernseal_library(device
  backend_device.cc cpu_backend.cc gpu_backend.cc gpu_buffers.cc gpu_survey.cc judge_kernels.cc
  nvml.cc pytorch.cc runner_process.cc stage.cc
  USES oracle problem sandbox emulator cuda_driver)

kernseal_data(judge kernels)
kernseal_data(data_type.h ../problem/data_type.h)
