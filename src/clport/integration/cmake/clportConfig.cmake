# find_package(clport) gives CLPORT_EXECUTABLE, and:
#
#   clport_add_kernels(<target> SOURCES <file>...
#                      [PORT_FOR <clport's target>] [EMBED array|string|none]
#                      [DEFINES <NAME[=VALUE]>...] [INCLUDE_DIRS <folder>...] [OPTIONS <flag>...]
#                      [OUTPUT_DIR <folder>])
#
# It ports each source before <target> is built, and again when the source, a header, the settings or the
# profile changes. gemm.cl becomes gemm.cl.h, on the target's include path, or with EMBED none, gemm.cl.

if(CMAKE_VERSION VERSION_LESS 3.21) # the first in which every generator reads a depfile
  set(clport_FOUND FALSE)
  set(clport_NOT_FOUND_MESSAGE "clport needs CMake 3.21 or later")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.31)

# The command that was installed with this file goes first. This file is in <prefix>/share/cmake/clport, and in
# the Python package.
find_program(CLPORT_EXECUTABLE clport
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../.." "${CMAKE_CURRENT_LIST_DIR}/../../../../../.."
        "${CMAKE_CURRENT_LIST_DIR}/../../../../.."
  PATH_SUFFIXES bin Scripts
  NO_CMAKE_FIND_ROOT_PATH
  DOC "The clport command")
if(NOT CLPORT_EXECUTABLE)
  set(clport_FOUND FALSE)
  set(clport_NOT_FOUND_MESSAGE "The clport command is not on PATH. Set CLPORT_EXECUTABLE to it.")
endif()

function(clport_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PORT_FOR;EMBED;OUTPUT_DIR" "SOURCES;DEFINES;INCLUDE_DIRS;OPTIONS")
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "clport_add_kernels: ${target} is not a target")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "clport_add_kernels: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_SOURCES)
    message(FATAL_ERROR "clport_add_kernels: SOURCES names no kernel")
  endif()

  if(NOT DEFINED arg_EMBED)
    set(arg_EMBED array)
  endif()
  if(arg_EMBED STREQUAL "none")
    set(flags --self-contained)
    set(suffix "")
  elseif(arg_EMBED MATCHES "^(array|string)$")
    set(flags --embed ${arg_EMBED})
    set(suffix .h)
  else()
    message(FATAL_ERROR "clport_add_kernels: EMBED must be array, string or none, not ${arg_EMBED}")
  endif()

  if(DEFINED arg_PORT_FOR)
    cmake_path(ABSOLUTE_PATH arg_PORT_FOR OUTPUT_VARIABLE profile)
    if(arg_PORT_FOR MATCHES "[./]" AND EXISTS "${profile}")
      set(arg_PORT_FOR "${profile}")
    endif()
    list(APPEND flags "--target=${arg_PORT_FOR}")
  endif()
  foreach(define IN LISTS arg_DEFINES)
    if(define MATCHES "^\\$<") # which may give no macro, or several
      list(APPEND flags "$<$<BOOL:${define}>:-D$<JOIN:${define},$<SEMICOLON>-D>>")
    else()
      list(APPEND flags "-D${define}")
    endif()
  endforeach()
  foreach(folder IN LISTS arg_INCLUDE_DIRS)
    if(folder MATCHES "^\\$<")
      list(APPEND flags "$<$<BOOL:${folder}>:-I$<JOIN:${folder},$<SEMICOLON>-I>>")
    else()
      cmake_path(ABSOLUTE_PATH folder NORMALIZE)
      list(APPEND flags "-I${folder}")
    endif()
  endforeach()

  if(NOT DEFINED arg_OUTPUT_DIR)
    set(arg_OUTPUT_DIR "clport/${target}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIR BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)

  set(outputs "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME name)
    cmake_path(APPEND arg_OUTPUT_DIR "${name}${suffix}" OUTPUT_VARIABLE output)
    get_property(taken GLOBAL PROPERTY CLPORT_OUTPUTS)
    if(output IN_LIST taken OR output STREQUAL source)
      message(FATAL_ERROR "clport_add_kernels: ${output} is taken; give ${source} another OUTPUT_DIR")
    endif()
    set_property(GLOBAL APPEND PROPERTY CLPORT_OUTPUTS "${output}")
    file(RELATIVE_PATH rule "${CMAKE_CURRENT_BINARY_DIR}" "${output}")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${arg_OUTPUT_DIR}"
      COMMAND "${CLPORT_EXECUTABLE}" rewrite "${source}" -o "${output}" -MF "${output}.d" -MQ "${rule}"
              "${flags}" "${arg_OPTIONS}"
      DEPENDS "${source}" "${CLPORT_EXECUTABLE}"
      DEPFILE "${output}.d"
      COMMENT "Porting ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND outputs "${output}")
  endforeach()

  # A target of its own, since a custom command is seen only in the folder that adds it.
  get_property(taken GLOBAL PROPERTY CLPORT_OUTPUTS)
  list(LENGTH taken count)
  add_custom_target(${target}_clport_${count} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_clport_${count})
  get_target_property(type ${target} TYPE)
  if(suffix AND type STREQUAL "INTERFACE_LIBRARY")
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${arg_OUTPUT_DIR}>")
  elseif(suffix AND NOT type STREQUAL "UTILITY")
    target_include_directories(${target} PRIVATE "${arg_OUTPUT_DIR}")
  endif()
endfunction()

cmake_policy(POP)
