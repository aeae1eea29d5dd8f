find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# dlpack.h 1.2 or later. The build requirement apache-tvm-ffi ships it.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import importlib.util as u; print(u.find_spec('tvm_ffi').submodule_search_locations[0])"
  OUTPUT_VARIABLE tvm_ffi_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(BACKSWEEP_DLPACK_DIR "" CACHE PATH "The folder that holds dlpack/dlpack.h")
find_path(dlpack_dir dlpack/dlpack.h NO_CACHE NO_CMAKE_FIND_ROOT_PATH
          HINTS ${BACKSWEEP_DLPACK_DIR} ${tvm_ffi_dir}/include)
if(NOT dlpack_dir)
  message(FATAL_ERROR "dlpack.h not found: pip install apache-tvm-ffi, or set BACKSWEEP_DLPACK_DIR")
endif()

add_library(_core MODULE
  extension/audit.c extension/borrow.c extension/call.c extension/estimators.c extension/label_list.c
  extension/longrun.c
  extension/model_call.c extension/model_files.c extension/models.c extension/module.c
  extension/outputs.c extension/plan.c extension/planning.c extension/run.c extension/sampling.c
  extension/datasets.c extension/messages.c extension/steps.c extension/text_cells.c
  extension/text_log.c extension/torch.c extension/xla.c)
target_compile_definitions(_core PRIVATE PY_SSIZE_T_CLEAN)
# The limited API has buffers only from 3.11 on, and free-threaded builds have no such API.
set(abi ${Python_SOABI})
if(Python_VERSION VERSION_GREATER_EQUAL 3.11 AND NOT abi MATCHES "^cp(ython-)?[0-9]+t")
  set(abi abi3)
  target_compile_definitions(_core PRIVATE Py_LIMITED_API=0x030B0000)
endif()
if(WIN32 AND abi STREQUAL "abi3")
  # Python::Module would tie it to the DLL of one version.
  find_file(any_python python3.lib PATHS ${Python_LIBRARY_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  target_include_directories(_core SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  target_link_libraries(_core PRIVATE ${any_python})
else()
  target_link_libraries(_core PRIVATE Python::Module)
endif()
if(WIN32)
  set_target_properties(_core PROPERTIES PREFIX "" SUFFIX .pyd)
else()
  set_target_properties(_core PROPERTIES PREFIX "" SUFFIX .${abi}.so)
endif()
target_include_directories(_core SYSTEM PRIVATE ${dlpack_dir})
target_link_libraries(_core PRIVATE backsweep_settings backsweep_files backsweep::backsweep_static)
if(NOT APPLE AND NOT WIN32)
  # Keeps this copy of the library apart from any other in the process.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
set(package ${CMAKE_CURRENT_BINARY_DIR}/backsweep)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS _core DESTINATION backsweep)
else()
  # An importable package in the build folder, for working on the code.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       backsweep/*.py backsweep/*.pyi backsweep/py.typed)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source}
         SYMBOLIC)
  endforeach()
  # What pip makes of [project.scripts].
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/backsweep-datasets
       CONTENT "#!${Python_EXECUTABLE}
import sys
sys.path.insert(0, '${CMAKE_CURRENT_BINARY_DIR}')
from backsweep._datasets.command import main
sys.exit(main())
"      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endif()
