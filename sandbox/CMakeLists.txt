kernseal_library(sandbox
  channel.cc confinement.cc fork_server.cc landlock.cc policy.cc process.cc sandbox.cc seccomp.cc
  watch.cc
  USES base PkgConfig::SECCOMP)
kernseal_program(libexec/kernseal-confine confine_main.cc USES sandbox)
kernseal_plugin(kernseal-forks forks_library.cc USES sandbox)
