kernseal_library(worker connection.cc heartbeat.cc tools.cc worker.cc USES importer evaluator services)
