kernseal_library(coordinator coordinator.cc sqlite.cc sqlite_store.cc USES attest problem SQLite::SQLite3)
kernseal_library(server listener.cc server.cc supervisor.cc USES coordinator sandbox services ${GRPC_REFLECTION})
