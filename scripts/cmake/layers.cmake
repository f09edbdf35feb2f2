# Which folder may use which. The build runs this first, and fails at any #include, or any relative
# import in Python, that the table does not allow.
#
#   cmake -DROOT=FOLDER -P layers.cmake
cmake_minimum_required(VERSION 3.25)

# layer(NAME USED...) lets the files under NAME use each other and those under each USED. A file
# belongs to the layer with the longest name that its path begins with. A layer can name only those
# above it, so there is no cycle.
function(layer name)
  foreach(used ${ARGN})
    if(NOT used IN_LIST layers)
      message(FATAL_ERROR "${name} cannot use ${used}, which does not stand above it")
    endif()
  endforeach()

  set(layers ${layers} ${name} PARENT_SCOPE)
  set(allowed_in_${name} ${name} ${ARGN} PARENT_SCOPE)
endfunction()

layer(base/)
layer(proto/ base/)
layer(sandbox/ base/)

set(general base/ proto/ sandbox/)
layer(evaluator/stats/)
layer(evaluator/problem/ base/ proto/)
layer(evaluator/launch/ base/ proto/ evaluator/problem/)

set(lists ${general} evaluator/problem/ evaluator/launch/)
layer(evaluator/cuda/ ${lists})
layer(evaluator/emulator/ ${lists})
layer(evaluator/runner/ ${lists} evaluator/cuda/ evaluator/emulator/)

# No language knows another. Only the registry knows them all.
layer(evaluator/frontend/ ${lists})
layer(evaluator/frontend/toolchain/ ${lists} evaluator/frontend/)
set(compilers ${lists} evaluator/frontend/ evaluator/frontend/toolchain/)
layer(evaluator/frontend/plan/ ${compilers})
layer(evaluator/frontend/launcher/ ${compilers})
layer(evaluator/frontend/python/ ${compilers})
layer(evaluator/frontend/languages ${lists} evaluator/frontend/)
layer(evaluator/frontend/registry ${compilers} evaluator/frontend/languages
      evaluator/frontend/plan/ evaluator/frontend/launcher/ evaluator/frontend/python/)

layer(evaluator/device/ ${lists} evaluator/frontend/ evaluator/cuda/ evaluator/emulator/)
layer(evaluator/oracle/ ${lists} evaluator/device/ evaluator/runner/)
layer(evaluator/inspector/ ${lists} evaluator/device/ evaluator/runner/)
layer(evaluator/judge/ ${lists} evaluator/stats/ evaluator/frontend/ evaluator/frontend/registry
      evaluator/frontend/languages evaluator/device/ evaluator/oracle/ evaluator/inspector/)
layer(evaluator/importer/ ${lists} evaluator/device/ evaluator/judge/)
layer(evaluator/worker/ ${general} evaluator/problem/ evaluator/device/ evaluator/judge/
      evaluator/importer/)

# The server holds the signing key, so it has nothing of CUDA and nothing that runs a submission.
layer(server/ ${general} evaluator/problem/ evaluator/stats/)
layer(cli/ ${general} server/ evaluator/problem/ evaluator/frontend/languages evaluator/device/
      evaluator/judge/ evaluator/importer/ evaluator/worker/)

# Sets `result` to the layer of a path, or to nothing.
function(layer_of path result)
  set(longest "")
  foreach(name ${layers})
    string(FIND "${path}" "${name}" position)
    if(position EQUAL 0 AND name STRGREATER longest)
      set(longest ${name})
    endif()
  endforeach()

  set(${result} "${longest}" PARENT_SCOPE)
endfunction()

# Sets `result` to the paths, from the root, that a file includes or imports.
function(paths_used_by file result)
  cmake_path(GET file PARENT_PATH folder)
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *(# *include *[\"<]|from \\.)")

  set(paths "")
  foreach(line ${lines})
    if(line MATCHES "include *[\"<](\\.[^\">]*)")
      set(path "${folder}/${CMAKE_MATCH_1}")
    elseif(line MATCHES "include *[\"<]([^\">]*)")
      set(path "${CMAKE_MATCH_1}")
    elseif(line MATCHES "from \\.(\\.*)([a-z_.]*) import *([a-z_]*)")
      string(REPLACE "." "../" upwards "${CMAKE_MATCH_1}")
      string(REPLACE "." "/" module "${CMAKE_MATCH_2}")
      set(path "${folder}/${upwards}${module}/${CMAKE_MATCH_3}/")
    endif()

    cmake_path(NORMAL_PATH path)
    list(APPEND paths "${path}")
  endforeach()

  set(${result} ${paths} PARENT_SCOPE)
endfunction()

function(check file)
  layer_of(${file} own)
  if(NOT own)
    message(SEND_ERROR "${file} lies in no layer of scripts/cmake/layers.cmake")
    return()
  endif()

  paths_used_by(${file} paths)
  foreach(path ${paths})
    layer_of(${path} used)
    if(path MATCHES "^tests/" OR (used AND NOT used IN_LIST allowed_in_${own}))
      message(SEND_ERROR "${file} may not use ${path}: see scripts/cmake/layers.cmake")
    endif()
  endforeach()
endfunction()

foreach(folder base proto sandbox evaluator server cli)
  foreach(extension cc h cu cuh py)
    file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${folder}/*.${extension})
    foreach(file ${files})
      check(${file})
    endforeach()
  endforeach()
endforeach()
