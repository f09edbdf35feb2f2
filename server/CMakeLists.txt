kernseal_library(store store/boards.cc store/evaluations.cc store/jobs.cc store/postgres.cc store/postgres_session.cc
                 store/schema.cc store/sqlite.cc store/store.cc store/tokens.cc
  USES messages secrets SQLite::SQLite3 PkgConfig::LIBPQ)
kernseal_library(service access.cc boards/boards.cc boards/export.cc boards/ranking.cc boards/rules.cc cards.cc
                 coordinator.cc dispatcher.cc metrics.cc problems.cc
  USES attest problem store PkgConfig::PROMETHEUS)
kernseal_library(server http.cc listener.cc server.cc site.cc supervisor.cc
  USES service pages sandbox services OpenSSL::SSL PkgConfig::HTTPLIB ${GRPC_REFLECTION})
