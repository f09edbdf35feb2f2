// The runner for emulation.

#include "evaluator/runner/cpu_executor.h"

int main() { kernseal::Serve(*kernseal::MakeCpuExecutor()); }
