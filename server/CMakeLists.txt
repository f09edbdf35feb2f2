foreach(folder attest pages store)
  add_subdirectory(${folder})
endforeach()

# What a server does. It has no listener, so the unit tests call it directly.
kernseal_library(service
  access.cc
  boards/boards.cc
  boards/events.cc boards/export.cc
  boards/head_to_head.cc
  boards/position.cc
  boards/ranking.cc
  boards/readings.cc
  boards/rules.cc
  boards/runs.cc
  cards.cc
  coordinator.cc coordinator_imports.cc
  dispatcher.cc equipment.cc
  metrics.cc
  problems.cc
  signing_record.cc
  USES version attest problem store PkgConfig::PROMETHEUS)

# The listeners and the local workers around that.
kernseal_library(server
  http.cc
  listener.cc
  server.cc
  site.cc
  supervisor.cc
  USES service pages sandbox services OpenSSL::SSL PkgConfig::HTTPLIB ${GRPC_REFLECTION})
