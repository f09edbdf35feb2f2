# kernseal_library(NAME SOURCE... USES TARGET...)
function(kernseal_library name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  add_dependencies(${name} layers)
endfunction()

# kernseal_program(FOLDER/NAME SOURCE... USES TARGET...), where FOLDER is bin or libexec.
function(kernseal_program path)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  add_dependencies(${name} layers)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# kernseal_plugin(NAME SOURCE... USES TARGET...) makes lib/libNAME.so, for the worker's Python.
function(kernseal_plugin name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  add_library(${name} SHARED ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  target_link_options(${name} PRIVATE
    LINKER:-Bsymbolic LINKER:--version-script=${PROJECT_SOURCE_DIR}/scripts/cmake/plugin.map)
  add_dependencies(${name} layers)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# Makes a source folder appear as share/NAME in the build folder.
function(kernseal_data name folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder}
       ${PROJECT_BINARY_DIR}/share/${name} SYMBOLIC)
endfunction()
