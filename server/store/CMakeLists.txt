kernseal_library(store
  boards.cc database.cc evaluations.cc jobs.cc postgres.cc postgres_session.cc pruning.cc schema.cc
  sqlite.cc store.cc submitters.cc tokens.cc
  USES messages secrets SQLite::SQLite3 PkgConfig::LIBPQ)
