kernseal_library(worker connection.cc worker.cc USES evaluator services)
