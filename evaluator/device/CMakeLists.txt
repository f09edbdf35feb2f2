kernseal_library(device backend_device.cc cpu_backend.cc gpu_backend.cc gpu_buffers.cc gpu_survey.cc judge_kernels.cc
                 nvml.cc pack_oracle.cc pack_routines.cc pack_scopes.cc pack_scripts.cc pytorch.cc runner_process.cc stage.cc
  USES problem sandbox emulator cuda_driver)
kernseal_data(pytorch ../../python/pytorch_packs)
kernseal_data(judge kernels)
kernseal_data(data_type.h ../problem/data_type.h)
