kernseal_library(emulator block.cc emulator.cc scheduler.cc USES launch_list Boost::context)
# A fortified longjmp refuses to cross from a fibre's stack to the thread's.
set_source_files_properties(block.cc PROPERTIES COMPILE_OPTIONS "-O2;-U_FORTIFY_SOURCE")
# Every wait of every emulated thread goes through the scheduler, so its members must be inlined.
set_source_files_properties(scheduler.cc PROPERTIES
                            COMPILE_OPTIONS "-O2;-fno-semantic-interposition")
kernseal_data(emulator include)
