set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# The host only parses, queues and waits, so more optimisation would buy nothing but a longer build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

# Most of a file's time goes into the same headers, so a target's files are compiled and linted in
# batches. Names in their unnamed namespaces must therefore differ.
option(CMAKE_UNITY_BUILD "Compile several files at once" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fstack-protector-strong)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
include_directories(${PROJECT_SOURCE_DIR})

# DT_RPATH, unlike DT_RUNPATH, also finds the libraries of the bundle's libraries.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
add_link_options(LINKER:--disable-new-dtags LINKER:--as-needed)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  # Without separate-code, mold 1.10 makes a program that cannot start if its code happens to end
  # just before a page does.
  add_link_options(-fuse-ld=mold LINKER:-z,separate-code)
endif()

option(KERNSEAL_FUZZ "Build the libFuzzer targets, with sanitizers. Needs Clang." OFF)
if(KERNSEAL_FUZZ)
  add_compile_options(-g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
