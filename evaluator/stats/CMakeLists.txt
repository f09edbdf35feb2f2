kernseal_library(stats paired.cc USES Boost::headers)
