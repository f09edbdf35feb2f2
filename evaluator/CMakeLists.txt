foreach(folder stats problem launch cuda emulator runner frontend device oracle inspector judge importer
               worker)
  add_subdirectory(${folder})
endforeach()

# The Python of these folders is installed as one package, with the list of operators and the
# extensions' headers. Its modules import each other by relative names.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
file(GLOB_RECURSE light_headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     frontend/python/extension/include/*)
list(APPEND modules problem/operators.txt ${light_headers})
foreach(module ${modules})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${module})
  set(copy ${PROJECT_BINARY_DIR}/share/python/kernseal_evaluator/${module})
  add_custom_command(OUTPUT ${copy} DEPENDS ${source}
                     COMMAND ${CMAKE_COMMAND} -E copy ${source} ${copy})
  list(APPEND copies ${copy})
endforeach()
add_custom_target(evaluator_python DEPENDS ${copies})
