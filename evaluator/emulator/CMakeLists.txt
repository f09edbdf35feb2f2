kernseal_library(emulator block.cc emulator.cc USES launch_list Boost::context)
# A fortified longjmp refuses to cross from a fibre's stack to the thread's.
set_source_files_properties(block.cc PROPERTIES COMPILE_OPTIONS "-O2;-U_FORTIFY_SOURCE")
kernseal_data(emulator include)
