// Every call that mock_driver.cc lacks succeeds and does nothing.

#include "evaluator/cuda/driver.h"

#define KERNSEAL_NAME_(name) #name
#define KERNSEAL_NAME(name) KERNSEAL_NAME_(name)
#define KERNSEAL_SUCCEED(name)                                                 \
  __attribute__((weak)) CUresult Succeed##name() __asm__(KERNSEAL_NAME(name)); \
  CUresult Succeed##name() { return CUDA_SUCCESS; }
KERNSEAL_DRIVER(KERNSEAL_SUCCEED)
