kernseal_library(worker connection.cc heartbeat.cc worker.cc USES importer evaluator services)
